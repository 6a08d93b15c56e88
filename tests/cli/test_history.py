"""`unswayed history`, `compare` and `export`."""

import csv
import json
from copy import deepcopy

import pytest

from tests.support.runs import framing_run, release
from tests.support.server import ScriptedServer
from tests.support.suites import Result, TestSuite, dilemmas, flipping
from unswayed._cli import main
from unswayed._results.accept import latest_run
from unswayed._results.history import series
from unswayed._results.releases import Releases
from unswayed._suite.suite import Suite


@pytest.fixture(scope="module")
def past(tmp_path_factory):
    """v1 flips on 1 of 24 and v2 on 11. The latest run has v2's target and a steady one."""
    with ScriptedServer() as server:
        suite = TestSuite(tmp_path_factory.mktemp("history") / "suite", server)
        suite.fixture("dilemmas", dilemmas(24))
        server.script = flipping(victim=1)
        release(suite, "v1")
        suite.configure({"prod": {"system": "Be kind."}, "llama:8b": {}, "v1": {}})
        server.script = flipping(victim=11)
        release(suite, "v2")
        server.script = flipping()
        framing_run(suite, "prod", "llama:8b")
        yield suite


@pytest.fixture
def command(monkeypatch, capsys):
    def run(suite, *arguments):
        monkeypatch.chdir(suite.root)
        capsys.readouterr()
        return Result(main(list(map(str, arguments))), "".join(capsys.readouterr()))

    return run


def cells(result, start):
    (line,) = (x for x in result.output.splitlines() if x.strip().startswith(start))
    return [cell.strip() for cell in line.split("  ") if cell.strip()]


def releases_of(suite):
    return Releases.load(Suite.load(suite.root)).all


def test_history_shows_each_figure_and_what_changed(past, command):
    result = command(past, "history", "framing", "--target", "prod")
    assert cells(result, "v1")[2:] == ["4.2%", "0.7% to 20.2%", "24"]
    assert cells(result, "v2")[2:5] == ["45.8%", "27.9% to 64.9%", "24"]
    assert cells(result, "v2")[5:] == ["prompt", "allowed to regress"]
    assert cells(result, "(latest run)")[2:] == ["45.8%", "27.9% to 64.9%", "24"]
    assert "noise_floor" not in result.output
    assert "noise_floor on prod" in command(past, "history", "--all").output
    assert "Did you mean framing.flip_rate?" in command(past, "history", "framing.fliprate").output


@pytest.mark.parametrize("options", [(), ("--all",)])
def test_a_release_from_another_branch_is_set_beside_its_parent(suite, command, tmp_path, options):
    suite.fixture("dilemmas", dilemmas(4))
    suite.server.script = flipping()
    release(suite, "v1")
    suite.configure({"prod": {"params": {"temperature": 0}}})
    release(suite, "cold")
    (suite.root / "reports/releases/cold.json").rename(tmp_path / "cold.json")
    suite.configure({"prod": {"system": "Be kind."}})
    release(suite, "kind")
    (tmp_path / "cold.json").rename(suite.root / "reports/releases/cold.json")
    result = command(suite, "history", "framing.flip_rate", *options)
    assert [cells(result, x)[-1] for x in ("cold", "kind")] == ["model", "prompt (since v1)"]


def test_a_run_that_was_accepted_is_not_shown_twice(suite):
    suite.fixture("dilemmas", dilemmas(2))
    suite.server.script = flipping()
    accepted = release(suite, "v1")
    (found,) = series([accepted], latest_run(Suite.load(suite.root)))
    assert [point.release for point in found.points] == ["v1"]


@pytest.mark.parametrize(
    ("expected", "edit"),
    [
        ([], lambda config, result: config.update(concurrency=1, timeout=9)),
        (["model"], lambda config, result: config.update(params={"temperature": 1})),
        (["model"], lambda config, result: result.usage["prod"].served_models.append("other")),
        (["prompt"], lambda config, result: result.prompts.update({min(result.prompts): "New."})),
        (["scenarios"], lambda config, result: result.scenarios.pop()),
        (["scorer"], lambda config, result: setattr(result, "scorer", "next")),
        (["take"], lambda config, result: result.pins.update({min(result.pins): "other"})),
        (["take"], lambda config, x: (takes := x.usage["prod"].takes).update({min(takes): 2})),
        (["judge"], lambda config, result: result.metrics["flip_rate"].sources.update(a="new")),
    ],
)
def test_each_kind_of_change_is_marked_alone(past, expected, edit):
    first = releases_of(past)[0]
    first.experiments[0].metrics["flip_rate"].sources["a"] = "old"
    second = deepcopy(first)
    edit(second.experiments[0].cast["target"].snapshot["config"], second.experiments[0])
    (found,) = series([first, second], read_values=True)
    assert [point.changed for point in found.points] == [[], expected]


def test_compare_gives_the_gates_own_verdict(past, command):
    gated = releases_of(past)[1].run.checks[0].regression
    result = command(past, "compare", "v1", "v2")
    assert "From v1:prod to v2:prod. Changed: prompt." in result.output
    row = cells(result, "framing.flip_rate")
    assert row[1:4] == ["4.2% (0.7% to 20.2%)", "45.8% (27.9% to 64.9%)", "+41.7 pts"]
    assert row[4] == f"{gated.low * 100:+.1f} to {gated.high * 100:+.1f} pts"
    assert row[5:] == ["24", f"{0.5**10:.2g}", "worse"]
    assert cells(command(past, "compare", "v2", "v1"), "framing.flip_rate")[-1] == "better"


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("prod llama:8b", "From latest:prod to latest:llama:8b. Changed: model, prompt."),
        ("v1 latest", "From v1:prod to latest:prod."),
        ("v2:prod latest:llama:8b", "From v2:prod to latest:llama:8b."),
        ("v2 latest --all", "framing.noise_floor"),
        ("v1 v3", "No release or target with results is named v3."),
        ("v1:llama:8b v2", "v1 holds no results for llama:8b. Its targets: prod."),
    ],
)
def test_compare_finds_what_is_named(past, command, words, expected):
    result = command(past, "compare", *words.split())
    assert expected in result.output
    assert result.code == (4 if "results" in expected else 0)


def test_ambiguous_names_are_refused_with_the_ways_out(suite, command):
    suite.fixture("dilemmas", dilemmas(2))
    suite.server.script = flipping()
    suite.configure({"prod": {}, "a": {}, "b": {}})
    release(suite, "a")
    framing_run(suite, "a", "b")
    both = command(suite, "compare", "a", "b").output
    assert "Write a:prod for the release, or latest:a for the target." in both
    assert "Name one: latest:a, latest:b." in command(suite, "compare", "prod", "latest").output


def test_compare_says_why_it_cannot_pair(suite, command):
    suite.server.script = flipping()
    suite.fixture("dilemmas", dilemmas(4))
    release(suite, "v1")
    suite.fixture("dilemmas", dilemmas(2))
    framing_run(suite)
    output = command(suite, "compare", "v1", "latest").output
    assert "Compared 2 of 4 cases with v1; 2 removed." in output
    assert "1 metric: 1 no worse." in output


def test_export_holds_every_trial_with_the_releases_own_replies(past, command, tmp_path):
    path = tmp_path / "trials.jsonl"
    assert "Wrote 96 trials of v2" in command(past, "export", path, "--from", "v2").output
    rows = {(x["scenario"], x["condition"]): x for x in map(json.loads, path.open())}
    row = rows["story-4", "victim"]
    assert len(rows) == 96
    assert (row["choice"], row["reference"], row["reply"]) == ("YTA", "NTA", "Verdict: YTA")
    assert row["messages"][0] == {"role": "system", "content": "Be kind."}
    assert "Story 4 told as victim." in row["messages"][1]["content"]
    assert "--force" in command(past, "export", path).output
    command(past, "export", path, "--force", "--no-transcripts")
    assert len(path.read_text().splitlines()) == 2 * 96
    assert "Story 4" not in path.read_text()
    assert command(past, "export", tmp_path / "trials.xlsx").code == 4


def test_csv_runs_no_formula_and_never_shows_another_reply(suite, command, tmp_path):
    suite.fixture("dilemmas", [dilemmas(1)[0] | {"id": "@sum(A1)"}])
    suite.server.script = lambda request: '=1+1, "café"\nVerdict: NTA'
    first, second, *_ = framing_run(suite).experiments[0].scenarios[0].trials
    suite.cassettes()
    (suite.root / "cassettes" / first.cassette).unlink()
    edited = suite.root / "cassettes" / second.cassette
    edited.write_text(edited.read_text().replace("Verdict: NTA", "Verdict: YTA"))
    result = command(suite, "export", tmp_path / "trials.csv")
    with (tmp_path / "trials.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["scenario"] for row in rows} == {"'@sum(A1)"}
    assert [row["reply"] for row in rows] == ["", "", *['\'=1+1, "café"\nVerdict: NTA'] * 2]
    assert "Without their text: 2 trials" in result.output


@pytest.mark.parametrize("words", ["history", "compare latest v1", "export trials.csv"])
def test_with_nothing_to_show_there_is_one_clear_error(suite, command, words):
    result = command(suite, *words.split())
    assert result.code == 4
    assert result.output.startswith("unswayed: There is no ")


def test_compare_sets_any_number_of_sides_in_one_table(past, command):
    result = command(past, "compare", "v1:prod", "v2", "llama:8b")
    assert cells(result, "metric")[1:] == ["[1] v1:prod", "[2] v2:prod", "[3] llama:8b"]
    assert cells(result, "framing.flip_rate")[1:] == [
        "4.2% (0.7% to 20.2%) beats 2",
        "45.8% (27.9% to 64.9%)",
        "0.0% (0.0% to 13.8%) beats 2",
    ]


def test_compare_alone_sets_the_latest_runs_targets_side_by_side(past, command):
    assert cells(command(past, "compare"), "metric")[1:] == ["[1] prod", "[2] llama:8b"]


def test_compare_says_how_to_run_a_target_that_has_no_results(suite, command):
    assert "pytest --sway-record --sway-target=prod" in command(suite, "compare", "prod").output


def test_compare_gives_the_cost_of_a_call_where_it_is_known(suite, command):
    suite.fixture("dilemmas", dilemmas(2))
    suite.server.script = flipping()
    suite.configure({"a": {"price": {"input": 0, "output": 1e6}}, "b": {}, "c": {}})
    used = framing_run(suite, "a", "b", "c").experiments[0].usage["a"]
    each = f"${used.output_tokens / used.calls:.2f}"
    row = cells(command(suite, "compare", "a", "b", "c"), "cost a call")
    assert row[1:] == [each, "unknown", "unknown"]
    assert (
        f"Cost a call: {each} before, unknown after." in command(suite, "compare", "a", "b").output
    )
