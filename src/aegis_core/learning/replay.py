"""Take opinions that were given already through the rest of `score`."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np
import pandas as pd

from aegis_core.capture import Capture, decode
from aegis_core.kernels import Records
from aegis_core.pipeline.batches import VERDICT
from aegis_core.pipeline.consulting import Said
from aegis_core.pipeline.session import Session
from aegis_core.plugin.contracts import Expert
from aegis_core.plugin.opinion import PACKET, Opinion
from aegis_core.plugin.votes import NO_LABEL
from aegis_core.profile.ensemble import Ensemble


class _Recorded(Expert):
    late = True

    def __init__(self, classes: tuple[str, ...], opinions: Sequence[Opinion]) -> None:
        self.classes = classes
        self.needs = tuple({str(opinion.unit) for opinion in opinions} - {PACKET})
        self._opinions = opinions

    def judge(self, rows: pd.DataFrame) -> None:
        return None

    def finish(self) -> Sequence[Opinion]:
        return self._opinions


def replay(ensemble: Ensemble, capture: str, said: Said, frames: int) -> Records:
    """Each frame's verdict. Its label is a place in the classes that `count_votes` gives."""
    experts: dict[str, Expert] = {
        name: _Recorded(expert.classes, said[name]) for name, expert in ensemble.experts.items()
    }
    verdicts = np.zeros(frames, VERDICT)
    verdicts["label"] = NO_LABEL
    with ExitStack() as stack:
        session = Session(replace(ensemble, experts=experts), [capture], stack)
        for packets in stack.enter_context(closing(decode([Capture(capture)]))):
            session.feed(packets)
        for judged in session.finish():
            verdicts[judged.frames["number"] - 1] = judged.verdicts
    return verdicts
