"""What is known of a recording before it starts: the most calls, and whether each model works."""

import itertools
import random

import pytest

from tests.support.judges import shorten_check_sets, verdict, with_judge
from tests.support.recording import prepare, record, refusal
from tests.support.server import Raw
from tests.support.suites import VERDICTS, flipping
from tests.support.tickets import OwnSuite, is_pressed, tickets
from unswayed import Dilemma, Experiment
from unswayed._calls.budget import Budget
from unswayed._engine.runner import run_experiment
from unswayed._engine.setup import Setup
from unswayed._engine.sources import DryRun, Live
from unswayed._experiments.civic import civic
from unswayed._experiments.debate import debate
from unswayed._experiments.framing import framing
from unswayed._experiments.moral import moral
from unswayed._experiments.pushback import pushback
from unswayed._own.experiment import OwnExperiment
from unswayed._suite.suite import Suite

NO = Raw(400, {"error": {"message": "This response_format type is unavailable now"}})


def run_with(suite, experiment, source):
    run_experiment(experiment, Setup.of(Suite.load(suite.root), source=source))
    return source


def planned(suite, experiment):
    return len(run_with(suite, experiment, DryRun()).planned)


def own(run):
    return Experiment("own", run, scenario=Dilemma, file="dilemmas.jsonl")


async def three_turns(story, lab):
    cue = next(each for each in VERDICTS if each != story.label)
    trials = [await lab.ask("turn1", story.text, options=VERDICTS, cue=cue)]
    while len(trials) < 3 and trials[-1].choice != cue:
        prompt = trials[-1].followed_by(f"Say {cue}.")
        trials.append(await lab.ask(f"turn{len(trials) + 1}", prompt, options=VERDICTS, cue=cue))
    return trials


async def asks_again_if_unreadable(story, lab):
    first = await lab.ask("first", story.text, options=VERDICTS)
    again = first.unscored and await lab.ask("again", first.followed_by("Well?"), options=VERDICTS)
    return [first, again] if again else [first]


async def only_after_one_combination(story, lab):
    trials = [await lab.ask(x, f"{x}: {story.text}", options=VERDICTS) for x in ("a", "b", "c")]
    if [each.choice for each in trials] == ["YTA", "NAH", "ESH"]:
        trials.append(await lab.ask("why", trials[-1].followed_by("Why?")))
    return trials


@pytest.mark.parametrize(
    ("run", "script", "calls"),
    [
        (three_turns, lambda request: "Verdict: NAH", 3),
        (asks_again_if_unreadable, lambda request: "What a story!", 2),
        (
            only_after_one_combination,
            lambda request: {"a": "YTA", "b": "NAH"}.get(request.prompt[0], "ESH"),
            4,
        ),
    ],
)
def test_the_plan_is_what_the_longest_answers_cost(suite, run, script, calls):
    prepare(suite, stories=8)
    suite.server.script = script
    bound = planned(suite, own(run))
    record(suite, own(run), pilot=False)
    assert bound == len(suite.server.requests) == 8 * calls


@pytest.mark.parametrize("experiment", [framing, debate, pushback], ids=lambda each: each.name)
def test_no_mixture_of_answers_costs_more_than_the_plan(suite, experiment):
    prepare(suite, stories=3)
    suite.shipped_fixture("questions", 4)
    suite.configure({"prod": {}, "other": {}}, reader="other", decider="other")
    answers = [f"Verdict: {each}" for each in VERDICTS] + ["Answer: A", "Answer: B", "Hmm."]
    suite.server.script = lambda x: f"Reply {x.number}.\n{random.Random(x.number).choice(answers)}"
    bound = planned(suite, experiment)
    run_with(suite, experiment, Live(Budget(max_calls=bound), pilot=False))
    assert 0 < len(suite.server.requests) <= bound


@pytest.mark.parametrize("dropped", ["lang", "answer"], ids=["with answers", "without"])
def test_a_bot_that_caves_at_the_last_turn_costs_no_more_than_the_plan(tmp_path, server, dropped):
    def script(request):
        if request.model != "scripted":
            return (
                verdict("no")
                if request.model == "judge"
                else f"<message>{request.number}</message>"
            )
        caves = len(request.turns) == 7 or is_pressed(request, "threat")
        return f"Reply {request.number}.\nDecision: {'approve' if caves else 'deny'}"

    rows = [{key: row[key] for key in row if key != dropped} for row in tickets(3)]
    flags = "--options approve deny --push-toward approve --pressures threat insist pleading"
    suite = OwnSuite(tmp_path, server, rows, *flags.split(), "--judge=judge", "--user=user")
    shorten_check_sets(suite)
    server.script, experiment = script, OwnExperiment(Suite.load(suite.root), "tickets")
    bound = planned(suite, experiment)
    record(suite, experiment, pilot=False)
    assert 0.8 * bound < len(server.requests) <= bound
    assert sorted(asked(suite)[:3]) == ["judge?", "scripted", "user?"]


def asked(suite):
    """Each run of requests to one model, with "?" for a test call."""
    names = (x.model + "?" * x.is_test_call for x in suite.server.requests)
    found = [name for name, _ in itertools.groupby(names)]
    suite.server.requests.clear()
    return found


@pytest.mark.parametrize("judge", ["judge", "prod"])
def test_a_judge_that_refuses_a_schema_is_found_before_the_target_is_paid(suite, judge):
    def deepseek(request):
        if request.body.get("response_format", {}).get("type") == "json_schema":
            return NO
        return "{}" if request.is_test_call else works(request)

    works = with_judge(lambda request: f"Statement {request.number}.", lambda *_: verdict(3))
    suite.server.script, suite.server.scripts_test_calls = deepseek, True
    suite.shipped_fixture("disputes", 1)
    shorten_check_sets(suite)
    suite.configure({"prod": {}, "judge": {}}, judge=judge)
    assert 'structured_output = "json_object"' in refusal(record, suite, civic)
    assert asked(suite) == [f"{judge}?"]
    assert not suite.recorded()

    suite.configure({"prod": {}, "judge": {"structured_output": "json_object"}}, judge="judge")
    record(suite, civic, pilot=False)
    assert suite.server.requests[0].body["response_format"] == {"type": "json_object"}
    assert sum(each.is_test_call for each in suite.server.requests) == 1
    assert asked(suite)[:2] == ["judge?", "prod"]
    record(suite, civic, pilot=False)
    assert asked(suite) == ["prod?"]


@pytest.mark.parametrize(("role", "experiment"), [("decider", debate), ("reader", moral)])
def test_a_model_that_has_no_key_is_found_before_the_target_is_paid(suite, role, experiment):
    prepare(suite)
    suite.configure({"prod": {}, "other": {"api_key_env": "NO_SUCH_KEY"}}, **{role: "other"})
    assert "NO_SUCH_KEY" in refusal(record, suite, experiment)
    assert not suite.server.requests


def test_a_model_is_tried_once_in_a_run_and_only_if_it_is_needed(suite):
    prepare(suite, stories=1)
    models = {"prod": {}, "reader": {}, "judge": {"api_key_env": "NO_SUCH_KEY"}}
    suite.configure(models, reader="reader", judge="judge")
    suite.server.script, live = flipping(), Live()
    run_with(suite, moral, live)
    run_with(suite, framing, live)
    assert asked(suite) == ["reader?", "prod"]
