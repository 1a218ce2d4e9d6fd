"""Indicators of whether a table is fit to train on, and the MICEM paper's autoencoder."""

from aegis_core import hookimpl


@hookimpl
def aegis_indicators() -> dict[str, str]:
    return {
        "integrity": "aegis_micem.integrity:Integrity",
        "accuracy": "aegis_micem.accuracy:Accuracy",
        "consistency": "aegis_micem.consistency:Consistency",
        "diversity": "aegis_micem.classes:Diversity",
        "balance": "aegis_micem.classes:Balance",
        "timeliness": "aegis_micem.delivery:Timeliness",
        "transmission": "aegis_micem.delivery:Transmission",
        "independence": "aegis_micem.independence:Independence",
        "redundancy": "aegis_micem.redundancy:Redundancy",
        "drift": "aegis_micem.drift:Drift",
        "label_noise": "aegis_micem.label_noise:LabelNoise",
    }


@hookimpl
def aegis_experts() -> dict[str, str]:
    return {"sda": "aegis_micem.autoencoder:StackedDenoisingAutoencoder"}
