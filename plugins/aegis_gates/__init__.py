"""Gates: ways to turn several opinions into one verdict."""

from aegis_core import hookimpl


@hookimpl
def aegis_gates() -> dict[str, str]:
    return {
        "calibrated": "aegis_gates.calibrated:Calibrated",
        "cascade": "aegis_gates.cascade:Cascade",
        "idcg": "aegis_gates.idcg:ConfidenceGate",
        "priority": "aegis_gates.priority:Priority",
        "signature_override": "aegis_gates.override:SignatureOverride",
        "stacking": "aegis_gates.stacking:Stacking",
        "weighted_average": "aegis_gates.average:WeightedAverage",
    }
