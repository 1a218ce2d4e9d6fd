"""`aegis_core.rules`, the Python twin of `aegis rules`. Its imports wait, for --help's sake."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aegis_core import AegisError

if TYPE_CHECKING:
    from pandas import DataFrame

File = str | Path | None
_COUNTS = ["name", "version", "rules", "loaded", "rejected"]


class Rules:
    def __call__(self) -> "DataFrame":
        """The packs that have a name. `problem` is empty for those that can be read."""
        from aegis_suricata.packs.store import listing

        return _frame(listing())

    list = __call__

    def check(self, *packs: str | Path) -> "DataFrame":
        """A row for each problem, an `error` or a `warning`. `attrs["packs"]` has the counts."""
        from aegis_suricata.packs.checking import check
        from aegis_suricata.rules.ruleset import RuleSet

        return check(RuleSet(packs))

    def test(self, pack: str | Path) -> "DataFrame":
        """A row for each example. `attrs["untested"]` has the sids with none."""
        from aegis_suricata.packs.examples import test

        return test(pack)

    def add(
        self,
        source: str | Path,
        name: str | None = None,
        *,
        enable: File = None,
        disable: File = None,
        modify: File = None,
    ) -> "DataFrame":
        """Install a pack from a URL, a path, or a source that suricata-update knows."""
        from aegis_suricata.packs.store import add

        lists = {"enable": enable, "disable": disable, "modify": modify}
        return _frame([add(str(source), name, lists)], _COUNTS)

    def update(
        self,
        *names: str,
        enable: File = None,
        disable: File = None,
        modify: File = None,
        force: bool = False,
    ) -> "DataFrame":
        """Fetch these packs again, or all that were added. One that fails stops no other."""
        from aegis_suricata.packs.finding import installed
        from aegis_suricata.packs.store import update

        lists = {"enable": enable, "disable": disable, "modify": modify}
        done, failures = [], []
        for name in names or installed():
            try:
                done.append(update(name, lists, force))
            except AegisError as error:
                failures.append(str(error))
        if failures:
            others = (f"the pack '{each['name']}' was updated" for each in done)
            raise AegisError("\n".join([*failures, *others]))
        return _frame(done, _COUNTS)

    def remove(self, name: str) -> None:
        from aegis_suricata.packs.store import remove

        remove(name)


def _frame(rows: Iterable[dict[str, Any]], columns: list[str] | None = None) -> "DataFrame":
    import pandas as pd

    return pd.DataFrame(list(rows), columns=columns).fillna({"version": ""})
