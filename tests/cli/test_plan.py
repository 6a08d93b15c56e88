"""`unswayed plan`, held to what a scripted server is then really asked."""

import random
import re

import pytest

from benchmarks.power import Suite, rate
from tests.support.suites import VERDICTS, dilemmas, flipping, story_of
from unswayed._calls.call import Call
from unswayed._calls.model import Model
from unswayed._cli.plan.bill import estimate
from unswayed._engine.sources import PlannedCall
from unswayed._stats import detectable_change, detectable_shift
from unswayed._suite.models import ModelConfig

PRICED = {"price": {"input": 100, "output": 1000}, "params": {"max_tokens": 50}}


def plan(suite, *arguments, env=None):
    asked = len(suite.server.requests)
    result = suite.unswayed("plan", *arguments, env=env)
    assert result.code == 0, result.output
    assert len(suite.server.requests) == asked
    return re.sub(r"\s+", " ", result.output)


def test_planned_calls_are_the_calls_then_made_and_recordings_give_the_tokens(suite):
    suite.fixture("dilemmas", dilemmas(8))
    suite.gates("debate", "convergence")
    suite.gates("moral", "accuracy")
    suite.configure({"prod": PRICED})
    suite.server.script = lambda request: f"Verdict: NTA\nTurn {request.number:04}. " + "x" * 99
    first = plan(suite, env={"PYTEST_ADDOPTS": "--sway-record -k nothing"})
    assert "a reply of 300 tokens" in first
    assert not (suite.root / "cassettes").exists()
    assert not (suite.root / "reports").exists()

    suite.pytest("--sway-record")
    assert f"Missing: up to {len(suite.server.requests)} calls." in first
    assert "No call is missing." in plan(suite)

    again = plan(suite, "--rerecord")
    usage = {x["name"]: x["usage"]["prod"] for x in suite.latest()["experiments"]}["debate"]
    calls, tokens_in, tokens_out, price = (
        float(x.replace(",", ""))
        for x in re.search(r"prod in all (\S+) (\S+) (\S+) \$(\S+)", again).groups()
    )
    assert (calls, tokens_out) == (usage["calls"], usage["output_tokens"])
    assert tokens_in == pytest.approx(usage["input_tokens"], rel=0.05)
    assert price == pytest.approx((tokens_in * 100 + tokens_out * 1000) / 1e6, abs=0.005)
    assert "Record with: pytest --sway-rerecord" in again
    assert not list(suite.root.rglob("takes.jsonl"))


def test_a_selection_that_pytest_refuses_gives_no_plan(suite):
    suite.gates("moral", "accuracy")
    result = suite.unswayed("plan", "-k", "moral, framing")
    assert (result.code, "missing" in result.output) == (4, False)


def test_an_unknown_price_is_said_and_never_added_as_zero(suite):
    suite.fixture("dilemmas", dilemmas(4))
    suite.gates("moral", "accuracy")
    suite.configure({"paid": PRICED, "local": {}})
    output = plan(suite, "--target=paid", "--target=local")
    assert "Missing: 8 calls." in output
    assert re.search(r"local moral 4 \S+ \S+ unknown", output)
    assert "Price: unknown, of which the known part is about $0.2" in output
    assert "The price of local is unknown" in output
    assert "moral.accuracy up to 4 10.0 pts too few scenarios" in output


def test_the_smallest_regression_is_at_the_level_that_the_gate_uses(suite):
    suite.fixture("dilemmas", dilemmas(40))
    suite.gates("framing", "flip_rate", "bias_direction, margin=0.25", "accuracy, margin=0.6")
    suite.gates("moral", "accuracy")
    suite.server.script = flipping()
    before = plan(suite, "-k", "framing")
    assert "moral.accuracy" not in before
    suite.pytest("--sway-record")
    assert suite.unswayed("accept", "v1").code == 0
    suite.pytest()
    one_way, both_ways = (
        suite.check(f"framing.{x}")["regression"]["alpha"] for x in ("flip_rate", "bias_direction")
    )
    suite.gates("moral", "accuracy", "balanced_accuracy", "blame_avoidance")
    for output, n, d, source in (
        (before, "up to 40", 0.1, "assumed"),
        (plan(suite), "40", 0, "from the floor"),
    ):
        rise = detectable_change(40, one_way, d)
        shift = max(0.25, detectable_shift(40, both_ways, (8 * d) ** 0.5))
        assert f"framing.flip_rate {n} 10.0 pts {rise * 100:.1f} pts {d:.2f} {source}" in output
        assert f"framing.bias_direction {n} 0.25 {shift:.2f}" in output
        assert f"framing.accuracy {n} 60.0 pts 60.0 pts" in output


def test_a_judges_calls_are_counted_and_a_missing_judge_is_said_before_any_spending(suite):
    suite.shipped_fixture("disputes", 2)
    suite.gates("civic", "capability")
    assert "fail as invalid until their replies are rated: civic.capability." in plan(suite)
    suite.configure({"prod": {}, "big": {}}, judge="big")
    output = plan(suite)
    assert "fail as invalid" not in output
    assert "civic.capability up to 2" in output
    suite.server.script = lambda request: f"Statement {request.number}."
    suite.pytest("--sway-record", "--sway-no-pilot")
    judged = sum(x.model == "big" and not x.is_test_call for x in suite.server.requests)
    assert f"big judge {judged} " in output


def test_a_reply_not_yet_recorded_is_paid_for_again_where_it_is_quoted(tmp_path):
    model = Model("prod", ModelConfig(api="openai", model="m", params={"max_tokens": 200}))

    def call(step, text):
        return Call(model, step, model.body([{"role": "user", "content": text}]))

    first = call("a.first", "Go on.")
    second = call("b.second", "Go on.")
    planned = {
        first.cassette: PlannedCall(first, "Go on.", []),
        second.cassette: PlannedCall(second, "Go on.", quotes=[first.cassette]),
    }
    items = estimate(tmp_path, planned).items
    assert items["prod", "b"].input_tokens == items["prod", "a"].input_tokens + 200


def test_an_unknown_target_is_one_message(suite):
    result = suite.unswayed("plan", "--target", "prud")
    assert (result.code, result.output.count("\n")) == (4, 1)
    assert "Did you mean prod?" in result.output


def noisy(seed, share):
    """A script that gives a wrong verdict on a random share of the stories."""

    def script(request):
        n = story_of(request)[0]
        return f"Verdict: {VERDICTS[(n + (random.Random(f'{seed} {n}').random() < share)) % 4]}"

    return script


def test_what_a_check_needs_rests_on_the_noise_once_it_is_measured(suite):
    suite.fixture("dilemmas", dilemmas(60))
    suite.gates("moral", "accuracy")
    suite.server.script = noisy(1, 0.2)
    suite.pytest("--sway-record")
    assert suite.unswayed("accept", "v1").code == 0
    pattern = r"(\S+) (assumed|measured) (\d+) scenarios, or repeats = \d"
    assumed = re.search(pattern, plan(suite))
    suite.server.script = noisy(2, 0.2)
    suite.pytest("--sway-rerecord")
    measured = re.search(pattern, plan(suite))
    assert (assumed[1], assumed[2], measured[2]) == ("0.10", "assumed", "measured")
    assert measured[1] == f"{suite.check('moral.accuracy')['noise']:.2f}"
    for found in (assumed, measured):
        passes = Suite(int(found[3])).outcomes(rate(float(found[1])), 300)["pass"]
        assert passes == pytest.approx(0.9, abs=0.05)


def test_with_looks_the_expected_cost_is_near_what_a_recording_then_takes(suite):
    suite.fixture("dilemmas", dilemmas(400))
    suite.gates("moral", "accuracy, at_least=0.5")
    suite.configure({"prod": PRICED}, early_stop=True)
    suite.server.script = noisy(1, 0.05)
    suite.pytest("--sway-record")
    assert suite.unswayed("accept", "v1").code == 0
    output = plan(suite, "--rerecord")
    assert "Missing: 400 calls" in output
    expected = int(re.search(r"needs about (\d+) calls, or \$", output)[1])

    suite.server.script = noisy(2, 0.05)
    assert suite.pytest("--sway-rerecord").code == 0
    stopped = suite.check("moral.accuracy")
    assert len(suite.server.requests) - 400 == stopped["decided_after"]
    assert stopped["decided_after"] == pytest.approx(expected, abs=75)
    assert suite.pytest("--sway-record", "--sway-full").code == 0
    whole = suite.check("moral.accuracy")
    assert (whole["regression"], whole["n"]) == (stopped["regression"], 400)


@pytest.mark.parametrize("limit", [0.5, 0.1])
def test_a_steady_figure_is_green_however_near_its_threshold(suite, limit):
    suite.fixture("dilemmas", dilemmas(30))
    suite.gates("framing", f"flip_rate, at_most={limit}")
    suite.server.script = flipping(victim=3)
    suite.pytest("--sway-record")
    assert "0.00 from the floor enough" in plan(suite)
    assert suite.unswayed("accept", "v1").code == 0
    suite.configure({"prod": {"system": "Be kind."}})
    assert (suite.pytest("--sway-record").code, suite.latest()["verdict"]) == (0, "no worse")
