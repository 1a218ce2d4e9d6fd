"""Spread independent pieces of work over processes here, or over a dask.distributed cluster.

Whatever a worker was doing when it died is done again by another.
"""

import atexit
import os
import shutil
import time
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

from aegis_core.errors import AegisError

PATIENCE = 30  # seconds, for a scheduler to answer and to have a worker
_MOST_DEATHS = 3
_THREAD_LIMITS = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")

Work = Callable[..., Any]
Cells = Sequence[Mapping[str, Any]]
Results = Generator[tuple[int, Any], None, None]

_shared: Sequence[Any] = ()  # in a local worker


def _give_up(position: int) -> Any:
    raise AegisError(f"task {position + 1} killed every worker that tried it")


@dataclass
class Workers:
    """Calls `work(*shared, **cell)` for each cell, and yields its position and result when done."""

    jobs: int = 1
    cluster: str | None = None
    if_lost: Callable[[int], Any] = _give_up  # the result of a cell that keeps killing workers
    tidy: Callable[[], object] = dict  # each worker calls it at the end

    def __post_init__(self) -> None:
        if self.jobs < 1 or (self.jobs > 1 and self.cluster):
            raise AegisError("give either --jobs, of at least 1, or --cluster")

    @property
    def spread(self) -> bool:
        return self.jobs > 1 or bool(self.cluster)

    def __call__(self, work: Work, shared: Sequence[Any], cells: Cells) -> Results:
        if self.cluster:
            yield from self._on_cluster(self.cluster, work, shared, cells)
        elif self.jobs > 1:
            # A worker that is killed cannot clear up after itself.
            with TemporaryDirectory(prefix="aegis-", ignore_cleanup_errors=True) as scratch:
                yield from self._here(work, shared, cells, scratch)
        else:
            yield from enumerate(work(*shared, **cell) for cell in cells)

    def _here(self, work: Work, shared: Sequence[Any], cells: Cells, scratch: str) -> Results:
        # Unlike the standard library's pools, loky needs no guard in the caller's script.
        from joblib.externals import loky

        # Loky replaces a worker that has grown by 300 MB, which only costs time, and cries leak.
        warnings.filterwarnings("ignore", "A worker stopped while", module=loky.__name__)
        waiting, deaths = list(range(len(cells))), Counter[int]()
        limits = dict.fromkeys(_THREAD_LIMITS, str(max(1, loky.cpu_count() // self.jobs)))
        while waiting:
            pool = loky.ProcessPoolExecutor(
                min(self.jobs, len(waiting)),
                initializer=_begin,
                initargs=(shared, self.tidy, os.getpid(), scratch),
                env={**limits, "TMPDIR": scratch},
            )
            running: dict[Any, int] = {}
            try:
                while waiting or running:
                    # One death breaks the whole pool, so the suspects then run one at a time.
                    while waiting and len(running) < self.jobs:
                        if running and any(
                            deaths[each] for each in (waiting[0], *running.values())
                        ):
                            break
                        running[pool.submit(_call_here, work, cells[waiting[0]])] = waiting[0]
                        del waiting[0]
                    for done in wait(running, return_when=FIRST_COMPLETED).done:
                        result = done.result()
                        yield running.pop(done), result
            except BrokenExecutor:
                deaths.update(running.values())
                for position in running.values():
                    if deaths[position] < _MOST_DEATHS:
                        waiting.insert(0, position)
                    else:
                        yield position, self.if_lost(position)
            finally:
                pool.shutdown(kill_workers=bool(running))

    def _on_cluster(self, address: str, work: Work, shared: Sequence[Any], cells: Cells) -> Results:
        try:
            import distributed
        except ImportError:
            raise AegisError("--cluster needs Dask: pip install 'aegis-ids[cluster]'") from None
        try:
            client = distributed.Client(address, timeout=PATIENCE, set_as_default=False)
        except (OSError, ValueError) as error:
            raise AegisError(f"--cluster {address}: {error}") from None
        # Dask logs a traceback for failures that it also raises.
        with distributed.utils.silence_logging_cmgr("critical"), client:
            # A task, and not scattered data, which would be lost with the worker that held it.
            common = client.submit(_Parcel(shared).open, pure=False)
            rounds = [list(range(len(cells)))]
            try:
                while rounds:
                    positions = {
                        client.submit(_Parcel((work, cells[each])).call, common, pure=False): each
                        for each in rounds.pop(0)
                    }
                    alone = len(positions) == 1
                    for done in _as_completed(client, positions, address):
                        position = positions.pop(done)
                        try:
                            result = done.result()
                        except distributed.KilledWorker:
                            if not alone:  # Dask also blames the tasks that waited behind a killer
                                rounds.append([position])
                                continue
                            result = self.if_lost(position)
                        except distributed.client.FutureCancelledError as error:
                            raise AegisError(f"--cluster {address}: {error}") from None
                        yield position, result
            finally:
                with suppress(OSError, RuntimeError):  # the scheduler may be what failed
                    client.run(self.tidy, on_error="ignore")


def _as_completed(client: Any, futures: Collection[Any], address: str) -> Iterator[Any]:
    """Dask's own would wait for ever on a scheduler with no workers."""
    finished, count = SimpleQueue[Any](), len(futures)
    for future in futures:
        future.add_done_callback(finished.put)
    while count:
        try:
            yield finished.get(timeout=PATIENCE / 10)
            count -= 1
        except Empty:
            try:
                if not client.nthreads():
                    client.wait_for_workers(1, PATIENCE)
            except TimeoutError:
                raise AegisError(f"--cluster {address}: the scheduler has no workers") from None
            except (OSError, RuntimeError) as error:
                raise AegisError(f"--cluster {address}: {error}") from None


@dataclass
class _Parcel:
    """Dask would search lists and tuples for its own keys and tasks."""

    content: Any

    def open(self) -> Any:
        return self.content

    def call(self, shared: Sequence[Any]) -> Any:
        work, cell = self.content
        return work(*shared, **cell)


def _begin(shared: Sequence[Any], tidy: Callable[[], object], parent: int, scratch: str) -> None:
    global _shared
    _shared = shared
    atexit.register(tidy)
    Thread(target=_end_with, args=(parent, scratch), daemon=True).start()


def _end_with(parent: int, scratch: str) -> None:
    """Loky's workers would wait for ever on a parent that was killed."""
    while os.getppid() == parent:
        time.sleep(1)
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(1)


def _call_here(work: Work, cell: Mapping[str, Any]) -> Any:
    return work(*_shared, **cell)
