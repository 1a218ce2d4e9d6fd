"""Remember which ports and hosts a source has tried in vain, for longer than a window lasts.

Each set is one word with a bit for each hashed member, so a count saturates at 64.
"""

import numpy as np
from numpy.typing import NDArray

from aegis_core.capture import SECOND
from aegis_core.kernels import Record, Records, Table, claim, inline, kernel, mix, peek

PROBES = [("tried", "i8"), ("fruitful", "i8"), ("latest", "i8")]
_FORGOTTEN_AFTER = 600 * SECOND


@inline
def note(probes: Table, piece: Record, fruitful: bool) -> None:
    """The slice's flow has begun; or, if `fruitful`, has turned out to be a real exchange."""
    for key, member in ((_ports_key(piece), np.int64(piece.port)), (_hosts_key(piece), piece.host)):
        known = probes.entries[claim(probes, key)]
        if piece.first - known.latest > _FORGOTTEN_AFTER:
            known.tried = known.fruitful = 0
        known.latest = max(known.latest, piece.first)
        bit = 1 << (mix(0, int(member)) & 63)  # unsalted, so that every run counts alike
        known.tried |= bit
        known.fruitful |= bit * fruitful


@kernel
def recall(
    probes: Table, pieces: Records, ports: NDArray[np.int64], hosts: NDArray[np.int64]
) -> None:
    """For each slice, the set of its target's ports, and of its neighbours, tried in vain."""
    for index in range(len(pieces)):
        known = peek(probes, _ports_key(pieces[index]))
        ports[index] = known.tried & ~known.fruitful
        known = peek(probes, _hosts_key(pieces[index]))
        hosts[index] = known.tried & ~known.fruitful


@inline
def _ports_key(piece: Record) -> int:
    return mix(mix(piece.source, piece.protocol), piece.target)


@inline
def _hosts_key(piece: Record) -> int:
    return mix(mix(piece.source, piece.protocol << 16 | piece.port), piece.neighbourhood)
