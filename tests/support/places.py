"""The checkout, and the public captures that may lie beside it."""

import sys
from pathlib import Path
from typing import Any

import pytest

ROOT = Path(__file__).parents[2]
PUBLIC = ROOT.parent / "shared" / "data"
EVE_SCHEMA = Path(sys.prefix, "share/suricata/schema.json")  # tools/test fetches it


def public(pattern: str) -> list[Any]:
    """Test cases, one for each match; or a single skipped case if the public data is absent."""
    if not PUBLIC.is_dir():
        return [pytest.param(None, marks=pytest.mark.skip(reason=f"{PUBLIC} is absent"))]
    paths = sorted(PUBLIC.glob(pattern))
    assert paths, f"nothing in {PUBLIC} matches {pattern}"
    return [pytest.param(path, id=path.name) for path in paths]
