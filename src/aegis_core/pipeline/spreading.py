"""Score separate captures one after another, or side by side. The result is the same."""

import pickle
import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from secrets import token_hex

from isal import isal_zlib

from aegis_core.capture import Capture
from aegis_core.errors import AegisError
from aegis_core.output.summary import Described, add_up, describe_experts
from aegis_core.pipeline.job import Job
from aegis_core.pipeline.reading import Reading
from aegis_core.pipeline.session import Judged
from aegis_core.pipeline.spool import Spool
from aegis_core.pipeline.tally import Account
from aegis_core.profile.ensemble import Ensemble
from aegis_core.workers import Workers

Sink = Callable[[Judged], None]

_ensembles: dict[tuple[str, int], tuple[str, Ensemble]] = {}  # in a worker, by run and thread


@dataclass
class _Scored:
    """What a worker sends back. Pickle carries it, as it does all that Dask and loky send."""

    account: Account
    batches: list[bytes] = field(default_factory=list)
    worker: str = ""
    experts: Described = field(default_factory=dict)  # after all that this worker has scored


def discard(_: Judged) -> None:
    """The sink of a run that keeps no verdicts."""


def score_in_turn(
    job: Job, ensemble: Ensemble, reading: Reading, add: Sink
) -> tuple[Account, Described]:
    account = Account()
    for captures in [reading.captures] if job.merge else [[each] for each in reading.captures]:
        sink = _Counting(add, len(account.incidents))
        try:
            account.absorb(job.score(ensemble, reading, captures, sink))
        except AegisError as error:
            if sink.used or len(captures) == len(reading.captures):
                raise
            account.absorb(_failure(captures[0].name, error))
    return account, describe_experts(ensemble)


def score_side_by_side(
    job: Job, ensemble: Ensemble, reading: Reading, add: Sink, workers: Workers
) -> tuple[Account, Described]:
    names, run = [capture.name for capture in reading.captures], token_hex(8)
    workers = replace(
        workers,
        if_lost=lambda place: _Scored(
            _failure(names[place], "it killed every worker that tried it")
        ),
        tidy=partial(_release, run),
    )
    account, described, turn = Account(), {}, 0
    cells = [{"name": name, "verdicts": add is not discard} for name in names]
    with closing(Spool()) as spool, closing(workers(_score, (job, run), cells)) as results:
        early: dict[int, Callable[[], _Scored]] = {}
        for place, scored in results:
            if scored.worker:
                described[scored.worker] = scored.experts
            early[place] = spool.put(scored)
            reading.report_done(reading.captures[place])
            while turn in early:
                due, turn = early.pop(turn)(), turn + 1
                sink = _Counting(add, len(account.incidents))
                for batch in due.batches:
                    sink(pickle.loads(isal_zlib.decompress(batch)))
                account.absorb(due.account)
    return account, add_up(ensemble, described.values() or [describe_experts(ensemble)])


@dataclass
class _Counting:
    add: Sink
    earlier: int  # incidents
    used: bool = False

    def __call__(self, judged: Judged) -> None:
        self.used = True
        judged.renumber(self.earlier)
        self.add(judged)


def _failure(name: str, cause: object) -> Account:
    text = str(cause)
    return Account(failed=[{"name": name, "error": text if name in text else f"{name}: {text}"}])


def _score(job: Job, run: str, name: str, verdicts: bool) -> _Scored:
    if (key := (run, threading.get_ident())) not in _ensembles:
        _ensembles[key] = token_hex(8), job.assemble()
    (worker, ensemble), batches = _ensembles[key], []

    def keep(judged: Judged) -> None:
        batches.append(isal_zlib.compress(pickle.dumps(judged, 5), 1))

    try:
        capture = Capture(name, path=str(Path(job.folder, name)))
        account = job.score(ensemble, Reading([capture]), [capture], keep if verdicts else discard)
    except AegisError as error:
        return _Scored(_failure(name, error))
    return _Scored(account, batches, worker, describe_experts(ensemble))


def _release(run: str) -> None:
    for key in [key for key in _ensembles if key[0] == run]:
        _ensembles.pop(key)[1].close()
