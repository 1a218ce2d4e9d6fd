"""What each flow does, beside what its source and target do."""

from aegis_core import hookimpl


@hookimpl
def aegis_extractors() -> dict[str, str]:
    return {"behaviour": "aegis_behaviour.extractor:Behaviour"}
