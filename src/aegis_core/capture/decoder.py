"""Turn captures into decoded batches, one step ahead of whoever uses them."""

from collections.abc import Generator, Iterator, Sequence
from queue import Empty, SimpleQueue
from threading import Event, Semaphore, Thread

import numpy as np

from aegis_core.capture.clock import Clock
from aegis_core.capture.fragments import Reassembler
from aegis_core.capture.frames import decode_frames
from aegis_core.capture.merge import interleave
from aegis_core.capture.reader import Capture, new_buffer
from aegis_core.capture.records import FRAME, GTP, LAYER, Packets
from aegis_core.kernels import Records, in_parallel

BATCH_SIZE = 1 << 16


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
        item = None  # an error that held on to this frame would keep a whole run's tables alive
        abandoned.set()
        wanted.release()


def no_packets() -> Packets:
    frames, outer, gtp, inner = (np.empty(0, layout) for layout in (FRAME, LAYER, GTP, LAYER))
    return Packets(1, np.empty(0, np.uint8), frames, outer, gtp, inner)


def _batches(captures: Sequence[Capture], batch_size: int) -> Iterator[Packets]:
    reassembler = Reassembler()
    clock = Clock(len(captures))
    row = 1
    alone = len(captures) == 1
    for data, frames in captures[0].read(batch_size) if alone else interleave(captures, batch_size):
        layers = [_blank(len(frames), layout) for layout in (LAYER, GTP, LAYER)]
        clock.set(frames)
        for capture, leaps in zip(captures, clock.leaps.tolist(), strict=True):
            capture.leaps = leaps
        in_parallel(decode_frames, len(frames), data, frames, *layers)
        yield reassembler.follow(Packets(row, data, frames, *layers))
        row += len(frames)


def _blank(count: int, layout: np.dtype[np.void]) -> Records:
    buffer = new_buffer(count * layout.itemsize)
    buffer.fill(0)
    return buffer.view(layout)
