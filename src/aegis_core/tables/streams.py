"""Read a table while it is still being written."""

import codecs
import time
from collections.abc import Collection, Iterator
from io import BufferedReader, IncrementalNewlineDecoder
from itertools import chain

from aegis_core.errors import AegisError
from aegis_core.tables.delimited import MAX_LINE, below_header, cells
from aegis_core.tables.dialect import sniff
from aegis_core.tables.files import STANDARD_INPUT, unpacked
from aegis_core.tables.reader import Reading, convert

_READ = 1 << 20
_LINES_TO_SNIFF = 20
_POLL = 0.2  # seconds


def stream_table(name: str, text: Collection[str] = (), patience: float = 0) -> Iterator[Reading]:
    """The rows as they come. A file has ended once it has not grown for `patience` seconds."""
    with unpacked(name) as file:
        pieces = _whole_rows(file, name, 0 if name == STANDARD_INPUT else patience)
        head = ""
        while head.count("\n") < _LINES_TO_SNIFF and (piece := next(pieces, "")):
            head += piece
        dialect = sniff(head, name)
        for piece in chain([below_header(head, dialect)], pieces):
            if (block := cells(piece, dialect, name)).num_rows:
                yield convert(name, [block], dialect, text)


def _whole_rows(file: BufferedReader, name: str, patience: float) -> Iterator[str]:
    decoder = IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")("replace"), True)
    held, deadline = "", time.monotonic() + patience
    while (data := file.read1(_READ)) or time.monotonic() < deadline:
        if not data:
            time.sleep(_POLL)
            continue
        held += decoder.decode(data)
        end = held.rfind("\n") + 1
        if end and held.count('"', 0, end) % 2 == 0:
            yield held[:end]
            held = held[end:]
        elif len(held) > MAX_LINE:
            raise AegisError(f"{name}: a row is longer than {MAX_LINE:,} characters")
        deadline = time.monotonic() + patience
    yield held + decoder.decode(b"", final=True)
