"""Public building blocks for per-packet code: compiled functions, byte readers, bounded tables."""

from aegis_core.kernels.compiling import Record, Records, in_parallel, inline, kernel
from aegis_core.kernels.hashing import SALT, Peers, combine, mix
from aegis_core.kernels.ledger import Ledger, Page, enter, entry_of, is_open, must_review
from aegis_core.kernels.memory import blank_columns, reserve
from aegis_core.kernels.octets import (
    Bytes,
    be16,
    be24,
    be32,
    be64,
    copy,
    digest,
    put16,
    put32le,
    u8,
)
from aegis_core.kernels.table import Table, claim, find, has_evicted, new_table, peek

__all__ = [
    "SALT",
    "Bytes",
    "Ledger",
    "Page",
    "Peers",
    "Record",
    "Records",
    "Table",
    "be16",
    "be24",
    "be32",
    "be64",
    "blank_columns",
    "claim",
    "combine",
    "copy",
    "digest",
    "enter",
    "entry_of",
    "find",
    "has_evicted",
    "in_parallel",
    "inline",
    "is_open",
    "kernel",
    "mix",
    "must_review",
    "new_table",
    "peek",
    "put16",
    "put32le",
    "reserve",
    "u8",
]
