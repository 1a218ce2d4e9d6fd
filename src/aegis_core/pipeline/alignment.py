"""Line opinions up with the rows that they are about."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aegis_core.plugin.contracts import Columns
from aegis_core.plugin.opinion import BENIGN, FLOW, PACKET, REPLY, Finding, Opinion
from aegis_core.plugin.votes import Answers, Vote, Votes


def line_up(
    answers: Mapping[str, Iterable[Answers]],
    classes: tuple[str, ...],
    first_row: int,
    count: int,
    keys: Columns,
) -> Votes:
    """`keys` has the group columns of these rows."""
    votes = {name: Vote(count, len(classes)) for name in answers}
    for name, vote in votes.items():
        for each in answers[name]:
            index, unit = each.opinion.index, each.opinion.unit
            if unit in (None, PACKET):
                rows = index.to_numpy() - first_row
                positions = np.flatnonzero((rows >= 0) & (rows < count))
                vote.add(each, rows[positions], positions)
                continue
            positions = index.get_indexer(keys[str(unit)])
            about = positions >= 0
            if unit == FLOW and REPLY in keys:  # a victim that answers is never the attacker
                replies = np.flatnonzero(about & keys[REPLY])
                innocent = Opinion.from_findings(pd.Index([0]), [Finding(BENIGN)], [0])
                vote.add(Answers(innocent, classes, {}), replies, np.zeros_like(replies))
                about[replies] = False
            rows = np.flatnonzero(about)
            vote.add(each, rows, positions[rows])
    return Votes(classes, votes, count)


def roll_up(
    opinion: Opinion,
    flows_of: Callable[[NDArray[np.int64]], tuple[NDArray[np.int64], NDArray[np.bool_]]],
) -> Opinion | None:
    """Accusations of packets, said again of their flows' first packets, which stand for the flows.

    `flows_of(rows)` gives each row's flow, and whether the row is a reply.
    """
    accusing = np.append(np.array(opinion.classes)[opinion.table.argmax(axis=1)] != BENIGN, False)
    places = np.flatnonzero(accusing[opinion.choice])
    flows, replies = flows_of(opinion.index.to_numpy()[places])
    kept = (flows > 0) & (flows != opinion.index[places])
    if not kept.any():
        return None
    # What a reply's sender did, the first packet's receiver did.
    findings = opinion.findings or tuple(
        Finding(opinion.classes[best]) for best in opinion.table.argmax(axis=1)
    )
    turned = tuple(each and replace(each, reverse=not each.reverse) for each in findings)
    return Opinion(
        pd.Index(flows[kept]),
        opinion.classes,
        np.concatenate([opinion.table, opinion.table]),
        opinion.choice[places[kept]] + len(opinion.table) * replies[kept],
        findings + turned,
        unit=PACKET,
    )
