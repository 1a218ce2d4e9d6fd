"""Read and write the bytes of packets. Every value is a signed 64-bit integer."""

import sys
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from aegis_core.kernels.compiling import inline
from aegis_core.kernels.hashing import mix

Bytes = NDArray[np.uint8]  # contiguous

_LITTLE = sys.byteorder == "little"


@inline
def u8(data: Bytes, at: int) -> int:
    return np.int64(data[np.uint64(at)])  # type: ignore[return-value]


@intrinsic  # type: ignore[untyped-decorator]
def _load(_: Any, address: Any, size: Any) -> Any:
    """`size` big-endian bytes in one move. Numba itself has no unaligned load."""
    if not isinstance(size, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(8 * size.literal_value)
        value = builder.load(builder.inttoptr(arguments[0], word.as_pointer()), align=1)
        return builder.zext(builder.bswap(value) if _LITTLE else value, ir.IntType(64))

    return types.int64(address, size), emit


@inline
def _checked_address(data: Bytes, at: int, size: int) -> int:
    if at < 0 or at > len(data) - size:
        raise IndexError("read is out of bounds")
    return int(np.int64(data.ctypes.data) + at)


@inline
def be16(data: Bytes, at: int) -> int:
    return int(_load(_checked_address(data, at, 2), 2))


@inline
def be24(data: Bytes, at: int) -> int:
    return be16(data, at) << 8 | u8(data, at + 2)


@inline
def be32(data: Bytes, at: int) -> int:
    return int(_load(_checked_address(data, at, 4), 4))


@inline
def be64(data: Bytes, at: int) -> int:
    return int(_load(_checked_address(data, at, 8), 8))


@inline
def put16(data: Bytes, at: int, value: int) -> None:
    data[at] = value >> 8 & 0xFF
    data[at + 1] = value & 0xFF


@inline
def put32le(data: Bytes, at: int, value: int) -> None:
    for place in range(4):
        data[at + place] = value >> 8 * place & 0xFF


@inline
def copy(source: Bytes, start: int, size: int, target: Bytes, at: int) -> None:
    # Checking the two slices once lets the loop compile to block moves.
    read, written = source[start : start + size], target[at : at + size]
    if len(read) != size or len(written) != size:
        raise IndexError("copy is out of bounds")
    for place in range(size):
        written[place] = read[place]


@inline
def digest(salt: int, data: Bytes, start: int, stop: int) -> int:
    value = mix(salt, stop - start)
    while start + 8 <= stop:
        value = mix(value, be64(data, start))
        start += 8
    for at in range(start, stop):
        value = mix(value, u8(data, at))
    return value
