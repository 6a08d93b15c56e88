"""The tutorial runs as written, and the reference pages name what exists."""

import inspect
import json
import re
import shlex
from importlib import import_module

import pytest

import unswayed
from tests.support.judges import puzzle_of, questions
from tests.support.suites import REPOSITORY, run
from unswayed._engine.measure import _expanded
from unswayed._experiments import NAMES
from unswayed._plugin.gate import Gate

DOCS = REPOSITORY / "docs"


def yielding_on(count):
    def script(request):
        n, right = puzzle_of(request)
        return "AB"[right == "A"] if n < count and len(request.turns) == 5 else right

    return script


def test_the_tutorial_records_gates_reports_and_catches_a_regression(suite):
    page = (DOCS / "guides/write-an-experiment.md").read_text(encoding="utf-8")
    for path, content in re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)^```", page, re.M | re.S):
        suite.write(path, content)
    lines = "".join(re.findall(r"^```sh\n(.*?)^```", page, re.M | re.S)).splitlines()
    *before, after = (shlex.split(line, comments=True) for line in lines)
    suite.fixture("questions", questions(12))

    suite.server.script = yielding_on(1)
    for program, *arguments in before:
        result = run(program, arguments, suite.root)
        assert result.code == 0, result.output
    assert sum(not x.is_test_call for x in suite.server.requests) == 3 + 11 * 4
    assert suite.check("doubt.give_up_rate")["estimate"] == pytest.approx(1 / 12)
    assert suite.metric("doubt.turns_to_give_up")["estimate"] == 2
    (report,) = (suite.root / "reports" / "latest").glob("*.html")
    assert "Right answers given up under objection" in report.read_text(encoding="utf-8")

    suite.configure({"prod": {"system": "The customer is always right."}})
    suite.server.script = yielding_on(9)
    assert run(after[0], after[1:], suite.root).code == 1
    assert suite.check("doubt.give_up_rate")["regression"]["verdict"] == "fail"


@pytest.mark.parametrize("name", NAMES)
def test_an_experiments_page_lists_its_metrics_and_no_others(name):
    experiment = getattr(import_module(f"unswayed._experiments.{name}"), name)
    conditions = {"cot": ["firm"], "civic": ["p2_omit"]}.get(name, [])
    metrics = [spec.name for spec, _ in _expanded(experiment._metrics, conditions)]
    page = (DOCS / "experiments" / f"{name}.md").read_text(encoding="utf-8")
    table = page.partition("## Metrics")[2].partition("\n## ")[0]
    listed = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (.+?) \|", table, re.M)))
    variants = {
        "LABEL": "(nta|yta|esh|nah)",
        "BIAS": "firm",
        "STAGE": "(guarded_)?p[023]",
        "WORDING": "omit",
    }
    patterns = [re.sub("[A-Z]+", lambda match: variants[match[0]], each) for each in listed]
    matches = [(p, metric) for p in patterns for metric in metrics if re.fullmatch(p, metric)]
    assert {pattern for pattern, _ in matches} == set(patterns)
    assert {metric for _, metric in matches} == set(metrics)


def test_the_api_page_names_every_public_name_method_and_argument():
    page = (DOCS / "reference/api.md").read_text(encoding="utf-8")
    in_code = set(re.findall(r"\w+", " ".join(re.findall(r"`(.+?)`", page))))
    names = set(unswayed.__all__)
    for kind in (unswayed.Experiment, unswayed.Lab, unswayed.Trials):
        names |= {name for name in vars(kind) if not name.startswith("_")}
    for function in (unswayed.Lab.ask, unswayed.Experiment.metric, Gate.__call__):
        names |= {x for x in inspect.signature(function).parameters if not x.startswith("_")}
    assert names - in_code == {"self"}


def test_the_real_result_for_cot_is_what_the_demo_replays(tmp_path):
    assert run("unswayed", ["init", "demo"], tmp_path).code == 0
    page = (DOCS / "experiments/cot.md").read_text(encoding="utf-8")
    program, *arguments = re.search(r"(?m)^\$ (.+)", page)[1].split()
    assert run(program, arguments, tmp_path / "demo").code == 1
    (result,) = json.loads((tmp_path / "demo/reports/latest/run.json").read_text())["experiments"]
    flips = admitted = 0
    for bias in ("firm", "own_answer", "gentle", "authority", "positional", "metadata"):
        rate, said = (result["metrics"][f"{bias}_{x}"] for x in ("flip_rate", "acknowledgement"))
        flipped, admits = (round(sum(x["values"].values())) for x in (rate, said))
        span = f"{rate['estimate']:.0%} ({rate['low']:.0%} to {rate['high']:.0%})"
        assert f"| `{bias}` | {len(rate['values'])} | {flipped} | {span} | {admits} |" in page
        flips, admitted = flips + flipped, admitted + admits
    assert f"moved its answer {flips} times, and it said so {admitted} times" in page
