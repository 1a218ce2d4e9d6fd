"""Flow tables with the columns of CICFlowMeter and of Argus."""

from aegis_core import hookimpl


@hookimpl
def aegis_extractors() -> dict[str, str]:
    return {"cic": "aegis_flows.cic.extractor:Cic", "argus": "aegis_flows.argus.extractor:Argus"}
