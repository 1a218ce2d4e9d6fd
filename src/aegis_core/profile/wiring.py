"""Connect experts to their columns: an extractor's, or a table's."""

from contextlib import suppress

import pandas as pd

from aegis_core.encoding import Encoding
from aegis_core.errors import AegisError
from aegis_core.plugin.contracts import Expert, Extractor
from aegis_core.plugin.opinion import FLOW, PACKET, REPLY, TRUE_LABEL
from aegis_core.profile.columns import ColumnPlan
from aegis_core.profile.schema import ExpertUse


def connect_to_captures(expert: Expert, use: ExpertUse, plan: ColumnPlan) -> None:
    if use.reads:
        extractor = plan.add(use.reads)
        expert.unit = extractor.unit
        expert.needs = expert.needs or extractor.features
    needs = expert.needs if expert.unit == PACKET else [expert.unit]
    plan.need(name for name in needs if name != TRUE_LABEL)


def add_flows(plan: ColumnPlan, encoding: Encoding | None) -> Extractor:
    """The extractor that a model's columns come from; without a model, the one that is listed."""
    if encoding and not encoding.extractor:
        names = ", ".join(column.name for column in encoding.columns)
        raise AegisError(f"the model scores tables only: no extractor makes its columns ({names})")
    if encoding and encoding.extractor:
        if missing := [column.name for column in encoding.columns if not column.made_as]:
            raise AegisError(
                f"a capture cannot give these columns of the model: {', '.join(missing)}; "
                "train it with --drop for each"
            )
        plan.add(encoding.extractor)
    plan.need([FLOW, REPLY])
    return plan.extractors[plan.provider(FLOW)]


def connect_to_table(expert: Expert, use: ExpertUse, plan: ColumnPlan, table: pd.DataFrame) -> None:
    """A learner keeps to the features that it `reads` if the table has them all."""
    if use.reads and not expert.needs:
        features = plan.build(use.reads).features
        expert.needs = features if _has(table, features) else ()


def needs_packets(expert: Expert, plan: ColumnPlan, table: pd.DataFrame) -> bool:
    if expert.late or type(expert).watch is not Expert.watch:
        return True
    if not (expert.learns or expert.needs) and expert.unit != PACKET:
        return True  # it reads every column of an extractor's groups
    if expert.learns or _has(table, tuple(name for name in expert.needs if name != TRUE_LABEL)):
        return False
    made = {name for listed in plan.listed for name in plan.build(listed).provides}
    return expert.unit != PACKET or bool(made.intersection(expert.needs))


def _has(table: pd.DataFrame, names: tuple[str, ...]) -> bool:
    from aegis_core.tables import select_columns

    with suppress(AegisError):
        select_columns(table, names, "")
        return True
    return False
