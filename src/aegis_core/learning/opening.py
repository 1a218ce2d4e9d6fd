"""Tell captures from tables, and open either as a corpus."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from aegis_core.errors import AegisError
from aegis_core.learning.corpus import Corpus
from aegis_core.tables import Source, Sources, as_sources, find_tables, is_table, source_name


def open_corpus(
    data: Sources,
    test: Sources | None = None,
    *,
    label: str | None = None,
    labels: str | Path | None = None,
    group: str | None = None,
    time: str | None = None,
    keep: Collection[str] = (),
    drop: Collection[str] = (),
    text: Collection[str] = (),
) -> Corpus:
    """Tables with a `label` column, or captures with a `labels` file.

    The cases of `test` are marked in the column `test`.
    """
    if bool(label) == bool(labels):
        raise AegisError("give either --label COLUMN, for tables, or --labels FILE, for captures")
    corpus: Corpus
    if label:
        from aegis_core.learning.tables import TableCorpus

        if group and time:
            raise AegisError("split either by --group or by --time")
        own, others = find_tables(data), find_tables(test)
        _refuse_overlap(own, others)
        corpus = TableCorpus(
            [*own, *others], label, group=group, time=time, keep=keep, drop=drop, text=text
        )
    else:
        from aegis_core.learning.captures import CaptureCorpus

        if group or time or keep:
            raise AegisError(
                "--group, --time and --keep name a table's columns; captures have none"
            )
        own, others = [*captures_in(data)], [*captures_in(test)] if test is not None else []
        _refuse_overlap(own, others)
        corpus = CaptureCorpus([*map(str, own), *map(str, others)], labels, drop)
    if others:
        corpus.cases["test"] = corpus.cases["source"] >= len(own)
    return corpus


def captures_in(data: Sources) -> list[str]:
    from aegis_core.capture.source import find_captures

    names = []
    for source in as_sources(data):
        if isinstance(source, pd.DataFrame) or is_table(source):
            raise AegisError(
                f"{source_name(source)}: this is a table, not a capture; name its --label COLUMN"
            )
        names.append(source)
    return find_captures(names)


def _refuse_overlap(own: list[Source], others: list[Source]) -> None:
    paths = (Path(each).resolve() for each in (*own, *others) if not isinstance(each, pd.DataFrame))
    if again := [path for path, count in Counter(paths).items() if count > 1]:
        raise AegisError(f"{min(again)}: it is given twice, and would be tested on what it taught")
