"""Takes: numbered re-recordings of a model's steps. Take 1 needs no entry."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from .._util.errors import UnswayedError
from .._util.files import append_json_lines, check_format, read_json_lines, shown
from .model import Model

TAKES_FILE = "takes.jsonl"
TAKES_FORMAT = 1


@dataclass
class Takes:
    #: The current take of each step that has been re-recorded.
    by_step: dict[str, int] = field(default_factory=dict)
    #: The take being recorded, which then serves every step.
    underway: int | None = None
    #: Whether the newest take is in force for some steps, though its run did not end.
    unfinished: bool = False

    @classmethod
    def load(cls, cassettes: Path, model: Model) -> Self:
        """Takes follow the settings through a rename, and the name through a change of settings."""
        own = cls.kept_by_settings(cassettes, model)
        return cls.in_folder(cassettes / (model.shelf if own else model.folder))

    @staticmethod
    def kept_by_settings(cassettes: Path, model: Model) -> bool:
        # A hidden file is what a kill left.
        return any((cassettes / model.shelf).glob("[!.]*"))

    @classmethod
    def in_folder(cls, folder: Path) -> Self:
        path, takes = folder / TAKES_FILE, cls()
        for number, row in read_json_lines(path) if path.exists() else ():
            place = f"{shown(path)}:{number}"
            check_format(row.get("format"), TAKES_FORMAT, place)
            take, steps = row.get("take"), row.get("steps")
            if not isinstance(take, int) or not isinstance(steps, list):
                raise UnswayedError(f"{place}: is damaged. Restore it with `git restore`.")
            if take >= takes.newest:
                takes.unfinished = row.get("whole") is False
            for step in map(str, steps):
                takes.by_step[step] = max(take, takes.by_step.get(step, 1))
        return takes

    @property
    def newest(self) -> int:
        return self.underway or max(self.by_step.values(), default=1)

    def of(self, step: str) -> int:
        return self.underway or self.by_step.get(step, 1)

    def begin(self) -> None:
        """Resumes a take that was not finished, whether or not it left an entry."""
        self.underway = self.newest + (not self.unfinished)


def complete_take(
    cassettes: Path, model: Model, take: int, steps: Iterable[str], whole: bool = True
) -> None:
    """Make `take` the current one for these steps. Unless `whole`, it is still to be resumed."""
    today = datetime.now(UTC).date().isoformat()
    entry = {"format": TAKES_FORMAT, "take": take, "completed": today, "steps": sorted(steps)}
    own = [model.shelf] if Takes.kept_by_settings(cassettes, model) else []
    for folder in (*own, model.folder):
        row = entry if whole else entry | {"whole": False}
        append_json_lines(cassettes / folder / TAKES_FILE, [row])
