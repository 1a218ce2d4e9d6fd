"""Flow tables with the columns of CICFlowMeter and of Argus."""

from aegis_core import hookimpl


@hookimpl
def aegis_experts() -> dict[str, str]:
    return {}
