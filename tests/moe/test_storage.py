"""A saved network may be damaged or hostile."""

import json
import os
import shutil

import numpy as np
import pytest

from aegis_core import AegisError
from aegis_moe.expert import Moe


@pytest.fixture(scope="module")
def original(flows, tmp_path_factory):
    folder = tmp_path_factory.mktemp("network")
    expert = Moe(experts=4, top=2, epochs=1)
    expert.fit(*flows)
    expert.save(folder)
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "network")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 2}, "format 2"),
        ({"classes": ["a", "a", "b"]}, "repeated"),
        ({"classes": list(map(str, range(1001)))}, "at most 1000"),
        ({"columns": []}, "columns"),
        ({"layout": {"experts": 10**12, "top": 2, "hidden": 16}}, "experts"),
        ({"layout": {"experts": 1024, "top": 2, "hidden": 256}}, "its network takes"),
        ({"layout": {"experts": 4, "top": 5, "hidden": 16}}, "cannot be more"),
        ({"layout": {"experts": 4, "top": 2}}, "hidden"),
        ({"layout": {"experts": 4, "top": 2, "hidden": 16, "device": "cpu"}}, "device"),
    ],
)
def test_a_false_description_is_refused(folder, change, cause):
    path = folder / "network.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(AegisError, match=cause):
        Moe().load(folder)


@pytest.mark.parametrize("name", ["network.json", "weights.f32"])
@pytest.mark.parametrize("fault", ["missing", "short", "vast", "pipe"])
def test_a_file_of_the_wrong_size_or_kind_is_refused_unread(folder, name, fault):
    path = folder / name
    if fault in ("short", "vast"):
        os.truncate(path, 40 if fault == "short" else 2**36)
    else:
        path.unlink()
    if fault == "pipe":
        os.mkfifo(path)
    with pytest.raises(AegisError, match=name):
        Moe().load(folder)


def test_weights_that_give_no_numbers_never_pass_for_a_verdict(folder, flows):
    weights = np.memmap(folder / "weights.f32", "<f4")
    weights[-1] = np.nan
    with pytest.raises(AegisError, match="not numbers"):
        Moe().load(folder)
    weights[:] = 3e38
    expert = Moe()
    expert.load(folder)
    with pytest.raises(AegisError, match="probabilities are not numbers"):
        expert.judge(flows[0])
