"""Gates: ways to turn several opinions into one verdict."""

from aegis_core import hookimpl


@hookimpl
def aegis_gates() -> dict[str, str]:
    return {"idcg": "aegis_gates.idcg:ConfidenceGate", "priority": "aegis_gates.priority:Priority"}
