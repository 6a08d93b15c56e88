"""CSV and XLSX files, as spreadsheets read and save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TextIO

from .errors import UnswayedError
from .files import MAX_LINE_CHARS, open_data, refuse_conflict, shown
from .text import one_line
from .workbooks import BadCell, read_sheets, refuse_if_bad

_Layout = Callable[[], Iterator[tuple[int, list[str]]]]
_NO_SEPARATOR = "\x1f"
_SEPARATORS = f",;\t|{_NO_SEPARATOR}"
_MOST_ROWS_ABOVE_HEADER = 20
#: The name of a first column that has no heading, as pandas writes its index.
_FIRST_COLUMN = "column_1"
_ERROR_VALUE = re.compile(r"#(?:N/A|NAME\?|(?:REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC)!)")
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
    path: Path,
    required: Sequence[Collection[str]],
    encoding: str | None = None,
    sheet: str | None = None,
    preferred: str = "",
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row that is not empty, with the line it starts on, by lower-case column name.

    The header is the first row that has one of the names from each entry of `required`. A row that
    also has `preferred` comes before any that does not. Other columns may hold a `BadCell`.
    """
    if path.suffix.lower() == ".xlsx":
        layouts = _sheets(path, sheet)
    else:
        with open_data(path, encoding) as file:
            text = file.read()
        refuse_conflict(path, text)
        csv.field_size_limit(MAX_LINE_CHARS)
        layouts = {each: partial(_rows, path, text, each) for each in _SEPARATORS}
    layout, header_line, header = _find_header(path, layouts, required, preferred)
    if layout == "," and len(header) == 1 and any(_runs_on(x, 1) for _, x in layouts[layout]()):
        layout = _NO_SEPARATOR  # A list of texts, whose commas are their own.
    # A heading left empty may stand over notes, or over the rest of a sentence that a comma cut.
    spare = max((n for n, name in enumerate(header, 1) if name), default=0)
    needed = [name for name in header if any(name in names for names in required)]
    file_name = shown(path)
    for line, cells in layouts[layout]():
        if line <= header_line:
            continue
        if (layout == "," and _runs_on(cells, spare)) or "".join(cells[len(header) :]).strip():
            raise UnswayedError(
                f"{file_name}:{line}: has more cells than the header. Put quotes around "
                f"any text that holds {layout!r}."
            )
        row = dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
        for name in needed:
            refuse_if_bad(f"{file_name}:{line}", row[name])
        # Headings come again where they are merged over two rows, or two files were joined.
        repeated = sum(row[name].strip().lower() == name for name in header if name)
        if "".join(cells).strip() and repeated < min(2, len(header)):
            yield line, row


def _runs_on(cells: list[str], position: int) -> bool:
    return any(re.match(r" \S", cell) for cell in cells[position : position + 1])


def _find_header(
    path: Path, layouts: Mapping[str, _Layout], required: Sequence[Collection[str]], preferred: str
) -> tuple[str, int, list[str]]:
    """`layouts` are the ways to split the file into rows: by separator, or by sheet."""
    spelled = {_letters(name): name for names in (*required, [preferred]) for name in names}

    def lacking(header: list[str]) -> list[str]:
        return [" or ".join(sorted(names)) for names in required if not {*names} & {*header}]

    candidates = []
    for layout, rows in layouts.items():
        with suppress(UnswayedError):  # Quotes that break with one separator suit another.
            for line, cells in islice(rows(), _MOST_ROWS_ABOVE_HEADER):
                header = [spelled.get(_letters(cell), cell.strip().lower()) for cell in cells]
                candidates.append((layout, line, [header[0] or _FIRST_COLUMN, *header[1:]]))
    whole = [each for each in candidates if not lacking(each[2])]
    if not whole:
        fullest = sorted(candidates, key=lambda x: -sum(map(bool, x[2])))
        nearest = min(fullest, key=lambda x: len(lacking(x[2])), default=None)
        _, line, header = nearest or ("", 1, [])
        raise MissingColumnError(
            f"{shown(path)}:{line}: found no header row with the columns: "
            f"{', '.join(lacking([]))}. This row lacks {', '.join(lacking(header))}.",
            # In a file with no header, these are somebody's words.
            f"It has: {one_line(', '.join(filter(None, header))) or 'nothing'}.",
        )
    whole = [each for each in whole if preferred and preferred in each[2]] or whole
    sheets = dict.fromkeys(layout for layout, _, _ in whole)
    if len(sheets) > 1 and path.suffix.lower() == ".xlsx":
        raise UnswayedError(
            f"{shown(path)}: the sheets {one_line(' and '.join(sheets))} all have these columns. "
            "Hide all but one. For cases, you can also name one with --sheet, or with `sheet` in "
            "the experiment's table."
        )
    layout, line, header = whole[0]
    for name, n in Counter(filter(None, header)).most_common(1):
        if n > 1:
            raise UnswayedError(f"{shown(path)}:{line}: two columns are named {name!r}.")
    return layout, line, header


def _sheets(path: Path, name: str | None) -> dict[str, _Layout]:
    """The sheet of that name, or else all that are not hidden."""
    sheets = read_sheets(path)
    if name is None:
        chosen = [title for title, sheet in sheets.items() if not sheet.hidden]
    elif not (chosen := [x for x in sheets if x.strip().casefold() == name.strip().casefold()]):
        raise UnswayedError(
            f"{shown(path)}: has no sheet named {one_line(name)}. "
            f"It has: {one_line(', '.join(sheets))}."
        )
    return {title: sheets[title].rows.items().__iter__ for title in chosen}


def _letters(name: str) -> str:
    """Equal for "is_short", "Is Short" and "isShort"."""
    return re.sub(r"[\s_-]", "", name.lower())


def _rows(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, strict=True)
    line = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield line, [_checked(cell, n) for n, cell in enumerate(cells, 1)]
            line = reader.line_num + 1
    except csv.Error as error:
        raise UnswayedError(f"{shown(path)}:{line}: is not valid CSV: {error}.") from None


def _checked(cell: str, position: int) -> str:
    if cell.startswith("#") and _ERROR_VALUE.fullmatch(cell):
        return BadCell(cell, f"cell {position}", f"holds the spreadsheet's error {cell}. Mend it")
    return cell
