"""Put a pack through suricata-update, for its lists and its resolution of flowbits.

It is given only rules that Aegis has read, with the keywords that name files disguised: it would
follow those anywhere. Its result is written back over the pack's own lines, so that each rule
keeps its file and line.
"""

import json
import logging
import os
import re
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from aegis_core import AegisError, nearest
from aegis_suricata.packs.pack import Pack
from aegis_suricata.rules.rule import Key, identify, lines_of, read_options, split_rule
from aegis_suricata.rules.screening import masked, unmasked

LISTS = ("enable", "disable", "modify")

_PATIENCE = 600
_COMMENT = re.compile(r"^[ \t]*#[# \t]*(?=\w+\s.*\(.*sid\s*:.*\)\s*$)")
_PRINT_INDEX = "import json, suricata.update.data.index as i; print(json.dumps(i.index['sources']))"


def updated(pack: Pack, lists: dict[str, bytes], version: str) -> dict[str, bytes]:
    """The pack's files, with the lists applied."""
    texts = {name: pack.text(name) for name in pack.rule_files}
    found = {name: list(_rules(text)) for name, text in texts.items()}
    given = {
        f"{name.rpartition('.')[0]}.rules": "\n".join(masked(line) for *_, line in rules).encode()
        for name, rules in found.items()
    }
    merged = _run(given, lists, version).split("\n")
    results = {key: unmasked(line) for line in merged if (key := _key(line))}

    passed_over = [
        f"{pack.place(name)}:{first}"
        for name, rules in found.items()
        for first, _, key, line in rules
        if key not in results and not line.startswith("#")
    ]
    if passed_over and any(lists.values()):  # such as rejectboth rules, and all in deleted.rules
        more = f" and {len(passed_over) - 1:,} more" * (len(passed_over) > 1)
        logging.getLogger("aegis").warning(
            "%s: suricata-update passes over this rule%s, so no list applies", passed_over[0], more
        )

    # Of two rules with one sid it keeps one. Both stay as they are, to be reported at each run.
    bodies: dict[Key, set[str]] = {}
    for *_, key, line in (rule for rules in found.values() for rule in rules):
        bodies.setdefault(key, set()).update([line] * (not line.startswith("#")))
    files = {name: pack.read(name) for name in pack.files}
    placed: set[Key] = set()
    for name, rules in found.items():
        lines = texts[name].split("\n")
        for first, last, key, line in rules:
            shadowed = line.startswith("#") and (bodies[key] or key in placed)
            result = results.get(key, line)
            if shadowed or (len(bodies[key]) > 1 and not result.startswith("#")):
                continue
            placed.add(key)
            off = len(bodies[key]) > 1
            lines[first - 1 : last] = [f"# {line}" if off else result, *[""] * (last - first)]
        files[name] = "\n".join(lines).encode("utf-8", "surrogateescape")
    return files


def indexed_url(name: str, version: str) -> str:
    """The address of a source in the index that suricata-update ships, such as et/open."""
    sources = json.loads(_python(["-c", _PRINT_INDEX]).stdout)
    free = {key: each["url"] for key, each in sources.items() if not each.get("parameters")}
    if name not in free:
        raise AegisError(f"{name}: no such file, folder or known source; {nearest(name, free)}")
    return str(free[name]).replace("%(__version__)s", version)


def _rules(text: str) -> Iterator[tuple[int, int, Key, str]]:
    """The readable rules, with their lines. Those that are commented out can be enabled."""
    taken: set[int] = set()
    for first, last, line in lines_of(text):
        taken.update(range(first, last + 1))
        if key := _key(line):
            yield first, last, key, line
    for number, line in enumerate(text.split("\n"), 1):
        commented = number not in taken and len(line) < 10_000 and _COMMENT.match(line)
        if commented and (key := _key(line := _COMMENT.sub("# ", line).strip())):
            yield number, number, key, line


def _key(line: str) -> Key | None:
    with suppress(ValueError):
        return identify(dict(read_options(split_rule(line.removeprefix("# "))[1])))[0]
    return None


def _run(rule_files: dict[str, bytes], lists: dict[str, bytes], version: str) -> str:
    with TemporaryDirectory(prefix="aegis-") as scratch:
        folder = Path(scratch)
        with tarfile.open(folder / "pack.tar", "w") as archive:
            for name, content in rule_files.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(content)
                archive.addfile(entry, BytesIO(content))
        # Each of these keeps out something of the machine's: its settings, lists and rules.
        (folder / "update.yaml").write_text("dist-rule-directory: absent\n")
        command = ["-m", "suricata.update.main", "-c", "update.yaml", "-D", scratch, "--quiet"]
        command += ["--suricata-conf", "absent", "--suricata-version", version, "--fail"]
        command += ["--url", (folder / "pack.tar").as_uri(), "--no-test", "--no-reload"]
        for name in (*LISTS, "drop"):
            (folder / f"{name}.conf").write_bytes(lists.get(name, b""))
            command += [f"--{name}-conf", f"{name}.conf"]
        # It passes over a line of a list that it cannot read, with only a warning.
        complaints = re.findall(r"<(?:Warning|Error)> -- (.*)", _python(command, scratch).stderr)
        if unread := [line for line in complaints if re.match("Failed to parse:|Modific", line)]:
            raise AegisError("\n".join(f"suricata-update: {line}" for line in unread[:20]))
        return (folder / "rules" / "suricata.rules").read_text("utf-8")


def _python(arguments: list[str], folder: str | None = None) -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, "PYTHONUTF8": "1", **({"TMPDIR": folder} if folder else {})}
    for name in ("DATA_DIRECTORY", "SOURCE_DIRECTORY"):
        environment.pop(name, None)
    try:
        done = subprocess.run(
            [sys.executable, "-P", *arguments],
            cwd=folder,
            env=environment,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_PATIENCE,
        )
    except subprocess.TimeoutExpired:
        raise AegisError(f"suricata-update did not finish within {_PATIENCE} s") from None
    if done.returncode:
        last_words = done.stderr.strip().rpartition("\n")[2]
        raise AegisError(f"suricata-update failed; check the lists given: {last_words}")
    return done
