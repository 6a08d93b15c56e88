"""A large run keeps its bulk on disk, and must come to the very same results."""

import json
import re
import tempfile

import pytest

from tests.support.suites import dilemmas, flipping
from unswayed import Experiment, Scenario, Trial
from unswayed._engine import measure as measuring
from unswayed._engine.metric import Metric, ValueSpool
from unswayed._engine.trial import TEXTS
from unswayed._util import spool
from unswayed._util.spool import Spool, SpooledList

# Every run counts as large, and one metric reads all the text that there is.
CONFTEST = """
import os

from unswayed._experiments.framing import framing
from unswayed._util import spool

spool.IN_MEMORY = int(os.environ.get("IN_MEMORY", spool.IN_MEMORY))


@framing.metric("score", bounds=(0, 10_000))
def length(trials):
    asked = trials[trials.conditions[0]]
    return len(trials.scenario.text + asked.messages[0]["content"] + asked.text)
"""


@pytest.fixture
def _always_large(monkeypatch):
    monkeypatch.setattr(spool, "IN_MEMORY", 0)


def outputs(suite):
    html = (suite.root / "reports/latest/report.html").read_text()
    page = json.loads(re.search(r'type="application/json">(.*?)</script>', html, re.S)[1])
    run = suite.latest()
    return json.loads(json.dumps([run, page | {"tests": None}]).replace(run["created"], ""))


def test_the_run_and_its_report_are_the_same_from_the_disk(suite):
    large = {"IN_MEMORY": "0"}
    suite.fixture("dilemmas", dilemmas(12))
    suite.gates("framing", "flip_rate, at_most=0.9")
    suite.write("conftest.py", CONFTEST)
    suite.server.script = flipping(victim=0)
    assert suite.pytest("--sway-record", env=large).code == 0
    assert suite.unswayed("accept", "v1").code == 0
    suite.configure({"prod": {"system": "Be kind."}})
    suite.server.script = flipping(victim=10)
    assert suite.pytest("--sway-record").code == 1
    in_memory = outputs(suite)
    assert suite.metric("framing.length")["estimate"] > 100
    for workers in ("0", "1"):
        assert suite.pytest("-n", workers, env=large).code == 1
        assert outputs(suite) == in_memory


@pytest.mark.usefixtures("_always_large")
def test_a_trial_lets_its_text_go_and_still_reads_as_it_did():
    trials = [Trial("c", messages=[{"role": "user", "content": x}], text=x * 2) for x in "ab"]
    texts = Spool(*TEXTS)
    for trial in trials * 2:
        texts.take(trial)
    with pytest.raises(AttributeError):
        Trial.text.__get__(trials[0])
    assert [x.text for x in trials] == ["aa", "bb"]
    assert [x["content"] for x in trials[0].followed_by("c")] == ["a", "aa", "c"]
    assert not hasattr(trials[0], "no_such_thing")


@pytest.mark.usefixtures("_always_large")
def test_what_cannot_be_written_stays_in_memory(monkeypatch, tmp_path):
    class Local(Scenario):
        pass

    mixed = [Scenario(id="a"), Local(id="b"), Scenario(id="c")]
    assert list(SpooledList(mixed)) == mixed
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    assert list(SpooledList(mixed)) == mixed


@pytest.mark.usefixtures("_always_large")
def test_metrics_that_are_read_by_turns_come_back_for_good():
    metrics = [Metric(x, "", "rate", (0, 1), values={x: 1.0}) for x in "ab"]
    values = ValueSpool()
    for metric in metrics:
        values.add(metric)
    assert [x.values for x in metrics * 10] == [{"a": 1.0}, {"b": 1.0}] * 10
    assert [Metric.values.__get__(x) for x in metrics] == [{"a": 1.0}, {"b": 1.0}]


def test_metrics_do_not_depend_on_how_many_scenarios_are_measured_at_once(monkeypatch):
    experiment = Experiment("mine", None, scenario=Scenario, file="")
    experiment.matrix("Choices", rows="a", columns="b")
    experiment.metric("rate", name="flips")(lambda x: x.choice("a") != x.choice("b"))
    seconds = [[Trial("b", "X")], [Trial("b", "Y")], [Trial("b", unscored="refused")], []]
    outcomes = [(Scenario(id=str(n)), [Trial("a", "X"), *seconds[n % 4]]) for n in range(11)]
    whole = measuring.measure(experiment, "prod", outcomes)
    monkeypatch.setattr(measuring, "_SCENARIOS_AT_ONCE", 3)
    assert measuring.measure(experiment, "prod", outcomes) == whole
    flips = whole.metrics["flips"]
    assert (flips.estimate, len(flips.unscored), flips.lacking) == (0.5, 3, {"b": 2})
