"""`aegis plugins` and `aegis profiles`."""

import inspect
from pathlib import Path
from typing import Any, overload

import pandas as pd

from aegis_core.errors import AegisError, blaming
from aegis_core.plugin.options import options_of
from aegis_core.plugin.registry import Registry
from aegis_core.profile.ensemble import build_ensemble
from aegis_core.profile.loading import Overrides, read_profile, shipped_profiles


def plugins() -> pd.DataFrame:
    """Every installed plugin. `problem` is empty for those that can be used."""
    registry = Registry()
    rows: list[tuple[Any, ...]] = []
    for (kind, name), listings in sorted(registry.listings.items()):
        summary, options, problem = "", {}, ""
        try:
            plugin = registry.load(kind, name)
            with blaming(f"{kind} '{name}'"):
                summary = (inspect.getdoc(plugin) or "").partition("\n")[0]
                options = {
                    option: "required" if each.default is each.empty else each.default
                    for option, each in options_of(plugin).items()
                }
        except AegisError as error:
            problem = str(error)
        rows += [(kind, name, each.distribution, summary, options, problem) for each in listings]
    rows += [("", name, source, "", {}, cause) for name, source, cause in registry.broken]
    columns = ["kind", "name", "distribution", "summary", "options", "problem"]
    return pd.DataFrame(rows, columns=columns).assign(
        state=["broken" if row[-1] else "ready" for row in rows]
    )


@overload
def profiles() -> pd.DataFrame: ...
@overload
def profiles(name: str | Path, overrides: Overrides = ()) -> dict[str, Any]: ...
def profiles(name: str | Path | None = None, overrides: Overrides = ()) -> Any:
    """The shipped profiles; or one profile, checked, with `extends` and overrides applied."""
    if name is None:
        rows = [(each, read_profile(each).validate().description) for each in shipped_profiles()]
        return pd.DataFrame(rows, columns=["name", "description"])
    draft = read_profile(name, overrides)
    build_ensemble(draft, untrained=True)
    return draft.settings
