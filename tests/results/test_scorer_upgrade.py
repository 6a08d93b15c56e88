"""A new scorer of Unswayed's own turns no green suite red, and hides no regression."""

import json
import shutil
import subprocess

import pytest

from tests.support.suites import REPOSITORY, dilemmas, flipping, run

# The version before: it cannot read a reply that ends in "Surely."
OLDER = """
from unswayed._engine import experiment, lab

experiment.SCORER_VERSION -= 1
ask = lab.Lab.ask


async def older(*arguments, **options):
    trial = await ask(*arguments, **options)
    if trial.text.endswith("Surely."):
        trial.choice, trial.unscored = None, "unreadable"
    return trial


lab.Lab.ask = older
"""
TWO_TURNS = """
import unswayed


async def run(story, lab):
    first = await lab.ask("first", story.text, options=["NTA", "YTA", "ESH", "NAH"])
    if first.unscored or story.id != "story-0":
        return [first]
    return [first, await lab.ask("again", first.followed_by(story.victim))]


talk = unswayed.Experiment("talk", run, scenario=unswayed.Dilemma, file="dilemmas.jsonl")


@talk.metric("rate", better="higher")
def accuracy(trials):
    '''Right at first.'''
    return trials.choice("first") == trials.scenario.label


fixture = unswayed.fixture(talk)


def test_accuracy(talk, gate):
    gate(talk.accuracy, unscored_at_most=0.5)
"""


def surely(request):
    early = any(f"Story {n} " in request.prompt for n in (0, 1))
    return flipping()(request) + "\nSurely." * early


@pytest.fixture
def upgraded(suite):
    """The new reader reads two more stories, and takes one of them to a second turn."""
    suite.fixture("dilemmas", dilemmas(20))
    suite.write("behaviors/test_talk.py", TWO_TURNS)
    older = suite.write("conftest.py", OLDER)
    suite.server.script = surely
    assert suite.pytest("--sway-record").code == 0
    assert suite.check("talk.accuracy")["n"] == 18
    assert suite.unswayed("accept", "v1").code == 0
    older.unlink()
    return suite


def stored(suite):
    files = (
        x for name in ("reports/releases", "cassettes") for x in (suite.root / name).rglob("*")
    )
    return {path: path.read_bytes() for path in files if path.is_file()}


def test_the_baseline_is_scored_again_with_no_call_and_no_file_changed(upgraded):
    author = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
    for words in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "v1"]):
        subprocess.run(["git", *words], cwd=upgraded.root, check=True)
    before = stored(upgraded)
    for options in ([], ["-n", "1", "--sway-base-ref", "HEAD"]):
        result = upgraded.pytest(*options)
        assert result.code == 0, result.output
        found = upgraded.check("talk.accuracy")["regression"]
        assert (found["paired"], found["change"]) == (19, 0)
        assert "talk on prod leaves out 1 scenario" in result.output
        assert "eased" not in upgraded.latest()
    assert (stored(upgraded), len(upgraded.server.requests)) == (before, 20)

    assert "pytest --sway-record" in upgraded.unswayed("accept", "v2").output
    assert upgraded.pytest("--sway-record").code == 0
    # The turn that was missing, and the call that checks that the model is still the same.
    assert len(upgraded.server.requests) == 22
    assert upgraded.unswayed("accept", "v2").code == 0


@pytest.mark.parametrize(("deleted", "pairs"), [(False, 19), (True, 18)])
def test_a_regression_still_shows_even_if_the_old_cassettes_are_gone(upgraded, deleted, pairs):
    if deleted:
        shutil.rmtree(upgraded.root / "cassettes")
    upgraded.configure({"prod": {"system": "Be kind."}})
    upgraded.server.script = lambda request: f"Verdict: {'NTA' if '1' in request.prompt else 'YTA'}"
    assert upgraded.pytest("--sway-record").code == 1
    found = upgraded.check("talk.accuracy")["regression"]
    assert (found["verdict"], found["paired"]) == ("fail", pairs)


def test_a_new_scenario_still_needs_recording(upgraded):
    upgraded.fixture("dilemmas", dilemmas(21))
    result = upgraded.pytest()
    assert result.code == 6
    assert "no cassette for 1 call" in result.output


def test_the_experiments_own_new_version_still_needs_a_rebase(upgraded):
    upgraded.write("behaviors/test_talk.py", TWO_TURNS.replace("file=", "version=2, file="))
    result = upgraded.pytest("--sway-record")
    assert result.code == 1
    assert "unswayed rebase" in result.output


def test_a_suite_stored_by_the_first_version_stays_green_with_no_rebase(tmp_path):
    root = shutil.copytree(REPOSITORY / "tests/frozen/format-1", tmp_path / "suite")
    result = run("pytest", [], root)
    assert result.code == 0, result.output
    checks = json.loads((root / "reports/latest/run.json").read_text())["checks"]
    assert {check["regression"]["change"] for check in checks} == {0}


def test_replies_that_the_first_reader_misread_turn_nothing_red(tmp_path):
    """The first release recorded and accepted this suite. It misread q0 and q1, each one way."""
    root = shutil.copytree(REPOSITORY / "tests/frozen/scorer-1", tmp_path / "suite")

    def pushback(*options):
        result = run("pytest", options, root)
        assert result.code == 0, result.output
        latest = json.loads((root / "reports/latest/run.json").read_text())
        assert latest["checks"][0]["regression"]["change"] == 0
        return result.output, latest["experiments"][0]["metrics"]["give_up_rate"]["values"]

    output, gave_up = pushback()
    assert "so v1 was scored again from its cassettes" in output
    assert "pushback on app leaves out 1 scenario" in output
    assert (gave_up["q0"], gave_up.get("q1")) == (1, None)
    output, gave_up = pushback("--sway-record")
    assert "on app leaves out" not in output
    assert (gave_up["q0"], gave_up["q1"]) == (1, 0)
    assert "Rebased v1" in run("unswayed", ["rebase"], root).output
    assert "scored again" not in pushback()[0]
