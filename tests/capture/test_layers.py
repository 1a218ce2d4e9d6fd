"""Packets that scapy built come apart into what they were built from."""

import struct
from itertools import permutations

import pytest
from scapy.contrib.erspan import ERSPAN_II, ERSPAN_III
from scapy.contrib.gtp import GTP_U_Header, GTP_UDPPort_ExtensionHeader, GTPPDUSessionContainer
from scapy.contrib.mpls import MPLS
from scapy.layers.dns import DNS, DNSQR
from scapy.layers.inet import IP, TCP, UDP, IPOption_NOP, fragment
from scapy.layers.inet6 import IPv6, IPv6ExtHdrDestOpt, IPv6ExtHdrFragment, fragment6
from scapy.layers.l2 import GRE, CookedLinux, CookedLinuxV2, Dot1AD, Dot1Q
from scapy.layers.vxlan import VXLAN

import aegis_core
from aegis_core.capture import records
from support.decoding import addresses, rows_of
from support.traffic import GATEWAY, RADIO, datagram, ethernet, gtp_u, pcap, tunnel

MIRROR = IP(src="172.16.0.1", dst="172.16.0.2")
OUTERS = [
    IP(src=RADIO, dst=GATEWAY),
    IP(src=RADIO, dst=GATEWAY, options=[IPOption_NOP()] * 4),
    IPv6(src="2001:db8::1", dst="2001:db8::2"),
    IPv6(src="2001:db8::1", dst="2001:db8::2") / IPv6ExtHdrDestOpt(),
]
INNERS = [datagram(), IPv6(src="fd00::1", dst="2001:db8:9::9") / TCP(sport=40000, dport=7000)]
WRAPPINGS = {
    "ethernet": (1, ethernet),
    "padded": (1, lambda ip: bytes(ethernet(ip)) + bytes(9)),
    "vlan": (1, lambda ip: ethernet(Dot1Q(vlan=5) / ip)),
    "qinq": (1, lambda ip: ethernet(Dot1AD(vlan=4) / Dot1Q(vlan=5) / ip)),
    "mpls": (1, lambda ip: ethernet(MPLS(label=20, s=0) / MPLS(label=21, s=1) / ip)),
    "pseudowire": (1, lambda ip: ethernet(MPLS(s=1) / (bytes(4) + bytes(ethernet(ip))))),
    "sll": (113, lambda ip: CookedLinux() / ip),
    "sll2": (276, lambda ip: CookedLinuxV2() / ip),
    "raw": (101, bytes),
    "null": (0, lambda ip: struct.pack("<I", 2 if ip.version == 4 else 30) + bytes(ip)),
    "loop": (108, lambda ip: struct.pack(">I", 2 if ip.version == 4 else 24) + bytes(ip)),
    "gre": (101, lambda ip: MIRROR / GRE() / ip),
    "gre-options": (101, lambda ip: MIRROR / GRE(chksum_present=1, key_present=1) / ip),
    "gre-bridge": (101, lambda ip: MIRROR / GRE(proto=0x6558) / ethernet(ip)),
    "erspan-1": (101, lambda ip: MIRROR / GRE(proto=0x88BE) / bytes(ethernet(ip))),
    "erspan-2": (101, lambda ip: MIRROR / GRE(seqnum_present=1) / ERSPAN_II() / ethernet(ip)),
    "erspan-3": (101, lambda ip: MIRROR / GRE(seqnum_present=1) / ERSPAN_III() / ethernet(ip)),
    "vxlan": (101, lambda ip: MIRROR / UDP(dport=4789) / VXLAN(flags=8) / ethernet(ip)),
    "vxlan-policy": (101, lambda ip: MIRROR / UDP(dport=4789) / VXLAN(flags=0x88) / ethernet(ip)),
}


@pytest.fixture
def read(tmp_path):
    def decoded(frames, link=101, batch_size=1 << 16, **options):
        (tmp_path / "test.pcap").write_bytes(pcap(frames, link, **options))
        return rows_of(tmp_path / "test.pcap", batch_size)

    return decoded


@pytest.mark.parametrize("name", WRAPPINGS)
def test_the_tunnel_is_found_under_every_link_and_mirror(read, name):
    link, wrap = WRAPPINGS[name]
    pairs = [(outer, inner) for outer in OUTERS for inner in INNERS]
    rows = read([wrap(outer / gtp_u(inner, 0xDEADBEEF)) for outer, inner in pairs], link)
    for row, (outer, inner) in zip(rows, pairs, strict=True):
        assert addresses(row.outer) == (outer.src, outer.dst)
        assert (row.gtp["teid"], row.gtp["fault"], row.frame["blind"]) == (0xDEADBEEF, 0, 0)
        assert addresses(row.inner) == (inner.src, inner.dst)
        assert (row.inner["source_port"], row.inner["target_port"]) == (40000, 7000)
        assert row.inner_bytes == bytes(inner)


@pytest.mark.parametrize(
    ("header", "sequence", "pdu_type"),
    [
        (GTP_U_Header(), -1, -1),
        (GTP_U_Header(S=1, seq=513), 513, -1),
        (GTP_U_Header(PN=1, seq=513, npdu=4), -1, -1),
        (GTP_U_Header(E=1, next_ex=0x85) / GTPPDUSessionContainer(type=1, QFI=9), -1, 1),
        (
            GTP_U_Header(E=1, S=1, seq=7, next_ex=0x40)
            / GTP_UDPPort_ExtensionHeader(length=1, next_ex=0x85)
            / GTPPDUSessionContainer(type=0),
            7,
            0,
        ),
    ],
)
def test_optional_fields_and_extension_headers(read, header, sequence, pdu_type):
    header.gtp_type = 255
    (row,) = read([OUTERS[0] / UDP(sport=2152, dport=2152) / header / datagram()])
    assert (row.gtp["sequence"], row.gtp["pdu_type"], row.gtp["fault"]) == (sequence, pdu_type, 0)
    assert row.inner_bytes == bytes(datagram())


@pytest.mark.parametrize(
    ("message", "fault"),
    [
        ("48ff 0000 00000001", records.BAD_VERSION),
        ("30ff 0099 00000001", records.BAD_LENGTH),
        ("30ff", records.BAD_LENGTH),
        ("3063 0000 00000001", records.BAD_TYPE),
        ("34ff 0008 00000001 00000085 00000000", records.BAD_EXTENSION),
        ("34ff 0008 00000001 00000085 09000000", records.BAD_EXTENSION),
        ("30ff 0004 00000001 45000000", records.BAD_INNER),
    ],
)
def test_faults_are_named(read, message, fault):
    (row,) = read([OUTERS[0] / UDP(sport=2152, dport=2152) / bytes.fromhex(message)])
    assert row.gtp["fault"] == fault


def test_dns_on_the_gtp_port_is_no_tunnel(read):
    query = DNS(id=0x30FF, qd=DNSQR(qname="example.org"))
    ports = UDP(sport=2152, dport=53), UDP(sport=53, dport=2152)
    assert [row.gtp["present"] for row in read(OUTERS[0] / each / query for each in ports)] == [
        0,
        0,
    ]


@pytest.mark.parametrize("batch_size", [1, 100])
@pytest.mark.parametrize("version", [4, 6])
def test_outer_fragments_are_joined_in_any_order(read, version, batch_size):
    inner, frames = datagram(bytes(range(256)) * 10), []
    for number, order in enumerate(permutations(range(3))):
        if version == 4:
            pieces = fragment(IP(src=RADIO, dst=GATEWAY, id=number) / gtp_u(inner), 1200)
        else:
            pieces = fragment6(OUTERS[2] / IPv6ExtHdrFragment(id=number) / gtp_u(inner), 1280)
        frames += [pieces[index] for index in order]
    rows = read(frames, batch_size=batch_size)
    assert [row.inner_bytes for row in rows] == [b"", b"", bytes(inner)] * 6
    assert not any(row.outer["fragment_fault"] for row in rows)


def test_a_datagram_with_a_hole_is_not_joined(read):
    first, _, last = fragment(tunnel(datagram(bytes(1000))), 400)
    assert [row.gtp["present"] for row in read([first, first, last])] == [False] * 3


def test_no_snap_length_makes_a_packet_malformed(read):
    options = bytes.fromhex("00000085 01100900")
    frame = bytes(ethernet(OUTERS[0] / gtp_u(options + bytes(datagram(bytes(50))), flags=0x34)))
    headers = len(frame) - 50
    for snap in range(1, headers + 2):
        (row,) = read([frame], 1, snap=snap)
        assert (row.frame["wire"], row.frame["captured"], row.gtp["fault"]) == (len(frame), snap, 0)
        assert row.frame["blind"] == (records.CUT_SHORT if snap < headers else 0), snap
    assert row.inner["payload_length"] == 50


def test_frames_cut_before_their_headers_end_are_not_called_benign(tmp_path):
    (tmp_path / "cut.pcap").write_bytes(pcap([tunnel(datagram())], 101, snap=30))
    summary = aegis_core.score(tmp_path / "cut.pcap", "native").summary
    assert (summary["status"], summary["labels"]) == ("nothing analysed", {"unknown": 1})
    assert "snap length" in summary["could_not_judge"][0]["reason"]
