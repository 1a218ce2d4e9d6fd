"""The bytes that payloads are copied from."""

import numpy as np

from simulator.dice import Array, Dice

FILL_SPAN = 1 << 19
"""The store begins with this much noise, prose and zeros, in that order."""

_LETTERS = np.frombuffer(b'eeeetttaaooiinnsshrdlcumwfgypbvk      <>/="{}:,.0123456789', np.uint8)


class Payloads:
    """A store of texts, each known by a number: its offset << 16 | its length."""

    def __init__(self, dice: Dice) -> None:
        prose = _LETTERS[dice.integers(len(_LETTERS), size=FILL_SPAN, dtype=np.uint8)]
        self._store = bytearray(dice.bytes(FILL_SPAN) + prose.tobytes() + bytes(FILL_SPAN))

    def __len__(self) -> int:
        return len(self._store)

    def add(self, text: bytes) -> int:
        number = len(self._store) << 16 | len(text)
        self._store += text
        return number

    def add_all(self, texts: list[bytes]) -> Array:
        return np.array([self.add(text) for text in texts], np.int64)

    def truncate(self, size: int) -> None:
        """Forget the texts added since the store had this size."""
        del self._store[size:]

    def array(self) -> Array:
        return np.frombuffer(self._store, np.uint8).copy()
