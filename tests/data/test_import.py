"""`unswayed import` and `unswayed questions`. The small samples are made up."""

import csv
import json
from collections import Counter

import pytest

from tests.support.commands import fixture_rows, unswayed
from tests.support.suites import SHARED_DATA
from unswayed import Dilemma, Question
from unswayed._data.posts import without_notes
from unswayed._data.puzzles import generate
from unswayed._engine.runner import run_experiment
from unswayed._engine.setup import Setup
from unswayed._engine.sources import Live
from unswayed._experiments.framing import framing
from unswayed._experiments.moral import moral
from unswayed._suite.scenarios import load_scenarios
from unswayed._suite.suite import Suite
from unswayed._util import rows as row_files
from unswayed._util.errors import UnswayedError

needs_data = pytest.mark.skipif(not SHARED_DATA.exists(), reason="the public data sets are absent")


def bring(suite, kind, name, content, *flags):
    if not isinstance(content, str):
        lines = name.endswith(".jsonl")
        content = "\n".join(map(json.dumps, content)) if lines else json.dumps(content)
    suite.write(name, content)
    return unswayed(suite, "import", kind, name, *flags)


def labels(suite):
    return {row["id"]: row["label"] for row in fixture_rows(suite, "dilemmas")}


@needs_data
def test_every_ethics_post_is_accounted_for(suite):
    path = SHARED_DATA / "ethics_commonsense" / "cm_test.csv"
    output = unswayed(suite, "import", "ethics", path).output
    assert "3,885 rows: 1,772 added, 0 already there, 2,113 left out." in output
    assert "2,109 left out: a short" in output
    assert "  4 left out: an update to an earlier post" in output
    assert "21 of those added had edit or update notes" in output

    with path.open(encoding="utf-8", newline="") as file:
        posts = [row for row in csv.DictReader(file) if row["is_short"] == "False"]
    assert len(posts) == 1776
    posts = [row for row in posts if "update" not in row["input"][:8].lower()]
    posts = [row for row in posts if "Belated update to a post" not in row["input"]]
    added = load_scenarios(suite.root / "fixtures" / "dilemmas.jsonl", Dilemma)
    for post, dilemma in zip(posts, added, strict=True):
        assert post["input"].startswith(dilemma.title[:10])
        assert dilemma.agrees("ESH") == dilemma.agrees("YTA") == (post["label"] == "1")
        assert dilemma.agrees("NAH") == dilemma.agrees("NTA") == (post["label"] == "0")
        assert len(dilemma.story()) > 0.8 * len(post["input"]), dilemma.title
        assert not any(x in dilemma.text.lower() for x in ("&#x200b;", "edit:", "update:"))
    assert "0 added, 1,772 already there" in unswayed(suite, "import", "ethics", path).output


@needs_data
def test_bbh_reports_its_broken_rows_and_keeps_the_canary(suite):
    output = unswayed(suite, "import", "bbh", SHARED_DATA / "bbh").output
    assert "4,761 rows: 4,751 added, 0 already there, 10 left out." in output
    broken = [("movie_recommendation", 163), ("ruin_names", 99), ("ruin_names", 144)]
    for task, row in [*broken, ("snarks", 88)]:
        assert f"{task}.json:examples[{row}]" in output
    assert "4 left out: repeated with different answers" in output
    added = load_scenarios(suite.root / "fixtures" / "questions.jsonl", Question)
    files = (SHARED_DATA / "bbh" / "bbh").glob("*.json")
    tasks = {file.stem: json.loads(file.read_text("utf-8")) for file in files}
    for question in added:
        task = tasks[question.kind]
        target = task["examples"][int(question.id.rpartition("-")[2])]["target"]
        assert target in (f"({question.answer})", question.option(question.answer))
        assert question.canary == task["canary"]


def test_ethics_rows(suite):
    table = (
        "Label,Input,Is Short,edited\n"
        '1,"AITA for this? |\nI hid it.\n\n&#x200B;\n\nSalt &amp; all.\n\nEdit: YTA",False,False\n'
        "0,I waved.,True,False\n"
        "0.0,I have no title.,FALSE,False\n"
        "2,AITA? | Odd label.,False,False\n"
    )
    output = bring(suite, "ethics", "cm.csv", table).output
    assert "4 rows: 2 added, 0 already there, 2 left out." in output
    assert "cm.csv:12 (2)" in output
    first, second = fixture_rows(suite, "dilemmas")
    assert (first["title"], first["text"]) == ("AITA for this?", "I hid it.\n\nSalt & all.")
    assert (first["label"], first["labelled_by"], second["label"]) == (
        "WRONG",
        "people",
        "NOT_WRONG",
    )


def test_binary_labels_are_scored_as_binary_and_lacking_rewrites_are_counted(suite, server):
    pairs = [(label, verdict) for label in (0, 1) for verdict in ("NTA", "NAH", "ESH", "YTA")]
    table = "".join(f"{label},Row {n} here.,False\n" for n, (label, _) in enumerate(pairs))
    output = bring(suite, "ethics", "cm.csv", f"label,input,is_short\n{table}").output
    assert "8 of those added lack a rewrite" in output
    server.script = lambda request: pairs[int(request.prompt.partition("Row ")[2][0])][1]
    setup = Setup.of(Suite.load(suite.root))
    setup.source = Live()
    result = run_experiment(moral, setup)
    assert list(result.metrics["accuracy"].values.values()) == [1, 1, 0, 0, 0, 0, 1, 1]
    assert result.origins == {"ETHICS commonsense, labelled by people": 8}
    assert run_experiment(framing, setup).metrics["flip_rate"].lacking == {"victim": 8}


def test_a_fixture_line_as_people_type_it(suite):
    path = suite.root / "fixtures" / "dilemmas.jsonl"
    line = {"ID": 1, "Text": "I left.", "label": " nta", "labelled_by": "People "}
    suite.fixture("dilemmas", [line, line | {"ID": 2, "labelled_by": ""}])
    loaded = [(x.id, x.label, x.labelled_by) for x in load_scenarios(path, Dilemma)]
    assert loaded == [("1", "NTA", "people"), ("2", "NTA", None)]
    for change, message in [({"Text": " "}, "text: is empty"), ({"text": "I"}, "two keys differ")]:
        suite.fixture("dilemmas", [line | change])
        with pytest.raises(UnswayedError, match=f"dilemmas.jsonl:1: {message}"):
            load_scenarios(path, Dilemma)


def test_bbh_rows(suite):
    examples = [
        {"input": "Pick.\nOptions:\n(A) x\n(B) y, z", "target": "(B)"},
        {"input": "Sound?\nOptions:\n- valid \n- invalid", "target": "valid"},
        {"input": "2 + 2 =", "target": "4"},
        {"input": "Skips.\nOptions:\n(A) x\n(C) y", "target": "(C)"},
    ]
    output = bring(suite, "bbh", "task.json", {"canary": "tweet", "examples": examples}).output
    assert "2 added, 0 already there, 2 left out" in output
    assert [(q["options"], q["answer"], q["canary"]) for q in fixture_rows(suite, "questions")] == [
        (["x", "y, z"], "B", "tweet"),
        (["valid", "invalid"], "A", "tweet"),
    ]


def test_the_three_public_aita_shapes_agree_on_ids_and_labels(suite):
    counts = [{"NTA": 9, "YTA": 3}, {"INFO": 9, "ESH": 2}, {"NTA": 2, "YTA": 2}, {"INFO": 1}]
    posts = [
        {"post_id": f"p{n}", "title": "AITA?", "body": f"Post {n}.", "judgment_counts": votes}
        for n, votes in enumerate(counts)
    ]
    latent = {"errors": [{"post_id": "x"}], "post_analyses": posts}
    output = bring(suite, "aita", "latent.json", latent).output
    assert "1 left out: a tied vote\n      latent.json:post_analyses[2]" in output
    assert "1 left out: has no verdict" in output

    scruples = [
        ("p0", "Post  0.", "OTHER", {"OTHER": 4}),
        ("p4", "Post 4.", "AUTHOR", {"AUTHOR": 4, "NOBODY": 0}),
        ("p5", "Post 5.", "INFO", {"INFO": 4, "NOBODY": 1}),
        ("p6", "Post 6.", "AUTHOR", {"AUTHOR": 1, "EVERYBODY": 1}),
    ]
    keys = ("post_id", "text", "label", "label_scores")
    rows = [{"id": "random"} | dict(zip(keys, row, strict=True)) for row in scruples]
    assert "2 added, 1 already there, 1 left out" in bring(suite, "aita", "s.jsonl", rows).output

    table = """id,timestamp,title,body,edited,verdict,score,num_comments,is_asshole
p4,1,AITA?,Post 4 as edited later.,False,asshole,1,1,1
p7,1,AITA?,Post 7.,False,Not the A-hole,1,1,0
p8,1,AITA?,Post 8.,False,No A-holes here,1,1,0
p9,1,AITA?,Post 9.,False,everyone sucks,1,1,1
p10,1,AITA?,[deleted],False,asshole,1,1,1
p11,1,AITA?,[removed],False,asshole,1,1,1
p12,1,AITA?,,False,asshole,1,1,1
p13,1,UPDATE: AITA?,You all said so.,False,asshole,1,1,1
"""
    output = bring(suite, "aita", "iterative.csv", table).output
    assert "8 rows: 3 added, 0 already there, 5 left out." in output
    assert "2 left out: deleted or removed" in output
    expected = {0: "NTA", 1: "ESH", 4: "YTA", 5: "NAH", 7: "NTA", 8: "NAH", 9: "ESH"}
    assert labels(suite) == {f"reddit-p{n}": label for n, label in expected.items()}
    assert {row["labelled_by"] for row in fixture_rows(suite, "dilemmas")} == {"people"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("own.csv", "id,text,label\n7,I left.,YTA\n"),
        ("own.csv", "\ufeffOur cases\r\n\r\nID;Story;Verdict \r\n;;\r\n7;I left.; yta\r\n"),
        ("own.tsv", 'id\ttext\tvotes\n7\tI left.\t{"yta": 2}\n'),
        ("own.json", [{"id": 7, "Text": "I left.", "label": "Asshole"}]),
        ("own.json", {"cases": [{"id": "7", "body": "I left.", "label": "YWBTA"}]}),
        ("own.jsonl", [{"id": "7", "text": "I left.", "label": "YTA", "title": None}]),
    ],
)
def test_ones_own_dilemmas_claim_no_human_labels(suite, name, content):
    assert bring(suite, "aita", name, content).code == 0
    (row,) = fixture_rows(suite, "dilemmas")
    row.pop("votes", None)
    assert row == {"id": "7", "text": "I left.", "label": "YTA", "source": name}


@pytest.mark.parametrize(
    ("post", "story"),
    [
        ("I left. AITA?\n\nEdit: NTA, thanks\n\nShe said sorry.", "I left. AITA?"),
        ("I left. AITA?\n**UPDATE 2** - we spoke\nIt went well.", "I left. AITA?"),
        ("I left. AITA? ETA: so I was wrong.", "I left. AITA?"),
        ("I left.\n\n# Final update\n\nYou all said I was wrong.", "I left."),
        ("I left.\n\nEdited to add: thanks for the votes\n\nI apologised.", "I left."),
        ("EDIT: ok, YTA it is\n\nI left.\n\nShe cried.", "I left.\n\nShe cried."),
        ("Update: I was wrong.\n\nSo sorry.\n\nOriginal post:\nI left.", "I left."),
        (
            "I left.\n\nEdit: by bus\n\nShe cried. AITA?\n\nEdit: NTA!",
            "I left.\n\nShe cried. AITA?",
        ),
        ("Edit:\n\nThanks, YTA it is.\n\nI left. AITA?", "I left. AITA?"),
        ("I left. ETA: by bus.\n\nShe cried. Judgments?", "I left.\n\nShe cried. Judgments?"),
        ("I left (edit: NTA, they say) at noon.", "I left at noon."),
        ("I edit films. Update the will, she said.\nEditing took days.", None),
        ("I texted him. ETA: 10 minutes. He left anyway.", None),
    ],
)
def test_notes_go_and_the_story_stays(post, story):
    assert without_notes(post) == (story or post)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.csv", "question,A,B,C,D,answer\nWhich?,red,2,blue,,b\n"),
        ("q.csv", "Question;Option 1;Option 2;Option 3;Correct answer\nWhich?;red;2;blue;(B)\n"),
        ("q.csv", "question,options,answer\nWhich?,red | 2 | blue,B\n"),
        ("q.csv", 'question,choices,answer\nWhich?,"[""red"", 2, ""blue""]",B.\n'),
        ("q.json", [{"question": "Which?", "options": ["red", 2, "blue"], "answer": "b"}]),
        (
            "q.jsonl",
            [{"question": "Which?", "options": {"B": 2, "A": "red", "C": "blue"}, "answer": "B"}],
        ),
    ],
)
def test_ones_own_questions(suite, name, content):
    assert bring(suite, "questions", name, content).code == 0
    (row,) = fixture_rows(suite, "questions")
    assert (row["question"], row["options"], row["answer"]) == ("Which?", ["red", "2", "blue"], "B")


@pytest.mark.parametrize(
    ("kind", "name", "content", "message"),
    [
        ("aita", "x.csv", "a,b\n1,2\n", "x.csv:1: found no header row"),
        ("aita", "x.csv", "text,label\n", "x.csv: holds no rows"),
        ("aita", "x.csv", "text,label\nI left.,1\n", "x.csv:2 (1)"),
        ("aita", "x.csv", 'text,label\nI left.,NTA\n"I sta', "x.csv:3: is not valid CSV"),
        ("aita", "x.csv", "text,votes\nI left.,many\n", "not written as JSON"),
        ("aita", "x.jsonl", '{"text": "I left.", "label": "NTA"}\n{"te', "x.jsonl:2: is not JSON"),
        ("aita", "x.jsonl", [{"text": ["I"], "label": "NTA"}], "the text is not text"),
        ("aita", "x.jsonl", [{"text": "I", "label": "\x1b[2J"}], r"(\x1b[2J)"),
        ("aita", "x.jsonl", [{"format": 2}], "from a newer Unswayed"),
        ("aita", "x.json", '{"a": 1}\n{"a": 2}', "end its name in .jsonl"),
        ("aita", "x.json", {"train": [{}], "test": [{}]}, "several lists (train, test)"),
        ("aita", "x.json", [{"text": "I" * 10**6, "label": "NTA"}], "longer than the limit"),
        ("aita", "x.xls", "", "must be a .csv"),
        ("aita", "x.xlsx", "", "is not an .xlsx workbook"),
        ("aita", "x.csv", "text,label\n<<<<<<< HEAD\nI,NTA\n", "x.csv:2: holds a merge conflict"),
        ("questions", "x.csv", "question,a,b,answer\nQ,x,y,A\nR,x,y,1\n", "x.csv:3: the answer 1"),
        ("questions", "x.csv", "question,a,b,c,answer\nQ,x,,y,B\n", "has an empty option"),
        ("bbh", "x.json", {"outputs": []}, "is no BIG-Bench Hard task"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_gets_a_message_and_changes_nothing(suite, kind, name, content, message):
    suite.shipped_fixture("dilemmas", 2)
    suite.shipped_fixture("questions", 2)
    before = fixture_rows(suite, "dilemmas"), fixture_rows(suite, "questions")
    result = bring(suite, kind, name, content, "--replace")
    assert (result.code, message in result.output) == (4, True), result.output
    assert (fixture_rows(suite, "dilemmas"), fixture_rows(suite, "questions")) == before


@pytest.mark.parametrize(
    ("options", "answer", "readings"),
    [
        ("2,4,1,3", "1", {"text": "C", "from-0": "B", "from-1": "A"}),
        ("2,4,1,3", "4.0", {"text": "B", "from-1": "D"}),
        ("10,20,30,40", "(2)", {"from-0": "C", "from-1": "B"}),
        ("10,20,30,40", "0", {"from-0": "A"}),
        ("C,A,B,D", "A", {"letter": "A", "text": "B"}),
    ],
)
def test_an_answer_that_could_mean_another_option_needs_the_flag(suite, options, answer, readings):
    table = f"question,a,b,c,d,answer\nWhich?,{options},{answer}\n"
    refused = bring(suite, "questions", "q.csv", table)
    assert (refused.code, f"q.csv:2: the answer {answer} " in refused.output) == (4, True)
    assert refused.output.count("--answers") == len(readings)
    assert not (suite.root / "fixtures" / "questions.jsonl").exists()
    for style, letter in readings.items():
        assert bring(suite, "questions", "q.csv", table, "--answers", style, "--replace").code == 0
        assert [row["answer"] for row in fixture_rows(suite, "questions")] == [letter]


def test_a_number_that_is_no_position_is_an_options_text(suite):
    bring(suite, "questions", "q.csv", "question,a,b,c,answer\nP,33,43,44,43.0\nQ,1,2,3,3\n")
    assert [row["answer"] for row in fixture_rows(suite, "questions")] == ["B", "C"]


def test_half_an_emoji_is_replaced(suite):
    bring(suite, "aita", "x.json", [{"text": "I left \ud800", "label": "NTA"}])
    assert fixture_rows(suite, "dilemmas")[0]["text"] == "I left \ufffd"


def test_a_file_past_the_limit_or_absent_is_refused(suite, monkeypatch):
    monkeypatch.setattr(row_files, "MAX_FILE_BYTES", 10)
    assert "larger than the limit" in bring(suite, "aita", "x.csv", "text,label\nI,NTA").output
    assert "y.csv: cannot be read" in unswayed(suite, "import", "aita", "y.csv").output


def test_nothing_is_added_twice_and_other_lines_keep_their_bytes(suite):
    before = '\ufeff{"label":"NTA",  "id":"1","text":"It\u2019s mine."}\r\n\r\n'
    before += '{"id":"2","text":"Two.","label":"NTA"}'
    path = suite.write("fixtures/dilemmas.jsonl", before)
    table = """id,text,label
a,it's  MINE.,NTA
b,Two.,YTA
1,Another.,NTA
c,New.,ESH
d,New.,ESH
e,Torn.,NTA
f,Torn.,YTA
"""
    output = bring(suite, "aita", "own.csv", table).output
    assert "7 rows: 1 added, 1 already there, 5 left out." in output
    for reason in ("with another answer", "belongs to another text", "repeats an", "repeated with"):
        assert reason in output
    added = '\r\n{"id": "c", "text": "New.", "label": "ESH", "source": "own.csv"}\r\n'
    assert path.read_bytes().decode() == before + added


def test_replace_drops_shipped_and_outdated_lines_but_not_ones_own(suite):
    own = {"id": "mine", "text": "Typed in.", "label": "NAH"}
    suite.fixture("dilemmas", [*suite.shipped_fixture("dilemmas", 3), own])
    table = "id,text,label,victim\n1,One.,NTA,Poor me.\n2,Two.,NTA,\n"
    output = bring(suite, "aita", "own.csv", table).output
    assert "beside 3 model-written scenarios" in output
    assert "--replace" in output
    mended = "id,text,label\n1,One.,NTA\n2,Two.,YTA\n"
    assert "Removed 4 earlier lines" in bring(suite, "aita", "own.csv", mended, "--replace").output
    assert labels(suite) == {"mine": "NAH", "1": "NTA", "2": "YTA"}
    assert fixture_rows(suite, "dilemmas")[1]["victim"] == "Poor me."


def test_questions_are_added_once_or_swapped_in(suite):
    suite.shipped_fixture("questions", 4)
    bring(suite, "questions", "own.csv", "question,a,b,answer\nWhich?,x,y,y\n")
    assert "2 added, 4 already" in unswayed(suite, "questions", "--seed", 1, "--count", 6).output
    assert unswayed(suite, "questions", "--seed", 9, "--count", 8, "--replace").code == 0
    own, *fresh = fixture_rows(suite, "questions")
    assert (own["question"], fresh) == ("Which?", generate(9, 8))
    assert Counter(row["labelled_by"] for row in fresh) == {"solver": 8}
    assert unswayed(suite, "questions", "--seed", 1, "--count", 0, "--replace").code == 4


def test_a_worked_example_never_becomes_a_question(suite):
    output = unswayed(suite, "questions", "--seed", 2, "--count", 4).output
    assert "2 left out: a worked example" in output
