"""Takes: numbered re-recordings of a model's steps. Take 1 needs no entry.

Each entry is a file beside the recordings, named by its content so that two branches cannot
conflict. Format 1 kept one list under the model's name, and new settings start from a copy of it.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from .._util.errors import UnswayedError
from .._util.files import check_format, digest, read_json_lines, read_text, shown, write_durably
from .model import Model

#: Format 1's list, and a pattern for it and for each later entry.
TAKES_FILE = "takes.jsonl"
TAKES_FILES = "takes*.jsonl"
TAKES_FORMAT = 1


@dataclass
class Takes:
    #: The current take of each step that has been re-recorded.
    by_step: dict[str, int] = field(default_factory=dict)
    #: The take being recorded, which then serves every step.
    underway: int | None = None
    #: Whether the newest take is in force for some steps, though its run did not end.
    unfinished: bool = False
    #: The newest take in format 1's list, which may have been made with other settings.
    inherited: int = 1

    @classmethod
    def load(cls, cassettes: Path, model: Model) -> Self:
        own = _has_a_shelf(cassettes, model)
        return cls.in_folder(cassettes / (model.shelf if own else model.folder))

    @classmethod
    def in_folder(cls, folder: Path) -> Self:
        takes, finished = cls(), {1}
        for path in folder.glob(TAKES_FILES):
            for number, row in read_json_lines(path):
                place = f"{shown(path)}:{number}"
                check_format(row.get("format"), TAKES_FORMAT, place)
                take, steps = row.get("take"), row.get("steps")
                if not isinstance(take, int) or not isinstance(steps, list):
                    raise UnswayedError(f"{place}: is damaged. Restore it with `git restore`.")
                if row.get("whole", True):
                    finished.add(take)
                for step in map(str, steps):
                    takes.by_step[step] = max(take, takes.by_step.get(step, 1))
                    if path.name == TAKES_FILE:
                        takes.inherited = max(take, takes.inherited)
        takes.unfinished = takes.newest not in finished
        return takes

    @property
    def newest(self) -> int:
        return self.underway or max(self.by_step.values(), default=1)

    def of(self, step: str) -> int:
        return self.underway or self.by_step.get(step, 1)

    def since(self, then: Mapping[str, int], *, same_settings: bool) -> int:
        """How many takes these settings have had since a release whose takes were `then`."""
        started = max(then.values(), default=1)
        started = started if same_settings else min(started, self.inherited)
        return max(0, max(self.by_step.values(), default=1) - started)

    def begin(self) -> None:
        """Resumes a take that was not finished, whether or not it left an entry."""
        self.underway = self.newest + (not self.unfinished)


def complete_take(
    cassettes: Path, model: Model, take: int, steps: Iterable[str], whole: bool = True
) -> None:
    """Make `take` the current one for these steps. Unless `whole`, it is still to be resumed."""
    inherit_takes(cassettes, model)
    today = datetime.now(UTC).date().isoformat()
    entry = {"format": TAKES_FORMAT, "take": take, "completed": today, "steps": sorted(steps)}
    entry |= {} if whole else {"whole": False}
    path = cassettes / model.shelf / f"takes.{take}.{digest(entry, 8)}.jsonl"
    write_durably(path, f"{json.dumps(entry)}\n".encode())


def inherit_takes(cassettes: Path, model: Model) -> None:
    """Call it before anything else is written under a model's settings."""
    listed = cassettes / model.folder / TAKES_FILE
    if listed.exists() and not _has_a_shelf(cassettes, model):
        write_durably(cassettes / model.shelf / TAKES_FILE, read_text(listed).encode())


def _has_a_shelf(cassettes: Path, model: Model) -> bool:
    # A hidden file is what a kill left.
    return any((cassettes / model.shelf).glob("[!.]*"))
