"""The paper's 18 features, against the same computed slowly with scapy."""

import math
from collections import Counter
from random import Random

import pandas as pd
import pytest
from scapy.contrib.gtp import GTP_U_Header
from scapy.layers.inet import IP, TCP, UDP, fragment
from scapy.layers.l2 import ARP, Ether

import aegis_core
from support.traffic import GATEWAY, MACS, RADIO, datagram, ethernet, pcap


def traffic():
    dice = Random(0)
    for number in range(200):
        ends = dice.sample([RADIO, GATEWAY], 2)
        ip = IP(src=ends[0], dst=ends[1], ttl=dice.randrange(1, 256), flags=dice.choice([0, 2]))
        payload = bytes(dice.choices(range(dice.choice([1, 4, 256])), k=dice.randrange(900)))
        ports = UDP(sport=dice.choice([2152, 40001]), dport=2152)
        teid = dice.getrandbits(32)
        yield dice.choice(
            [
                ip / ports / GTP_U_Header(gtp_type=255, teid=teid) / datagram(payload),
                ip / ports / GTP_U_Header(gtp_type=255, S=1, seq=number) / datagram(payload),
                ip / ports / GTP_U_Header(gtp_type=254, teid=teid),
                ip / UDP(sport=5000, dport=6000) / payload,
                ip / TCP(sport=5000, dport=6000) / payload,
            ]
        )
    yield fragment(datagram(dice.randbytes(900)), 400)[1]
    yield ARP(hwsrc=MACS["src"], psrc=RADIO, pdst=GATEWAY)


def expected(frame, time, last_seen):
    packet = Ether(frame)
    ip, udp = packet.getlayer(IP), packet[2] if isinstance(packet.payload.payload, UDP) else None
    gtp = packet.getlayer(GTP_U_Header)
    payload, gap = b"", 0
    if ip:
        transport = ip.payload if not ip.frag else None
        payload = bytes(transport.payload if transport else ip.payload)
        payload = payload[12 if gtp.S else 8 :] if gtp else payload
        flow = ip.src, ip.dst, ip.proto, transport and (transport.sport, transport.dport)
        gap, last_seen[flow] = time - last_seen.get(flow, time), time
    shares = [count / len(payload) for count in Counter(payload).values()]
    return {
        "packet_length": len(frame),
        "ip_total_length": ip.len if ip else -1,
        "ttl": ip.ttl if ip else -1,
        "ip_protocol": ip.proto if ip else -1,
        "ip_flags": int(ip.flags) if ip else -1,
        "fragment_offset": 8 * ip.frag if ip else -1,
        "is_fragment": int(bool(ip and (ip.frag or ip.flags.MF))),
        "udp_source_port": udp.sport if udp else -1,
        "udp_destination_port": udp.dport if udp else -1,
        "udp_length": udp.len if udp else -1,
        "teid": gtp.teid if gtp else -1,
        "message_type": gtp.gtp_type if gtp else -1,
        "sequence_number": gtp.seq if gtp and gtp.S else -1,
        "payload_length": len(payload),
        "payload_entropy": -sum(share * math.log2(share) for share in shares),
        "zero_bytes": payload.count(0),
        "is_gtp": int(bool(gtp)),
        "inter_arrival_time": gap / 10**9,
    }


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    frames = [bytes(ethernet(packet)) for packet in traffic()]
    times = [number**2 * 1000 for number in range(len(frames))]
    path = tmp_path_factory.mktemp("features") / "mixed.pcap"
    path.write_bytes(pcap(frames, times=times))
    last_seen = {}
    return path, pd.DataFrame(
        expected(frame, time, last_seen) for frame, time in zip(frames, times, strict=True)
    )


@pytest.mark.parametrize("suffix", [None, ".csv", ".parquet"])
def test_the_features_are_the_papers(sample, tmp_path, suffix):
    path, truth = sample
    output = suffix and tmp_path / f"features{suffix}"
    table = aegis_core.features(path, "gtp", output=output, batch_size=17)
    if output:
        table = pd.read_csv(output) if suffix == ".csv" else pd.read_parquet(output)
    assert list(table) == ["capture", "packet", "time", *truth]
    assert table["packet"].tolist() == list(range(1, len(truth) + 1))
    pd.testing.assert_frame_equal(table[list(truth)], truth, check_dtype=False, rtol=0, atol=1e-6)
