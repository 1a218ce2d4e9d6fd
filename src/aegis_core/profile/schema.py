"""The shape of a profile."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt

from aegis_core.data_quality.settings import QualitySettings, RepairSettings
from aegis_core.plugin.opinion import Severity
from aegis_core.profile.suppression import Addresses, Suppression


class Use(BaseModel):
    """A plugin by name. Every other key is one of its options."""

    model_config = ConfigDict(extra="allow")

    use: str

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class ExpertUse(Use):
    optional: bool = False  # the run goes on, and says so, if its program is not installed
    reads: str | None = None  # the extractor whose features it learns from
    classes: dict[str, str] = {}  # its own labels, renamed


class Label(BaseModel):
    """How incidents with this label are told, where the expert does not say."""

    model_config = ConfigDict(extra="forbid")

    reason: str = ""
    severity: Severity = "medium"
    fight: str | None = None
    # Packets that a model must accuse before they are an incident.
    fewest: int = Field(default=1, ge=1)
    crowd: int = Field(default=20, ge=2)  # this many sources against one target make one incident


class Training(BaseModel):
    model_config = ConfigDict(extra="forbid")

    # For the gate's out-of-fold opinions. 1 fits once, with a tenth of the rows held out.
    folds: int = Field(default=3, ge=1, le=20)
    ignore: list[str] = []  # labels in captures that are left to the experts that do not learn
    # The fewest and the most rows drawn of each class in each capture; all of them, if not given.
    draw: tuple[PositiveInt, PositiveInt] | None = None
    most_rows: PositiveInt | None = None  # past this, rows are thinned evenly
    examples: NonNegativeInt = 0  # rows of each class that the model keeps, for `train --benign`


class Profile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    version: Literal[1] = 1
    description: str = ""
    unit: Literal["packet", "flow"] = "packet"
    model: str | None = None
    extractors: dict[str, dict[str, Any] | None] = {}
    experts: dict[Annotated[str, Field(pattern="^[^:]+$")], ExpertUse] = Field(min_length=1)
    gate: Use = Use(use="priority")
    labels: dict[str, Label] = {}
    known_good: list[Addresses] = []  # never the source of an incident
    suppress: list[Suppression] = []
    training: Training = Training()
    quality: QualitySettings = QualitySettings()
    repair: RepairSettings | None = None  # of the training rows
