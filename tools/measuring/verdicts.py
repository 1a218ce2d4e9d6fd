"""A capture's verdicts, in the shapes that the measurements need."""

from pathlib import Path

import numpy as np

import aegis_core


class Scored:
    def __init__(self, capture: Path, model: str | None) -> None:
        result = aegis_core.score(capture, "default", model=model)
        self.labels = result.verdicts["label"].to_numpy(str)
        self.accused = ~np.isin(self.labels, ["benign", "unknown"])
        self.incidents = result.summary["incidents"]
        self.named = {(each["label"], each["source"], each["target"]) for each in self.incidents}
        gaps = result.summary["could_not_judge"]
        self.unfamiliar = sum(gap["packets"] for gap in gaps if "training" in gap["reason"])
