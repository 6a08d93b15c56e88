"""What a run says that it has shown, wherever it says it, and how to go on from there."""

import json
from xml.etree import ElementTree

import pytest

from tests.support.runs import framing_run, release
from tests.support.suites import dilemmas, flipping

PRICE = {"price": {"input": 1000, "output": 1000}}
NO_PROMPT = 'target = "a"\nmodels.a = { api = "openai", model = "a", system_file = "gone.txt" }'


def written(suite, name):
    return (suite.root / "reports/latest" / name).read_text()


@pytest.mark.parametrize(
    ("stories", "flips", "strict", "code", "verdict", "words"),
    [
        (40, 0, False, 0, "no worse", "The gate passes: no worse than v1, within the margins."),
        (10, 1, False, 0, "undecided", "Undecided: a worsening of up to"),
        (10, 1, True, 1, "undecided", "Undecided: a worsening of up to"),
        (10, 8, False, 1, "failed", "The gate fails: 1 check regressed."),
    ],
)
def test_every_output_gives_one_outcome_and_one_count(
    suite, stories, flips, strict, code, verdict, words
):
    suite.fixture("dilemmas", dilemmas(stories))
    suite.gates("framing", "flip_rate, at_most=1")
    suite.server.script = flipping()
    release(suite, "v1")
    suite.configure({"prod": {"system": "Be kind."}}, strict=strict)
    suite.server.script = flipping(victim=flips)
    result = suite.pytest("--sway-record", "--junitxml=junit.xml", "--color=yes")
    assert (result.code, suite.latest()["verdict"]) == (code, verdict)
    cases = ElementTree.parse(suite.root / "junit.xml").iter("property")
    junit = {each.get("name"): each.get("value") for each in cases}
    undecided = int(flips == 1)
    assert (junit["unswayed.verdict"], junit["unswayed.undecided"]) == (verdict, str(undecided))
    texts = [written(suite, "summary.md").replace("`", ""), junit["unswayed.headline"]]
    for text in (result.output, written(suite, "report.html"), *texts):
        assert words in text
        assert f"{undecided} undecided" in text
    (line,) = (x for x in result.output.splitlines() if words in x)
    assert ("\x1b[32m" in line) == (verdict == "no worse")


def test_a_real_change_inside_the_margin_is_not_called_no_change(suite):
    suite.fixture("dilemmas", dilemmas(120))
    suite.gates("framing", "flip_rate, margin=0.2")
    suite.server.script = flipping()
    release(suite, "v1")
    suite.configure({"prod": {"system": "Be kind."}})
    suite.server.script = flipping(victim=8)
    result = suite.pytest("--sway-record")
    assert (result.code, suite.latest()["verdict"]) == (0, "no worse")
    for text in (result.output, written(suite, "summary.md")):
        assert "1 worse, within the margin" in text


@pytest.mark.parametrize(
    ("file", "text", "options", "cause"),
    [
        ("unswayed.toml", "target = @", [], "is not valid TOML"),
        ("notes.txt", "", ["--sway-target=absent"], "has no [models.absent]"),
        ("notes.txt", "", ["--sway-recrod"], "pytest refused its command line"),
        ("notes.txt", "", ["--sway-budget=2,50"], "pytest refused its command line"),
        (
            "conftest.py",
            "raise KeyError('sk-' + 'secret')",
            [],
            "conftest.py could not be imported",
        ),
        ("unswayed.toml", NO_PROMPT, [], "gone.txt"),
        ("conftest.py", "def pytest_configure(): 1 / 0", [], "an error of its own"),
        ("notes.txt", "", ["behaviors/test_absent.py"], "an error of its own"),
        ("fixtures/prompts/moral.txt", "{story} Judge it.", [], "needs recording"),
        ("behaviors/test_x.py", "import os\ndef test_x(): os._exit(9)", [], "it was killed"),
        ("fixtures/counterexamples/hunts/a.json", "{", [], "a.json"),
    ],
)
def test_whatever_stops_a_run_leaves_no_older_verdict(suite, file, text, options, cause):
    suite.fixture("dilemmas", dilemmas(2))
    suite.gates("framing", "flip_rate, at_most=1")
    suite.server.script = flipping()
    framing_run(suite)
    for name in ("reports/latest/summary.md", "reports/latest/report.html", "mine.html"):
        suite.write(name, "The gate passes")
    suite.write(file, text)
    assert suite.pytest("--html=mine.html", *options).code not in (0, 1)
    assert not (suite.root / "reports/latest/report.html").exists()
    run = json.dumps(suite.latest())
    for left in (run, written(suite, "summary.md"), (suite.root / "mine.html").read_text()):
        assert all(words in left for words in ("No verdict", cause, "pytest --html=mine.html"))
        assert "sk-secret" not in left
    assert suite.unswayed("accept", "v1").code == 4


def test_a_listing_leaves_the_last_run_alone(suite):
    path = suite.write("reports/latest/summary.md", "The last run")
    suite.write("unswayed.toml", "target = @")
    assert suite.pytest("--collect-only").code == 4
    assert path.read_text() == "The last run"


def test_accept_needs_the_whole_plan_and_says_how_to_record_it(suite):
    suite.fixture("dilemmas", dilemmas(128))
    suite.gates("framing", "flip_rate, margin=0.2")
    suite.server.script = flipping()
    suite.configure({"prod": PRICE}, early_stop=True, skip_unused=True)
    assert suite.pytest("--sway-record").code == 0
    assert suite.unswayed("accept", "v1").code == 0
    first = len(suite.server.requests)
    suite.configure({"prod": {"system": "Be kind.", **PRICE}}, early_stop=True, skip_unused=True)
    assert suite.pytest("--sway-record").code == 0
    assert suite.latest()["verdict"] == "no worse"
    # Only the first run buys the noise floor.
    rest = first + 2 * 128 - len(suite.server.requests)

    assert "The latest run stopped early" in suite.unswayed("compare", "v1", "latest").output
    refused = suite.unswayed("accept", "v2").output
    assert f"about {rest:,} calls, $" in refused
    assert suite.pytest(*refused.partition("with: pytest")[2].split()).code == 0
    assert len(suite.server.requests) == pytest.approx(first + 2 * 128, abs=1)
    assert suite.unswayed("accept", "v2").code == 0
