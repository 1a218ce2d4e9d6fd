"""CICFlowMeter's columns, on flows that were worked out on paper."""

from statistics import mean, stdev, variance

import numpy as np
import pandas as pd
import pytest
from scapy.layers.inet import ICMP, IP

from aegis_flows.cic.dialects import DIALECTS
from aegis_flows.cic.extractor import Cic
from support.places import public
from support.traffic import PHONE, SERVER, datagram

TIMES = [0, 0.01, 0.03, 0.06, 0.1, 0.15, 0.21, 0.28, 0.36, 0.5]


def statistics(prefix, values):
    made = {"Mean": mean, "Std": stdev, "Max": max, "Min": min}
    return {f"{prefix} {name}": of(values) for name, of in made.items()}


@pytest.mark.parametrize("tunnelled", [True, False])
def test_every_column_of_a_ten_packet_connection(meter, connection, expect, tunnelled):
    [row] = meter("cic", connection, TIMES, tunnelled).to_dict("records")
    sent, received = [0, 0, 100, 0, 0], [0, 0, 300, 200, 0]
    values = {
        "Protocol": 6,
        "Flow Duration": 500_000,
        "Total Fwd Packet": 5,
        "Total Bwd packets": 5,
        "Total Length of Fwd Packet": 100,
        "Total Length of Bwd Packet": 500,
        **statistics("Fwd Packet Length", sent),
        **statistics("Bwd Packet Length", received),
        **statistics("Packet Length", sent + received),
        "Packet Length Variance": variance(sent + received),
        **{"Flow Bytes/s": 1200, "Flow Packets/s": 20, "Fwd Packets/s": 10, "Bwd Packets/s": 10},
        **statistics("Flow IAT", [1e4, 2e4, 3e4, 4e4, 5e4, 6e4, 7e4, 8e4, 14e4]),
        **statistics("Fwd IAT", [3e4, 3e4, 22e4, 22e4]),
        **statistics("Bwd IAT", [9e4, 5e4, 6e4, 15e4]),
        **{"Fwd IAT Total": 500_000, "Bwd IAT Total": 350_000},
        **{"Fwd PSH Flags": 1, "Bwd PSH Flags": 2, "Fwd URG Flags": 0, "Bwd URG Flags": 1},
        **{"FIN Flag Count": 2, "SYN Flag Count": 2, "RST Flag Count": 0, "PSH Flag Count": 3},
        **{"ACK Flag Count": 9, "URG Flag Count": 1, "CWR Flag Count": 0, "ECE Flag Count": 0},
        **{"Fwd Header Length": 100, "Bwd Header Length": 100, "Fwd Seg Size Min": 20},
        **{"Down/Up Ratio": 1, "Average Packet Size": 60, "Fwd Act Data Pkts": 1},
        **{"Fwd Segment Size Avg": 20, "Bwd Segment Size Avg": 100},
        **{"Subflow Fwd Packets": 5, "Subflow Fwd Bytes": 100},
        **{"Subflow Bwd Packets": 5, "Subflow Bwd Bytes": 500},
        **{"FWD Init Win Bytes": 1000, "Bwd Init Win Bytes": 1001},
        **{"Active Mean": 500_000, "Active Std": 0, "Active Max": 500_000, "Active Min": 500_000},
        **{name: 0 for name in Cic.features if "Bulk" in name or "Idle" in name},
    }
    assert set(values) == set(Cic.features)
    assert len(values) == 1 + 76
    expect(row, values)
    assert row["Flow ID"] == f"{PHONE}-{SERVER}-40000-80-6"
    assert row["Timestamp"] == pd.Timestamp("2023-11-14 22:13:20", tz="UTC")


def test_a_full_close_with_a_retransmission_is_one_flow(meter, talk):
    table = meter("cic", talk(">S! <SA >A >PA10! <A >FA <A <FA! >A! >S <SA"))
    assert table["packet"].tolist() == [1, 14]
    assert table["FIN Flag Count"].tolist() == [3, 0]


@pytest.mark.parametrize(
    ("dialect", "script", "starts"),
    [
        ("correct", ">S <RA <RA >S <RA", [1, 4]),
        ("correct", ">S <SA >FA <A >S <A", [1]),
        ("v4", ">S <SA >FA <FA >A <A", [1, 5]),
        ("v4", ">S <RA >A <A", [1, 3]),
        ("2017", ">S <SA >FA <FA >A", [1, 4]),
        ("2017", ">S <RA >S <RA", [1]),
    ],
)
def test_what_ends_a_connection(meter, talk, dialect, script, starts):
    assert meter("cic", talk(script), dialect=dialect)["packet"].tolist() == starts


def test_a_long_flow_is_cut_and_keeps_its_direction(meter, talk):
    table = meter("cic", talk(">S <SA >A <A <A"), [0, 60, 120, 120.000001, 130])
    assert table["Flow Duration"].tolist() == [120_000_000, 9_999_999]
    assert table["Src IP"].tolist() == [PHONE, PHONE]
    assert table["Total Bwd packets"].tolist() == [1, 2]


def test_a_connection_first_seen_by_its_answer_is_turned(meter, talk):
    assert meter("cic", talk("<SA >A"))["Src IP"].tolist() == [PHONE]
    assert meter("cic", talk("<SA >A"), dialect=2017)["Src IP"].tolist() == [SERVER]


def test_bulk(meter, talk, expect):
    script = [
        (">A100 >A100 <A >A100 >A100 >A100", [0, 0.1, 0.15, 0.2, 0.3, 0.5]),  # an ACK is no break
        (">A50 >A50 >A50 <A7", [2, 2.1, 2.2, 2.3]),  # after a pause, and one packet too few
        (">A25 >A25 >A25 >A25", [2.4, 2.5, 2.6, 3.4]),
    ]
    packets = talk(" ".join(words for words, _ in script))
    times = [time for _, times in script for time in times]
    values = {"Fwd Bytes/Bulk Avg": 300, "Fwd Packet/Bulk Avg": 4.5, "Fwd Bulk Rate Avg": 400}
    expect(meter("cic", packets, times).iloc[0], values | {"Bwd Bytes/Bulk Avg": 0})
    expect(meter("cic", packets, times, dialect=2017).iloc[0], dict.fromkeys(values, 0))
    booked_backward = {"Fwd Bytes/Bulk Avg": 0, "Bwd Packet/Bulk Avg": 6}
    expect(meter("cic", packets, times, dialect="v4").iloc[0], booked_backward)


@pytest.mark.parametrize(
    ("dialect", "subflows", "active"),
    [("correct", 5, [2e6, 5e5, 5e6]), ("improved", 4, [2e6, 5e5]), ("2017", 1, [2e6, 5e5])],
)
def test_subflows_and_active_and_idle_periods(meter, expect, dialect, subflows, active):
    times = [0, 1, 2, 8, 8.5, 20, 30, 35]  # the period at 20 s has no length; 5 s is not idle
    row = meter("cic", [datagram(bytes(30))] * 8, times, dialect=dialect).iloc[0]
    expect(row, {"Subflow Fwd Packets": 8 / subflows, "Subflow Fwd Bytes": 240 / subflows})
    expect(row, statistics("Active", active) | statistics("Idle", [6e6, 11.5e6, 10e6]))


def test_no_value_is_infinite_or_negative(meter):
    packets = [datagram(), datagram(), datagram(), datagram(dst="192.0.2.9")]
    table = meter("cic", packets, [5, 4, 6, 7])
    assert table["Flow Duration"].tolist() == [1_000_000, 0]
    values = table[list(Cic.features)].to_numpy(float)
    assert (np.isfinite(values) & (values >= 0)).all()


def test_even_gaps_have_no_spread(meter):
    table = meter("cic", [datagram()] * 4, [0, 1199.999999, 2399.999998, 3599.999997], timeout=3600)
    assert table["Flow IAT Std"].tolist() == [0]


def test_a_gap_whose_square_passes_63_bits(meter, expect):
    table = meter("cic", [datagram()] * 11, [*range(10), 3599], timeout=3600)
    expect(table.iloc[0], statistics("Flow IAT", [1e6] * 9 + [3590e6]))


def test_the_faults_of_2017(meter, connection, expect):
    table = meter("cic", connection, TIMES, dialect=2017)
    assert table["Src IP"].tolist() == [PHONE, SERVER]
    padded = [6, 6, 6, 100, 6, 300, 200, 6]
    values = {
        **{"SYN Flag Count": 0, "PSH Flag Count": 1, "ACK Flag Count": 0, "Fwd PSH Flags": 0},
        **statistics("Packet Length", [6, *padded]),
        **{"Average Packet Size": 636 / 8, "Fwd Act Data Pkts": 3, "Bwd Init Win Bytes": 1006},
    }
    expect(table.iloc[0], values)
    expect(table.iloc[1], {"URG Flag Count": 1, "ACK Flag Count": 1, "FIN Flag Count": 0})


def test_other_protocols_in_2017(meter, expect, caplog):
    ping = IP(src=PHONE, dst=SERVER) / ICMP() / bytes(56)
    packets = [datagram(bytes(40)), datagram(bytes(40)), ping, ping, datagram(dst="192.0.2.9")]
    udp, icmp = meter("cic", packets, [1, 1, 2, 3, 4], dialect=2017).to_dict("records")
    expect(udp, {"FWD Init Win Bytes": -1, "Fwd Header Length": 40, "Flow Bytes/s": np.inf})
    expect(icmp, {"Protocol": 0, "Total Length of Fwd Packet": 0, "Total Fwd Packet": 2})
    assert "flows of one packet, and there were 1" in caplog.text


def marks(table):
    """Relations between columns that tell the builds apart, and whether each always holds."""
    packets = table["Total Fwd Packet"] + table["Total Bwd packets"]
    flags = table.filter(like="Flag Count")
    relations = {
        "no lone packet": packets > 1,
        "first length twice": np.isclose(
            table["Packet Length Mean"] * (packets + 1), table["Average Packet Size"] * packets
        ),
        "one packet's flags": (flags <= 1).all(axis=1),
        "PSH under SYN": table["SYN Flag Count"] == table["Fwd PSH Flags"],
        "PSH booked backward": table["PSH Flag Count"] == table["Bwd PSH Flags"],
        "no bulk": (table.filter(like="Bulk") == 0).all(axis=1),
        "one subflow": table["Subflow Fwd Bytes"] == table["Total Length of Fwd Packet"],
        "floored ratio": table["Down/Up Ratio"] % 1 == 0,
        "no forward window": table["FWD Init Win Bytes"] == -1,
        "no least header": table["Fwd Seg Size Min"] == 0,
        "first is not data": table["Fwd Act Data Pkts"] < table["Total Fwd Packet"],
        "active only if idle": (table["Active Max"] == 0) | (table["Idle Max"] > 0),
    }
    return {name: bool(np.all(holds)) for name, holds in relations.items()}


@pytest.mark.parametrize(
    "path", public("flows/*original_header.csv") + public("flows/*cicflowmeter*")
)
def test_a_dialect_leaves_the_marks_of_its_published_table(meter, talk, path):
    published = pd.read_csv(path)
    known = Cic.recognise(published)
    theirs = published.rename(columns=known.columns)
    packets = talk(">PA9 >PA9 >PA9 >PA9 <A >FA >S <SA >A >PA70 <PA80 >FA <FA") + [datagram()] * 2
    times = [0, 0.1, 0.2, 0.3, 0.4, 2, 3, 3.1, 3.2, 3.3, 3.4, 5, 6, 7, 8]
    matching = [
        name
        for name in DIALECTS
        if marks(meter("cic", packets, times, dialect=name))
        == marks(theirs.loc[:, ~theirs.columns.duplicated()])
    ]
    assert known.options["dialect"] in matching
    assert len(matching) <= 2  # 2017 and 2018 differ only by where they were captured
