"""Indicators of whether a table is fit to train on."""

from aegis_core import hookimpl


@hookimpl
def aegis_experts() -> dict[str, str]:
    return {}
