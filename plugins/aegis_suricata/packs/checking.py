"""`aegis rules check`: the real Suricata judges each rule, and Aegis adds what it cannot know."""

from collections.abc import Iterator

import pandas as pd

from aegis_suricata.rules.linting import doubtful, hint, never_matching
from aegis_suricata.rules.ruleset import Problem, RuleSet, in_order
from aegis_suricata.running.engine import Engine
from aegis_suricata.running.program import Program
from aegis_suricata.running.settings import Setup

_SHIPPED = "aegis-gtp"


def judge(ruleset: RuleSet) -> None:
    """Move what Suricata refuses to `ruleset.rejected`."""
    program = Program.find()
    if ruleset.rules:
        engine = Engine(Setup(program, ruleset, brief=True), list(ruleset.rules.values()))
        try:
            for rule, reason in engine.load():
                ruleset.reject(rule, reason + hint(rule))
        finally:
            engine.stop()


def check(ruleset: RuleSet) -> pd.DataFrame:
    judge(ruleset)
    levels = {
        **dict.fromkeys(doubtful(ruleset), "warning"),
        **dict.fromkeys([*ruleset.rejected, *never_matching(ruleset), *_clashes(ruleset)], "error"),
    }
    problems = pd.DataFrame(
        [(ruleset.packs[p.pack].name, p.place, levels[p], p.reason) for p in in_order(levels)],
        columns=["pack", "place", "level", "reason"],
    )
    problems.attrs = {"packs": ruleset.account({}), "notes": ruleset.notes}
    return problems


def _clashes(ruleset: RuleSet) -> Iterator[Problem]:
    """`--rules` adds a pack to the shipped one."""
    if all(pack.name != _SHIPPED for pack in ruleset.packs):
        for key, ours in RuleSet([_SHIPPED]).rules.items():
            if (rule := ruleset.rules.get(key)) and rule.text != ours.text:
                yield Problem(rule.pack, rule.place, ruleset.clash(rule, ours.place, _SHIPPED))
