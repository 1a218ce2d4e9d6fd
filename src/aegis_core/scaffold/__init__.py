"""`aegis plugins new`: a working plugin to start from."""

import keyword
import re
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template

from aegis_core.errors import AegisError, nearest
from aegis_core.output.staging import staged_folder
from aegis_core.plugin.registry import KINDS, Registry
from aegis_core.version import API_VERSION

_PROFILES = {
    "expert": "extends: default\nexperts:\n  $name: {use: $name, limit: 1600}\n",
    "gate": "extends: default\ngate: {use: $name, quorum: 1}\n",
    "extractor": "extends: default\nextractors:\n  $name: {}\n",
    "indicator": "extends: quality\nquality:\n  indicators:\n    $name: {}\n",
}
_USES = {
    "expert": "aegis score CAPTURE -p profile.yaml",
    "gate": "aegis score CAPTURE -p profile.yaml",
    "extractor": "aegis features CAPTURE --extractor $name -o features.csv",
    "indicator": "aegis quality TABLE -p profile.yaml",
}


def new_plugin(kind: str, name: str, within: str | Path = ".") -> Path:
    """Make the folder `name`: an installable distribution with a plugin, a profile and a test."""
    if kind not in KINDS:
        raise AegisError(f"there is no kind of plugin '{kind}'; {nearest(kind, KINDS)}")
    if not re.fullmatch(r"[A-Za-z]([A-Za-z0-9_-]{0,60}[A-Za-z0-9])?", name):
        raise AegisError(
            f"'{name}' cannot name a plugin; use a letter, then letters, digits, _ or -"
        )
    folder, module = Path(within, name), "aegis_" + name.lower().replace("-", "_")
    if folder.exists():
        raise AegisError(f"{folder}: it exists already")
    if name in Registry().names(kind) or module == "aegis_ids" or find_spec(module):
        raise AegisError(f"'{name}' is taken by an installed package; choose another name")
    title = re.sub("[_-]", "", name.title())
    if keyword.iskeyword(title) or not title.endswith(kind.title()) or title == kind.title():
        title += kind.title()

    def template(stem: str) -> str:
        return (files(__name__) / "templates" / f"{stem}.txt").read_text("utf-8")

    texts = {
        "pyproject.toml": template("pyproject"),
        "README.md": template("readme") + f"    {_USES[kind]}\n",
        "profile.yaml": _PROFILES[kind].replace("$name", "'$name'"),
        f"{module}.py": template(kind) + template("hook"),
        f"test_{module}.py": template("test"),
    }
    values = {"name": name, "kind": kind, "module": module, "title": title, "api": API_VERSION}
    with staged_folder(folder, list(texts)) as draft:
        for file, text in texts.items():
            (draft / file).write_text(Template(text).substitute(values), "utf-8")
    return folder
