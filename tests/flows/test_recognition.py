"""Telling from a table how to make more of it."""

import pandas as pd
import pytest

import aegis_core
from aegis_flows.argus.extractor import Argus
from aegis_flows.cic.dialects import DIALECTS
from aegis_flows.cic.extractor import Cic
from support.places import public

PUBLISHED = {
    "5G_NIDD_1000.csv": (None, {}),
    "cicids2017_1000_original_header.csv": ({"dialect": "2017"}, None),
    "cicids2017_multiclass.csv": ({"dialect": "2017"}, None),
    "cicids2017_web_original_header.csv": ({"dialect": "2017"}, None),
    "pfcp_app_layer_15s.csv": (None, None),
    "pfcp_cicflowmeter_15s.csv": ({"dialect": "2019", "timeout": 15}, None),
}


def named(*names):
    return pd.DataFrame(columns=names)


@pytest.mark.parametrize("path", public("flows/*.csv"))
def test_published_tables(path):
    table = pd.read_csv(path)
    found = [kind.recognise(table) for kind in (Cic, Argus)]
    assert tuple(each and each.options for each in found) == PUBLISHED[path.name]
    for known in filter(None, found):
        assert set(table.columns[:-1]) - set(known.columns) <= {"Unnamed: 0", "Seq", "Offset"}


@pytest.mark.parametrize(
    ("names", "dialect"),
    [
        (("Total Fwd Packet", "Packet Length Min", "CWR Flag Count", "Src IP"), "correct"),
        (("Tot Fwd Pkts", "Pkt Len Min", "CWE Flag Count", "Src IP"), "2018"),
        ((" Total Fwd Packets", " Min Packet Length", " CWE Flag Count", " Source IP"), "2017"),
        (("total_fwd_packets", "min_packet_length", "cwe_flag_count", "source_ip"), "2017"),
    ],
)
def test_the_spellings_are_one(names, dialect):
    known = Cic.recognise(named(*names, "Label"))
    ours = ("Total Fwd Packet", "Packet Length Min", "CWR Flag Count", "Src IP")
    assert known.columns == dict(zip(names, ours, strict=True))
    assert known.options == {"dialect": dialect}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_our_own_table_is_known_even_without_its_dialect_column(attacked, tmp_path, dialect):
    path = tmp_path / "flows.csv"
    aegis_core.features(
        attacked, "cic", output=path, overrides=[f"extractors.cic.dialect={dialect}"]
    )
    table = pd.read_csv(path)
    assert Argus.recognise(table) is None
    for seen in (table[["Flow Duration", "dialect"]], table.drop(columns="dialect")):
        assert Cic.recognise(seen).options == {"dialect": dialect}


@pytest.mark.parametrize(("interval", "options"), [(5, {}), (1, {"interval": 1})])
def test_our_own_argus_table_is_known(attacked, interval, options):
    table = aegis_core.features(
        attacked, "argus", overrides=[f"extractors.argus.interval={interval}"]
    )
    assert Argus.recognise(table).options == options
    assert Cic.recognise(table) is None


def test_idle_columns_that_hold_the_time_of_day_cannot_be_made():
    table = pd.DataFrame({"Tot Fwd Pkts": [2], "Idle Max": [1.6e15], "Idle Std": [0]})
    assert list(Cic.recognise(table).columns) == ["Tot Fwd Pkts"]


def test_common_words_make_no_flow_table():
    table = named("Protocol", "Timestamp", "mean", "min", "max", "state", 3)
    assert (Cic.recognise(table), Argus.recognise(table)) == (None, None)
