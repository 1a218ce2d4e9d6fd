import pytest
from scapy.layers.inet import IP, TCP
from scapy.packet import Raw

import aegis_core
from support.traffic import PHONE, SERVER, ethernet, pcap, through_n3


@pytest.fixture
def write(tmp_path):
    """Write IP packets, at times given in seconds. The phone's go up its tunnel."""

    def write(packets, times=None, tunnelled=True):
        if tunnelled:
            packets = [through_n3(each, each.src in (PHONE, "2001:db8::2")) for each in packets]
        path = tmp_path / "flows.pcap"
        times = times and [round(time * 1e9) for time in times]
        path.write_bytes(pcap(map(ethernet, packets), times=times))
        return path

    return write


@pytest.fixture
def meter(write):
    def meter(extractor, packets, times=None, tunnelled=True, **options):
        overrides = [f"extractors.{extractor}.{key}={value}" for key, value in options.items()]
        table = aegis_core.features(
            write(packets, times, tunnelled), extractor, overrides=overrides
        )
        return table.sort_values("packet", ignore_index=True)

    return meter


@pytest.fixture
def talk():
    """TCP from a script such as ">S <SA >A >PA100": direction, flags and payload size.

    A final ! sends the segment twice.
    """

    def talk(script):
        packets, sent = [], {">": 1000, "<": 5000}
        for word in script.split():
            way, flags = word[0], word[1:].rstrip("0123456789!")
            size = int(word[1 + len(flags) :].rstrip("!") or 0)
            step = 1 if way == ">" else -1
            (source, target), ports = (PHONE, SERVER)[::step], (40000, 80)[::step]
            acknowledged = sent["<" if way == ">" else ">"] * ("A" in flags)
            for _ in range(1 + word.endswith("!")):
                window = 1000 + len(packets)
                header = TCP(sport=ports[0], dport=ports[1], flags=flags, window=window)
                header.seq, header.ack = sent[way], acknowledged
                packets.append(IP(src=source, dst=target) / header / Raw(bytes(size)))
            sent[way] += size + ("S" in flags or "F" in flags)
        return packets

    return talk


@pytest.fixture
def connection(talk):
    """Ten packets, five each way."""
    return talk(">S <SA >A >PA100 <A <PA300 <PAU200 >FA <FA >A")


@pytest.fixture
def expect():
    def expect(row, values):
        assert {name: row[name] for name in values} == pytest.approx(values, nan_ok=True)

    return expect
