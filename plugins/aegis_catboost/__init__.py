"""Gradient-boosted trees."""

from aegis_core import hookimpl


@hookimpl
def aegis_experts() -> dict[str, str]:
    return {"catboost": "aegis_catboost.expert:CatBoost"}
