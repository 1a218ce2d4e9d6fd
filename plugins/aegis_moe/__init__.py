"""A convolutional network with a sparse mixture of experts."""

from aegis_core import hookimpl


@hookimpl
def aegis_experts() -> dict[str, str]:
    return {}
