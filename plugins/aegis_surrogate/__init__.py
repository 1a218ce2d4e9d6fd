"""A stand-in for signatures that reads the true labels, for studies."""

from aegis_core import hookimpl


@hookimpl
def aegis_experts() -> dict[str, str]:
    return {"surrogate": "aegis_surrogate.expert:Surrogate"}
