"""Where the shipped profiles, rules and models are."""

from pathlib import Path


def shipped(folder: str) -> Path:
    """The folder `profiles`, `rules` or `models`: inside the wheel, or atop a checkout."""
    package = Path(__file__).parent
    packaged = package / "data" / folder
    return packaged if packaged.is_dir() else package.parents[1] / folder
