"""Spread independent pieces of work over processes here, or over a dask.distributed cluster.

Whatever a worker was doing when it died is done again by another.
"""

import atexit
from collections import Counter
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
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
            yield from self._here(work, shared, cells)
        else:
            yield from enumerate(work(*shared, **cell) for cell in cells)

    def _here(self, work: Work, shared: Sequence[Any], cells: Cells) -> Results:
        # Unlike the standard library's pools, loky needs no guard in the caller's script.
        from joblib.externals import loky

        waiting, deaths = list(range(len(cells))), Counter[int]()
        limits = dict.fromkeys(_THREAD_LIMITS, str(max(1, loky.cpu_count() // self.jobs)))
        while waiting:
            pool = loky.ProcessPoolExecutor(
                min(self.jobs, len(waiting)),
                initializer=_begin,
                initargs=(shared, self.tidy),
                env=limits,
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
        with client:
            try:
                client.wait_for_workers(1, PATIENCE)
            except TimeoutError:
                raise AegisError(f"--cluster {address}: the scheduler has no workers") from None
            # A task, and not scattered data, which would be lost with the worker that held it.
            common = client.submit(_Parcel(shared).open, pure=False)
            positions = {
                client.submit(_Parcel((work, cell)).call, common, pure=False): position
                for position, cell in enumerate(cells)
            }
            try:
                for done in distributed.as_completed(positions, loop=client.loop):
                    position = positions.pop(done)
                    try:
                        result = done.result()
                    except distributed.KilledWorker:
                        result = self.if_lost(position)
                    except distributed.client.FutureCancelledError as error:
                        raise AegisError(f"--cluster {address}: {error}") from None
                    yield position, result
            finally:
                with suppress(OSError, RuntimeError):  # the scheduler may be what failed
                    client.run(self.tidy, on_error="ignore")


@dataclass
class _Parcel:
    """Dask would search lists and tuples for its own keys and tasks."""

    content: Any

    def open(self) -> Any:
        return self.content

    def call(self, shared: Sequence[Any]) -> Any:
        work, cell = self.content
        return work(*shared, **cell)


def _begin(shared: Sequence[Any], tidy: Callable[[], object]) -> None:
    from joblib.externals.loky import process_executor

    global _shared
    _shared = shared
    # Loky takes growth of 300 MB for a leak, and replaces the worker, whose rules must then reload.
    process_executor._MAX_MEMORY_LEAK_SIZE = 1 << 40
    atexit.register(tidy)


def _call_here(work: Work, cell: Mapping[str, Any]) -> Any:
    return work(*_shared, **cell)
