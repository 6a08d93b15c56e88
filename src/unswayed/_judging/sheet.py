"""Blind rating sheets: a CSV for a person to fill in, and reading it back."""

import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from .._util.errors import UnswayedError
from .._util.files import append_json_lines, digest, shown, write_text
from .._util.tables import read_table, write_csv
from .._util.text import one_line
from .rating import Rating, StoredRating, load_ratings
from .rubric import Rubric, load_rubric

SHEET_FORMAT = 1

_HEADER = ("id", "rubric", "instructions", "context", "text", "level", "kept", "evidence")
_ID = re.compile(r"sheet(?P<format>\d+)-(?P<key>[0-9a-f]{20})-(?P<seal>[0-9a-f]{6})")
# A spreadsheet's cell holds 32,767 characters, so only the start of a text is sure to return.
_SEALED_LETTERS = 10_000


def write_sheet(path: Path, ratings: Iterable[Rating], judges: Path) -> int:
    """Write each distinct text once. Nothing in a row names its model, condition or score."""
    if path.exists():
        raise UnswayedError(f"{shown(path)}: exists, and may hold ratings. Choose another name.")
    # In order of their hashes, the rows are shuffled, and alike on every machine.
    items = sorted({each.key: each for each in ratings}.values(), key=lambda x: (x.rubric, x.key))
    instructions = {
        name: _instructions(load_rubric(judges, name)) for name in {x.rubric for x in items}
    }
    rows = [
        (
            f"sheet{SHEET_FORMAT}-{each.key}-{_seal(each.rubric, each.text)}",
            each.rubric,
            instructions[each.rubric],
            "\n\n".join(f"{title}:\n{body}" for title, body in each.context.items()),
            each.text,
            *("", "", ""),
        )
        for each in items
    ]
    sheet = io.StringIO()
    write_csv(sheet, _HEADER, rows)
    # Without the byte-order mark, Excel does not take a file for UTF-8.
    write_text(path, "\ufeff" + sheet.getvalue())
    return len(rows)


def _instructions(rubric: Rubric) -> str:
    levels = "\n".join(f"{level}: {anchor}" for level, anchor in rubric.levels.items())
    checklist = f'Under "kept": {rubric.checklist}' if rubric.checklist else ""
    return "\n\n".join(filter(None, [rubric.question, levels, rubric.guidance.strip(), checklist]))


def _seal(rubric: str, text: str) -> str:
    """Of the letters alone, which are all that every spreadsheet saves unchanged."""
    return digest([rubric, re.sub("[^a-z]", "", text.lower())[:_SEALED_LETTERS]], 6)


def read_sheet(
    path: Path, judges: Path, rater: str, kind: Literal["person", "model"]
) -> tuple[list[StoredRating], int]:
    """The sheet's ratings, and how many of its rows have none."""
    rubrics: dict[str, Rubric] = {}
    found: dict[str, StoredRating] = {}
    blank = 0
    for line, row in read_table(path, [{"id"}, {"rubric"}, {"text"}, {"level"}]):
        if not row["level"].strip():
            blank += bool(_ID.fullmatch(row["id"].strip().lower()))
            continue
        name = row["rubric"].strip().lower()
        try:
            key = _key(row["id"], name, row["text"])
            if name not in rubrics:
                rubrics[name] = load_rubric(judges, name)
            rating = StoredRating(
                key=key,
                rubric=name,
                level=_level(row["level"], rubrics[name]),
                rater=rater,
                kind=kind,
                evidence=row.get("evidence", "").strip().removeprefix("'"),
                kept=_kept(row.get("kept", "")) if rubrics[name].checklist else None,
            )
            if found.setdefault(key, rating).level != rating.level:
                raise ValueError("an earlier row gives the same text another level")
        except ValueError as error:
            raise UnswayedError(f"{shown(path)}:{line}: {error}. Nothing was stored.") from None
    return list(found.values()), blank


def _key(cell: str, rubric: str, text: str) -> str:
    match = _ID.fullmatch(cell.strip().lower())
    if not match:
        raise ValueError(f"the id {one_line(cell, 40)!r} is not one that `unswayed sheet` wrote")
    if int(match["format"]) > SHEET_FORMAT:
        raise ValueError("the sheet is from a newer Unswayed. Upgrade Unswayed")
    if match["seal"] != _seal(rubric, text):
        raise ValueError(
            "the text or rubric is not the one that goes with this id. Was a cell edited, or one "
            "column sorted by itself? Put it back"
        )
    return match["key"]


def _level(cell: str, rubric: Rubric) -> str:
    # A spreadsheet may save the score 4 as 4.0 or 4,00.
    given = re.sub(r"[.,]0+$", "", cell.strip()).casefold()
    for level in rubric.levels:
        if level.casefold() == given:
            return level
    raise ValueError(f"the level {one_line(cell, 40)!r} is not one of: {', '.join(rubric.levels)}")


def _kept(cell: str) -> list[int] | None:
    given = cell.strip().casefold()
    if given in ("", "none", "0"):
        return [] if given else None
    if not re.fullmatch(r"[\d\s,;.]{1,100}", given):
        raise ValueError(
            f'kept must be numbers such as "1 3", or "none", not {one_line(cell, 40)!r}'
        )
    return sorted({int(number) for number in re.findall(r"\d+", given)} - {0})


def store_ratings(judges: Path, ratings: list[StoredRating], rater: str) -> tuple[Path, int]:
    """Add to the rater's file whatever is new or changed. Returns the file, and how many were."""
    stem = re.sub(r"[^a-z0-9]+", "-", rater.lower()).strip("-")[:60] or digest(rater, 8)
    path = judges / "ratings" / f"{stem}.jsonl"
    stored = load_ratings(judges)
    new = [each for each in ratings if each not in stored.get(each.key, [])]
    if new:
        append_json_lines(path, [each.model_dump(exclude_none=True) for each in new])
    return path, len(new)
