"""Ask tshark about a capture."""

import subprocess
from pathlib import Path


def fields(capture: Path, display_filter: str, *names: str) -> list[list[str]]:
    """These fields of each matching frame. A field's occurrences are joined by commas."""
    command = ["tshark", "-n", "-r", str(capture), "-Y", display_filter, "-T", "fields"]
    command += [f"-e{name}" for name in names]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [line.split("\t") for line in lines.splitlines()]


def matching(capture: Path, display_filter: str) -> list[int]:
    return [int(number) for (number,) in fields(capture, display_filter, "frame.number")]
