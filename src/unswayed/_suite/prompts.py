"""Prompt templates: text files with {placeholders}, and role lines for a conversation."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from typing_extensions import TypedDict

from .._util.errors import UnswayedError
from .._util.files import portable, read_text, refuse_conflict, shown
from .._util.rows import column_name
from .config import CONFIG_FILE
from .suite import Suite

_PLACEHOLDER = re.compile(r"\{([a-z_][a-z0-9_]*)\}")
#: What may name a column, in any script and however it is spaced.
BRACED = re.compile(r"\{([^{}\n]{1,100})\}")
_ROLE_LINE = re.compile(r"^\[(user|assistant)\]$", re.MULTILINE)


class Message(TypedDict):
    role: str
    content: str


def read_prompt(path: Path) -> str:
    refuse_conflict(path, text := read_text(path))
    return text


def check_prompts(suite: Suite) -> None:
    """Before anything is paid for. A replay goes without, so that what is recorded still passes."""
    systems = (suite.root / x.system_file for x in suite.config.models.values() if x.system_file)
    templates, rubrics = suite.prompts.rglob("[!.]*.txt"), suite.judges.glob("[!.]*.toml")
    for path in (
        suite.root / CONFIG_FILE,
        suite.judges / "prompt.txt",
        *systems,
        *templates,
        *rubrics,
    ):
        with suppress(OSError):  # A file that cannot be read is reported where it is needed.
            refuse_conflict(path, path.read_text(encoding="utf-8-sig", errors="replace"))


@lru_cache(maxsize=1024)
def _split(template: str) -> tuple[str, ...]:
    """Its text and its placeholders' names, by turns."""
    return tuple(_PLACEHOLDER.split(template))


class Prompts:
    """The templates under one folder. `pinned` texts stand in for the files of the same name."""

    def __init__(self, folder: Path, pinned: Mapping[str, str] | None = None) -> None:
        self._folder = folder
        self._pinned = pinned or {}
        self._listings: dict[str, list[str]] = {}
        self.used: dict[str, str] = {}

    def names(self, subfolder: str) -> list[str]:
        if subfolder not in self._listings:
            files = (self._folder / subfolder).glob("[!.]*.txt")
            self._listings[subfolder] = sorted(path.stem for path in files)
        return self._listings[subfolder]

    def template(self, name: str) -> str:
        if name not in self.used:
            self.used[name] = self._pinned.get(name) or read_text(self.path(name)).strip()
        return self.used[name]

    def text(self, name: str, fields: Mapping[str, object]) -> str:
        return self.fill(name, self.template(name), fields)

    def messages(self, name: str, fields: Mapping[str, object]) -> list[Message]:
        return [
            Message(role=role, content=self.fill(name, template, fields))
            for role, template in self.turns(name)
        ]

    def turns(self, name: str) -> list[tuple[str, str]]:
        """Each role and its template. Split before filling, so that no scenario starts a turn."""
        parts = ["user", *_ROLE_LINE.split(self.template(name))]
        turns = zip(parts[::2], map(str.strip, parts[1::2]), strict=True)
        return [(role, template) for role, template in turns if template]

    def path(self, name: str) -> Path:
        return portable(self._folder / f"{name}.txt")

    def fill_columns(self, name: str, template: str, row: Mapping[str, object]) -> str:
        """Like `fill`, where the fields are a file's columns, which can have any name."""

        def filled(match: re.Match[str]) -> str:
            column = column_name(match[1])
            return str(row[column]) if column in row else self.fill(name, match[0], row)

        return BRACED.sub(filled, template)

    def fill(self, name: str, template: str, fields: Mapping[str, object]) -> str:
        try:
            parts = list(_split(template))
            for place in range(1, len(parts), 2):
                parts[place] = str(fields[parts[place]])
            return "".join(parts)
        except KeyError as error:
            unknown = f"{{{error.args[0]}}}"
            line = self.template(name).partition(unknown)[0].count("\n") + 1
            known = ", ".join(f"{{{field}}}" for field in fields) or "none"
            raise UnswayedError(
                f"{shown(self.path(name))}:{line}: unknown placeholder {unknown}. "
                f"This prompt has: {known}."
            ) from None
