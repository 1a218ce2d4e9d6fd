"""The rules of several packs, and an account of every one that is not among them."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from aegis_core import AegisError
from aegis_suricata.packs.finding import find_pack
from aegis_suricata.packs.pack import Pack
from aegis_suricata.rules.meaning import CONFIDENCE, label_of
from aegis_suricata.rules.rule import (
    Header,
    Key,
    Rule,
    check_length,
    identify,
    lines_of,
    read_options,
    split_rule,
)
from aegis_suricata.rules.screening import screened
from aegis_suricata.rules.variables import expand

MOST_RULES, MOST_LABELS = 300_000, 200

_CLASS_TYPE = re.compile(r"^config classification: *[\w-]+ *,[ -+\--~]+, *\d{1,3} *$", re.MULTILINE)


class Problem(NamedTuple):
    pack: int
    place: str
    reason: str
    digest: str = ""  # of the sid, or else the text: the same wherever the rule moves

    def __str__(self) -> str:
        return f"{self.place}: {self.reason}"


def _digest(rule: str) -> str:
    sid = re.search(r"\bsid\s*:\s*(\d+)", rule)
    return sid[1] if sid else hashlib.sha256(rule.encode(errors="replace")).hexdigest()[:16]


def in_order(problems: Iterable[Problem]) -> list[Problem]:
    def position(problem: Problem) -> tuple[int, str, int]:
        file, _, line = problem.place.rpartition(":")
        return problem.pack, file, int(line) if line.isdecimal() else 0

    return sorted(problems, key=position)


class RuleSet:
    def __init__(
        self, packs: Iterable[Pack | str | Path], variables: Mapping[str, str] | None = None
    ) -> None:
        self.packs: list[Pack] = []
        self.rules: dict[Key, Rule] = {}
        self.rejected: list[Problem] = []
        self.side_files: dict[str, bytes] = {}  # by the name that Suricata is given
        self.class_types: list[str] = []  # the packs' own
        self.notes: list[str] = []
        self._variables = variables or {}
        self._written: Counter[int] = Counter()
        self._repeated: Counter[int] = Counter()
        self._side_names: dict[tuple[int, str], str] = {}
        for each in packs:
            self._add_pack(each if isinstance(each, Pack) else find_pack(each))
        if len({rule.label for rule in self.rules.values()}) > MOST_LABELS:
            raise AegisError(f"the rules may have {MOST_LABELS} different labels at most")

    def reject(self, rule: Rule, reason: str) -> None:
        if self.rules.pop(rule.key, None):
            self.rejected.append(Problem(rule.pack, rule.place, reason, _digest(rule.body)))

    def account(self, alerts: Mapping[Key, int]) -> list[dict[str, Any]]:
        """For each pack: rules = loaded + rejected + repeated. `fired` has each sid's alerts."""
        loaded = Counter(rule.pack for rule in self.rules.values())
        rejected = Counter(problem.pack for problem in self.rejected)
        return [
            {
                "name": pack.name,
                "version": pack.manifest.version,
                "digest": pack.digest,
                "rules": self._written[number],
                "loaded": loaded[number],
                "rejected": rejected[number],
                "repeated": self._repeated[number],
                "fired": {
                    f"{gid}:{sid}".removeprefix("1:"): count
                    for (gid, sid), count in sorted(alerts.items())
                    if self.rules[gid, sid].pack == number
                },
            }
            for number, pack in enumerate(self.packs)
        ]

    def _add_pack(self, pack: Pack) -> None:
        if twin := next((each for each in self.packs if each.digest == pack.digest), None):
            note = f"the pack '{twin.name}' is given twice, and read once"
            self.notes += [note] * (note not in self.notes)
            return
        number = len(self.packs)
        self.packs.append(pack)
        variables = {**pack.manifest.variables, **self._variables}
        for file in pack.rule_files:
            for line, _, text in lines_of(pack.text(file)):
                place = f"{pack.place(file)}:{line}"
                self._written[number] += 1
                if self._written[number] > MOST_RULES:
                    raise AegisError(f"{pack.origin}: a pack may have {MOST_RULES:,} rules at most")
                try:
                    self._add(self._parse(number, file, place, text, variables))
                except ValueError as error:
                    self.rejected.append(Problem(number, place, str(error), _digest(text)))
        if not self._written[number]:
            why = "" if pack.rule_files else "; their files must end in .rules"
            raise AegisError(f"{pack.origin}: it holds no rules{why}")
        for file in pack.files:
            if PurePosixPath(file).name == "classification.config":
                self.class_types += _CLASS_TYPE.findall(pack.text(file))

    def _add(self, rule: Rule) -> None:
        other = self.rules.setdefault(rule.key, rule)
        if other is rule:
            return
        if (other.header, other.body) == (rule.header, rule.body):
            self._repeated[rule.pack] += 1
            return
        kept, lost = (rule, other) if rule.rev > other.rev else (other, rule)
        self.reject(lost, self.clash(lost, kept.place, self.packs[kept.pack].name))
        self.rules[rule.key] = kept

    def clash(self, rule: Rule, place: str, pack: str) -> str:
        own = self.packs[rule.pack].name
        return f"sid {rule.key[1]} of pack '{own}' has another body in pack '{pack}', at {place}"

    def _parse(
        self, number: int, file: str, place: str, line: str, variables: Mapping[str, str]
    ) -> Rule:
        header, body = split_rule(line)
        body = screened(body, partial(self._side_file, number, file))
        if variables:
            spelt = Header(*(expand(word, variables) for word in header))
            header, _ = split_rule(f"{' '.join(spelt)} ()")
        options = read_options(body)
        values = dict(options)
        key, rev = identify(values)
        items = ",".join([value for name, value in options if name == "metadata"]).split(",")
        metadata = {
            name: text.strip()
            for name, _, text in (item.strip().partition(" ") for item in items)
            if name
        }
        if metadata.get("aegis_view", "outer") not in ("outer", "inner"):
            raise ValueError("aegis_view must be 'outer' or 'inner'")

        kind, priority = values.get("classtype", ""), values.get("priority", "")
        mappings = self.packs[number].manifest.labels
        covering = [each for each in mappings if each.covers(key[1], kind, file, metadata)]
        label = label_of(
            metadata,
            kind,
            int(priority) if priority.isdecimal() else None,
            values.get("msg", "").strip('"'),
            next((each.label for each in covering if each.label), None),
        )
        confidence = next((each.confidence for each in covering if each.confidence), CONFIDENCE)
        ours = {
            name: text for name, text in metadata.items() if name.startswith(("aegis", "fight"))
        }
        rule = Rule(number, place, header, body, key, rev, ours, label, confidence)
        check_length(rule.text)
        return rule

    def _side_file(self, number: int, beside: str, name: str) -> str:
        pack = self.packs[number]
        if not (file := pack.find(name, beside)):
            hint = "; give the folder that holds both" * pack.lone
            raise ValueError(f"'{name}' is no file of this pack, so reading it is refused{hint}")
        if (number, file) not in self._side_names:
            ours = f"side-{hashlib.sha256(pack.read(file)).hexdigest()[:24]}"
            self._side_names[number, file], self.side_files[ours] = ours, pack.read(file)
        return self._side_names[number, file]
