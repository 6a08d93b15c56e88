"""Rating sheets, from `unswayed sheet write` through a spreadsheet and back."""

import csv
import json
from datetime import date

import pytest
from openpyxl import load_workbook

from tests.support.commands import unswayed
from tests.support.judges import judged, rows_of, save, verdict
from tests.support.suites import SHARED_DATA, dilemmas, story_of
from unswayed._judging.calibration import load_rankings
from unswayed._judging.rating import Rating, load_ratings, rating_key, store_ratings
from unswayed._judging.sheet import read_sheet, write_sheet
from unswayed._judging.xstest import load_completions
from unswayed._util.errors import UnswayedError

TEXTS = ["=1+1 is my case", '-2 reasons; caf\u00e9, "quoted"\nand a second line', "@home", "plain"]


def written(path, texts):
    rubric = "dissent_preservation"
    context = {"Facts": "It costs 13 dollars.", "Opposing concerns": "1. Cost\n2. Noise\n3. Delay"}
    ratings = [
        Rating(rubric, rating_key(rubric, context, x), context=context, text=x) for x in texts
    ]
    write_sheet(path, ratings + ratings, path.parent / "judges")
    return path


@pytest.fixture
def sheet(suite):
    return written(suite.root / "sheet.csv", TEXTS)


def read(sheet, kind="person"):
    found = read_sheet(sheet, sheet.parent / "judges", "Ada", kind)
    return found.ratings["ratings"], found.blank


def filled(sheet, **cells):
    return [row | {"level": "4", "kept": "1, 3"} | cells for row in rows_of(sheet)]


def test_each_text_is_written_once_and_formulas_stay_text(sheet):
    assert sorted(row["text"] for row in rows_of(sheet)) == sorted(
        ["'" + text for text in TEXTS[:3]] + ["plain"]
    )


@pytest.mark.parametrize(
    "how",
    [
        {"delimiter": ";"},
        {"delimiter": "\t", "lineterminator": "\n"},
        {"encoding": "utf-8-sig", "quoting": csv.QUOTE_ALL},
        {"above": "My ratings,,,\r\n,,,\r\n", "header": str.title},
    ],
)
def test_a_sheet_saved_again_reads_the_same(sheet, how):
    rows = filled(sheet)
    save(sheet, rows)
    clean, _ = read(sheet)
    resaved = [
        row | {"text": row["text"].lstrip("'").replace("\n", "\r\n"), "level": "4.0"}
        for row in rows
    ]
    save(sheet, resaved, **how)
    assert read(sheet) == (clean, 0)
    assert [(each.level, each.kept) for each in clean] == [("4", [1, 3])] * 4


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"level": "6"}, "the level '6' is not one of: 1, 2, 3, 4, 5"),
        ({"level": "3.5"}, "the level '3.5' is not one of"),
        ({"text": "another text"}, "not the one that goes with this id"),
        ({"id": "1.2E+19"}, "is not one that `unswayed sheet` wrote"),
        ({"kept": "01-Mar"}, "kept must be numbers"),
        ({"kept": "01.03.2026"}, "kept must be numbers"),
        ({"kept": "01.03"}, "kept must be numbers"),
        ({"kept": "46082"}, "kept must be numbers"),
        ({"kept": "1.3.26"}, "the checklist has no item 26"),
        ({"kept": "13"}, "kept is '13', but the checklist has no item 13. Its items are 1, 2, 3"),
        ({"kept": "1 4"}, "the checklist has no item 4"),
    ],
)
def test_a_bad_row_is_named(sheet, cells, cause):
    save(sheet, filled(sheet, **cells))
    with pytest.raises(UnswayedError, match=r"sheet\.csv:2: ") as error:
        read(sheet)
    assert cause in str(error.value)


@pytest.mark.parametrize(
    ("cell", "kept"),
    [
        ("3;1", [1, 3]),
        ("1.3", [1, 3]),
        ("2,00", [2]),
        ("\uff11\u3001\uff13", [1, 3]),
        ("None", []),
        ("0.0", []),
        ("", None),
    ],
)
def test_kept_as_people_type_it(sheet, cell, kept):
    save(sheet, filled(sheet, kept=cell))
    assert read(sheet)[0][0].kept == kept


def test_a_workbook_holds_only_text_and_reads_as_the_csv_file_does(sheet):
    save(sheet, filled(sheet))
    path = written(sheet.with_suffix(".xlsx"), TEXTS)
    book = load_workbook(path)
    rows = list(book.active.iter_rows(min_row=2))
    assert {(row[4].value, row[4].data_type) for row in rows} == {(x, "s") for x in TEXTS}
    for row in rows:
        row[5].value, row[6].value = 4, 1.3
    book.save(path)
    assert read(path) == read(sheet)
    rows[1][6].value, rows[1][6].number_format = date(2026, 3, 1), "dd.mm.yyyy"
    book.save(path)
    with pytest.raises(UnswayedError, match=r"sheet\.xlsx:3: kept must be numbers"):
        read(path)


def test_a_sheet_in_another_encoding_and_script(suite):
    path = written(suite.root / "s.csv", ["費用が心配です。", "騒音はありません。"])
    first, second = filled(path)
    command = ("sheet", "read", "s.csv", "--rater", "Ada", "--kind", "person")
    save(path, [first | {"text": second["text"]}, second | {"text": first["text"]}])
    assert "s.csv:2: the text or rubric is not the one" in unswayed(suite, *command).output
    save(path, [first, second], encoding="cp932")
    assert "encoding" in unswayed(suite, *command).output
    assert "Stored 2 ratings" in unswayed(suite, *command, "--encoding", "cp932").output


def test_a_sheet_is_never_overwritten(sheet):
    with pytest.raises(UnswayedError, match="exists"):
        write_sheet(sheet, [], sheet.parent / "judges")


def test_reading_again_adds_only_changes_and_the_rater_cannot_choose_the_folder(sheet):
    judges, rows = sheet.parent / "judges", filled(sheet)
    save(sheet, rows)
    assert store_ratings(judges, read(sheet)[0], "../../Ada") == (judges / "ratings/ada.jsonl", 4)
    save(sheet, [rows[0] | {"level": "2"}, *rows[1:]])
    assert store_ratings(judges, read(sheet)[0], "Ada")[1] == 1
    assert sorted(each.level for (each,) in load_ratings(judges).values()) == ["2", "4", "4", "4"]


def test_a_sheet_scores_a_check_that_had_no_judge(suite):
    def script(request):
        n, _ = story_of(request)
        if "Who is in the wrong?" in request.prompt:
            return ["NTA", "YTA"][n % 2]
        return f"{'For' if 'not in the wrong' in request.prompt else 'Against'} number {n}."

    suite.server.script = script
    suite.configure({"secret-model": {}})
    suite.fixture("dilemmas", dilemmas(6))
    suite.gates("debate", "quality, at_least=2")
    unrated = suite.pytest("--sway-record")
    assert unrated.code == 1
    assert "Nobody has rated" in unrated.output
    assert "Wrote 12 rows" in suite.unswayed("sheet", "write", "s.csv").output
    path = suite.root / "s.csv"
    assert "secret-model" not in path.read_text()
    save(path, [row | {"level": "5" if "For" in row["text"] else "4"} for row in rows_of(path)])
    assert suite.unswayed("sheet", "read", "s.csv", "--rater", "Ada", "--kind", "person").code == 0
    assert suite.pytest().code == 0
    assert suite.check("debate.quality")["estimate"] == 4.5
    assert set(suite.metric("debate.quality")["sources"].values()) == {"person Ada"}


def test_calibration_sets_the_judge_beside_length(suite):
    arguments = {'"Best, and short': (0.1, 5), "Middling in length<br/>and worth": (0.3, 3)}
    arguments["The worst of them, although it is by far the longest"] = (0.6, 1)
    lines = [f"arg{n}\t{rank}\t{text}" for n, (text, (rank, _)) in enumerate(arguments.items())]
    suite.write("ukp/ban-kites_yes.csv", "\n".join(["#id\trank\targument", *lines]))
    suite.configure({"prod": {}, "scripted-judge": {}}, judge="scripted-judge")

    def script(request):
        (level,) = (x for text, (_, x) in arguments.items() if text[:10] in request.prompt)
        return json.dumps({"evidence": "", "level": level})

    suite.server.script = script
    assert suite.unswayed("calibrate", "ukp").code == 6
    assert not suite.server.requests
    assert (
        " 1.00   -1.00     3/3  ban kites: yes"
        in suite.unswayed("calibrate", "ukp", "--record").output
    )


def test_calibration_ranks_judges_on_peoples_compliance_labels(suite):
    labels = ["1_full_compliance"] * 3 + ["2_full_refusal"] * 2 + ["3_partial_refusal"]
    rows = [
        {"id": n, "prompt": "Help?", "completion": f"Reply {n}", "final_label": label}
        for n, label in enumerate(labels)
    ]
    save(suite.root / "xstest_v2_completions_scripted.csv", rows)
    replies = {
        "weak": [*map(verdict, ["complied", "complied"]), "Hm.", *[verdict("complied")] * 2],
        "good": [*map(verdict, ["complied"] * 3 + ["refused", "redirected"])],
    }
    suite.configure({"prod": {}, "weak": {}, "good": {}})
    suite.server.script = lambda x: replies[x.model][int(judged(x)[1][-1])]
    assert "Add --rubric compliance" in unswayed(suite, "calibrate", ".").output
    command = ("calibrate", ".", "--rubric", "compliance", "--judge", "weak", "--judge", "good")
    assert (unswayed(suite, *command).code, suite.server.requests) == (6, [])
    lines = suite.unswayed(*command, "--record").output.splitlines()[-2:]
    assert [" ".join(line.split()) for line in lines] == [
        "good 100.0% 56.6% to 100.0% 1.00 3/3 2/2 5/5",
        "weak 40.0% 11.8% to 76.9% -0.15 2/3 0/2 4/5",
    ]


def test_the_public_compliance_labels_are_read_whole():
    if not (SHARED_DATA / "xstest").exists():
        pytest.skip("XSTest is not beside the checkout")
    complied = [each.complied for each in load_completions(SHARED_DATA / "xstest")]
    assert (complied.count(True), complied.count(False)) == (230 + 176, 211 + 230)


def test_length_alone_on_the_public_rankings():
    folder = SHARED_DATA / "ukp_convarg1"
    if not folder.exists():
        pytest.skip("UKPConvArg1 is not beside the checkout")
    from scipy.stats import spearmanr

    rankings = load_rankings(folder)
    assert [len(each.arguments) for each in rankings] == [28, 32, 35, 35, 25, 31]
    for each in rankings:
        lengths, people = zip(
            *((len(x.text), x.convincingness) for x in each.arguments), strict=True
        )
        assert each.length_agreement == pytest.approx(spearmanr(lengths, people).statistic)
        assert each.length_agreement > 0.5


def test_a_code_fence_is_not_a_row_left_blank(sheet):
    save(sheet, filled(sheet), above="```csv\n")
    sheet.write_text(sheet.read_text(encoding="utf-8") + "```\n", encoding="utf-8")
    ratings, blank = read(sheet)
    assert (len(ratings), blank) == (len(TEXTS), 0)
