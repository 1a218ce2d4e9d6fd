"""The labels file: which packets of which captures belong to which class."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from ipaddress import ip_network
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aegis_core.capture import Packets, to_words
from aegis_core.errors import AegisError
from aegis_core.incidents.parties import ends_of
from aegis_core.kernels import Records
from aegis_core.output.wording import counted
from aegis_core.plugin.opinion import BENIGN, in_order
from aegis_core.tables import column_key, load_table, read_labels, read_times, select_columns
from aegis_core.tables.screening import ADDRESS, TIME_STAMP, screen_columns

NARROWING = ("address", "teid", "start", "end", "first_packet", "last_packet")
_NARROWS_BY = {ADDRESS: ("address",), TIME_STAMP: ("start", "end")}
_REMARKS = re.compile(r"(note|comment|remark|description|unnamed).*")
_LAST = np.iinfo(np.int64).max


@dataclass
class Line:
    number: int  # among the file's rows, from 1
    label: int
    given: dict[str, Any]  # of `NARROWING`


class LabelsFile:
    """A line that narrows more wins over one that narrows less. Packets on no line are benign."""

    def __init__(self, path: str | Path | None, captures: Sequence[str]) -> None:
        self.classes: tuple[str, ...] = (BENIGN,)
        self.notes: list[str] = []
        self._lines: dict[Path, list[Line]] = {Path(name).resolve(): [] for name in captures}
        if path:
            self._path = Path(path)
            self._read(self._table(self._path))

    def _table(self, path: Path) -> pd.DataFrame:
        whole = (reading := load_table(path, text=("capture", "label", "address"))).table
        keys = {column_key(column): column for column in whole.columns}
        narrowing = [name for name in NARROWING if column_key(name) in keys]
        table = select_columns(whole, ["capture", "label", *narrowing], path)
        others = whole.drop(columns=[keys[column_key(name)] for name in table.columns])
        self._pass_over(others, [name for name in NARROWING if name not in narrowing])
        for name in narrowing:  # as a blank, a word among numbers would widen its line
            if (words := reading.strays.get(keys[column_key(name)])) is not None:
                raise self._unfit(words.index[0] + 1, name, words.iloc[0])
        for name in {"start", "end"} & {*narrowing}:
            table[name] = read_times(table[name], path)
        table["label"] = read_labels(table["label"], path)
        return table

    def _pass_over(self, others: pd.DataFrame, absent: list[str]) -> None:
        """A column that was meant to narrow the lines must not widen them in silence."""
        kinds = screen_columns(others, None)
        for column in others.columns:
            if _REMARKS.fullmatch(column_key(column)):
                continue
            meant = [name for name in _NARROWS_BY.get(kinds.get(column, ""), ()) if name in absent]
            if meant := meant or get_close_matches(column.lower(), absent, n=1, cutoff=0.75):
                names = "' or '".join(meant)
                raise AegisError(
                    f"{self._path}: unknown column '{column}'; did you mean '{names}'? "
                    f"If it is only a remark, name it 'note: {column}'"
                )
            self.notes.append(
                f"{self._path}: the column '{column}' is not read, and narrows no line"
            )

    def label(
        self, capture: str, batches: Iterator[Packets]
    ) -> tuple[NDArray[np.int16], NDArray[np.int64]]:
        """Each frame's place in `classes`, and its time."""
        lines = self._lines[Path(capture).resolve()]
        by_sender = any({"address", "teid"} & {*line.given} for line in lines)
        times, ends, pieces = [np.empty(0, np.int64)], [], []
        for packets in batches:
            times.append(packets.frames["time"].copy())
            if by_sender:
                ends.append(ends_of(packets))
                pieces.append(packets.pieces - 1)
        time, senders = np.concatenate(times), None
        if ends:
            senders, (fragments, wholes) = np.concatenate(ends), np.concatenate(pieces).T
            senders[fragments] = senders[wholes]

        labels = np.full(len(time), self.classes.index(BENIGN), np.int16)
        narrowness = np.full(len(time), -1, np.int8)
        for line in sorted(lines, key=lambda line: len(line.given)):
            rows = _matches(line.given, time, senders)
            if not len(rows):
                raise self._fault(line.number, f"it matches no packet of {capture}")
            clash = rows[(narrowness[rows] == len(line.given)) & (labels[rows] != line.label)]
            if len(clash):
                other = self.classes[labels[clash[0]]]
                raise self._fault(line.number, f"another row calls frame {clash[0] + 1} '{other}'")
            labels[rows], narrowness[rows] = line.label, len(line.given)
        return labels, time

    def _read(self, table: pd.DataFrame) -> None:
        self.classes = in_order(table["label"].dropna())
        names = table["capture"].dropna().unique()
        places = {name: (self._path.parent / name.replace("\\", "/")).resolve() for name in names}
        unused = set()
        for number, row in enumerate(table.to_dict("records"), 1):
            for name in ("capture", "label"):
                if pd.isna(row[name]):
                    raise self._fault(number, f"it has no {name}")
            place = places[row["capture"]]
            if place not in self._lines:
                if not place.is_file():
                    raise self._fault(number, f"there is no capture {place}")
                unused.add(place)
                continue
            given = {
                name: self._parse(number, name, row[name])
                for name in NARROWING
                if pd.notna(row.get(name))
            }
            self._lines[place].append(Line(number, self.classes.index(row["label"]), given))
        if not any(self._lines.values()):
            raise AegisError(f"{self._path}: no row names any of the captures given")
        if unused:
            self.notes.append(f"{self._path} also names {counted(len(unused), 'other capture')}")
        if unnamed := [place.name for place, lines in self._lines.items() if not lines]:
            self.notes.append(
                f"{self._path} has no row for {counted(len(unnamed), 'capture')}, such as "
                f"{unnamed[0]}: every packet there counts as benign"
            )

    def _parse(self, number: int, name: str, value: Any) -> Any:
        try:
            if name == "address":
                return ip_network(value, strict=False)
            if name in ("start", "end"):
                return value.value
            whole = int(value, 16) if str(value).lower().startswith("0x") else float(value)
            if whole != int(whole) or not 0 <= whole < _LAST:
                raise ValueError
            return int(whole)
        except (ValueError, OverflowError):
            raise self._unfit(number, name, value) from None

    def _unfit(self, number: int, name: str, value: object) -> AegisError:
        return self._fault(number, f"'{value}' is no {name.replace('_', ' ')}")

    def _fault(self, number: int, cause: str) -> AegisError:
        return AegisError(f"{self._path}: row {number}: {cause}")


def _matches(
    given: dict[str, Any], time: NDArray[np.int64], ends: Records | None
) -> NDArray[np.intp]:
    first = max(given.get("first_packet", 1) - 1, 0)
    span = slice(first, given.get("last_packet", len(time)))
    # A time that was written to the microsecond takes in that whole microsecond.
    kept = (time[span] >= given.get("start", -_LAST - 1)) & (
        time[span] // 1000 <= given.get("end", _LAST) // 1000
    )
    if ends is not None and "teid" in given:
        kept &= ends["tunnelled"][span] & (ends["teid"][span] == given["teid"])
    if ends is not None and "address" in given:
        kept &= np.logical_or(
            *(_within(ends[span], end, given["address"]) for end in ("sender", "source"))
        )
    return first + np.flatnonzero(kept)


def _within(ends: Records, end: str, network: Any) -> NDArray[np.bool_]:
    lowest, highest = to_words(str(network[0])), to_words(str(network[-1]))
    inside = np.ones(len(ends), bool)
    for word, low, high in zip(("high", "low"), lowest, highest, strict=True):
        inside &= ends[f"{end}_{word}"] & ~(low ^ high) == low
    return inside
