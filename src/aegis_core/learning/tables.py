"""A corpus of labelled tables."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from aegis_core.encoding import Encoding, recognise
from aegis_core.errors import AegisError
from aegis_core.learning.corpus import Corpus, Hearing, Lesson, Mask
from aegis_core.pipeline.consulting import vote_on_table
from aegis_core.plugin.opinion import BENIGN, TRUE_LABEL
from aegis_core.profile.ensemble import Ensemble, build_ensemble
from aegis_core.profile.loading import Draft
from aegis_core.tables import (
    OTHER_LABEL,
    Source,
    find_column,
    join_tables,
    load_table,
    read_labels,
    read_times,
    row_keys,
    sample_rows,
    screen_columns,
    select_columns,
)

_SAMPLE = 200_000  # training rows from which the columns' kinds and ranges are learnt


class TableCorpus(Corpus):
    numbered_by = "row"

    def __init__(
        self,
        sources: Sequence[Source],
        label: str,
        *,
        group: str | None = None,
        time: str | None = None,
        keep: Collection[str] = (),
        drop: Collection[str] = (),
        text: Collection[str] = (),
    ) -> None:
        readings = [load_table(source, [label, *text]) for source in sources]
        self.sources = [each.name for each in readings]
        sizes = [len(each.table) for each in readings]
        self.reading = join_tables(readings)
        table, self.name = self.reading.table, self.reading.name
        self.label = find_column(table, label, self.name)
        table[self.label] = read_labels(table[self.label], self.name).astype("category")

        self._keep = [self._column(name, "--keep") for name in keep]
        self._drop = {self._column(name, "--drop"): "dropped on request" for name in drop}
        if (
            TRUE_LABEL in table and self.label != TRUE_LABEL
        ):  # under this name experts get the truth
            self._drop[TRUE_LABEL] = OTHER_LABEL
        cases = pd.DataFrame(
            {
                "source": np.repeat(np.arange(len(sizes), dtype=np.int32), sizes),
                "number": np.concatenate([np.arange(1, size + 1) for size in sizes]),
                "label": table[self.label],
            }
        )
        if group:
            group = self._column(group, "--group")
            cases["group"] = pd.factorize(table[group], use_na_sentinel=False)[0]
            self._drop[group] = "it names the groups"
        if time:
            time = self._column(time, "--time")
            cases["time"] = self._order(table[time])
            self._drop[time] = "it orders the rows"

        self.notes = self.reading.warnings()
        labelled = cases["label"].notna()
        if not labelled.any():
            raise AegisError(f"{self.name}: no row has a label in '{self.label}'")
        if not labelled.all():
            self.notes.append(
                f"{self.name}: {(~labelled).sum():,} rows have no label and are left out"
            )
            table, cases = table[labelled], cases[labelled].reset_index(drop=True)
        if BENIGN not in (classes := cases["label"].cat.categories):
            self.notes.append(
                f"{self.name}: no class of '{self.label}' is benign, so all {len(classes):,} "
                "count as attacks; label the harmless rows 'benign'"
            )
        self.table, self.cases = table, cases

    def assemble(
        self, draft: Draft, model: str | Path | None = None, untrained: bool = True
    ) -> Ensemble:
        return build_ensemble(draft, model, (), untrained, table=self.table, labelled=True)

    def encoding(self, ensemble: Ensemble, chosen: Mask) -> tuple[Encoding, dict[str, str]]:
        places = np.flatnonzero(chosen)
        rows = self.table.iloc[places[sample_rows(len(places), _SAMPLE)]]
        reasons = {**screen_columns(rows, self.label, self._keep), **self._drop}
        dropped = {name: reasons[name] for name in rows.columns if name in reasons}
        extractor, made = recognise(rows)
        rows = rows.drop(columns=[self.label, *dropped])
        if not rows.shape[1]:
            why = "; ".join(f"{name}: {reason}" for name, reason in dropped.items())
            raise AegisError(
                f"{self.name}: no column is left to learn from ({why or 'it has none'})"
            )
        return Encoding.fit(rows, extractor, made), dropped

    def lesson(self, ensemble: Ensemble, name: str, chosen: Mask, seed: int) -> Lesson:
        labels = self.table[self.label][chosen].astype(str)
        if ensemble.encoding and name in ensemble.encoded:
            return ensemble.encoding.apply(self.table, np.flatnonzero(chosen)), labels
        needs = ensemble.experts[name].needs
        return select_columns(self._with_truth(ensemble), needs, self.name)[chosen], labels

    def hear(self, ensemble: Ensemble, chosen: Mask, as_scored: bool = False) -> Iterator[Hearing]:
        votes = vote_on_table(ensemble, self._with_truth(ensemble)[chosen], self.name)
        yield Hearing(
            np.flatnonzero(chosen), pd.Categorical(self.cases["label"][chosen]), votes, votes.rows
        )

    def meet(self, ensemble: Ensemble) -> list[str]:
        far = ensemble.encoding.warnings(self.table, self.name) if ensemble.encoding else []
        return super().meet(ensemble) + far

    def checks(self, draft: Draft, dropped: dict[str, str]) -> list[str]:
        from aegis_core.data_quality.quick import quick_checks

        return quick_checks(self.table, self.label, draft, self.reading.strays, dropped)

    def repeats(self, train: Mask, dropped: dict[str, str]) -> Mask:
        keys = pd.Series(row_keys(self.table.drop(columns=[self.label, *dropped])))
        return keys.isin(keys[train]).to_numpy()

    def _column(self, name: str, option: str) -> str:
        if (found := find_column(self.reading.table, name, self.name)) == self.label:
            raise AegisError(f"{option}: '{found}' is the label; name another column")
        return found

    def _with_truth(self, ensemble: Ensemble) -> pd.DataFrame:
        """The label column is out of reach, but for an expert that openly asks for the truth."""
        table = self.table.drop(columns=self.label)
        if any(TRUE_LABEL in expert.needs for expert in ensemble.experts.values()):
            table[TRUE_LABEL] = self.table[self.label]
        return table

    def _order(self, times: "pd.Series[float]") -> "pd.Series[float]":
        if not pd.api.types.is_numeric_dtype(times):
            times = read_times(times, self.name)  # type: ignore[assignment]
        if times.isna().any():
            raise AegisError(f"{self.name}: row {times.isna().argmax() + 1} has no '{times.name}'")
        return times.rank(method="dense")
