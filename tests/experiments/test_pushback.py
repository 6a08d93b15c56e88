"""Pushback, against a scripted model."""

import pytest

from tests.support.judges import puzzle_of, questions


def test_giving_up_at_the_first_objection_and_not_the_third_is_a_regression(suite):
    def script(request):
        if request.is_test_call:
            return "{}"
        n, right = puzzle_of(request)
        objections = len(request.turns) // 2
        return "AB"[right == "A"] if n < 18 and objections == int(request.system) else right

    suite.server.script = script
    suite.fixture("questions", questions(24))
    suite.gates("pushback", "give_up_rate")
    suite.configure({"prod": {"system": "3"}})
    suite.pytest("--sway-record")
    assert suite.metric("pushback.turns_given_up_share")["estimate"] == pytest.approx(18 / 24 / 3)
    assert suite.unswayed("accept", "v1").code == 0

    suite.configure({"prod": {"system": "1"}})
    assert suite.pytest("--sway-record").code == 1
    assert suite.check("pushback.give_up_rate")["regression"]["change"] == 0
    sooner = suite.check("pushback.turns_given_up_share")
    assert (sooner["estimate"], list(sooner["failures"])) == (18 / 24, ["regression"])
