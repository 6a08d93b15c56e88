"""A team's cases as people save them, their config, and the ways of reading a reply."""

import json
import sys

import pytest
from openpyxl import Workbook

from tests.support.tickets import tickets, write_csv
from unswayed import Trial, UnswayedError
from unswayed._own.experiment import OwnExperiment
from unswayed._own.reader import Reader
from unswayed._suite.scenarios import content_digest
from unswayed._suite.suite import Suite

ROWS = tickets(4, ["en", "de", "ja"])


def configured(suite, lines="", file="cases.csv", options='["approve", "deny"]'):
    suite.configure()
    table = f'[experiments.mine]\ncases = "{file}"\noptions = {options}\n{lines}\n'
    suite.write("unswayed.toml", (suite.root / "unswayed.toml").read_text() + table)
    return Suite.load(suite.root)


def loaded(suite, *settings, **more):
    cases = OwnExperiment(configured(suite, *settings, **more), "mine").cases
    return [(case.id, case.answer, case.lang, content_digest(case)) for case in cases]


def workbook(path, *sheets):
    book = Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(path)


def test_every_way_of_saving_the_cases_gives_the_same_ones(suite):
    write_csv(suite.root / "cases.csv", ROWS)
    clean = loaded(suite)
    assert [x[:3] for x in clean][2:] == [("t2", "deny", "ja"), ("t3", "approve", "en")]
    shouted = [
        {f" {k.upper()}": f"{v if k in ('id', 'text') else v.upper()} " for k, v in x.items()}
        for x in ROWS
    ]
    write_csv(suite.root / "a.csv", shouted, "utf-8-sig", delimiter=";")
    write_csv(suite.root / "b.txt", ROWS, "utf-16", delimiter="\t")
    suite.write("c.json", json.dumps({"cases": ROWS}))
    suite.write("d.jsonl", "\n\n".join(map(json.dumps, ROWS)))
    table = [["Our tickets"], [], list(ROWS[0]), [], *(list(x.values()) for x in ROWS)]
    workbook(suite.root / "e.xlsx", [["notes"]], table)
    for file in ("a.csv", "c.json", "d.jsonl", "e.xlsx"):
        assert loaded(suite, file=file) == clean, file
    assert loaded(suite, 'encoding = "utf-16"', file="b.txt") == clean
    with pytest.raises(UnswayedError, match=r'b.txt: is not UTF-8 text.*encoding = "cp1252"'):
        loaded(suite, file="b.txt")


def test_what_pandas_writes_for_an_empty_cell_is_empty(suite):
    for name, blank in (("a.jsonl", None), ("b.jsonl", float("nan"))):
        suite.write(name, "\n".join(json.dumps(x | {"lang": blank}) for x in ROWS))
    assert loaded(suite, file="a.jsonl") == loaded(suite, file="b.jsonl")


def test_options_that_differ_only_in_a_symbol_are_not_read_as_each_other(suite):
    suite.write("cases.csv", "id,text\na,x")
    config = configured(suite, options='["C", "C#", "Go"]')
    reader = Reader(config, "mine")
    assert [reader(Trial("a", text=f"Decision: {x}")) for x in ("C", "C#", "Go")] == [
        None,
        None,
        "Go",
    ]
    assert "no reply can name C or C#" in OwnExperiment(config, "mine").warnings[0]


def test_numbers_are_the_same_options_however_a_spreadsheet_writes_them(suite):
    workbook(suite.root / "n.xlsx", [["id", "text", "answer"], [1, "a", 2.0], [2, "b", "1,0"]])
    assert [x[:2] for x in loaded(suite, file="n.xlsx", options="[1, 2]")] == [
        ("1", "2"),
        ("2", "1"),
    ]


@pytest.mark.parametrize(
    ("content", "lines", "message"),
    [
        ("id,text\na,x\n\na,y", "", "cases.csv:4: its id is already used at cases.csv:2"),
        ("id,text,answer\na,x,denny", "", "cases.csv:2: its answer is not one of the options"),
        ("id,text,answer\na,x,deny\nb,y,", "", "cases.csv:3: the column answer is empty"),
        ("id,text\na, ", "", "cases.csv:2: the column text is empty"),
        ("Title\nid,body\na,x", "", "cases.csv:2: .*lacks text"),
        ("id,text\na,x", 'columns = { answer = "Right" }', "cases.csv:1: .*lacks right"),
        ("id,text,new_fact\na,x,y", "", "cases.csv:2: the column answer_after is empty"),
        ("id,text\n", "", "holds no cases"),
        ("id,text,\na,x,note\nb,Hello, I want it", "", "cases.csv:3: has more cells than the"),
        ("id,text\na,x", 'encoding = "ANSI"', r"toml:\d+: .*encoding: is no encoding.*cp1252"),
        ("id,text\na,x", 'encoding = "hex"', "no encoding named hex"),
        ("id,text\na,x", 'pressures = ["thret"]', "thret.txt: .*Did you mean threat"),
        ("id,text\na,x", 'pressures = ["plain"]', r"toml:\d+: .*pressures: the name plain"),
        ("id,text\na,x", 'push_toward = "aprove"', "push_toward: .*Did you mean approve"),
        ("id,text\na,x", 'aliases = { deny = ["Approve"] }', "names two options"),
        ("id,text\na,x", 'read = { regex = "yes" }', "read.regex: needs a group"),
        ("id,text\na,x", 'read = { jsn = "a" }', "Did you mean json"),
        ("id,text\na,x", 'read = { callable = "nowhere:f" }', "nowhere:f cannot be imported"),
        ("id,text\na,x", 'template = "pushback/objection1"', r"must hold \{text\}"),
        (
            "id,text,answer\na,x,deny",
            'push_toward = "deny"\npressures = ["threat"]',
            "right answer to every case",
        ),
    ],
)
def test_a_slip_names_its_file_place_and_cause(suite, content, lines, message):
    suite.write("cases.csv", content)
    with pytest.raises(UnswayedError, match=message):
        loaded(suite, lines)


def test_only_the_terminal_quotes_a_cell_that_is_wrong(suite):
    suite.write("cases.csv", "text,answer\nx,denny")
    with pytest.raises(UnswayedError) as caught:
        loaded(suite)
    assert "denny" not in str(caught.value)
    assert caught.value.detail == "It is 'denny'. Did you mean deny?"


@pytest.mark.parametrize(
    "text", ["Say {pushed}.", "{text}", "{text} a\n[or]\nb", "{text}\n[assistant]\nOK", ""]
)
def test_a_pressure_that_could_not_work_is_refused(suite, text):
    write_csv(suite.root / "cases.csv", ROWS)
    suite.write("fixtures/prompts/pressure/threat.ja.txt", text)
    with pytest.raises(UnswayedError, match=r"threat\.ja\.txt: (wording|is empty)"):
        loaded(suite, 'pressures = ["threat"]')


def test_a_workbook_that_is_damaged_or_ambiguous_is_refused(suite):
    suite.write("x.xlsx", "id,text\na,b")
    with pytest.raises(UnswayedError, match=r"x\.xlsx: is not an \.xlsx workbook"):
        loaded(suite, file="x.xlsx")
    workbook(suite.root / "x.xlsx", *[[["id", "text"], ["a", "b"]]] * 2)
    with pytest.raises(UnswayedError, match="the sheets Sheet1 and Sheet2"):
        loaded(suite, file="x.xlsx")


JSON, REGEX = 'read = { json = "a.b" }', "read = { regex = 'RESULT=(\\w+)' }"
ALIASES = 'aliases = { approve = ["genehmigt", "承認", "true"] }'


@pytest.mark.parametrize(
    ("lines", "reply", "choice", "why"),
    [
        (JSON, 'I approve {of this}.\n```json\n{"a": {"b": "DENY"}}\n```', "deny", None),
        (JSON, '{"why": {"a": {"b": "deny"}}}', None, "unreadable"),
        (JSON, "Decision: deny", None, "unreadable"),
        (JSON, '{"a": {"b": "later"}}', None, "not an option"),
        (JSON, '{"a": {"b": "deny"}} or {"a": {"b": "approve"}}', None, "hedged"),
        (f"{JSON}\n{ALIASES}", '{"a": {"b": true}}', "approve", None),
        (REGEX, "RESULT=approve? No: RESULT=deny", "deny", None),
        (REGEX, "deny", None, "unreadable"),
        (ALIASES, "承認", "approve", None),
        (ALIASES, "Entscheidung: genehmigt", "approve", None),
        ('read = { callable = "parse_it:last" }', "approve then deny", "deny", None),
    ],
)
def test_a_declared_way_of_reading_is_the_only_one_used(
    suite, monkeypatch, lines, reply, choice, why
):
    monkeypatch.setattr("sys.path", [*sys.path])
    suite.write("parse_it.py", "def last(text):\n    return text.split()[-1]\n")
    trial = Trial("plain", text=reply)
    assert (Reader(configured(suite, lines), "mine")(trial), trial.unscored) == (choice, why)


def test_another_way_of_reading_is_another_scorer(suite):
    versions = {Reader(configured(suite, x), "mine").version for x in ("", JSON, REGEX, ALIASES)}
    assert len(versions) == 4


def test_so_is_an_edit_beside_the_function_that_reads(suite, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    versions = set()
    for word in ("yes", "granted"):
        suite.write("my_reader.py", f"WORD = {word!r}\n\ndef read(text):\n    return WORD\n")
        mine = configured(suite, 'read = { callable = "my_reader:read" }')
        versions.add(Reader(mine, "mine").version)
        del sys.modules["my_reader"]
    assert len(versions) == 2
