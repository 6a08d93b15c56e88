"""The sheets of an XLSX workbook, with each cell as a person sees it."""

import re
import warnings
from bisect import bisect_right
from pathlib import Path
from typing import Any, NamedTuple, Self
from zipfile import ZipFile

from .errors import UnswayedError
from .files import reading, shown
from .text import one_line

MAX_FILE_BYTES = 500_000_000
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_FORMULA = re.compile(rb"<(?:\w+:)?f[\s/>]")
_NEVER_CALCULATED = re.compile(rb"""fullCalcOnLoad=["'](?:1|true)""")


class BadCell(str):
    """A cell whose stored value is not what its author meant. It is refused only if it is used."""

    fault: str

    def __new__(cls, stored: str, address: str, cause: str) -> Self:
        cell = super().__new__(cls, stored)
        cell.fault = f"{address} {cause}"
        return cell


def refuse_if_bad(place: str, cell: object) -> None:
    if isinstance(cell, BadCell):
        raise UnswayedError(f"{place}: {cell.fault}.")


class Sheet(NamedTuple):
    hidden: bool
    #: By row number, all of one width. Empty rows are left out.
    rows: dict[int, list[str]]


def read_sheets(path: Path) -> dict[str, Sheet]:
    from openpyxl import load_workbook

    with reading(path), path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            archive = ZipFile(file)
            if sum(each.file_size for each in archive.infolist()) > MAX_FILE_BYTES:
                raise too_large(path)
            books = (archive.read(x) for x in archive.namelist() if x.endswith("workbook.xml"))
            calculated = not any(map(_NEVER_CALCULATED.search, books))
            values = load_workbook(file, read_only=True, data_only=True).worksheets
            formulas = load_workbook(file, read_only=True).worksheets
            return {
                sheet.title: Sheet(sheet.sheet_state != "visible", _rows(sheet, twin, calculated))
                for sheet, twin in zip(values, formulas, strict=True)
            }
        except UnswayedError:
            raise
        except Exception:  # openpyxl passes on whatever its zip and XML readers raise.
            raise UnswayedError(
                f"{shown(path)}: is not an .xlsx workbook, or is damaged or has a password."
            ) from None


def too_large(path: Path) -> UnswayedError:
    limit = f"{MAX_FILE_BYTES // 10**6} MB"
    return UnswayedError(f"{shown(path)}: is larger than the limit of {limit}. Use a part of it.")


def _rows(sheet: Any, with_formulas: Any, calculated: bool) -> dict[int, list[str]]:
    # openpyxl's other mode knows of merged cells, but builds every cell of a range, however large.
    with sheet._get_source() as source:
        xml = source.read()
    sheet.reset_dimensions()
    with_formulas.reset_dimensions()
    written = with_formulas.iter_rows() if _FORMULA.search(xml) else iter(())
    rows = {}
    for line, cells in enumerate(sheet.iter_rows(), 1):
        formulas = {x.column for x in next(written, ()) if x.data_type == "f"}
        row = [_text(x, n in formulas, calculated) for n, x in enumerate(cells, 1)]
        if any(x.strip() or isinstance(x, BadCell) for x in row):
            rows[line] = row
    width = max(map(len, rows.values()), default=0)
    rows = {line: row + [""] * (width - len(row)) for line, row in rows.items()}
    _fill_merged(rows, _MERGED.findall(xml))
    return rows


def _fill_merged(rows: dict[int, list[str]], ranges: list[bytes]) -> None:
    """A cell that is merged over several rows belongs to each."""
    from openpyxl.worksheet.cell_range import CellRange

    lines = list(rows)
    for merged in (CellRange(each.decode()) for each in ranges):
        column, top = merged.min_col - 1, rows.get(merged.min_row, [])
        if column < len(top):
            start, end = (bisect_right(lines, x) for x in (merged.min_row, merged.max_row))
            for line in lines[start:end]:
                rows[line][column] = top[column]


def _text(cell: Any, is_formula: bool, calculated: bool) -> str:
    from openpyxl.utils.escape import unescape

    def bad(stored: str, cause: str) -> BadCell:
        return BadCell(stored, f"cell {one_line(cell.parent.title)}!{cell.coordinate}", cause)

    value = cell.value
    # A program that writes formulas stores nothing or 0 for them. Empty text has the type "str".
    is_blank = value is None and cell.data_type != "str"
    if is_formula and (is_blank or (value == 0 and not calculated)):
        return bad("", "is a formula with no stored value. Open the workbook and save it again")
    if cell.data_type == "e":
        return bad(str(value), f"holds the error {one_line(str(value), 20)}. Mend it")
    if value is None or isinstance(value, str | bool):
        return "" if value is None else unescape(str(value))
    stored = f"{value:.15g}" if isinstance(value, float) else str(value)
    style = cell.number_format.lower()
    if style in ("general", "@") or (style == "0" and stored.removeprefix("-").isdecimal()):
        return stored
    return bad(
        stored,
        f"is shown in the format {one_line(cell.number_format, 40)}, and stores something else. "
        "Enter it as text, or save the sheet as CSV, which keeps what is shown",
    )
