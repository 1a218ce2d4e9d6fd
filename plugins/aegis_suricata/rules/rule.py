"""One rule. idstools reads its options; it gives no line numbers, and misreads nested lists."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import idstools.rule

from aegis_suricata.rules.variables import widened

LONGEST_RULE = 8000  # Suricata reads 8 KB a line, and would take the rest for another rule

_SPACE_IN_LIST = re.compile(r"(?<=[,!\[])\s+|\s+(?=[,\]])")
_OPENING = re.compile(r"^[\s(]+")  # Suricata skips all of this, so an option could hide behind it
_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_NOT_A_RULE = "not a rule: expected 'action protocol from port -> to port (options;)'"

Key = tuple[int, int]  # gid and sid
Options = list[tuple[str, str]]


class Header(NamedTuple):
    action: str
    protocol: str
    source: str
    source_port: str
    arrow: str
    target: str
    target_port: str


@dataclass(frozen=True, slots=True)
class Rule:
    pack: int  # its number in the rule set
    place: str  # file:line
    header: Header
    body: str
    key: Key
    rev: int
    metadata: dict[str, str]
    label: str
    confidence: float

    @property
    def options(self) -> Options:
        return read_options(self.body)

    @property
    def view(self) -> str | None:
        """The one view that it is meant for, if it says so."""
        return self.metadata.get("aegis_view")

    @property
    def text(self) -> str:
        """As Suricata gets it. A widened `pass` rule would silence too much."""
        action, protocol, source, source_port, arrow, target, target_port = self.header
        if action != "pass":
            source, target = widened(source), widened(target)
        if action.startswith("reject"):  # Aegis never answers traffic
            action = "alert"
        ends = f"{source} {source_port} {arrow} {target} {target_port}"
        return f"{action} {protocol} {ends} ({self.body})"


def lines_of(text: str) -> Iterator[tuple[int, int, str]]:
    """Each rule with the numbers of its first and last line. A backslash continues a line."""
    start = 0
    parts: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        if not parts and line.lstrip()[:1] in ("", "#"):
            continue
        start = start if parts else number
        parts.append(line.rstrip().removesuffix("\\"))
        if not line.rstrip().endswith("\\"):
            yield start, number, "".join(parts).strip()
            parts = []


def split_rule(line: str) -> tuple[Header, str]:
    """The header, and what is between the brackets."""
    if not line.isascii() and _NOT_UTF8.search(line):  # Suricata could not even log why
        raise ValueError("not UTF-8 text; save the file as UTF-8, and write raw bytes as |e9|")
    check_length(line)
    head, _, rest = line.partition("(")
    if not rest.endswith(")"):
        raise ValueError(_NOT_A_RULE)
    return _read_header(head), _OPENING.sub("", rest[:-1])


def check_length(rule: str) -> None:
    if len(rule.encode()) > LONGEST_RULE:
        raise ValueError(f"longer than {LONGEST_RULE} bytes")


@lru_cache(1 << 12)
def _read_header(head: str) -> Header:
    words = _SPACE_IN_LIST.sub("", head).split()
    # Suricata would read an open list on into the options, and find others there than we do.
    if len(words) != len(Header._fields) or not all(map(_is_balanced, words)):
        raise ValueError(_NOT_A_RULE)
    return Header(words[0].lower(), words[1].lower(), *words[2:])


def _is_balanced(word: str) -> bool:
    depths = [0, *accumulate(1 if c == "[" else -1 for c in re.findall(r"[\[\]]", word))]
    return min(depths) == 0 == depths[-1]


def read_options(body: str) -> Options:
    # idstools may miss the semicolon that follows an escaped one. No rule holds a NUL.
    body = body.replace("\\;", "\0")
    if not body.rstrip().endswith(";"):
        raise ValueError("its last option must end with ';'")
    try:
        return [
            (option["name"].lower(), (option["value"] or "").replace("\0", "\\;"))
            for option in idstools.rule.parse(f"alert ({body})").options
        ]
    except ValueError:
        raise ValueError("sid, gid and rev must be numbers") from None
    except Exception:  # idstools raises whatever it runs into
        raise ValueError("an option is unknown, or lacks its value or its ';'") from None


def identify(values: dict[str, str]) -> tuple[Key, int]:
    """The key and the revision."""
    gid, sid, rev = values.get("gid", "1"), values.get("sid", ""), values.get("rev", "0")
    if not (gid.isdecimal() and sid.isdecimal() and rev.isdecimal() and int(sid)):
        raise ValueError("it needs a sid above 0, and sid, gid and rev must be numbers")
    return (int(gid), int(sid)), int(rev)
