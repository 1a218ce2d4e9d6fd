"""What tshark, which shares no code with the simulator, makes of its captures."""

import io
import subprocess

import pandas as pd
import pytest

from simulator import APPLICATIONS, ATTACKS, CORES, bulk, simulate

FIELDS = """
    frame.protocols _ws.malformed _ws.expert.message
    ip.src ipv6.src ip.flags.mf ip.frag_offset ipv6.fraghdr.offset
    ip.checksum.status tcp.checksum.status udp.checksum.status icmp.checksum.status
    icmpv6.checksum.status sctp.checksum.status
    tcp.flags tcp.len tcp.window_size_value tcp.analysis.lost_segment
    udp.dstport gtp.message gtp.teid gtp.teid_data
    gtpv2.message_type gtpv2.f_teid_gre_key
    pfcp.msg_type pfcp.f_teid.teid pfcp.outer_hdr_creation.teid
""".split()  # noqa: SIM905
MODELLED = r"(?:gtp|gtpv2|pfcp|ip|ipv6|icmp|icmpv6|dns|http|http2|tls|ngap|s1ap|nas-\w+|isakmp|ssh)"


def dissect(path):
    checks = [f"{protocol}.check_checksum:TRUE" for protocol in ("ip", "tcp", "udp")]
    command = ["tshark", "-nr", path, "-Tfields", "-Eheader=y", "-osctp.checksum:CRC-32C"]
    command += [*(f"-o{check}" for check in checks), *(f"-e{field}" for field in FIELDS)]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return pd.read_csv(io.StringIO(text), sep="\t", dtype=str, keep_default_na=False, quoting=3)


def values(column):
    return {value for cell in column for value in cell.split(",") if value}


def assert_sound(frames):
    # Random payloads can trip the guesses of other dissectors; those are not the simulator's.
    broken = frames[frames["_ws.malformed"] != ""]
    assert not broken["frame.protocols"].str.contains(f":{MODELLED}$").any()
    for column in frames.filter(like="checksum.status"):
        assert "0" not in values(frames[column]), column


@pytest.fixture(scope="module", params=CORES)
def benign(request, tmp_path_factory):
    path, core = tmp_path_factory.mktemp("benign") / "run.pcap", request.param
    options = {"subscribers": 60, "signalling": True, "loss": 0, "applications": list(APPLICATIONS)}
    simulate(path, 11, core=core, **options)
    return core, dissect(path)


def test_benign_traffic_dissects_cleanly(benign):
    _, frames = benign
    assert_sound(frames)
    assert not values(frames["tcp.analysis.lost_segment"])
    seen = set(":".join(frames["frame.protocols"].unique()).split(":"))
    assert seen >= {"gtp", "dns", "http", "tls", "icmp", "sctp", "esp", "isakmp"}


def test_each_core_speaks_its_own_protocol(benign):
    core, frames = benign
    column, expected = {
        "3g": ("gtp.message", {1, 2, 16, 17, 18, 19, 20, 21}),
        "4g": ("gtpv2.message_type", {1, 2, 32, 33, 34, 35, 36, 37}),
        "5g": ("pfcp.msg_type", {1, 2, 50, 51, 52, 53, 54, 55}),
    }[core]
    assert {int(value, 0) for value in values(frames[column])} >= expected


def test_announced_tunnels_carry_traffic(benign):
    _, frames = benign
    columns = ["gtp.teid_data", "gtpv2.f_teid_gre_key", "pfcp.f_teid.teid"]
    announced = values(frames[[*columns, "pfcp.outer_hdr_creation.teid"]].to_numpy().ravel())
    used = values(frames.loc[frames["gtp.message"] == "0xff", "gtp.teid"])
    assert len(announced & used) > 50


def test_bulk_is_sound_tunnelled_traffic(tmp_path):
    bulk(tmp_path / "bulk.pcap", 2, 10_000)
    frames = dissect(tmp_path / "bulk.pcap")
    assert_sound(frames)
    assert not values(frames["tcp.analysis.lost_segment"])
    assert 0.95 < (frames["gtp.message"] == "0xff").mean() < 1


def flags(value):
    return lambda frames: (frames["tcp.flags"] == f"0x{value:04x}").mean() > 0.45


def always(column, pattern):
    return lambda frames: frames[column].str.contains(pattern).all()


def sometimes(column, pattern):
    return lambda frames: frames[column].str.contains(pattern).any()


def fragments_only(frames):
    first = frames["ip.flags.mf"].str.contains("1|True") | (frames["ipv6.fraghdr.offset"] != "")
    return (first | frames["ip.frag_offset"].str.contains("[1-9]")).all()


def no_sound_inner_packet(frames):
    complaint = frames["_ws.expert.message"].str.contains("(?i)length|malformed")
    return (complaint | frames["frame.protocols"].str.endswith(":gtp")).all()


CLAIMS = {
    "syn_flood": flags(0x02),
    "icmp_flood": always("frame.protocols", ":icmp"),
    "http_flood": sometimes("frame.protocols", ":http"),
    "syn_scan": flags(0x02),
    "fin_scan": flags(0x01),
    "null_scan": flags(0),
    "xmas_scan": flags(0x29),
    "udp_scan": lambda frames: frames["udp.dstport"].nunique() >= 20,
    "slow_headers": lambda frames: frames["tcp.len"].astype(int).median() < 70,
    "slow_read": lambda frames: (frames["tcp.window_size_value"].astype(int) <= 128).mean() > 0.2,
    "teid_zero": always("gtp.teid", "^0x00000000$"),
    "teid_sweep": lambda frames: frames["gtp.teid"].nunique() >= 30,
    "gtpu_in_gtp": always("frame.protocols", ":gtp:.*:gtp"),
    "gtpc_in_gtp": always("udp.dstport", "2152,2123"),
    "pfcp_in_gtp": always("frame.protocols", ":gtp:.*:pfcp"),
    "zero_length_extension": always("_ws.expert.message", "(?i)length|malformed"),
    "runaway_extension": always("_ws.expert.message", "(?i)length|malformed"),
    "broken_inner_header": no_sound_inner_packet,
    "broken_element": always("_ws.expert.message", "(?i)length|malformed"),
    "overlapping_fragments": fragments_only,
    "tiny_fragments": fragments_only,
    "unfinished_fragments": fragments_only,
    "stranger_deletion": always("gtpv2.message_type", "^36$"),
    "imsi_claim": always("gtpv2.message_type", "^32$"),
    "location_request": always("gtpv2.message_type", "^130$"),
    "forged_error_indication": always("gtp.message", "^0x1a$"),
}
FORGED_INNER_SOURCE = ("spoofed_subscriber", "spoofed_nobody")


@pytest.fixture(scope="module")
def attacked(tmp_path_factory):
    """Map each kind to its record and its frames."""
    path = tmp_path_factory.mktemp("attacks") / "run.pcap"
    kinds = [*CLAIMS, *FORGED_INNER_SOURCE]
    truth = simulate(path, 5, attacks=kinds, core="4g", loss=0, applications=[], subscribers=30)
    frames = dissect(path)
    return {each.kind: (each, frames[truth.attack == i]) for i, each in enumerate(truth.attacks)}


@pytest.mark.parametrize("kind", CLAIMS)
def test_attacks_are_what_they_claim(attacked, kind):
    record, frames = attacked[kind]
    assert len(frames) == record.packets > 0
    assert CLAIMS[kind](frames)
    if ATTACKS[kind].label != "malformed" and record.parameters.get("sources", "one") == "one":
        assert record.source in values(frames["ip.src"]) | values(frames["ipv6.src"])


@pytest.mark.parametrize("kind", FORGED_INNER_SOURCE)
def test_a_spoofer_is_named_though_its_address_is_in_no_packet(attacked, kind):
    record, frames = attacked[kind]
    assert record.source not in {None, *values(frames["ip.src"]), *values(frames["ipv6.src"])}
    assert frames["gtp.teid"].nunique() == 1
