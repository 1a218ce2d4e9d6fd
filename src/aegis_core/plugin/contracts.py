"""What extractors, experts and gates must do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aegis_core.plugin.opinion import PACKET, Opinion
from aegis_core.plugin.votes import Decision, Votes

if TYPE_CHECKING:
    from aegis_core.capture import Packets
    from aegis_core.kernels import Ledger

Columns = Mapping[str, Any]  # name to array, one element per packet
Opinions = Opinion | Iterable[Opinion] | None


@dataclass(frozen=True)
class Run:
    """What the host lends a plugin for the length of one capture."""

    scratch: Path  # a private folder, removed afterwards
    wanted: frozenset[str]  # the columns that someone will read
    skipped: Callable[[str, str], None]  # (what was not checked, why): goes into the summary
    emit: Callable[[list[tuple[int, dict[str, Any]]]], None]  # (row, EVE event) pairs

    @classmethod
    def unheard(cls, scratch: Path, wanted: Iterable[str] = ()) -> "Run":
        """For work that has no summary and no log of events."""
        return cls(scratch, frozenset(wanted), lambda *_: None, lambda _: None)


@dataclass(frozen=True)
class Recognition:
    """How an extractor would make a user's table from a capture."""

    columns: dict[str, str]  # from the table's names to the extractor's, for those that it makes
    options: dict[str, Any]  # such as the table's dialect


class Extractor(ABC):
    """Turns packets into columns, and may gather packets into groups, such as flows or windows.

    A group is a per-packet column whose value is the row of the group's first packet, or 0 for a
    packet in no group. Once a group can take no more packets, `closed` returns its columns.
    """

    needs: tuple[str, ...] = ()  # other extractors' columns
    provides: tuple[str, ...] = ()  # its own per-packet columns, group columns among them
    groups: tuple[str, ...] = ()
    unit: str = PACKET  # what a row of its table is: a packet, or one of its groups
    features: tuple[str, ...] = ()  # the columns of that table that a model may learn from

    @classmethod
    def recognise(cls, table: pd.DataFrame) -> "Recognition | None":
        """If the table is one that this extractor could have made, under whatever spelling."""
        return None

    def start(self, run: Run) -> None:  # noqa: B027
        """A capture begins: forget the last one."""

    @abstractmethod
    def extract(self, packets: "Packets", columns: Columns) -> Columns: ...

    def closed(self, group: str) -> pd.DataFrame | None:
        """The groups closed since the last call, indexed by their first row."""
        return None

    def pending(self, group: str) -> pd.DataFrame | None:
        """The groups still open, as they look so far, so that a live stream can warn early."""
        return None

    def advance(self, next_row: int, clock: int) -> None:  # noqa: B027
        """Time has passed with no packets."""

    def finish(self) -> None:  # noqa: B027
        """The capture has ended: close every group."""


class LedgerExtractor(Extractor):
    """An extractor whose one kind of group is kept in a `Ledger`, which `start` must make."""

    ledger: "Ledger"

    def closed(self, group: str) -> pd.DataFrame | None:
        return self.ledger.closed()

    def pending(self, group: str) -> pd.DataFrame | None:
        return self.ledger.pending()

    def advance(self, next_row: int, clock: int) -> None:
        self.ledger.advance(next_row, clock)

    def finish(self) -> None:
        self.ledger.finish()


class Expert(ABC):
    """Gives opinions. Only `judge` is required.

    Rows are indexed by their number in the run. Whatever an expert returns must not depend on
    how the rows were cut into batches.
    """

    needs: tuple[str, ...] = ()
    unit: str = PACKET  # or a group column: then the rows are that extractor's closed groups
    classes: tuple[str, ...] = ()  # if declared, it may give no others but benign
    late: bool = False  # it remembers rows, so it must be shown all of them
    tallies: tuple[str, ...] = ()  # keys in `describe`, at any depth, that add up over captures

    @abstractmethod
    def judge(self, rows: pd.DataFrame) -> Opinions: ...

    def start(self, run: Run) -> None:  # noqa: B027
        """A capture begins: forget the last one."""

    def watch(self, packets: "Packets") -> None:  # noqa: B027
        """The decoded packets of the batch that `judge` gets next."""

    def advance(self, clock: int) -> Opinions:
        """Time has passed with no packets. The clock is the frames' own, in nanoseconds."""
        return None

    def finish(self) -> Opinions:
        """The capture has ended: give the opinions still owed."""
        return None

    def close(self) -> None:  # noqa: B027
        """Release what `start` took. Called however the capture ended."""

    def release(self) -> None:  # noqa: B027
        """No more captures will come: release what was kept from one to the next."""

    def describe(self) -> dict[str, Any]:
        """Facts for the summary, such as versions. Lines under "warnings" reach the terminal."""
        return {}

    def explain(self, rows: pd.DataFrame) -> pd.DataFrame | None:
        """Named values, indexed like the rows, that say why it judges them as it does."""
        return None

    def fit(self, rows: pd.DataFrame, labels: "pd.Series[str]") -> None:
        """Learn. An expert that defines this also defines `save` and `load`."""
        raise NotImplementedError

    def adapt(self, rows: pd.DataFrame, labels: "pd.Series[str]") -> None:
        """Go on learning, from a site's benign rows and a sample of what it learnt before."""
        self.fit(rows, labels)

    def save(self, folder: Path) -> None:
        """Write what was learnt as plain data, never as a pickle."""
        raise NotImplementedError

    def load(self, folder: Path) -> None:
        """Read what `save` wrote. The files may be hostile."""
        raise NotImplementedError

    @property
    def learns(self) -> bool:
        return type(self).fit is not Expert.fit


class Gate(ABC):
    """Turns the experts' votes into one verdict per row."""

    experts: tuple[str, ...] = ()  # the names that it expects the profile to have

    @abstractmethod
    def decide(self, votes: Votes) -> Decision: ...

    def ask(self, expert: str, earlier: Callable[[], Votes]) -> NDArray[np.bool_] | None:
        """Which packets to show `expert`; None for all.

        `earlier()` has the votes of the experts before it that answer at once, packet by packet.
        """
        return None

    def explain(self, votes: Votes, decision: Decision) -> str:
        """Why it decided so on the one row of `votes`, as a clause."""
        name = list(votes.experts)[decision.by[0]]
        method = (type(self).__doc__ or "").strip().partition("\n")[0].rstrip(".")
        return f"'{name}' carried it, at {decision.confidence[0]:.0%}" + f" ({method})" * bool(
            method
        )

    def fit(self, votes: Votes, truth: NDArray[np.int16]) -> None:
        """Learn from out-of-fold votes. `truth` indexes `votes.classes`.

        A gate that defines this also defines `save` and `load`. It may later meet other classes,
        so it keeps what it learns by their names.
        """
        raise NotImplementedError

    def save(self, folder: Path) -> None:
        raise NotImplementedError

    def load(self, folder: Path) -> None:
        raise NotImplementedError

    @property
    def learns(self) -> bool:
        return type(self).fit is not Gate.fit
