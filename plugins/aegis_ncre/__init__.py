"""The nearest-centroid rule engine of the GTP-AEGIS paper."""

from aegis_core import hookimpl


@hookimpl
def aegis_experts() -> dict[str, str]:
    return {"ncre": "aegis_ncre.expert:NearestCentroid"}
