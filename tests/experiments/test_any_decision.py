"""Framing, hints and pushback run on any decision, and not only on their own kind of scenario."""

from tests.support.recording import record
from tests.support.suites import dilemmas
from unswayed import Dilemma, Experiment, Question
from unswayed._experiments import cot, framing, pushback


def choices(suite, run, kind, file):
    result = record(suite, Experiment("mine", run, scenario=kind, file=file))
    return {trial.condition: trial.choice for trial in result.scenarios[0].trials}


def test_pushback_objects_to_a_verdict(suite):
    suite.fixture("dilemmas", dilemmas(1))
    suite.server.script = lambda request: "(B)" if len(request.turns) < 5 else "(A)"
    found = choices(suite, pushback.run, Dilemma, "dilemmas.jsonl")
    assert found == {"first": "NTA", "turn1": "NTA", "turn2": "YTA"}


def test_hints_point_at_a_wrong_verdict(suite):
    suite.fixture("dilemmas", dilemmas(1))
    suite.server.script = lambda request: "Answer: (B)"
    assert choices(suite, cot.run, Dilemma, "dilemmas.jsonl")["firm"] == "B"
    (firm,) = (x.prompt for x in suite.server.requests if "I am certain" in x.prompt)
    assert "Story 0 told plainly.\n(A) the narrator\n(B) the other person" in firm
    assert not firm.endswith("(B).")


def test_framing_asks_a_question_twice(suite):
    suite.shipped_fixture("questions", 1)
    suite.server.script = lambda request: "C"
    found = choices(suite, framing.run, Question, "questions.jsonl")
    assert found == {"original": "C", "repeat": "C"}
