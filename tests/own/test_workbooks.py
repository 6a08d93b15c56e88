"""A workbook's cells are read as a person sees them, or refused by their address."""

from datetime import date
from zipfile import ZipFile

import pytest
from openpyxl import Workbook

from tests.support.cases import load
from unswayed import UnswayedError

HEADER = ["id", "text", "order"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "cases.xlsx"


def book_of(*rows):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    return book


def rewrite(path, old, new):
    """openpyxl cannot store a formula's value, as a spreadsheet does."""
    with ZipFile(path) as archive:
        files = {
            name: archive.read(name).replace(b"<v />", b"<v></v>") for name in archive.namelist()
        }
    assert any(old in content for content in files.values())
    with ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content.replace(old, new))


@pytest.mark.parametrize(
    ("value", "style", "cause"),
    [
        (0.8, "0%", "is shown in the format 0%"),
        (7, "000", "is shown in the format 000"),
        (2.5, "0", "is shown in the format 0"),
        (date(2026, 3, 4), "d mmm yyyy", "is shown in the format d mmm yyyy"),
        ("=A2&A2", "General", "is a formula with no stored value"),
        ("#N/A", "General", "holds the error #N/A"),
        ("#REF!", "General", "holds the error #REF!"),
    ],
)
def test_a_cell_that_cannot_be_sent_as_shown_is_refused_if_it_is_used(path, value, style, cause):
    book = book_of(HEADER, ["a", "It broke.", value])
    book.active["C2"].number_format = style
    book.save(path)
    assert [x.text for x in load(path)] == ["It broke."]
    for use in (
        {"placeholders": ["order"]},
        {"columns": {"text": "order"}},
        {"tool_results": {"find": "It is {Order}."}},
    ):
        with pytest.raises(UnswayedError, match=rf"cases\.xlsx:2: cell Sheet!C2 {cause}"):
            load(path, **use)


def test_a_plain_number_is_sent_as_it_is_shown(path):
    book = book_of(HEADER, [1, "a", 1.1 + 2.2], [2, "b", 4101], [3, "c", "007"])
    book.active["A2"].number_format = "0"
    book.save(path)
    rewrite(path, b"<v>4101</v>", b"<v>4101.0</v>")
    assert [x.used["order"] for x in load(path, None, ["order"])] == ["3.3", "4101", "007"]


def test_a_row_of_formulas_with_no_values_does_not_vanish(path):
    book_of(HEADER, ["a", "x"], ["=A2", "=B2"]).save(path)
    with pytest.raises(UnswayedError, match="Sheet!B3 is a formula"):
        load(path)
    rewrite(path, b"<v></v>", b"<v>0</v>")  # As XlsxWriter stores it.
    with pytest.raises(UnswayedError, match="Sheet!B3 is a formula"):
        load(path)


def test_a_formula_is_read_by_its_stored_value_even_an_empty_one(path):
    book_of(["text"], ["=Z1"], ["=Z2"]).save(path)
    rewrite(path, b"><f>Z1</f><v></v>", b' t="str"><f>Z1</f><v>It broke.</v>')
    rewrite(path, b"><f>Z2</f>", b' t="str"><f>Z2</f>')
    assert [x.text for x in load(path)] == ["It broke."]


def test_a_merged_cell_belongs_to_each_of_its_rows(path):
    book = book_of(["Tickets"], ["text", "lang"], ["a", "de"], ["b"], [], ["c"])
    for cells in ("A1:B1", "B3:B5"):
        book.active.merge_cells(cells)
    book.save(path)
    assert [(x.text, x.lang) for x in load(path)] == [("a", "de"), ("b", "de"), ("c", "")]


def test_a_sheet_can_be_named_and_a_hidden_one_is_no_candidate(path):
    book = book_of(["text"], ["new"])
    old = book.create_sheet("Old")
    old["A1"], old["A2"] = "text", "old"
    book.save(path)
    with pytest.raises(UnswayedError, match=r"the sheets Sheet and Old .*--sheet"):
        load(path)
    with pytest.raises(UnswayedError, match=r"has no sheet named Odl\. It has: Sheet, Old"):
        load(path, sheet="Odl")
    old.sheet_state = "hidden"
    book.save(path)
    assert [load(path, **x)[0].text for x in ({}, {"sheet": "old"})] == ["new", "old"]


def test_a_sheet_that_describes_the_columns_is_not_taken_for_the_cases(path):
    book = book_of(["column", "meaning"], ["id", "a number"], ["text", "what was written"])
    cases = book.create_sheet()
    cases.append(["id", "text"])
    cases.append([1, "It broke."])
    book.save(path)
    assert [x.text for x in load(path)] == ["It broke."]
