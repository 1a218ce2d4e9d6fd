"""Every public capture reads as it does in Wireshark."""

import subprocess
from decimal import Decimal

import pytest

from aegis_core import AegisError
from aegis_core.capture.records import BAD_VERSION, ICMP, ICMPV6, NO_TIME, NOT_A_PACKET
from support.decoding import addresses, rows_of
from support.places import public

FIELDS = (
    *("frame.number", "frame.time_epoch", "frame.len", "frame.cap_len", "frame.protocols"),
    *("ip.src", "ip.dst", "ipv6.src", "ipv6.dst", "udp.port", "gtp.teid", "gtp.message"),
)
UNSUPPORTED = {
    "pcpp_microsecs_big_endian.pcap": 253,
    "zeek_nflog-http.pcap": 239,
    "zeek_radiotap.pcap": 127,
}


def dissect(path):
    command = ["tshark", "-n", "-r", path, "-T", "fields", *(f"-e{name}" for name in FIELDS)]
    command += ["--disable-protocol", "tcp", "--disable-protocol", "pfcp"]  # slow, and not compared
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return [dict(zip(FIELDS, line.split("\t"), strict=True)) for line in lines]


def ip_layers(fields):
    """The addresses of each IP header before GTP, and after it. Not ICMP quotes, nor GTPv0."""
    pairs = {
        name: zip(fields[f"{name}.src"].split(","), fields[f"{name}.dst"].split(","), strict=False)
        for name in ("ip", "ipv6")
    }
    sides = [[]]
    for protocol in fields["frame.protocols"].split(":"):
        if protocol in ("icmp", "icmpv6", "gtpprime"):  # tshark's name for version 0
            break
        if protocol == "gtp":
            sides.append([])
        elif protocol in pairs and all(pair := next(pairs[protocol], [""])):
            sides[-1].append(pair)
    return sides


@pytest.mark.parametrize("path", public("captures/*/*"))
def test_frames_match(path):
    if path.name in UNSUPPORTED:
        with pytest.raises(AegisError, match=f"link type {UNSUPPORTED[path.name]} "):
            rows_of(path)
        return
    for row, fields in zip(rows_of(path), dissect(path), strict=True):
        frame = row.frame
        assert frame["number"] == int(fields["frame.number"])
        if frame["link"] == NOT_A_PACKET:
            assert not fields["ip.src"]
            continue
        time = fields["frame.time_epoch"]
        assert frame["time"] == (int(Decimal(time) * 10**9) if time else NO_TIME), fields
        lengths = int(fields["frame.len"]), int(fields["frame.cap_len"])
        assert (frame["wire"], frame["captured"]) == lengths, fields

        outside, *inside = ip_layers(fields)
        assert addresses(row.outer) == (outside[-1] if outside else ()), fields
        on_port = "2152" in fields["udp.port"].split(",") and fields["gtp.teid"]
        tunnelled = bool(inside and on_port) and row.outer["protocol"] not in (ICMP, ICMPV6)
        assert (row.gtp["present"] and row.gtp["fault"] != BAD_VERSION) == tunnelled, fields
        if tunnelled:
            assert row.gtp["teid"] == int(fields["gtp.teid"].split(",")[0], 0), fields
            assert row.gtp["message_type"] == int(fields["gtp.message"].split(",")[0], 0), fields
            assert addresses(row.inner) == (inside[0][0] if inside[0] else ()), fields
