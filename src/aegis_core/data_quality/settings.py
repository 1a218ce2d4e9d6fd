"""The `quality:` and `repair:` keys of a profile."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]


def _divided(value: object) -> object:
    """YAML reads 1/7 as text."""
    above, slash, below = str(value).partition("/")
    return float(above) / float(below) if slash and float(below) else value


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class Comparisons(Settings):
    """How much more each indicator matters than each other one, on Saaty's scale."""

    order: list[str] = Field(min_length=2, max_length=15)
    matrix: list[
        list[Annotated[float, BeforeValidator(_divided, float | str), Field(ge=0.11, le=9)]]
    ]


class Watch(Settings):
    """When a sliding window is reported between two turns of the base cycle."""

    probes: int = Field(default=4, ge=1, le=100)  # quick looks in each cycle
    drop: float = Field(default=0.05, gt=0, le=1)  # of the score, since the last report
    findings: list[str] = []  # kinds


class QualitySettings(Settings):
    indicators: dict[str, dict[str, Any] | None] = {}
    weights: Literal["equal"] | dict[str, Weight] | None = None
    ahp: Comparisons | None = None
    watch: Watch = Watch()


class RepairSettings(Settings):
    duplicates: Literal["safe", "all", "keep"] = "safe"
    blanks: Literal["fill", "keep"] = "fill"
    smote: Literal["attacks", "even", "none"] = "attacks"
    outliers: Literal["sigma", "iqr", "forest", "keep"] = "sigma"
    outliers_among: Literal["benign", "each_class", "all_rows"] = "benign"
    most_outliers: float = Field(default=0.005, ge=0, le=1)  # as a share of the rows looked among
