"""Read rule files, and screen each rule before Suricata sees it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from aegis_core import AegisError, nearest, shipped
from aegis_suricata.variables import sides, widened

LARGEST_FILE = 256 << 20
LONGEST_RULE = 8000  # Suricata reads 8 KB a line, and would take the rest for another rule

_SPACE_IN_LIST = re.compile(r"(?<=[,!\[])\s+|\s+(?=[,\]])")
_OPTION = re.compile(r"((?:\\.|[^;\\])*)(?:;|$)")
_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_GTP_PORT = re.compile(r"(?<![\d:!])2152(?![\d:])")
# Suricata's own switches do not confine these. Every semicolon counts, escaped or not, so that no
# difference between its parser and ours can hide one.
_UNSAFE = re.compile(
    r"[(;]\s*(lua\w*|datarep|filemd5|filesha1|filesha256|filestore|iprep)\s*[:;)]"
    r"|[(;]\s*(dataset)\s*:.*,\s*(?:load|save|state)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Rule:
    place: str  # file:line
    header: tuple[str, ...]  # action, protocol, source, port, arrow, target, port
    body: str
    key: tuple[int, int]  # gid and sid
    rev: int
    metadata: dict[str, str]

    @property
    def label(self) -> str:
        return self.metadata.get("aegis_label", "signature")

    @property
    def view(self) -> str | None:
        """The one view that it is meant for, if it says so."""
        return self.metadata.get("aegis_view")

    @property
    def is_about_tunnels(self) -> bool:
        """Whether it should also see the outer packets that carry subscribers' traffic."""
        ports = (port for port in self.header[3::3] if not port.startswith("!"))
        return self.view == "outer" if self.view else any(map(_GTP_PORT.search, ports))

    @property
    def text(self) -> str:
        """As Suricata gets it. A widened `pass` rule would silence too much."""
        action, protocol, source, source_port, arrow, target, target_port = self.header
        if action != "pass":
            source, target = widened(source), widened(target)
        if action.lower().startswith("reject"):  # Aegis never answers traffic
            action = "alert"
        ends = f"{source} {source_port} {arrow} {target} {target_port}"
        return f"{action} {protocol} {ends} ({self.body})"

    def applies(self, source_is_home: bool, target_is_home: bool) -> bool:
        left, right = sides(self.header[2]), sides(self.header[5])
        forward = source_is_home in left and target_is_home in right
        backward = target_is_home in left and source_is_home in right
        return forward or (backward and self.header[4] != "->")


@dataclass
class RuleSet:
    rules: dict[tuple[int, int], Rule] = field(default_factory=dict)
    rejected: dict[str, str] = field(default_factory=dict)  # by place, the reason

    def add(self, rule: Rule) -> None:
        other = self.rules.setdefault(rule.key, rule)
        if (other.header, other.body) != (rule.header, rule.body):
            kept, lost = (rule, other) if rule.rev > other.rev else (other, rule)
            self.rules[rule.key] = kept
            self.rejected[lost.place] = f"sid {rule.key[1]} is taken by {kept.place}"


def read_rules(sources: Iterable[str]) -> RuleSet:
    """Each source is a shipped pack's name, a file, or a folder of .rules files."""
    found = RuleSet()
    for source in sources:
        empty = True
        for path in _files(source):
            for number, line in _lines(path):
                empty = False
                try:
                    found.add(_parse(line, f"{path}:{number}"))
                except ValueError as error:
                    found.rejected[f"{path}:{number}"] = str(error)
        if empty:
            raise AegisError(f"{source}: it holds no rules")
    return found


def _files(source: str) -> list[Path]:
    packs = {path.name: path for path in shipped("rules").iterdir()}
    path = packs.get(source, Path(source))
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise AegisError(f"{source}: no such rule pack, file or folder; {nearest(source, packs)}")
    files = sorted(
        each for each in path.rglob("*") if each.suffix.lower() == ".rules" and each.is_file()
    )
    for each in files:
        if not each.resolve().is_relative_to(path.resolve()):
            raise AegisError(f"{each}: it is a link out of its pack")
    return files


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each rule with the number of its first line. A backslash continues a line."""
    if path.stat().st_size > LARGEST_FILE:
        raise AegisError(f"{path}: a rule file may have {LARGEST_FILE >> 20} MB at most")
    text = path.read_text("utf-8-sig", "surrogateescape")
    if "\0" in text:
        raise AegisError(f"{path}: not a text file of rules; save it as UTF-8")
    start = 0
    parts: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        if not parts and line.strip()[:1] in ("", "#"):
            continue
        start = start if parts else number
        parts.append(line.rstrip().removesuffix("\\"))
        if not line.rstrip().endswith("\\"):
            yield start, "".join(parts).strip()
            parts = []


def _parse(line: str, place: str) -> Rule:
    if _NOT_UTF8.search(line):  # Suricata could neither load it nor log why
        raise ValueError("not UTF-8 text; save the file as UTF-8, and write raw bytes as |e9|")
    if len(line.encode()) > LONGEST_RULE:
        raise ValueError(f"longer than {LONGEST_RULE} bytes")
    if unsafe := _UNSAFE.search(line):
        raise ValueError(
            f"'{unsafe[1] or unsafe[2]}' could run code or reach files, and is refused"
        )
    head, _, rest = line.partition("(")
    header = tuple(_SPACE_IN_LIST.sub("", head).split())
    if len(header) != 7 or not rest.endswith(")"):
        raise ValueError("not a rule: expected 'action protocol from port -> to port (options)'")
    options: dict[str, str] = {}
    metadata = {}
    for option in _OPTION.findall(rest[:-1]):
        name, _, value = (part.strip() for part in option.partition(":"))
        options[name.lower()] = value.strip('"')
        if name.lower() == "metadata":
            pairs = (item.strip().partition(" ") for item in value.split(","))
            metadata.update({key: text.strip() for key, _, text in pairs})
    gid, sid, rev = options.get("gid", "1"), options.get("sid", ""), options.get("rev", "0")
    if not (gid.isdecimal() and sid.isdecimal() and rev.isdecimal()):
        raise ValueError("it needs a sid, and sid, gid and rev must be numbers")
    if metadata.get("aegis_view", "outer") not in ("outer", "inner"):
        raise ValueError("aegis_view must be 'outer' or 'inner'")
    key = int(gid), int(sid)
    return Rule(place, header, rest[:-1], key, int(rev), metadata)
