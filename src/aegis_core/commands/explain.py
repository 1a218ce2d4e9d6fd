"""`aegis explain`: score a result's capture again, and watch one packet on its way."""

from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from aegis_core.errors import AegisError
from aegis_core.explaining.exporting import check_destination, export
from aegis_core.explaining.record import Record
from aegis_core.explaining.rows import explain_row
from aegis_core.explaining.subscribers import Dossier
from aegis_core.explaining.witness import Witness
from aegis_core.output.wording import plain
from aegis_core.pipeline.extraction import Extraction
from aegis_core.plugin.contracts import Run


class Explanation:
    def __init__(self, summary: dict[str, Any]) -> None:
        self.summary: dict[str, Any] = plain(summary)  # what --json prints

    @property
    def opinions(self) -> pd.DataFrame:
        """A row for each expert."""
        return pd.DataFrame(self.summary.get("opinions", []))


def explain(
    result: str | Path,
    *,
    packet: int | None = None,
    incident: int | None = None,
    subscriber: str | None = None,
    row: int | None = None,
    capture: str | Path | None = None,
    export_to: str | Path | None = None,
) -> Explanation:
    """Explain a frame, an incident, a subscriber or a table's row, from the folder `score` wrote.

    `capture` picks one of several inputs, or says where one is now. `export_to` is a pcapng file
    for the packets.
    """
    if [packet, incident, subscriber, row].count(None) != 3:
        raise AegisError("give one of --packet, --incident, --subscriber and --row")
    if export_to and row is not None:
        raise AegisError("--export writes packets, and a table's row has none")
    if export_to:
        check_destination(Path(export_to))
    record = Record(Path(result), capture)
    if row is not None:
        told = explain_row(record, row)
    elif subscriber is not None:
        dossier = _look_for(record, subscriber)
        told, chosen = dossier.tell(record.summary["incidents"]), dossier.frames()
    elif incident is not None:
        first = (found := record.incident(incident))["first"]
        told = {"incident": found, **_watch(record, first["capture"], first["packet"])}
        chosen = record.frames_of(incident) if export_to else {}
    elif packet is not None:
        told = _watch(record, record.only_capture(), packet)
        chosen = {told["capture"]: pd.Index([packet])}
    if export_to:
        told["exported"] = {"file": export_to, "packets": export(record, chosen, Path(export_to))}
    return Explanation({**told, "warnings": record.warnings})


def _watch(record: Record, name: str, packet: int) -> dict[str, Any]:
    verdict = record.verdict(name, packet)
    (names,) = [group for group in record.groups() if name in group]
    with ExitStack() as stack:
        ensemble = stack.enter_context(closing(record.assemble()))
        witness = Witness(ensemble, names, stack, names.index(name), packet)
        for packets in stack.enter_context(closing(record.read(names))):
            witness.feed(packets)
        seen = witness.testify()
    record.compare(ensemble)
    return {"capture": name, "packet": packet, "verdict": verdict, **seen}


def _look_for(record: Record, subscriber: str) -> Dossier:
    dossier, plan = Dossier(subscriber), record.tunnel_plan(Dossier.NEEDS)
    for names in (group for group in record.groups() if record.picked in (None, *group)):
        with TemporaryDirectory(prefix="aegis-") as scratch, closing(record.read(names)) as batches:
            extraction = Extraction(plan, Run.unheard(Path(scratch), plan.wanted))
            for packets in batches:
                dossier.add(names, packets, extraction.extract(packets))
                extraction.closed()
    return dossier
