"""The named pipe that Suricata reads a capture from."""

import errno
import fcntl
import os
import struct
import termios
from contextlib import suppress
from pathlib import Path
from typing import Self

_CAPACITY = 1 << 20
_SLICE = 2 << 20  # a write shows no progress until it returns, and each return waits for the GIL


class Pipe:
    def __init__(self, descriptor: int) -> None:
        self.written = 0
        os.set_blocking(descriptor, True)
        with suppress(AttributeError, OSError):  # only Linux can enlarge a pipe
            fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _CAPACITY)
        self._file = os.fdopen(descriptor, "wb", buffering=0)

    @classmethod
    def open(cls, path: Path) -> Self | None:
        """None until Suricata has opened the other end."""
        try:
            return cls(os.open(path, os.O_WRONLY | os.O_NONBLOCK))
        except OSError as error:
            if error.errno == errno.ENXIO:
                return None
            raise

    def write(self, records: bytes | memoryview) -> None:
        left = memoryview(records)
        while left:
            count = self._file.write(left[:_SLICE])
            left, self.written = left[count:], self.written + count

    def taken(self) -> int | None:
        """A count that rises as Suricata reads. None if it has read everything."""
        with suppress(OSError, ValueError):  # closed just now
            (unread,) = struct.unpack("i", fcntl.ioctl(self._file, termios.FIONREAD, bytes(4)))
            return self.written - int(unread) if unread else None
        return None

    def close(self) -> None:
        self._file.close()
