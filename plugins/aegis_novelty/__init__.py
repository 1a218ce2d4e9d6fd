"""Say when traffic is unlike anything in training."""

from aegis_core import hookimpl


@hookimpl
def aegis_experts() -> dict[str, str]:
    return {"novelty": "aegis_novelty.expert:Novelty"}
