"""A convolutional network with a sparse mixture of experts, and the networks it is held against."""

from aegis_core import hookimpl


@hookimpl
def aegis_experts() -> dict[str, str]:
    return {
        "moe": "aegis_moe.expert:Moe",
        "cnn": "aegis_moe.baselines:Cnn",
        "cnn_lstm": "aegis_moe.baselines:CnnLstm",
        "mlp": "aegis_moe.baselines:Mlp",
    }
