"""The classifiers that the GTP-AEGIS paper compares itself with."""

from aegis_core import hookimpl


@hookimpl
def aegis_experts() -> dict[str, str]:
    return {}
