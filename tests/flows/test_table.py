"""What both extractors owe to their flow table."""

import subprocess
import sys

import pandas as pd
import pytest
from scapy.layers.inet import ICMP, IP, UDP, fragment
from scapy.layers.inet6 import ICMPv6EchoReply, ICMPv6EchoRequest, IPv6
from scapy.layers.sctp import SCTP, SCTPChunkData

import aegis_core
from aegis_core import Run
from aegis_core.capture import SECOND, Capture, decode
from aegis_flows.argus.extractor import Argus
from aegis_flows.cic.extractor import Cic
from aegis_gtp.state.extractor import Tunnels
from support.places import public
from support.traffic import (
    GATEWAY,
    PHONE,
    RADIO,
    SERVER,
    conversation,
    datagram,
    through_n3,
    tunnel,
    write_ip,
)

both = pytest.mark.parametrize("name", ["cic", "argus"])
COUNTS = {"cic": ["Total Fwd Packet", "Total Bwd packets"], "argus": ["SrcPkts", "DstPkts"]}


def counts(table, name):
    return table.sort_values("packet")[COUNTS[name]].to_numpy().tolist()


def fed(extractor, path, folder):
    """Give an extractor a whole capture, without finishing. Returns its per-packet columns."""
    tunnels, made = Tunnels(), []
    for each in (tunnels, extractor):
        each.start(Run(folder, frozenset(), lambda *_: None, lambda _: None))
    for packets in decode([Capture(str(path))]):
        made.append(pd.DataFrame(extractor.extract(packets, tunnels.extract(packets, {}))))
    return pd.concat(made), packets


@both
def test_two_teids_are_one_flow(meter, connection, expect, name):
    table = meter(name, connection)
    assert counts(table, name) == [[5, 5]]
    values = {"forward_teid": 1, "backward_teid": 101, "subscriber": PHONE, "last_packet": 10}
    expect(table.iloc[0], values)
    plain = meter(name, connection, tunnelled=False)
    assert plain[["forward_teid", "backward_teid", "subscriber"]].isna().all(axis=None)


@both
def test_two_subscribers_with_one_address_share_no_flow(tmp_path, name):
    one, other = conversation([b"a"]), conversation([b"b"], first=900_000_000)
    packets = [
        through_n3(packet, packet.src == PHONE, teid)
        for pair in zip(one, other, strict=True)
        for teid, packet in enumerate(pair, 1)
    ]
    table = aegis_core.features(write_ip(tmp_path / "two.pcap", packets), name)
    assert counts(table, name) == [[3, 2], [3, 2]]
    assert table["backward_teid"].tolist() == [101, 102]


@both
def test_a_packet_on_a_further_hop_counts_once(tmp_path, name):
    packets = [
        tunnel(datagram(id=n), teid, *ends)
        for n in range(3)
        for teid, ends in ((1, (RADIO, GATEWAY)), (2, (GATEWAY, "192.0.2.3")))
    ]
    path = write_ip(tmp_path / "hops.pcap", packets)
    assert counts(aegis_core.features(path, name), name) == [[3, 0]]
    assert fed(Cic(), path, tmp_path)[0]["flow"].tolist() == [1] * 6


@both
def test_equal_packets_in_one_tunnel_all_count(meter, name):
    assert counts(meter(name, [datagram()] * 6, [n / 1e4 for n in range(6)]), name) == [[6, 0]]


@both
@pytest.mark.parametrize("tunnelled", [True, False])
def test_ipv6_icmp_and_sctp(meter, name, tunnelled):
    phone, server, chunk = "2001:db8::2", "2001:db8:1::7", SCTPChunkData(data=b"ngap")
    packets = [
        IPv6(src=phone, dst=server) / UDP(sport=5, dport=6),
        IPv6(src=server, dst=phone) / UDP(sport=6, dport=5),
        IPv6(src=phone, dst=server) / ICMPv6EchoRequest(id=1),
        IPv6(src=server, dst=phone) / ICMPv6EchoReply(id=1),
        IP(src=PHONE, dst=SERVER) / ICMP(id=1),
        IP(src=SERVER, dst=PHONE) / ICMP(type=0, id=1),
        IP(src=PHONE, dst=SERVER) / SCTP(sport=7, dport=8) / chunk,
        IP(src=SERVER, dst=PHONE) / SCTP(sport=8, dport=7) / chunk,
    ]
    table = meter(name, packets, tunnelled=tunnelled)
    assert counts(table, name) == [[1, 1]] * 4
    if name == "cic":
        assert table["Src IP"].tolist() == [phone, phone, PHONE, PHONE]
        assert table["Protocol"].tolist() == [17, 58, 1, 132]
    else:
        assert table["Proto"].tolist() == ["udp", "ipv6-icmp", "icmp", "sctp"]
        assert table["Dport"].tolist() == [6, 0, 0, 8]


def test_fragments(tmp_path):
    big = datagram(bytes(2000))
    shapes = {
        "plain": fragment(big, 1400),
        "inner": [tunnel(piece) for piece in fragment(big, 1400)],
        "outer": fragment(tunnel(big), 1400),
        "outer, last first": [tunnel(datagram(b"")), *fragment(tunnel(big), 1400)[::-1]],
    }
    for shape, packets in shapes.items():
        table = aegis_core.features(write_ip(tmp_path / "pieces.pcap", packets), "cic")
        assert table["Total Length of Fwd Packet"].tolist() == [2000], shape
        assert table["Total Fwd Packet"].tolist() == [1 if shape == "outer" else 2], shape


@both
def test_batches_and_a_small_table_change_nothing_by_chance(attacked, name):
    for overrides in ([], [f"extractors.{name}.flows=64"]):
        whole = aegis_core.features(attacked, name, overrides=overrides)
        pieces = aegis_core.features(attacked, name, overrides=overrides, batch_size=1777)
        pd.testing.assert_frame_equal(whole, pieces, check_categorical=False)


def test_a_stream_gives_the_flows_of_its_file(attacked, tmp_path):
    out = tmp_path / "flows.parquet"
    command = [sys.executable, "-m", "aegis_core", "features", "-", "--extractor", "cic", "-o", out]
    subprocess.run(command, input=attacked.read_bytes(), check=True)
    tables = (pd.read_parquet(out), aegis_core.features(attacked, "cic"))
    pd.testing.assert_frame_equal(*(table.drop(columns="capture") for table in tables))


@pytest.mark.parametrize("kind", [Cic, Argus])
def test_every_packet_points_to_its_flow(attacked, tmp_path, kind):
    extractor = kind(flows=64)
    packets, _ = fed(extractor, attacked, tmp_path)
    extractor.finish()
    table = extractor.closed("flow")
    rows = pd.Series(range(1, len(packets) + 1)).groupby(packets["flow"].to_numpy()).min()
    assert rows.drop(0, errors="ignore").tolist() == sorted(table.index)
    assert 0.1 < packets["reply"].mean() < 0.9


def test_a_quiet_link_gives_up_its_flows(capture, tmp_path):
    extractor = Argus()
    _, packets = fed(extractor, capture, tmp_path)
    began = packets.frames["clock"][0]
    extractor.advance(11, began + 4 * SECOND)
    assert extractor.closed("flow") is None
    extractor.advance(11, began + 6 * SECOND)
    assert extractor.closed("flow")["TotPkts"].tolist() == [10]


@both
def test_a_flood_pushes_out_its_own_flows_and_loses_none(tmp_path, caplog, name):
    steady, probe = bytes(datagram()), bytes(datagram(dst="203.0.113.0"))
    packets = [steady] * 20
    for n in range(3000):
        packets += [probe[:18] + n.to_bytes(2) + probe[20:], *[steady] * (n % 200 == 0)]
    path = write_ip(tmp_path / "flood.pcap", packets, range(0, 1000 * len(packets), 1000))
    table = aegis_core.features(path, name, overrides=[f"extractors.{name}.flows=64"])
    assert counts(table, name) == [[35, 0], *[[1, 0]] * 3000]
    assert "the flow table was full" in caplog.text


@pytest.mark.parametrize("path", public("captures/benign/open5gs_srsenb.pcapng"))
def test_a_real_phone_is_named(path):
    table = aegis_core.features(path, "cic").query("`Dst Port` == 443")
    assert len(table) > 3
    assert (table["Total Bwd packets"] > 0).all()
    assert set(zip(table["subscriber"], table["apn"], strict=True)) == {("10.45.0.2", "internet")}
    assert table["imsi"].str.fullmatch(r"90170\d{10}").all()


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [("dialect=2016", "'2017'"), ("timeout=0", "greater than"), ("flows=1", "greater than")],
)
def test_a_bad_option_is_refused(aegis, capture, tmp_path, setting, complaint):
    out = tmp_path / "flows.csv"
    option = f"extractors.cic.{setting}"
    outcome = aegis("features", capture, "--extractor", "cic", "-o", out, "--set", option)
    assert (outcome.status, out.exists()) == (2, False)
    assert complaint in outcome.err
