"""Studies resume, notice changes, and keep users' text as text."""

import sys

import pandas as pd
import pytest

import studies
from studies.harness import Report
from studies.harness.command import main

TOY = """
SWEPT = ("count",)
calls = []

def add_options(parser):
    parser.add_argument("--count", type=int, default=3)
    parser.add_argument("--factor", type=int, default=1)

def product(base, number):
    calls.append(number)
    if number == 4:
        raise KeyboardInterrupt
    return {"product": base * number}

def run(study):
    def base():
        calls.append("shared")
        return int(study.data[0].read_text()) * study.options.factor

    rows = study.run(product, [{"number": n} for n in range(study.options.count)], base)
    study.report.table("products", rows, "Products")
"""


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """Runs the study, and gives its status and the work that it did."""
    (tmp_path / "toy_study.py").write_text(TOY)
    (tmp_path / "data.txt").write_text("2")
    monkeypatch.setattr(studies, "__path__", [*studies.__path__, str(tmp_path)])
    monkeypatch.chdir(tmp_path)

    def run(*options):
        status = main(["toy-study", "data.txt", "-o", "out", *options])
        return status, sys.modules.pop("studies.toy_study").calls

    return run


def products():
    return pd.read_csv("out/products.csv").to_dict("list")


def test_only_the_missing_cells_are_done(toy):
    assert toy() == (0, ["shared", 0, 1, 2])
    assert toy() == (0, [])
    assert toy("--count", "6") == (130, ["shared", 3, 4])
    assert toy("--count", "4") == (0, [])
    assert products() == {"number": [0, 1, 2, 3], "product": [0, 2, 4, 6]}


def test_other_data_or_settings_are_never_answered_from_old_cells(toy, tmp_path):
    toy()
    toy("--factor", "10")
    assert products()["product"] == [0, 20, 40]
    (tmp_path / "data.txt").write_text("33")
    toy()
    assert products()["product"] == [0, 33, 66]


def test_a_damaged_cell_is_done_again(toy, tmp_path):
    toy()
    next((tmp_path / "out" / "cells").iterdir()).write_bytes(b"PAR1")
    assert len(toy()[1]) == 2
    assert products()["product"] == [0, 2, 4]


def test_a_strangers_folder_and_missing_data_are_refused(toy, tmp_path, capsys):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "products.csv").write_text("mine")
    assert toy() == (2, [])
    assert (tmp_path / "out" / "products.csv").read_text() == "mine"
    (tmp_path / "data.txt").unlink()
    assert toy() == (2, [])
    assert "data.txt: No such file" in capsys.readouterr().err


def test_labels_stay_text_in_tables_and_plots(tmp_path):
    report = Report(tmp_path)
    rows = pd.DataFrame({"label": ["=1+1", "<b>|$\\x$"], "gain": [-0.5, None]}).set_index("label")
    report.table("gains", rows, "Gains")
    with report.plot("gains", "Gains") as axes:
        axes.bar(rows.index, rows["gain"])
    assert (tmp_path / "gains.csv").read_text().splitlines()[1] == "'=1+1,-0.5"
    assert r"| \<b>\|$\\x$ |  |" in (tmp_path / "report.md").read_text()
    assert (tmp_path / "gains.png").read_bytes().startswith(b"\x89PNG")
