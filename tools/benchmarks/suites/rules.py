"""A pack of 30,000 generated rules: beside bare Suricata, and over 50 captures."""

import json
import shutil
from pathlib import Path
from random import Random

import aegis_core
from benchmarks.timing import Bench, at_most, verdict
from simulator import simulate
from workshop import argus

_OUT = "$HOME_NET any -> $EXTERNAL_NET"
# Shapes of the rules in public packs, with their shares.
_SHAPES = {
    f'http {_OUT} any (flow:established,to_server; http.uri; content:"/{{a}}.php"; '
    'http.user_agent; content:"{b}";': 30,
    f'http {_OUT} any (flow:established,to_server; http.host; content:"{{a}}.com"; '
    'http.uri; pcre:"/^\\/[a-z]+\\?{b}=/";': 10,
    "http $EXTERNAL_NET any -> $HOME_NET any (flow:established,to_client; file.data; "
    'content:"{a}"; content:"{b}"; distance:0;': 10,
    'dns $HOME_NET any -> any any (dns.query; dotprefix; content:".{a}.net"; endswith; nocase;': 25,
    f'tls {_OUT} any (flow:established,to_server; tls.sni; content:"{{a}}.org"; endswith;': 12,
    f'tcp {_OUT} {{port}} (flow:established; content:"{{a}}"; depth:40; content:"{{b}}";': 9,
    'udp $EXTERNAL_NET any -> $HOME_NET {port} (content:"{a}"; offset:4;': 4,
}
_FIRING = (
    'http any any -> any any (http.method; content:"POST"; '
    "threshold:type limit, track by_src, count 1, seconds 60;"
)


def write_pack(path: Path, rules: int, seed: int) -> Path:
    dice = Random(seed)
    shapes = [*dice.choices(list(_SHAPES), list(_SHAPES.values()), k=rules - 1), _FIRING]
    with path.open("w") as file:
        for sid, shape in enumerate(shapes, 1_000_000):
            a, b = (
                "".join(dice.choices("abcdefghiklmnoprstuvy", k=dice.randint(6, 16))) for _ in "ab"
            )
            text = shape.format(a=a, b=b, port=dice.choice(("any", 443, dice.randint(1, 9000))))
            file.write(f'alert {text} msg:"{a}"; classtype:trojan-activity; sid:{sid}; rev:1;)\n')
    return path


def run(bench: Bench) -> None:
    pack = write_pack(bench.folder / "big.rules", int(30_000 * bench.scale), bench.seed)
    tunnelled = bench.capture(packets := int(3_000_000 * bench.scale))
    plain, results = argus.untunnel(tunnelled, bench.folder / "plain.pcap"), bench.folder / "out"
    print(f"{packets:,} packets")
    stock = ["suricata", "-S", pack, "-r", plain, "-l", bench.folder, "-k", "none"]
    bare = bench.time("stock Suricata, untunnelled", [*stock], 1)
    ours = bench.time(
        "score -p suricata",
        ["aegis", "score", tunnelled, "-p", "suricata", "--rules", pack, "-o", results],
        1,
    )
    at_most("the time of bare Suricata", ours.seconds / bare.seconds, 1.25)
    plain.unlink()

    (many := bench.folder / "many").mkdir()
    for number in range(50):
        simulate(
            many / f"{number:02}.pcap", bench.seed + number, attacks=["slow_body"], packets=3000
        )
    bench.time(
        "50 captures", ["aegis", "score", many, "-p", "suricata", "--rules", pack, "-o", results], 1
    )
    loads = json.loads((results / "summary.json").read_text())["experts"]["signatures"]["loads"]
    together = _alerts(results)
    last = str(many / "49.pcap")
    aegis_core.score(last, "suricata", rules=pack, output=results)
    same = [each for each in together if each[0] == last] == _alerts(results) != []
    print(f"    {len(together):,} alerts from {loads} load ({verdict(loads == 1)})")
    print(f"    the last gives the alerts that it gives alone ({verdict(same)})")
    shutil.rmtree(many)


def _alerts(results: Path) -> list[tuple[str, int, int]]:
    events = map(json.loads, (results / "eve.json").read_text().splitlines())
    return [
        (e["aegis"]["capture"], e["pcap_cnt"], e["alert"]["signature_id"])
        for e in events
        if "pcap_cnt" in e
    ]
