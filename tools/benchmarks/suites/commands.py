"""Every command beside its Python twin, on a small input and a large one."""

import os
import sys
from collections.abc import Iterator

from benchmarks.suites.rules import write_pack
from benchmarks.tables import flow_csv
from benchmarks.timing import Bench, measure

Twins = tuple[str, list[object], str]  # a name, the command's words, and the call


def run(bench: Bench) -> None:
    os.environ["AEGIS_DATA"] = str(bench.folder / "data")  # where `rules add` keeps its packs
    large = (int(size * bench.scale) for size in (3_000_000, 100_000, 10_000))
    for number, (packets, rows, rules) in enumerate([(10_000, 5000, 10), tuple(large)]):
        print(f"{packets:,} packets, {rows:,} rows by 80 columns, {rules:,} rules")
        _time(bench, _on_captures(bench, packets), warm=not number)
        _time(bench, _on_tables(bench, rows))
        _time(bench, _on_rules(bench, rules))
    _time(
        bench, ((f"{name} list", [name, "list"], f"{name}()") for name in ("plugins", "profiles"))
    )


def _time(bench: Bench, pairs: Iterator[Twins], warm: bool = False) -> None:
    for name, words, call in pairs:
        command = ["aegis", *map(str, words)]
        if warm:
            measure(command, 1)
        shell = measure(command, 1)
        twin = measure([sys.executable, "-c", f"import aegis_core; aegis_core.{call}"], 1)
        costs = (f"{cost.seconds:7.2f} s {cost.megabytes:6.0f} MB" for cost in (shell, twin))
        print(f"{name:<28} {'; from Python '.join(costs)}", flush=True)


def _on_captures(bench: Bench, packets: int) -> Iterator[Twins]:
    capture = str(bench.capture(packets))
    out, table = str(bench.folder / "scored"), str(bench.folder / "features.parquet")
    yield "score", ["score", capture, "-o", out], f"score({capture!r}, output={out!r})"
    yield "explain", ["explain", out, "--packet", 1000], f"explain({out!r}, packet=1000)"
    for name in ("gtp", "tunnel", "behaviour", "cic", "argus"):
        words: list[object] = ["features", capture, "--extractor", name, "-o", table]
        yield f"features {name}", words, f"features({capture!r}, {name!r}, output={table!r})"


def _on_tables(bench: Bench, rows: int) -> Iterator[Twins]:
    table = str(flow_csv(bench.folder, rows, bench.seed))
    model, repaired = str(bench.folder / "table.model"), str(bench.folder / "repaired.parquet")
    for name, output in (("train", model), ("evaluate", ""), ("quality", ""), ("repair", repaired)):
        words: list[object] = [name, table, "--label", "Label", *["-o", output] * bool(output)]
        yield name, words, f"{name}({table!r}, label='Label', output={output or None!r})"
    yield "score a table", ["score", table, "-m", model], f"score({table!r}, model={model!r})"


def _on_rules(bench: Bench, rules: int) -> Iterator[Twins]:
    pack = str(write_pack(bench.folder / f"pack-{rules}.rules", rules, bench.seed))
    yield "rules check", ["rules", "check", pack], f"rules.check({pack!r})"
    words: list[object] = ["rules", "add", pack, "--name", f"shell-{rules}"]
    yield "rules add", words, f"rules.add({pack!r}, name='twin-{rules}')"
    yield "rules test", ["rules", "test", "aegis-gtp"], "rules.test('aegis-gtp')"
