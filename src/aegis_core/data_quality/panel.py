"""Build a profile's indicators, and have them measure a data set."""

from dataclasses import dataclass
from typing import Any, Self

from aegis_core.data_quality.settings import QualitySettings
from aegis_core.data_quality.weights import Weighting, weighting
from aegis_core.errors import AegisError, blaming
from aegis_core.plugin.indicator import Dataset, Defect, Indicator, Measurement
from aegis_core.profile.builder import Builder
from aegis_core.profile.loading import Draft, read_profile

BASE_PROFILE = "quality"
_WORST_FIRST = ("high", "medium", "low")


@dataclass(frozen=True)
class Verdict:
    """What the indicators made of one data set."""

    measurements: dict[str, Measurement]
    values: dict[str, float | None]  # of those that are scored
    score: float | None

    @property
    def defects(self) -> list[tuple[str, Defect]]:
        """Worst first, each with its indicator."""
        found = [(name, each) for name, m in self.measurements.items() for each in m.defects]
        return sorted(found, key=lambda pair: _WORST_FIRST.index(pair[1].severity))


@dataclass(frozen=True)
class Panel:
    name: str
    settings: QualitySettings
    indicators: dict[str, Indicator]
    weighting: Weighting

    @classmethod
    def of(cls, profile: Draft) -> Self:
        """Any profile's `quality:` is laid over the shipped one's."""
        draft = _over_the_base(profile)
        settings = draft.validate().quality
        builder = Builder(draft, {})
        indicators: dict[str, Indicator] = {}
        for name, options in settings.indicators.items():
            if options is not None:
                with builder.checking("quality", "indicators", name):
                    plugin = builder.registry.load("indicator", name)
                    indicators[name] = builder.build(plugin, options, "quality", "indicators", name)
        builder.finish()
        with builder.checking("quality", "weights" if settings.weights else "ahp"):
            weights = weighting(settings, [name for name in indicators if indicators[name].scored])
        builder.finish()
        return cls(profile.name, settings, indicators, weights)

    def measure(self, data: Dataset, quick: bool = False, known: Verdict | None = None) -> Verdict:
        """`known` is a quick verdict on the same data, which need not be reached again."""
        measurements = dict(known.measurements) if known else {}
        for name, indicator in self.indicators.items():
            if known and not indicator.fits_model:
                continue
            with blaming(f"indicator '{name}'"):
                measurements[name] = (
                    Measurement(lacks="it fits a model, and only quick checks were asked for")
                    if quick and indicator.fits_model
                    else checked_measurement(indicator.measure(data), len(data))
                )
        values = {
            name: None if each.value is None else float(each.value)
            for name, each in measurements.items()
            if self.indicators[name].scored
        }
        return Verdict(measurements, values, self.weighting.score(values))


def _over_the_base(profile: Draft) -> Draft:
    draft = read_profile(BASE_PROFILE)
    own = {key: value for key, value in profile.settings.items() if key == "quality"}
    draft.overlay(own, profile.origins[()])
    draft.origins |= profile.origins
    profile.validate()
    return draft


def checked_measurement(measurement: Any, rows: int) -> Measurement:
    if not isinstance(measurement, Measurement):
        raise AegisError(f"it returned {type(measurement).__name__}, not a Measurement")
    if measurement.value is not None and not 0 <= measurement.value <= 1:
        raise AegisError(f"it measured {measurement.value}, which is not from 0 to 1")
    for defect in measurement.defects:
        if defect.rows is not None and (defect.rows.dtype != bool or defect.rows.shape != (rows,)):
            raise AegisError(f"the rows of its '{defect.kind}' are not a mask of the table's")
        if defect.severity not in _WORST_FIRST:
            raise AegisError(f"its '{defect.kind}' has the unknown severity '{defect.severity}'")
    return measurement
