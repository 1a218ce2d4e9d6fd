"""The shape of a profile."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from aegis_core.plugin.opinion import Severity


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


class Profile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    version: Literal[1] = 1
    description: str = ""
    unit: Literal["packet"] = "packet"
    model: str | None = None
    extractors: dict[str, dict[str, Any] | None] = {}
    experts: dict[str, ExpertUse] = Field(min_length=1)
    gate: Use = Use(use="priority")
    labels: dict[str, Label] = {}
