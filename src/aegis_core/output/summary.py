"""summary.json: the one document that every other output is made from."""

from collections.abc import Iterable
from typing import Any

from aegis_core.errors import blaming
from aegis_core.incidents.telling import timestamp
from aegis_core.output.results import FORMAT
from aegis_core.output.wording import Summary, plain
from aegis_core.pipeline.tally import Account
from aegis_core.plugin.opinion import BENIGN, UNKNOWN
from aegis_core.profile.ensemble import Ensemble
from aegis_core.version import __version__

Described = dict[str, dict[str, Any]]  # by expert


def summarise(
    ensemble: Ensemble, account: Account, experts: Described, provenance: dict[str, Any]
) -> Summary:
    labels = account.tally.labels
    inspected = labels.total() - labels[UNKNOWN]
    if account.incidents or inspected > labels[BENIGN]:
        status = "attacks found"
    elif account.failed:
        status = "incomplete"
    else:
        status = "no attack found" if inspected else "nothing analysed"
    warnings = [line for each in experts.values() for line in each.pop("warnings", ())]
    return {
        "format": FORMAT,
        "aegis": __version__,
        "status": status,
        "profile": ensemble.name,
        "model": ensemble.model
        and {"name": ensemble.model.manifest.name, "digest": ensemble.model.digest},
        "captures": account.inputs,
        "failed": account.failed,
        "start": timestamp(account.tally.start),
        "packets": sum(each["packets"] for each in account.inputs),
        "unit": ensemble.unit,
        "rows": labels.total(),
        "inspected": inspected,
        "labels": dict(sorted(labels.items())),
        "experts": experts,
        "could_not_judge": account.unjudged,
        "not_checked": account.skipped,
        "suppressed": [{"reason": r, "packets": n} for r, n in account.tally.suppressed.items()],
        "warnings": [*account.warnings, *warnings],
        "incidents": account.incidents,
        "provenance": provenance,
    }


def describe_experts(ensemble: Ensemble) -> Described:
    experts = {}
    for name, use in ensemble.profile.experts.items():
        if name in ensemble.absent:
            experts[name] = {"use": use.use, "ran": False, "reason": ensemble.absent[name]}
            continue
        with blaming(f"expert '{name}'"):
            facts = plain(ensemble.experts[name].describe())
        experts[name] = {"use": use.use, "ran": True, **facts}
    return experts


def add_up(ensemble: Ensemble, workers: Iterable[Described]) -> Described:
    """What several copies of the experts say, as if one had seen all the captures."""
    total, *others = workers
    for other in others:
        for name, expert in ensemble.experts.items():
            total[name] = _add(total[name], other[name], expert.tallies)
    return total


def _add(one: Any, other: Any, tallies: tuple[str, ...], key: str = "", adds: bool = False) -> Any:
    adds = adds or key in tallies
    if key == "warnings":
        return list(dict.fromkeys([*one, *other]))
    if isinstance(one, dict):
        both = {k: _add(one[k], other[k], tallies, k, adds) for k in one.keys() & other.keys()}
        return one | other | both
    if isinstance(one, list) and len(one) == len(other):
        return [_add(a, b, tallies, "", adds) for a, b in zip(one, other, strict=True)]
    return one + other if adds else one
