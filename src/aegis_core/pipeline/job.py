"""Everything that a run is asked to do, in a form that can be sent to another machine."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from aegis_core.capture import Capture
from aegis_core.capture.source import STANDARD_INPUT
from aegis_core.errors import naming
from aegis_core.output.pseudonyms import Pseudonyms
from aegis_core.output.wording import plain
from aegis_core.pipeline.reading import Reading, warnings_about
from aegis_core.pipeline.session import Judged, Session
from aegis_core.pipeline.tally import Account
from aegis_core.profile.ensemble import Ensemble, build_ensemble
from aegis_core.profile.loading import Draft
from aegis_core.report.overview import MOST_LISTED, Overview
from aegis_core.report.roster import Roster


@dataclass
class Job:
    draft: Draft
    model: str | Path | None = None
    rules: Sequence[str | Path] = ()
    eve: str | Path | None = None
    merge: bool = False
    pseudonyms: Pseudonyms | None = None
    report: bool = False
    folder: Path = field(default_factory=Path.cwd)  # what relative paths start from

    def assemble(self, table: pd.DataFrame | None = None) -> Ensemble:
        model, rules = self.model and self._locate(self.model), list(map(self._locate, self.rules))
        eve = self.eve and self._locate(self.eve)
        return build_ensemble(self.draft, model, rules, eve=eve, table=table)

    def provenance(self, ensemble: Ensemble) -> dict[str, Any]:
        """Enough to run it again."""
        profile = ensemble.profile.model_dump(mode="json", exclude_defaults=True)
        return {
            "profile": self.pseudonyms.apply(profile) if self.pseudonyms else profile,
            **plain({key: getattr(self, key) for key in ("model", "rules", "eve", "merge")}),
            "folder": "" if self.pseudonyms else str(self.folder),
            "pseudonyms": self.pseudonyms and self.pseudonyms.name,
        }

    def roster(self) -> Roster | None:
        return Roster() if self.report or self.pseudonyms else None

    def score(
        self,
        ensemble: Ensemble,
        reading: Reading,
        captures: Sequence[Capture],
        add: Callable[[Judged], None],
    ) -> Account:
        """One capture, or several merged. `add` gets nothing unless they can all be read."""
        names, account = [capture.name for capture in captures], Account()
        with naming("while scoring " + names[0]), ExitStack() as stack:
            session = Session(ensemble, names, stack, self.roster(), self.pseudonyms)
            for packets in stack.enter_context(closing(reading.batches(captures))):
                session.feed(packets)
            for judged in session.finish():
                add(judged)
        self.list_network(session, session.tally.overview)
        account.add(None if self.merge else names[0], session.tally, session.skipped)
        account.incidents, account.warnings = session.incidents, warnings_about(captures)
        account.inputs = list(map(describe_input, captures))
        return account

    def list_network(self, session: Session, overview: Overview) -> None:
        if self.report and session.roster:
            overview.listings = session.masked(session.roster.listings(MOST_LISTED))
            overview.complete = session.roster.complete

    def _locate(self, given: str | Path) -> str | Path:
        """A name, such as a shipped model's, stays one."""
        elsewhere = self.folder != Path.cwd() and given != STANDARD_INPUT
        return self.folder / given if elsewhere and (self.folder / given).exists() else given


def describe_input(capture: Capture) -> dict[str, Any]:
    return {
        "name": capture.name,
        "packets": capture.packets,
        "truncated": capture.cut,
        **capture.hashes,
    }
