"""Reads the rows of a CSV, JSON or JSON Lines file alike."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._suite.scenarios import FIXTURE_FORMAT
from .._util.errors import UnswayedError
from .._util.files import check_format, damage, read_json_lines, read_text, reading, shown
from .._util.tables import read_table
from .._util.text import count, one_line

MAX_FILE_BYTES = 500_000_000


@dataclass(frozen=True)
class Record:
    #: Where the row stands, such as "posts.csv:12".
    place: str
    fields: dict[str, Any]

    def get(self, *names: str) -> Any:
        """The first of these fields that is not blank."""
        return next((x for name in names if not _is_blank(x := self.fields.get(name))), None)

    def text(self, *names: str) -> str:
        return as_text(self.get(*names), names[0])

    def nested(self, *names: str) -> Any:
        """A list or an object. In a CSV file it is written as JSON in its cell."""
        value = self.get(*names)
        try:
            return json.loads(value) if isinstance(value, str) else value
        except (ValueError, RecursionError):
            raise LeftOut(f"the {names[0]} are not written as JSON") from None


def as_text(value: object, what: str) -> str:
    if isinstance(value, list | dict):
        raise LeftOut(f"the {what} is not text")
    return "" if value is None else re.sub(r"\r\n?", "\n", str(value)).strip()


def _is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def read_records(path: Path, required: Sequence[Collection[str]]) -> Iterator[Record]:
    """`required` holds the alternative names of each column that a table's header must have."""
    suffix = path.suffix.lower()
    rows: Iterable[tuple[int, dict[str, Any]]]
    _check_size(path)
    if suffix == ".json":
        yield from listed_records(path, read_json(path))
        return
    if suffix in (".jsonl", ".ndjson"):
        rows = read_json_lines(path)
    elif suffix in (".csv", ".tsv", ".txt"):
        rows = read_table(path, required)
    else:
        raise UnswayedError(f"{shown(path)}: must be a .csv, .tsv, .json or .jsonl file.")
    for line, row in rows:
        yield _record(f"{path.name}:{line}", row)


def read_json(path: Path) -> object:
    _check_size(path)
    text = read_text(path)
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        cause = damage(text) or f"is not JSON ({error.msg} at column {error.colno})"
        if error.msg == "Extra data":
            cause += ". If it holds one object a line, end its name in .jsonl"
        raise UnswayedError(f"{shown(path)}:{error.lineno}: {cause}.") from None
    except (ValueError, RecursionError):
        raise UnswayedError(f"{shown(path)}: is nested too deeply, or has a huge number.") from None


def listed_records(path: Path, data: object) -> Iterator[Record]:
    """The objects of a JSON list, which may stand under a key of the file's one object."""
    key = ""
    if isinstance(data, dict):
        check_format(data.get("format"), FIXTURE_FORMAT, path)
        keys = [k for k, v in data.items() if isinstance(v, list) and v and isinstance(v[0], dict)]
        keys = [k for k in keys if k == "post_analyses"] or keys
        if len(keys) > 1:
            found = one_line(", ".join(keys))
            raise UnswayedError(f"{shown(path)}: holds several lists ({found}). Keep only one.")
        key, data = (keys[0], data[keys[0]]) if keys else ("", None)
    if not isinstance(data, list):
        raise UnswayedError(f"{shown(path)}: must hold a list of objects, one for each row.")
    for index, row in enumerate(data):
        place = f"{path.name}:{one_line(key)}[{index}]"
        if not isinstance(row, dict):
            raise UnswayedError(f"{place}: must be a JSON object.")
        yield _record(place, row)


def _record(place: str, row: dict[str, Any]) -> Record:
    check_format(row.get("format"), FIXTURE_FORMAT, place)
    return Record(place, {_field_name(key): value for key, value in row.items()})


def _field_name(key: str) -> str:
    return "_".join(key.lower().replace("-", " ").split())


def _check_size(path: Path) -> None:
    with reading(path):
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UnswayedError(
                f"{shown(path)}: is larger than the limit of {MAX_FILE_BYTES // 10**6} MB. "
                "Import a part of it."
            )


_PLACES_SHOWN = 5


class LeftOut(Exception):
    """One row cannot be used. Rows are grouped by `reason`; `detail` is this row's own."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason)
        self.reason, self.detail = reason, detail


@dataclass
class ImportCounts:
    added: int = 0
    already_there: int = 0
    #: The places of the rows, by reason.
    left_out: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    #: What was done to, or noticed in, the rows that were added.
    remarks: Counter[str] = field(default_factory=Counter)
    removed: int = 0

    @property
    def rows(self) -> int:
        return self.added + self.already_there + sum(map(len, self.left_out.values()))

    def leave_out(self, place: str, why: LeftOut) -> None:
        detail = f" ({one_line(why.detail, 60)})" if why.detail else ""
        self.left_out[why.reason].append(one_line(place) + detail)

    def lines(self, noun: str = "row") -> list[str]:
        left_out = self.rows - self.added - self.already_there
        lines = [
            f"{count(self.rows, noun)}: {self.added:,} added, {self.already_there:,} already "
            f"there, {left_out:,} left out."
        ]
        for reason, places in sorted(self.left_out.items(), key=lambda each: -len(each[1])):
            more = ", ..." if len(places) > _PLACES_SHOWN else ""
            lines.append(f"  {len(places):,} left out: {reason}")
            lines.append(f"      {', '.join(places[:_PLACES_SHOWN])}{more}")
        return lines + [f"  {n:,} of those added {what}" for what, n in self.remarks.most_common()]
