"""Render a template into one self-contained page. Whatever it is given stays text."""

import base64
import gzip
import hashlib
import json
from datetime import datetime
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from aegis_core.output.staging import REPORT
from aegis_core.output.wording import counted, inert, share
from aegis_core.version import __version__


def write_page(folder: Path, template: str, script: str | None = None, **values: Any) -> None:
    code = _asset(script) if script else Markup()
    page = _environment().get_template(template)
    text = page.render(
        **values,
        version=__version__,
        style=_asset("page.css"),
        script=code,
        script_hash=base64.b64encode(hashlib.sha256(code.encode()).digest()).decode(),
    )
    (folder / REPORT).write_text(text, "utf-8")


def packed(data: Any) -> str:
    """Data for the page's script: a tenth of its size, and nothing in it can end an element."""
    text = json.dumps(data, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(), 5, mtime=0)).decode()


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("aegis_core.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        counted=counted, n="{:,}".format, share=share, size=_size, when=_when
    )
    environment.filters["figure"] = lambda value: "n/a" if value is None else f"{value:.3f}"
    return environment


def _asset(name: str) -> Markup:
    return Markup((files("aegis_core.report") / "assets" / name).read_text("utf-8"))


def _shown(value: Any) -> Any:
    if isinstance(value, Markup):
        return value
    return "" if value is None else inert(value)


def _size(octets: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if octets < 999.5:
            return f"{octets:.3g} {unit}"
        octets /= 1000
    return f"{octets:,.1f} TB"


def _when(timestamp: str | None) -> str:
    return f"{datetime.fromisoformat(timestamp):%Y-%m-%d %H:%M:%S}" if timestamp else ""
