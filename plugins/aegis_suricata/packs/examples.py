"""`aegis rules test`: make a capture of each of a pack's examples, and score them all."""

import json
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import aegis_core
from aegis_core import AegisError
from aegis_suricata.packs.checking import judge
from aegis_suricata.packs.finding import find_pack
from aegis_suricata.packs.manifest import MANIFEST, Example
from aegis_suricata.packs.pack import Pack
from aegis_suricata.packs.traffic import capture_of
from aegis_suricata.rules.ruleset import RuleSet

_MOST_EXAMPLES, _MOST_BYTES = 5000, 1 << 30


def test(given: str | Path) -> pd.DataFrame:
    pack = find_pack(given)
    cases = [
        (sid, expected, name, example)
        for sid, examples in pack.manifest.examples.items()
        for expected, named in (("match", examples.match), ("quiet", examples.quiet))
        for name, example in named.items()
    ]
    if not 0 < len(cases) <= _MOST_EXAMPLES:
        raise AegisError(f"{given}: give 1 to {_MOST_EXAMPLES:,} 'examples' in its {MANIFEST}")
    with TemporaryDirectory(prefix="aegis-") as scratch:
        captures = [Path(scratch, f"{number}.pcap") for number in range(len(cases))]
        size = 0
        for path, (sid, _, name, example) in zip(captures, cases, strict=True):
            size += path.write_bytes(_capture(pack, example, f"example '{name}' of sid {sid}"))
            if size > _MOST_BYTES:
                raise AegisError(f"{pack.origin}: its examples come to over {_MOST_BYTES >> 20} MB")
        fired = _score(pack, captures, Path(scratch, "results"))
    loaded = _loaded_sids(pack)
    rows = [
        (sid, name, expected, fired[str(path)].count(sid), sid in loaded)
        for path, (sid, expected, name, _) in zip(captures, cases, strict=True)
    ]
    results = pd.DataFrame(rows, columns=["sid", "example", "expected", "alerts", "loaded"])
    as_expected = (results["alerts"] > 0) == (results["expected"] == "match")
    results.attrs["untested"] = sorted(loaded - set(results["sid"]))
    return results.assign(passed=as_expected & results["loaded"])


def _loaded_sids(pack: Pack) -> set[int]:
    judge(ruleset := RuleSet([pack]))
    return {sid for _, sid in ruleset.rules}


def _score(pack: Pack, captures: list[Path], output: Path) -> dict[str, list[int]]:
    overrides = {"experts.signatures.rules": [str(Path(pack.origin).absolute())]}
    aegis_core.score(captures, "suricata", overrides=overrides, output=output)
    fired = defaultdict(list)
    with (output / "eve.json").open("rb") as lines:
        for event in map(json.loads, lines):
            if "view" in event.get("aegis", ()):
                fired[event["aegis"]["capture"]].append(event["alert"]["signature_id"])
    return fired


def _capture(pack: Pack, example: Example, name: str) -> bytes:
    if example.capture is None:
        return capture_of(example)
    if not (file := pack.find(example.capture)):
        raise AegisError(f"{pack.origin}: {name}: '{example.capture}' is no file of this pack")
    return pack.read(file)
