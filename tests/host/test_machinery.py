"""What makes runs quick must change no result."""

import os
import tempfile
from contextlib import closing

import numba
import numpy as np
import pandas as pd
import pytest

from aegis_core import Opinion
from aegis_core.kernels import Peers, claim, combine, find, kernel, new_table
from aegis_core.kernels.caching import cache_folder
from aegis_core.pipeline import spool


@kernel
def place(table, keys, slots, claiming):
    for row in range(len(keys)):
        slots[row] = claim(table, keys[row]) if claiming else find(table, keys[row])


@pytest.mark.parametrize("capacity", [1, 700, 30_000])
def test_a_table_keeps_its_latest_keys_as_it_grows_and_evicts(capacity):
    table, keys = new_table(capacity, []), combine(np.arange(20_000))
    claimed, found = np.zeros((2, len(keys)), np.int64)
    place(table, keys, claimed, True)
    place(table, keys, found, False)
    held = min(capacity, len(keys))
    assert found[-held:].tolist() == claimed[-held:].tolist()
    assert (np.count_nonzero(found), table.evicted) == (held, len(keys) - held)


def test_peers_answer_as_pandas_does():
    keys, amounts = np.random.default_rng(0).integers(-40, 40, (2, 500))
    peers, groups = Peers(keys), pd.Series(amounts).groupby(keys)
    for ours, how in ((peers.total(amounts), "sum"), (peers.most(amounts), "max")):
        assert ours.tolist() == groups.transform(how).tolist()


def test_rows_that_repeat_are_judged_once_with_the_same_answers():
    values = np.random.default_rng(0).choice([0, 1, 2, np.nan], (5000, 3)).astype(np.float32)
    rows, asked = pd.DataFrame(values, np.arange(5000) * 3 + 1, list("abc")), []

    def judge(rows):
        asked.append(len(rows))
        odds = rows.sum(axis=1).to_numpy() / 6
        return Opinion.from_model(rows, np.column_stack([1 - odds, odds]), ("benign", "flood"))

    spared, plain = Opinion.of_distinct(rows, judge), judge(rows)
    assert asked == [4**3, 5000]
    assert (spared.table[spared.choice] == plain.table[plain.choice]).all()
    facts = [[str(each.facts(row)) for row in range(0, 5000, 50)] for each in (spared, plain)]
    assert facts[0] == facts[1] != ["{}"] * 100


def test_the_spool_gives_back_from_memory_and_from_disk(monkeypatch):
    monkeypatch.setattr(spool, "_IN_MEMORY", 1 << 16)
    monkeypatch.setattr(spool, "_SMALLEST_REEL", 1 << 14)
    items = np.random.default_rng(0).integers(99, size=(200, 1000))
    with closing(spool.Spool()) as held:
        fetchers = list(map(held.put, items))
        assert (np.array([fetch() for fetch in fetchers]) == items).all()
        assert 0 < held.size < items.nbytes


def test_a_full_disk_under_the_spool_is_an_error(monkeypatch):
    monkeypatch.setattr(spool, "_IN_MEMORY", 0)
    monkeypatch.setattr(spool, "TemporaryFile", lambda **how: open("/dev/full", "r+b", **how))  # noqa: PTH123, SIM115
    with closing(spool.Spool()) as held, pytest.raises(OSError, match="No space"):
        held.put(b"x" * 100)()


@pytest.mark.parametrize("planted", ["nothing", "an open folder", "a link"])
def test_compiled_code_is_kept_only_where_nobody_else_can_write(tmp_path, monkeypatch, planted):
    monkeypatch.setattr(numba.config, "CACHE_DIR", "/proc/none")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    spare = tmp_path / f"aegis-cache-{os.geteuid()}"
    if planted == "a link":
        spare.symlink_to(tmp_path)
    elif planted == "an open folder":
        spare.mkdir()
        spare.chmod(0o777)
    assert cache_folder.__wrapped__() == (spare if planted == "nothing" else None)
