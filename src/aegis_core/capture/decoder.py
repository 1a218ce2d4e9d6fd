"""Turn captures into decoded batches, one step ahead of whoever uses them."""

from collections.abc import Generator, Iterator, Sequence
from queue import Empty, SimpleQueue
from threading import Event, Semaphore, Thread

import numpy as np
from numpy.typing import NDArray

from aegis_core.capture.fragments import Reassembler
from aegis_core.capture.frames import decode_frames
from aegis_core.capture.merge import interleave
from aegis_core.capture.reader import Capture, new_buffer
from aegis_core.capture.records import FRAME, GTP, LAYER, NO_TIME, SECOND, Packets
from aegis_core.kernels import Records, in_parallel, kernel

BATCH_SIZE = 1 << 16
_LONGEST_STEP = 3600 * SECOND
_LONGEST_DISORDER = 60 * SECOND


def decode(
    captures: Sequence[Capture], batch_size: int = BATCH_SIZE, patience: float | None = None
) -> Generator[Packets, None, None]:
    """The frames of one capture, or of several interleaved by time.

    Whenever none has come for `patience` seconds, it gives an empty batch.
    """
    ready: SimpleQueue[Packets | Exception | None] = SimpleQueue()
    wanted, abandoned = Semaphore(0), Event()

    def work() -> None:
        try:
            for packets in _batches(captures, batch_size):
                ready.put(packets)
                wanted.acquire()
                if abandoned.is_set():
                    return
            ready.put(None)
        except Exception as error:
            ready.put(error)

    # A daemon, because it may be waiting on standard input when the run is interrupted.
    Thread(target=work, name="aegis-decoder", daemon=True).start()
    try:
        while True:
            try:
                item = ready.get(timeout=patience)
            except Empty:
                yield no_packets()
                continue
            if item is None:
                return
            if isinstance(item, Exception):
                raise item
            wanted.release()
            yield item
    finally:
        abandoned.set()
        wanted.release()


def no_packets() -> Packets:
    frames, outer, gtp, inner = (np.empty(0, layout) for layout in (FRAME, LAYER, GTP, LAYER))
    return Packets(1, np.empty(0, np.uint8), frames, outer, gtp, inner)


def _batches(captures: Sequence[Capture], batch_size: int) -> Iterator[Packets]:
    reassembler = Reassembler()
    clock = np.array([NO_TIME, _LONGEST_STEP], np.int64)
    row = 1
    alone = len(captures) == 1
    for data, frames in captures[0].read(batch_size) if alone else interleave(captures, batch_size):
        layers = [_blank(len(frames), layout) for layout in (LAYER, GTP, LAYER)]
        _set_clocks(frames, clock)
        in_parallel(decode_frames, len(frames), data, frames, *layers)
        yield reassembler.follow(Packets(row, data, frames, *layers))
        row += len(frames)


def _blank(count: int, layout: np.dtype[np.void]) -> Records:
    buffer = new_buffer(count * layout.itemsize)
    buffer.fill(0)
    return buffer.view(layout)


@kernel
def _set_clocks(frames: Records, state: NDArray[np.int64]) -> None:
    """Time stamps jump when taps disagree, files are spliced or a record is damaged."""
    latest, clock = state[0], state[1]
    for frame in frames:
        if frame.time != NO_TIME:
            if latest != NO_TIME and frame.time > latest:
                clock += min(frame.time - latest, _LONGEST_STEP)
            if frame.time > latest or latest - frame.time > _LONGEST_DISORDER:
                latest = frame.time
        frame.clock = clock
        frame.moment = clock if frame.time == NO_TIME else clock - (latest - frame.time)
    state[0], state[1] = latest, clock
