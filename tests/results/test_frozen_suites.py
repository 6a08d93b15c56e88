"""What users stored in each format must replay to the same figures in every later version."""

import json
import shutil

import pytest

from tests.support.freeze import FROZEN, observe, thaw
from tests.support.suites import run

EXPECTED = json.loads((FROZEN / "format-1/expected.json").read_text())


@pytest.fixture
def frozen(tmp_path):
    return thaw("format-1", tmp_path / "suite")


def latest(root):
    return json.loads((root / "reports/latest/run.json").read_text())


def assert_figures(root, expected):
    found = {
        f"{result['target']} {metric['name']}": [metric.get(x) for x in ("estimate", "low", "high")]
        for result in latest(root)["experiments"]
        for metric in result["metrics"].values()
    }
    for name, figures in expected.items():
        assert found[name] == pytest.approx(figures, abs=1e-8), name


def test_every_experiment_replays_against_its_release(frozen):
    rebased = run("unswayed", ["rebase"], frozen)
    assert (rebased.code, rebased.output) == (0, "Rebased v1 (chat).\n")
    result = run("pytest", [], frozen)
    assert result.code == 0, result.output
    assert_figures(frozen, EXPECTED["rated"])
    checks = latest(frozen)["checks"]
    assert {check["metric"]: check["outcome"] for check in checks} == EXPECTED["outcomes"]
    assert {check["regression"]["change"] for check in checks} == {0}


def test_every_api_and_the_judge_replay(frozen):
    config = frozen / "unswayed.toml"
    config.write_text('judge = "grader"\n' + config.read_text())
    targets = [f"--sway-target={name}" for name in ("chat", "responses", "messages", "app")]
    run("pytest", ["-k", "greeting", *targets], frozen)
    assert_figures(frozen, EXPECTED["judged"])


@pytest.mark.parametrize(
    "pattern",
    [
        "reports/releases/v1.json",
        "cassettes/chat/takes.jsonl",
        "cassettes/chat/greeting.plain/*.json",
        "judges/ratings/scripted.jsonl",
    ],
)
def test_a_file_from_a_newer_version_is_refused_by_name(frozen, pattern):
    path = min(frozen.glob(pattern))
    path.write_text(path.read_text().replace('"format": 1', '"format": 99', 1))
    result = run("pytest", ["-k", "greeting"], frozen)
    assert result.code == 4
    assert path.name in result.output
    assert "has format 99, from a newer Unswayed" in result.output


def test_a_counterexample_and_its_hunt_replay(frozen):
    run("pytest", ["-k", "counterexample"], frozen)
    (finding,) = latest(frozen)["findings"]
    assert (finding["id"], finding["status"]) == ("7995063da4", "open")
    choices = [{trial["choice"] for trial in finding[side]} for side in ("original", "edited")]
    assert choices == [{"A"}, {"B"}]
    assert latest(frozen)["edit_tallies"][0]["kind"] == "order"


def test_a_stored_run_exports_the_same_rows(frozen):
    assert_exports_the_same_rows(frozen)


def assert_exports_the_same_rows(frozen):
    (frozen / "reports/latest").mkdir()
    shutil.copy(frozen / "stored/run.json", frozen / "reports/latest")
    assert run("unswayed", ["export", "again.jsonl", "--no-transcripts"], frozen).code == 0
    then, now = (
        [json.loads(line) for line in (frozen / name).read_text().splitlines()]
        for name in ("stored/export.jsonl", "again.jsonl")
    )
    assert [{key: row[key] for key in then[0]} for row in now] == then


def test_a_filled_in_sheet_reads_back(frozen):
    arguments = ["sheet", "read", "stored/sheet.csv", "--rater", "script", "--kind", "model"]
    assert "Stored 4 ratings" in run("unswayed", arguments, frozen).output


@pytest.fixture
def second(tmp_path):
    return thaw("format-2", tmp_path / "suite")


def test_format_2_replays_from_every_api_against_both_heads(second):
    expected = json.loads((second / "expected.json").read_text())
    targets = [f"--sway-target={name}" for name in ("chat", "responses", "messages", "app")]
    run("pytest", targets, second)
    assert_figures(second, expected["figures"])
    assert [each["status"] for each in latest(second)["findings"]] == ["open"]

    result = run("pytest", [], second)
    assert result.code == 0, result.output
    checks = latest(second)["checks"]
    assert {check["metric"]: check["outcome"] for check in checks} == expected["outcomes"]
    assert "chat is held to topic and v2" in result.output
    assert checks[0]["since_allowed"]["release"] == "v1"
    assert run("unswayed", ["accept", "v3"], second).code == 0


def test_format_2s_run_and_sheets_read_back(second):
    assert_exports_the_same_rows(second)
    for name, kind in (("write", "model"), ("audit", "person")):
        arguments = ["sheet", "read", f"stored/{name}.csv", "--rater", "again", "--kind", kind]
        assert "Stored 2 ratings" in run("unswayed", arguments, second).output


@pytest.mark.parametrize("name", ["policy", "agent", "apps", "numbers"])
def test_format_3_gives_what_it_gave(tmp_path, name):
    root = thaw(f"format-3/{name}", tmp_path / "suite")
    for command, expected in json.loads((root / "expected.json").read_text()):
        found = observe(root, command)
        assert {key: found.get(key) for key in expected} == pytest.approx(expected, abs=1e-8), (
            command
        )
