"""Ask costly experts only about the rows that the cheap ones leave open."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from pydantic import Field

from aegis_core import Decision, Votes
from aegis_gates.base import Learning, Learnt, Share, Truth
from aegis_gates.jury import Jury, Mask, Voice

_UNTUNED = 0.99
_NEVER = 2.0  # a confidence that no model reaches
_RECALL_TOLERANCE = 20  # times `tolerance`, for any one class


class _Stages(Learnt):
    sure: dict[str, Annotated[float, Field(ge=0, le=_NEVER)]] | None = None


class Cascade(Learning[_Stages]):
    """A rule that fired; else the first model that is sure; else the last one asked.

    List the experts from cheap to costly. Unless `sure` is given, each model's threshold is the
    lowest that costs at most `tolerance` of the out-of-fold accuracy.
    """

    def __init__(self, sure: Share | None = None, tolerance: Share = 0.0005) -> None:
        self.sure, self.tolerance = sure, tolerance
        self.learnt = _Stages()

    def ask(self, expert: str, earlier: Callable[[], Votes]) -> Mask | None:
        if self.learnt.sure is not None and expert not in self.learnt.sure:
            return None  # a rule, or a judge of novelty, sees what no model can
        jury = Jury(earlier())
        settled = [mask for _, mask in self._settled(jury)]
        return ~np.logical_or.reduce(settled) if settled else None

    def weigh(self, jury: Jury) -> Decision:
        unsure = [(model, model.given) for model in reversed(jury.models)]
        return jury.first([*self._settled(jury), *unsure])

    def fit(self, votes: Votes, truth: Truth) -> None:
        jury = Jury(votes, rows=(rows := np.flatnonzero(truth >= 0)))
        ruled = jury.first(jury.accusations()).label
        later, thresholds = ruled.copy(), {}  # what the stages after this one would say
        for model in reversed(jury.models):
            own = np.where((ruled < 0) & model.given, model.label, later)
            later = np.where(later < 0, own, later)
            thresholds[model.name] = self._lowest_threshold(model, own, later, truth[rows])
            later = np.where(model.confidence >= thresholds[model.name], own, later)
        self.learnt = _Stages(sure=thresholds)

    def _settled(self, jury: Jury) -> list[tuple[Voice, Mask]]:
        settled = jury.accusations()
        for model in jury.models:
            learnt = (self.learnt.sure or {}).get(model.name, _UNTUNED)
            sure = model.confidence >= (learnt if self.sure is None else self.sure)
            settled.append((model, model.given & sure))
        return settled

    def _lowest_threshold(self, model: Voice, own: Truth, later: Truth, truth: Truth) -> float:
        """Take over rows from the surest down, and stop before too many verdicts are spoilt."""
        lost = (later == truth).astype(np.int8) - (own == truth)
        changed = np.flatnonzero(lost)
        changed = changed[np.lexsort((-lost[changed], -model.confidence[changed]))]
        too_many = lost[changed].cumsum() > self.tolerance * len(truth)
        for code, count in enumerate(np.bincount(truth)):  # accuracy would not miss a rare class
            missed = np.where(truth[changed] == code, lost[changed], 0).cumsum()
            too_many |= missed > _RECALL_TOLERANCE * self.tolerance * count
        if not too_many.any():
            return 0.0
        return float(np.nextafter(model.confidence[changed[too_many.argmax()]], np.float32(_NEVER)))
