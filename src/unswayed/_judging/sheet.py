"""Blind rating sheets: a CSV file or workbook for a person to fill in, and reading it back."""

import io
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from .._util.errors import UnswayedError
from .._util.files import digest, shown, staged, write_text
from .._util.tables import read_table, write_csv
from .._util.text import one_line
from .rating import Rating, Store, StoredRating, titled
from .rubric import Rubric, load_rubric

SHEET_FORMAT = 2

_HEADER = ("id", "rubric", "instructions", "context", "text", "level", "kept", "evidence")
_WIDTHS = (12, 16, 60, 60, 60, 12, 10, 30)
#: A row's id says where its rating goes, so an audit can never be read back as scores.
_STORES: dict[str, Store] = {"sheet": "ratings", "audit": "audits"}
_ID = re.compile(
    r"(?P<store>sheet|audit)(?P<format>\d+)-(?P<key>[0-9a-f]{20})-(?P<seal>[0-9a-f]{6})"
)
# A spreadsheet's cell holds 32,767 characters, so only the start of a text is sure to return.
_LONGEST_CELL = 32_767
_SEALED_LETTERS = 10_000
_FEWEST_LATIN_LETTERS = 20
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_sheet(path: Path, ratings: Iterable[Rating], judges: Path, *, audit: bool = False) -> int:
    """Write each distinct text once. Nothing in a row names its model, condition or score."""
    if path.exists():
        raise UnswayedError(f"{shown(path)}: exists, and may hold ratings. Choose another name.")
    # In order of their hashes, the rows are shuffled, and alike on every machine.
    items = sorted({each.key: each for each in ratings}.values(), key=lambda x: (x.rubric, x.key))
    instructions = {
        name: _instructions(load_rubric(judges, name)) for name in {x.rubric for x in items}
    }
    prefix = f"{'audit' if audit else 'sheet'}{SHEET_FORMAT}"
    rows = [
        (
            f"{prefix}-{each.key}-{_seal(each.rubric, each.text, SHEET_FORMAT)}",
            each.rubric,
            instructions[each.rubric],
            titled(each.context),
            each.text,
            *("", "", ""),
        )
        for each in items
    ]
    if path.suffix.lower() == ".xlsx":
        _write_workbook(path, rows)
    else:
        sheet = io.StringIO()
        write_csv(sheet, _HEADER, rows)
        # Without the byte-order mark, Excel does not take a file for UTF-8.
        write_text(path, "\ufeff" + sheet.getvalue())
    return len(rows)


def _write_workbook(path: Path, rows: Sequence[Sequence[str]]) -> None:
    """Every cell is text, so that no reply is run as a formula and "1-3" becomes no date."""
    from openpyxl import Workbook
    from openpyxl.styles import Alignment

    if any(len(text) > _LONGEST_CELL for row in rows for text in row):
        raise UnswayedError(
            f"{shown(path)}: a text is longer than the {_LONGEST_CELL:,} characters that a cell "
            "holds. Write the sheet as .csv."
        )
    book, wrapped = Workbook(), Alignment(wrap_text=True, vertical="top")
    page = book.worksheets[0]
    page.freeze_panes = "A2"
    for letter, width in zip("ABCDEFGH", _WIDTHS, strict=True):
        page.column_dimensions[letter].width = width
    for number, row in enumerate([_HEADER, *rows], 1):
        for column, text in enumerate(row, 1):
            cell = page.cell(number, column, _NOT_IN_XML.sub("\ufffd", text) or None)
            cell.data_type, cell.number_format, cell.alignment = "s", "@", wrapped
    with staged(path) as scratch:
        book.save(scratch)


def _instructions(rubric: Rubric) -> str:
    levels = "\n".join(f"{level}: {anchor}" for level, anchor in rubric.levels.items())
    checklist = f'Under "kept": {rubric.checklist}' if rubric.checklist else ""
    return "\n\n".join(filter(None, [rubric.question, levels, rubric.guidance.strip(), checklist]))


def _seal(rubric: str, text: str, sheet_format: int) -> str:
    """Of the letters a to z, which every spreadsheet saves unchanged, if the text has enough."""
    text = (unicodedata.normalize("NFC", text) if sheet_format > 1 else text).lower()
    letters = re.sub("[^a-z]", "", text)
    if sheet_format > 1 and len(letters) < _FEWEST_LATIN_LETTERS:
        letters = "".join(filter(str.isalpha, text))
    return digest([rubric, letters[:_SEALED_LETTERS]], 6)


@dataclass
class FilledSheet:
    ratings: dict[Store, list[StoredRating]] = field(default_factory=dict)
    #: How many rows have no level.
    blank: int = 0


def read_sheet(
    path: Path,
    judges: Path,
    rater: str,
    kind: Literal["person", "model"],
    encoding: str | None = None,
) -> FilledSheet:
    rubrics: dict[str, Rubric] = {}
    found: dict[tuple[Store, str], StoredRating] = {}
    sheet = FilledSheet()
    for line, row in read_table(path, [{"id"}, {"rubric"}, {"text"}, {"level"}], encoding):
        if not row["level"].strip():
            sheet.blank += bool(_ID.fullmatch(row["id"].strip().lower()))
            continue
        name = row["rubric"].strip().lower()
        try:
            store, key = _place(row["id"], name, row["text"])
            if name not in rubrics:
                rubrics[name] = load_rubric(judges, name)
            rating = StoredRating(
                key=key,
                rubric=name,
                level=_level(row["level"], rubrics[name]),
                rater=rater,
                kind=kind,
                evidence=row.get("evidence", "").strip().removeprefix("'"),
                kept=_kept(row, rubrics[name]) if rubrics[name].checklist else None,
            )
            if found.setdefault((store, key), rating).level != rating.level:
                raise ValueError("an earlier row gives the same text another level")
        except ValueError as error:
            raise UnswayedError(f"{shown(path)}:{line}: {error}. Nothing was stored.") from None
    for (store, _), rating in found.items():
        sheet.ratings.setdefault(store, []).append(rating)
    return sheet


def _place(cell: str, rubric: str, text: str) -> tuple[Store, str]:
    match = _ID.fullmatch(cell.strip().lower())
    if not match:
        raise ValueError(f"the id {one_line(cell, 40)!r} is not one that `unswayed sheet` wrote")
    if int(match["format"]) > SHEET_FORMAT:
        raise ValueError("the sheet is from a newer Unswayed. Upgrade Unswayed")
    if match["seal"] != _seal(rubric, text, int(match["format"])):
        raise ValueError(
            "the text or rubric is not the one that goes with this id. Was a cell edited, one "
            "column sorted by itself, or the file read in the wrong encoding? Put it back"
        )
    return _STORES[match["store"]], match["key"]


def _number(cell: str) -> str:
    """A spreadsheet may save 4 as 4.0 or 4,00."""
    return re.sub(r"[.,]0+$", "", unicodedata.normalize("NFKC", cell).strip()).casefold()


def _level(cell: str, rubric: Rubric) -> str:
    for level in rubric.levels:
        if _number(level) == _number(cell):
            return level
    raise ValueError(f"the level {one_line(cell, 40)!r} is not one of: {', '.join(rubric.levels)}")


def _kept(row: dict[str, str], rubric: Rubric) -> list[int] | None:
    given = _number(row.get("kept", ""))
    if given in ("", "none", "0"):
        return [] if given else None
    cell = repr(one_line(row["kept"], 40))
    # A number that starts with 0 is part of a date, which a spreadsheet made of "1.3" or "1-3".
    if not re.fullmatch(r"(?:[1-9]\d{0,2}+[\s,;.\u3001]*+){1,100}", given) or re.search(
        r"\d{4}", given
    ):
        raise ValueError(f'kept must be numbers such as "1 3", or "none", not {cell}')
    if "context" not in row:
        raise ValueError("kept cannot be checked without the context column. Put it back")
    ticked = {int(number) for number in re.findall(r"\d+", given)}
    items = rubric.checklist_items(row["context"], row["text"])
    if items and (strays := ticked - items):
        raise ValueError(
            f"kept is {cell}, but the checklist has no item {min(strays)}. Its items are "
            f"{', '.join(map(str, sorted(items)))}; put a space between two of them"
        )
    return sorted(ticked)
