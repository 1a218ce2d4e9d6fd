"""The one place that reads tables, as people really save them."""

from aegis_core.tables.files import is_table
from aegis_core.tables.joining import as_sources, join_tables, read_tables
from aegis_core.tables.labels import read_labels
from aegis_core.tables.names import column_key, find_column, select_columns
from aegis_core.tables.reader import Reading, Source, load_table, read_table, source_name
from aegis_core.tables.screening import screen_columns
from aegis_core.tables.times import read_times

__all__ = [
    "Reading",
    "Source",
    "as_sources",
    "column_key",
    "find_column",
    "is_table",
    "join_tables",
    "load_table",
    "read_labels",
    "read_table",
    "read_tables",
    "read_times",
    "screen_columns",
    "select_columns",
    "source_name",
]
