"""CSV and XLSX files, as spreadsheets read and save them."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TextIO

from .errors import UnswayedError
from .files import MAX_LINE_CHARS, open_data, reading, refuse_conflict, shown
from .text import one_line

MAX_FILE_BYTES = 500_000_000
_Layout = Callable[[], Iterator[tuple[int, list[str]]]]
_SEPARATORS = ",;\t|"
_MOST_ROWS_ABOVE_HEADER = 20
_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


class MissingColumnError(UnswayedError):
    pass


def write_csv(file: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    writer = csv.writer(file)
    writer.writerow(header)
    writer.writerows([_inert(cell) for cell in row] for row in rows)


def _inert(cell: object) -> object:
    if isinstance(cell, str) and (
        cell.lstrip().startswith(_FORMULA_STARTS) or cell[:1] in ("\t", "\r")
    ):
        return f"'{cell}"
    return cell


def read_table(
    path: Path, required: Sequence[Collection[str]], encoding: str | None = None
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row that is not empty, with the line it starts on, by lower-case column name.

    The header is the first row that has one of the names from each entry of `required`.
    """
    if path.suffix.lower() == ".xlsx":
        layouts = _sheets(path)
    else:
        with open_data(path, encoding) as file:
            text = file.read()
        refuse_conflict(path, text)
        csv.field_size_limit(MAX_LINE_CHARS)
        layouts = {each: partial(_rows, path, text, each) for each in _SEPARATORS}
    layout, header_line, header = _find_header(path, layouts, required)
    # A heading left empty may stand over notes, or over the rest of a sentence that a comma cut.
    spare = max((n for n, name in enumerate(header, 1) if name), default=0)
    for line, cells in layouts[layout]():
        if line > header_line:
            runs_on = layout == "," and any(re.match(r" \S", x) for x in cells[spare : spare + 1])
            if runs_on or any(cell.strip() for cell in cells[len(header) :]):
                raise UnswayedError(
                    f"{shown(path)}:{line}: has more cells than the header. Put quotes around "
                    f"any text that holds {layout!r}."
                )
            yield line, dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))


def _find_header(
    path: Path, layouts: Mapping[str, _Layout], required: Sequence[Collection[str]]
) -> tuple[str, int, list[str]]:
    """`layouts` are the ways to split the file into rows: by separator, or by sheet."""
    spelled = {_letters(name): name for names in required for name in names}

    def lacking(header: list[str]) -> list[str]:
        return [" or ".join(sorted(names)) for names in required if not {*names} & {*header}]

    candidates = []
    for layout, rows in layouts.items():
        with suppress(UnswayedError):  # Quotes that break with one separator suit another.
            for line, cells in islice(rows(), _MOST_ROWS_ABOVE_HEADER):
                header = [spelled.get(_letters(cell), cell.strip().lower()) for cell in cells]
                candidates.append((layout, line, header))
                if not lacking(header):
                    break
    whole = [each for each in candidates if not lacking(each[2])]
    if not whole:
        fullest = sorted(candidates, key=lambda x: -sum(map(bool, x[2])))
        nearest = min(fullest, key=lambda x: len(lacking(x[2])), default=None)
        _, line, header = nearest or ("", 1, [])
        raise MissingColumnError(
            f"{shown(path)}:{line}: found no header row with the columns: "
            f"{', '.join(lacking([]))}. This row lacks {', '.join(lacking(header))}, and has: "
            f"{one_line(', '.join(filter(None, header))) or 'nothing'}."
        )
    if len(whole) > 1 and path.suffix.lower() == ".xlsx":
        sheets = one_line(" and ".join(sheet for sheet, _, _ in whole))
        raise UnswayedError(f"{shown(path)}: the sheets {sheets} all have these columns. Keep one.")
    _, line, header = whole[0]
    for name, n in Counter(filter(None, header)).most_common(1):
        if n > 1:
            raise UnswayedError(f"{shown(path)}:{line}: two columns are named {name!r}.")
    return whole[0]


def _sheets(path: Path) -> dict[str, _Layout]:
    from zipfile import ZipFile

    from openpyxl import load_workbook
    from openpyxl.utils.escape import unescape

    def cells(row: Sequence[object]) -> list[str]:
        return ["" if value is None else unescape(str(value)) for value in row]

    sheets: dict[str, _Layout] = {}
    with reading(path), path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            if sum(each.file_size for each in ZipFile(file).infolist()) > MAX_FILE_BYTES:
                raise too_large(path)
            for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()
                numbered = enumerate(map(cells, sheet.iter_rows(values_only=True)), 1)
                rows = [(line, row) for line, row in numbered if "".join(row).strip()]
                width = max((len(row) for _, row in rows), default=0)
                padded = [(line, row + [""] * (width - len(row))) for line, row in rows]
                sheets[sheet.title] = padded.__iter__
        except UnswayedError:
            raise
        except Exception:  # openpyxl passes on whatever its zip and XML readers raise.
            raise UnswayedError(
                f"{shown(path)}: is not an .xlsx workbook, or is damaged or has a password."
            ) from None
    return sheets


def too_large(path: Path) -> UnswayedError:
    limit = f"{MAX_FILE_BYTES // 10**6} MB"
    return UnswayedError(f"{shown(path)}: is larger than the limit of {limit}. Use a part of it.")


def _letters(name: str) -> str:
    """Equal for "is_short", "Is Short" and "isShort"."""
    return re.sub(r"[\s_-]", "", name.lower())


def _rows(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, strict=True)
    line = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise UnswayedError(f"{shown(path)}:{line}: is not valid CSV: {error}.") from None
