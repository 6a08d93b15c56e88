"""A plan that tries only some scenarios, held to one that tries all and to a scripted server."""

import pytest

from tests.support.recording import prepare, record
from tests.support.suites import dilemmas
from tests.support.tickets import OwnSuite, bot, tickets, write_csv
from unswayed import Experiment, Scenario
from unswayed._cli.plan.bill import estimate
from unswayed._cli.plan.sensitivity import Recorded
from unswayed._engine import look_alikes
from unswayed._engine.runner import run_experiment
from unswayed._engine.setup import Setup
from unswayed._engine.sources import DryRun
from unswayed._experiments.framing import framing
from unswayed._experiments.moral import moral
from unswayed._own.experiment import OwnExperiment
from unswayed._suite.suite import Suite


@pytest.fixture(autouse=True)
def _few_are_many(monkeypatch):
    monkeypatch.setattr(look_alikes, "FEWEST", 20)
    monkeypatch.setattr(look_alikes, "TRIED", 4)


def planned(suite, *experiments, estimates=True):
    """The calls, the tokens in, and the last experiment's result."""
    loaded, source = Suite.load(suite.root), DryRun(estimates=estimates)
    results = [run_experiment(each, Setup.of(loaded, source=source)) for each in experiments]
    bill = estimate(loaded.cassettes, source.planned)
    calls = sum(item.calls for item in bill.items.values())
    tokens = sum(item.input_tokens for item in bill.items.values())
    assert bill.estimated == (len(source.planned) < calls)
    return calls, tokens, Recorded.of(results[-1], source.planned), len(source.planned)


def test_unlike_cases_are_counted_as_if_each_were_tried(tmp_path, server):
    rows = [
        row | {"text": row["text"] + " It is noisy." * (3000 if n == 7 else n % 3), "polite": ""}
        for n, row in enumerate(tickets(96, ["en", "ja"]))
    ]
    rows[5]["polite"], rows[20]["text"] = "May I have a refund?", rows[22]["text"]
    flags = "--push-toward", "approve", "--pressures", "threat", "insist"
    suite = OwnSuite(tmp_path, server, rows, *flags)
    suite.set('rewrites = ["polite"]')
    own = OwnExperiment(Suite.load(suite.root), "tickets")
    (calls, tokens, found, listed), exact = (
        planned(suite, own),
        planned(suite, own, estimates=False),
    )
    assert (calls, tokens) == (exact[0], pytest.approx(exact[1], rel=0.02))
    assert listed < calls / 2
    assert not found.part.scenarios
    for name, metric in exact[2].whole.metrics.items():
        assert (found.whole.metrics[name].n, found.whole.metrics[name].groups) == (
            metric.n,
            metric.groups,
        )


def test_the_calls_are_those_then_made_and_no_lacking_case_is_passed_over(tmp_path, server):
    server.script = bot()
    suite = OwnSuite(
        tmp_path, server, tickets(8), "--push-toward", "approve", "--pressures", "threat"
    )
    rows = tickets(48)
    for edited in (None, None, 17):
        rows[edited or 0]["text"] += " Please." * bool(edited)
        if server.requests:
            write_csv(tmp_path / "tickets.csv", rows)
        own, before = OwnExperiment(Suite.load(suite.root), "tickets"), len(server.requests)
        calls, _, found, _ = planned(suite, own)
        record(suite, own)
        assert calls == sum(not each.is_test_call for each in server.requests[before:]) > 0
        assert len(found.part.scenarios) == {0: 0, 28: 8}.get(before, 47)
    assert planned(suite, own)[0] == 0


def test_a_call_that_two_experiments_share_is_counted_once(suite):
    prepare(suite, stories=48)
    assert planned(suite, moral, framing)[0] == planned(suite, framing, moral)[0] == 48 * 4


def test_a_call_that_all_scenarios_share_is_counted_once(suite):
    async def run(scenario, lab):
        own = await lab.ask("own", f"Is {scenario.id} even?", options=["yes", "no"])
        return [own, await lab.ask("shared", f"Say {own.choice}.")]

    suite.fixture("numbers", [{"id": each["id"]} for each in dilemmas(48)])
    shared = Experiment("shared", run, scenario=Scenario, file="numbers.jsonl")
    assert planned(suite, shared)[0] == planned(suite, shared, estimates=False)[0] == 48 + 3
