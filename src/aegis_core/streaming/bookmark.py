"""How far `--follow` has come, so that a killed run can be taken up again.

Tunnel state is rebuilt by reading the latest files again, with their outputs held back.
"""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from aegis_core.errors import AegisError, naming
from aegis_core.output.staging import staged_file
from aegis_core.streaming.register import Entry

BOOKMARK = "follow.json"


class Place(BaseModel):
    written: int = 0  # the last frame that a segment holds
    until: str = ""  # its time
    whole: bool = False  # no more will be read from the file


class Bookmark(BaseModel):
    """One lies in the output folder, and one in each segment, with which it appears at once."""

    format: Literal[1] = 1
    segment: int = 0  # the last one published
    last_id: int = 0
    entries: list[Entry] = []
    files: dict[str, Place] = {}  # by identity
    replay_from: str = ""

    @classmethod
    def take_up(cls, folder: Path, segment: Path | None) -> Self | None:
        """The later of the two."""
        with naming(folder):
            paths = [each / BOOKMARK for each in (folder, segment) if each]
            found = [cls._read(path) for path in paths if path.exists()]
        return max(found, key=lambda each: each.segment, default=None)

    @classmethod
    def _read(cls, path: Path) -> Self:
        try:
            if "format" in (found := cls.model_validate_json(path.read_bytes())).model_fields_set:
                return found
        except ValidationError:
            pass
        raise AegisError(f"{path}: this Aegis did not write it; choose another folder")

    @property
    def finished(self) -> set[str]:
        """The files that need not be read again."""
        return {i for i, each in self.files.items() if each.whole and each.until < self.replay_from}

    def save(self, folder: Path) -> None:
        with staged_file(folder / BOOKMARK) as draft:
            draft.write_text(self.model_dump_json())
