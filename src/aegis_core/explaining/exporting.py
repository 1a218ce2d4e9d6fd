"""Write chosen frames of a result's captures to a pcapng, each with its verdict as a comment."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

from aegis_core.errors import AegisError, naming
from aegis_core.explaining.record import Record
from aegis_core.output.pcapng import PcapngWriter
from aegis_core.output.staging import staged_file

Chosen = Mapping[str, "pd.Index[int]"]  # frame numbers, by capture


def check_destination(path: Path) -> None:
    with naming(path):
        if path.exists() and not (path.is_file() and PcapngWriter.wrote(path)):
            raise AegisError(f"{path}: Aegis did not write this file; choose another name")


def export(record: Record, chosen: Chosen, path: Path) -> int:
    evidence = {each["id"]: each["evidence"] for each in record.summary["incidents"]}
    with staged_file(path) as draft, draft.open("wb") as file:
        writer = PcapngWriter(file)
        for group in record.groups():
            if not (names := [name for name in group if name in chosen]):
                continue
            comments = [_comments(record, name, chosen[name], evidence) for name in names]
            with closing(record.read(names)) as batches:
                for packets in batches:
                    frames, own = packets.frames, np.zeros(packets.size, bool)
                    for place, name in enumerate(names):
                        own |= (frames["capture"] == place) & np.isin(
                            frames["number"], chosen[name]
                        )
                    for frame in frames[own & (frames["link"] >= 0)]:
                        comment = comments[frame["capture"]][frame["number"]]
                        writer.write(packets.data, frame, comment)
    return writer.packets


def _comments(
    record: Record, name: str, frames: "pd.Index[int]", evidence: dict[int, str]
) -> dict[int, str]:
    comments = {number: f"Frame {number} of {name}" for number in frames.tolist()}
    verdicts = record.verdicts(capture=name)
    own = verdicts[verdicts["packet"].isin(frames)]
    for number, label, incident in zip(own["packet"], own["label"], own["incident"], strict=True):
        comments[number] += f": {label}"
        if incident in evidence:
            comments[number] += f". Incident {incident:.0f}: {evidence[incident]}"
    return comments
