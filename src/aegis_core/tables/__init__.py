"""Public: the one place that reads tables, as people really save them."""

from aegis_core.tables.files import is_table
from aegis_core.tables.joining import join_tables
from aegis_core.tables.labels import class_key, read_labels
from aegis_core.tables.names import column_key, find_column, select_columns
from aegis_core.tables.reader import Reading, Source, load_table, read_table, source_name
from aegis_core.tables.rows import Contexts, OutlierMethod, outlyingness, row_keys, sample_rows
from aegis_core.tables.screening import OTHER_LABEL, POSITION, TIME_STAMP, screen_columns
from aegis_core.tables.sources import Sources, as_sources, find_tables
from aegis_core.tables.streams import stream_table
from aegis_core.tables.times import read_times

__all__ = [
    "OTHER_LABEL",
    "POSITION",
    "TIME_STAMP",
    "Contexts",
    "OutlierMethod",
    "Reading",
    "Source",
    "Sources",
    "as_sources",
    "class_key",
    "column_key",
    "find_column",
    "find_tables",
    "is_table",
    "join_tables",
    "load_table",
    "outlyingness",
    "read_labels",
    "read_table",
    "read_times",
    "row_keys",
    "sample_rows",
    "screen_columns",
    "select_columns",
    "source_name",
    "stream_table",
]
