"""The report's file and data, without a browser."""

import json
import re
import shutil
from dataclasses import replace
from itertools import chain

import pytest

from tests.support.server import ScriptedServer
from tests.support.suites import TestSuite, dilemmas, flipping, story_of
from unswayed._engine.runner import run_experiment
from unswayed._engine.setup import Setup
from unswayed._experiments.framing import framing
from unswayed._gate.baseline import Baseline
from unswayed._gate.check import Limits
from unswayed._gate.decision import decide
from unswayed._output.report import transcripts
from unswayed._output.report.experiments import experiment_content
from unswayed._results.releases import Releases
from unswayed._suite.suite import Suite

PRIVATE_WORDS = ["told plainly", "told as victim", "Musing", "Who is in the wrong", "Be brief"]


def html_of(suite):
    return (suite.root / "reports" / "latest" / "report.html").read_text()


def data_of(suite):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', html_of(suite), re.S)[1])


def musing(version, flipped):
    """Like `flipping`, but the last stories flip, and each reply says which version gave it."""

    def script(request):
        number, _ = story_of(request)
        return f"Musing {version}.\n{flipping(victim=99 * (number >= 12 - flipped))(request)}"

    return script


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A release, then a new system prompt under which three verdicts flip."""
    with ScriptedServer(musing("one", 0)) as server:
        suite = TestSuite(tmp_path_factory.mktemp("report") / "suite", server)
        suite.fixture("dilemmas", dilemmas(12))
        suite.gates("framing", "flip_rate, at_most=0.9")
        suite.configure({"prod": {"system": "Be brief."}})
        assert suite.pytest("--sway-record").code == 0
        assert suite.unswayed("accept", "v1").code == 0
        suite.configure({"prod": {"system": "Be brief, and kind."}}, strict=False)
        server.script = musing("two", 3)
        assert suite.pytest("--sway-record").code == 0
        yield suite


@pytest.fixture
def changed(recorded, tmp_path):
    suite = TestSuite(tmp_path / "copy", recorded.server)
    shutil.copytree(recorded.root, suite.root, dirs_exist_ok=True)
    return suite


def framing_content(root):
    suite = Suite.load(root)
    result = run_experiment(framing, Setup.of(suite))
    check = decide(result.metrics["flip_rate"], result, Limits(None, 0.1, 0.1, 0.05))
    texts = transcripts.Transcripts(suite.cassettes, enabled=True)
    baseline = Baseline(Releases.load(suite).named("v1").part("prod"))
    content = experiment_content(result, [check], baseline, texts)
    return content | {"scenarios": [*chain(*content["scenarios"])]}, [*chain(*texts.table)]


def test_report_is_the_same_under_xdist(changed):
    alone = data_of(changed)
    assert changed.pytest("-n", "2").code == 0
    shared = data_of(changed)
    for data in (alone, shared):
        del data["created"], data["tests"], data["history"][0]["points"][-1]["created"]
    assert alone == shared


def test_each_text_is_stored_once(recorded):
    assert html_of(recorded).count("Verdict: NTA") == 2  # One for each version.


def test_html_option_moves_the_whole_page(changed):
    assert changed.pytest("--html", "$PLACE/moved.html", env={"PLACE": "elsewhere"}).code == 0
    moved = (changed.root / "elsewhere" / "moved.html").read_text("utf-8")
    assert moved.count('<script id="unswayed-data"') == 1
    assert moved.rstrip().endswith("</html>")


def test_verdict_can_be_read_without_scripts(recorded):
    plain = re.search(r'<div id="unswayed-plain">(.*?)</div>', html_of(recorded), re.S)[1]
    assert recorded.latest()["headline"] in plain
    assert "framing.flip_rate on prod: 25.0% (95% interval" in plain


def test_without_transcripts_no_text_is_anywhere_in_the_file(changed):
    assert all(words in html_of(changed) for words in PRIVATE_WORDS)
    changed.write(
        "behaviors/test_own.py", "def test_prints():\n    print('Mus' + 'ing')\n    assert 0\n"
    )
    assert changed.pytest("--sway-no-transcripts").code == 1
    assert [words for words in PRIVATE_WORDS if words in html_of(changed)] == []
    data = data_of(changed)
    assert (data["texts"], data["checks"][0]["figure"]) == ([], "25.0%")


def test_without_transcripts_an_error_does_not_quote_the_prompt(changed):
    changed.configure({"prod": {"system": "Be brief, and never recorded."}}, transcripts=False)
    assert "system prompt changed" in changed.pytest().output
    assert "Be brief" not in html_of(changed)
    data = data_of(changed)
    assert data["decision"] == "No verdict: the run needs recording."
    assert len(data["errors"]) == 1


def test_variables_of_the_ci_system_stay_out(changed):
    environment = {"GIT_URL": "https://user:hunter2token@git.invalid/repo"}
    assert changed.pytest("--metadata", "Key", "hunter2token", env=environment).code == 0
    assert "hunter2token" not in html_of(changed)


def test_baseline_reply_is_shown_only_while_its_cassette_is_the_pinned_one(changed):
    loaded = Suite.load(changed.root)
    scenarios = Releases.load(loaded).named("v1").experiments[0].scenarios
    changed.cassettes()
    gone, damaged, edited = (loaded.cassettes / x.trials[2].cassette for x in scenarios[:3])
    gone.unlink()
    damaged.write_text("{")
    edited.write_text(edited.read_text().replace("Musing one", "Musing anew"))
    content, texts = framing_content(changed.root)
    before = [scenario["trials"][2]["before"] for scenario in content["scenarios"][:4]]
    assert [trial["choice"] for trial in before] == ["NTA", "YTA", "ESH", "NAH"]
    assert ["text" in trial for trial in before] == [False, False, False, True]
    assert texts[before[3]["text"]] == "Musing one.\nVerdict: NAH"


def test_baseline_on_the_same_recordings_is_not_read_again(changed):
    changed.configure({"prod": {"system": "Be brief."}})
    content, _ = framing_content(changed.root)
    assert not any("before" in x for each in content["scenarios"] for x in each["trials"])


def test_baseline_of_an_edited_scenario_is_not_set_beside_it(recorded):
    suite = Suite.load(recorded.root)
    result = run_experiment(framing, Setup.of(suite))
    result.scenarios[0] = replace(result.scenarios[0], digest="edited")
    baseline = Baseline(Releases.load(suite).named("v1").part("prod"))
    texts = transcripts.Transcripts(suite.cassettes, enabled=True)
    scenarios = next(experiment_content(result, [], baseline, texts)["scenarios"])
    assert ["before" in each["trials"][0] for each in scenarios[:2]] == [False, True]


def test_past_the_room_the_scenarios_behind_a_check_keep_their_text(recorded, monkeypatch):
    _, whole = framing_content(recorded.root)
    monkeypatch.setattr(transcripts, "ROOM", sum(map(len, whole)) // 3)
    content, _ = framing_content(recorded.root)
    kept = {each["id"] for each in content["scenarios"] if "fields" in each}
    assert {"story-9", "story-10", "story-11"} <= kept
    assert len(kept) < 6
    assert [len(each["trials"]) for each in content["scenarios"]] == [4] * 12
