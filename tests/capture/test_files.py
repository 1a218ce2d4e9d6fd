"""Containers, compression, standard input, and files that are cut, damaged or something else."""

import gzip
import io
import struct
import sys
from contextlib import suppress
from decimal import Decimal
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scapy.layers.inet import fragment
from scapy.utils import PcapNgWriter, wrpcap

import aegis_core
from aegis_core import AegisError
from aegis_core.capture import Capture
from aegis_core.capture.records import NO_TIME, UNSUPPORTED_LINK
from aegis_core.capture.source import find_captures, zstd
from support.decoding import rows_of
from support.traffic import START, datagram, ethernet, pcap, through_n3, tunnel

FRAMES = [bytes(ethernet(tunnel(datagram(id=n), n))) for n in (1, 2, 3)]
PCAP = pcap(FRAMES)


def block(kind, body, order="<"):
    body += bytes(-len(body) % 4)
    size = struct.pack(f"{order}I", len(body) + 12)
    return struct.pack(f"{order}I", kind) + size + body + size


def section(order="<"):
    return block(0x0A0D0D0A, struct.pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1), order)


def interface(link, order="<", resolution=6, offset=0):
    fields = link, 0, 0, 9, 1, resolution, 14, 8, offset
    return block(1, struct.pack(f"{order}HHI HHB3x HHq", *fields), order)


def packet(frame, number=0, ticks=0, order="<"):
    fields = number, *divmod(ticks, 1 << 32), len(frame), len(frame)
    return block(6, struct.pack(f"{order}5I", *fields) + frame, order)


PCAPNG = section() + interface(1) + b"".join(map(packet, FRAMES))


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    def write(content):
        path.write_bytes(content)
        return path

    path = tmp_path_factory.mktemp("files") / "named.wrongly"
    return write


def teids(source, batch_size=100):
    return [row.gtp["teid"] for row in rows_of(source, batch_size)]


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("nano", "fraction"), [(False, 123_456_000), (True, 123_456_789)])
def test_pcap_as_scapy_writes_it(tmp_path, order, nano, fraction):
    frame = ethernet(tunnel(datagram(), 5))
    frame.time = START + Decimal(fraction) / 10**9
    wrpcap(str(tmp_path / "a"), frame, endianness=order, nano=nano)
    (row,) = rows_of(tmp_path / "a")
    assert (row.frame["time"], row.gtp["teid"]) == (START * 10**9 + fraction, 5)


def test_pcapng_as_scapy_writes_it(tmp_path):
    with PcapNgWriter(str(tmp_path / "a")) as writer:
        writer.write([ethernet(tunnel(datagram(), teid)) for teid in (4, 5)])
    assert teids(tmp_path / "a") == [4, 5]


def test_pcapng_sections_interfaces_and_clocks(file):
    blocks = [
        *(section(), interface(1, resolution=9), interface(101, resolution=0x80 + 10, offset=100)),
        *(packet(FRAMES[0], 0, 1_500_000_001), packet(FRAMES[1][14:], 1, 1536)),
        block(5, bytes(12)),  # statistics, which Wireshark does not number
        block(3, struct.pack("<I", len(FRAMES[2])) + FRAMES[2]),
        *(section(">"), interface(101, ">", 3, -1), interface(127, ">")),
        *(packet(FRAMES[0][14:], 0, 2500, ">"), packet(FRAMES[1], 1, 7, ">")),
    ]
    rows = rows_of(file(b"".join(blocks)))
    assert [(row.frame["number"], row.frame["time"], row.gtp["teid"]) for row in rows] == [
        (1, 1_500_000_001, 1),
        (2, 101_500_000_000, 2),
        (3, NO_TIME, 3),
        (4, 1_500_000_000, 1),
        (5, 7000, 0),
    ]
    assert rows[-1].frame["blind"] == UNSUPPORTED_LINK


def in_two(compress):
    return lambda content: compress(content[:50]) + compress(content[50:])


PACKINGS = [bytes, gzip.compress, zstd.compress, in_two(gzip.compress), in_two(zstd.compress)]


class Trickle(io.RawIOBase):
    """A pipe that gives a byte at a time."""

    def __init__(self, content):
        self._content = io.BytesIO(content)

    def readable(self):
        return True

    def readinto(self, buffer):
        return self._content.readinto(memoryview(buffer)[:1])


@pytest.mark.parametrize("pack", PACKINGS)
@pytest.mark.parametrize("content", [PCAP, PCAPNG], ids=["pcap", "pcapng"])
def test_compressed_files_and_standard_input(file, monkeypatch, content, pack):
    assert teids(file(pack(content))) == [1, 2, 3]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(Trickle(pack(content)))))
    assert teids(Capture("-")) == [1, 2, 3]


def test_zstd_may_begin_with_a_skippable_frame(file):
    """As pzstd writes it."""
    assert teids(file(struct.pack("<III", 0x184D2A50, 4, 0) + zstd.compress(PCAP))) == [1, 2, 3]


@pytest.mark.parametrize("batch_size", [7, 1000, 1 << 16])
def test_records_that_straddle_reads_are_whole(file, batch_size):
    assert teids(file(pcap(FRAMES * 2000)), batch_size) == [1, 2, 3] * 2000


@pytest.mark.parametrize(
    ("content", "record"), [(PCAP, 16 + len(FRAMES[2])), (PCAPNG, len(packet(FRAMES[2])))], ids="ab"
)
def test_a_cut_file_is_read_up_to_the_cut(file, content, record):
    for lost in range(1, record + 1):
        capture = Capture(str(file(content[:-lost])))
        assert (teids(capture), capture.cut) == ([1, 2], lost < record)


@pytest.mark.parametrize("pack", PACKINGS[:3])
def test_a_cut_is_reported(file, pack):
    packed = pack(pcap(FRAMES * 2000))
    summary = aegis_core.score(file(packed[: len(packed) * 3 // 4]), "suricata").summary
    assert 0 < summary["packets"] < 6000
    assert summary["captures"][0]["truncated"]
    assert f"read up to frame {summary['packets']}" in summary["warnings"][0]


BAD = {
    "is empty": b"",
    "not a pcap": b"source,target\n1,2\n",
    "inside its header": PCAP[:10],
    "impossible record length after frame 3": PCAP + struct.pack("<4I", 0, 0, 1 << 31, 60),
    "impossible block length": PCAPNG + struct.pack("<3I", 6, 8, 8),
    "not of pcapng version 1": PCAPNG[:12] + b"\2" + PCAPNG[13:],
    "not described": section() + packet(FRAMES[0]),
    "link type 127": pcap(FRAMES, 127),
    "damaged compression": b"\x28\xb5\x2f\xfd" + b"\xff" * 40,
    "CRC": gzip.compress(PCAP)[:-8] + bytes(8),
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_input_names_the_file_and_the_cause(aegis, file, cause):
    path = file(BAD[cause])
    outcome = aegis("score", path, "-p", "native")
    assert (outcome.status, outcome.out) == (2, "")
    assert str(path) in outcome.err
    assert cause in outcome.err


@pytest.mark.parametrize("content", [pcap([]), section()], ids=["pcap", "pcapng"])
def test_no_packets_is_not_clean(aegis, file, content):
    outcome = aegis("score", file(content), "-p", "native")
    assert outcome.status == 0
    assert "Nothing analysed" in outcome.out
    assert "No attack" not in outcome.out


def test_a_folder_gives_its_captures_once_each(tmp_path):
    files = {"a.pcap": b"damaged", "rotated-07": gzip.compress(PCAP), "notes.txt": b"hello"}
    files |= {"._a.pcap": b"macOS", "old.log.gz": b"\x1f\x8b not gzip after all"}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    found = find_captures([tmp_path, tmp_path / "a.pcap"])
    assert found == [str(tmp_path / "a.pcap"), str(tmp_path / "rotated-07")]


VARIED = [
    bytes(ethernet(each))
    for each in (through_n3(datagram(), True), *fragment(tunnel(datagram(bytes(40))), 40))
]
EDITS = st.lists(st.tuples(st.integers(0, 1 << 16), st.integers(0, 255)), min_size=1, max_size=6)


def mutate(content, edits):
    mutant = bytearray(content)
    for at, value in edits:
        mutant[at % len(mutant)] = value
    return bytes(mutant)


@settings(max_examples=200)
@given(st.sampled_from([PCAP, PCAPNG, gzip.compress(PCAP, mtime=0), zstd.compress(PCAP)]), EDITS)
def test_a_damaged_file_is_read_or_refused(file, content, edits):
    with suppress(AegisError):
        numbers = [row.frame["number"] for row in rows_of(file(mutate(content, edits)))]
        assert numbers == list(range(1, len(numbers) + 1))


@pytest.mark.parametrize("profile", ["default", "she-cb"])
def test_damaged_packets_each_get_a_verdict(file, profile):
    dice = Random(1)
    frames = [
        mutate(dice.choice(VARIED), [(dice.randrange(999), dice.randrange(256)) for _ in range(3)])
        for _ in range(5000)
    ]
    frames = [frame[: dice.choice([999, 999, dice.randrange(99)])] for frame in frames]
    verdicts = aegis_core.score(file(pcap(frames)), profile).verdicts
    assert verdicts["packet"].tolist() == list(range(1, 5001))
