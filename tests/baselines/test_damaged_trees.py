"""CatBoost's loader trusts the indices in a file, so damage must not reach it."""

import struct
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from aegis_catboost.expert import CatBoost
from aegis_core import AegisError


def test_a_damaged_file_is_refused_or_harmless(tmp_path):
    dice = np.random.default_rng(0)
    rows = pd.DataFrame({"size": dice.random(900), "teid": dice.integers(400, size=900)})
    trained = CatBoost(iterations=4, depth=3, categorical=("teid",))
    trained.fit(rows, ((rows["teid"] + (rows["size"] > 0.5)) % 3).astype(str))
    trained.save(tmp_path)
    CatBoost().load(tmp_path)
    sound = (path := tmp_path / "trees.cbm").read_bytes()

    starts = struct.pack("<5i", 4, 0, 3, 6, 9)  # where each of the four trees starts
    path.write_bytes(sound.replace(starts, struct.pack("<5i", 4, 0, 3, 6, 2**30)))
    with pytest.raises(AegisError, match="damaged"):
        CatBoost().load(tmp_path)
    for at in dice.integers(len(sound), size=300):
        path.write_bytes(sound[:at] + b"\x7f" + sound[at + 1 :])
        with suppress(Exception):  # the host names the file; only a crash fails here
            (loaded := CatBoost()).load(tmp_path)
            loaded.judge(rows[:50])
