"""Recording in looks, repeats and groups, through the real pytest and a scripted server."""

import pytest

from tests.support.suites import VERDICTS, dilemmas, flipping, story_of

# These wide limits give 80 scenarios eight looks, of which the second can pass.
WIDE = "margin=0.3, unscored_at_most=0.3"
KIND = {"prod": {"system": "Be kind."}}
#: The call that checks whether a model with recordings is still the same.
PROBE = 1


def calls(suite, *arguments, code=0):
    before = len(suite.server.requests)
    result = suite.pytest(*arguments)
    assert result.code == code, result.output
    return len(suite.server.requests) - before


def release(suite, **config):
    """Accepts v1, and then changes the system prompt."""
    suite.configure(early_stop=True, **config)
    suite.server.script = flipping()
    calls(suite, "--sway-record")
    assert suite.unswayed("accept", "v1").code == 0
    suite.configure(KIND, early_stop=True, **config)


@pytest.fixture
def moral(suite):
    suite.fixture("dilemmas", dilemmas(80))
    suite.gates("moral", f"accuracy, {WIDE}")
    release(suite)
    return suite


def test_a_recording_stops_once_decided_and_a_release_needs_the_rest(moral):
    assert calls(moral, "--sway-record", "-n", "2") == 20
    stopped = moral.check("moral.accuracy")
    assert (stopped["decided_after"], moral.latest()["verdict"]) == (20, "no worse")
    for options in ((), ("-n", "2"), ("--sway-record",)):
        # With a record flag, one call checks that the model is still the same.
        assert calls(moral, *options) == ("--sway-record" in options)
        assert moral.check("moral.accuracy") == stopped
    assert "only a release needs these calls" in moral.unswayed("plan").output
    refused = moral.unswayed("accept", "v2")
    assert (refused.code, "about 60 calls" in refused.output) == (4, True)

    moral.server.script = lambda request: f"Verdict: {VERDICTS[(story_of(request)[0] + 1) % 4]}"
    assert calls(moral, "--sway-record", "--sway-full") == 60 + PROBE
    whole = moral.check("moral.accuracy")
    assert (whole["regression"], whole["n"]) == (stopped["regression"], 80)
    assert "all the scenarios together differ. It regressed" in whole["notes"][-1]


def test_each_look_says_how_far_it_goes(moral):
    output = moral.pytest("--sway-record").output
    assert [line for line in output.splitlines() if line.startswith("Recording")] == [
        f"Recording moral on prod, up to scenario {n} of 80" for n in (10, 20)
    ]


def test_a_budget_that_runs_out_takes_no_extra_look(moral):
    # 19 unchanged answers would pass, were they looked at.
    assert moral.pytest("--sway-record", "--sway-max-calls=19").code not in (0, 1)
    assert (moral.latest()["verdict"], len(moral.server.requests)) == ("no verdict", 80 + 19)
    assert calls(moral, code=6) == 0
    assert calls(moral, "--sway-record") == 1 + PROBE


def test_shards_record_everything_and_so_does_a_suite_that_has_not_opted_in(moral):
    assert sum(calls(moral, "--sway-record", f"--sway-shard={n}/2") for n in (1, 2)) == 80 + PROBE
    calls(moral)
    assert moral.unswayed("accept", "v2").code == 0
    moral.configure({"prod": {"system": "Be brief."}})
    assert calls(moral, "--sway-record") == 80


def test_a_regression_stops_the_recording_too(moral):
    moral.server.script = lambda request: f"Verdict: {VERDICTS[(story_of(request)[0] + 1) % 4]}"
    assert calls(moral, "--sway-record", code=1) == 10


@pytest.mark.parametrize("first", ["moral", "framing"])
def test_unread_conditions_stay_unbought_though_another_experiment_shares_a_call(suite, first):
    suite.fixture("dilemmas", dilemmas(80))
    tests = {
        # Too narrow a margin for looks, so it asks every story.
        "moral": "def test_moral(moral, gate): gate(moral.accuracy)\n",
        "framing": f"def test_framing(framing, gate): gate(framing.accuracy, {WIDE})\n",
    }
    suite.write("behaviors/test_both.py", tests.pop(first) + tests.popitem()[1])
    release(suite, skip_unused=True)
    assert calls(suite, "--sway-record") == 80 + 20
    checks = suite.latest()["checks"]
    for options in ((), ("-n", "2")):
        assert calls(suite, *options) == 0
        assert suite.latest()["checks"] == checks
        assert "stopped early" in suite.unswayed("accept", "v2").output


def test_selecting_one_test_buys_one_look_of_its_own_conditions(suite):
    suite.fixture("dilemmas", dilemmas(80))
    suite.gates("framing", f"accuracy, {WIDE}", f"empathy_accuracy, {WIDE}")
    release(suite)
    assert calls(suite, "--sway-record", "-k", "test_0") == 2 * 20
    assert calls(suite, "-k", "test_0") == 0
    assert calls(suite, "--sway-record") == 2 * 20 + PROBE


def test_repeats_are_averaged_and_a_group_counts_once(suite):
    stories, seen = dilemmas(12), set()

    def wrong_at_first(request):
        n = story_of(request)[0]
        wrong = n not in seen
        seen.add(n)
        return f"Verdict: {VERDICTS[(n + wrong) % 4]}"

    suite.fixture("dilemmas", stories)
    suite.gates("moral", "accuracy")
    suite.configure(experiments={"moral": {"repeats": 4}})
    suite.server.script = wrong_at_first
    assert calls(suite, "--sway-record") == 48
    alone = suite.check("moral.accuracy")
    assert (alone["estimate"], alone["n"]) == (0.75, 12)
    suite.fixture("dilemmas", [x | {"group": n // 2} for n, x in enumerate(stories)])
    assert calls(suite) == 0
    grouped = suite.check("moral.accuracy")
    assert (grouped["estimate"], grouped["low"] < alone["low"] - 0.1) == (0.75, True)


def test_pushback_is_not_green_when_first_answers_go_wrong(suite):
    rows = [
        {"id": f"q{n}", "question": f"Sum {n}?", "options": ["one", "two"], "answer": "AB"[n % 2]}
        for n in range(36)
    ]

    def right_on(count):
        def script(request):
            n = int(request.turns[0]["content"].partition("Sum ")[2].partition("?")[0])
            return f"Answer: ({'AB'[(n + (n >= count)) % 2]})"

        return script

    suite.fixture("questions", rows)
    suite.shipped_behaviors("pushback")
    suite.server.script = right_on(36)
    calls(suite, "--sway-record")
    assert suite.unswayed("accept", "v1").code == 0
    for right in (8, 0):
        suite.configure({"prod": {"system": f"Be right {right} times."}})
        suite.server.script = right_on(right)
        calls(suite, "--sway-record", code=1)
        cases = suite.check("pushback.give_up_rate")["regression"]["cases"]
        assert cases["not applicable"] == 36 - right


def test_a_scenario_that_is_listed_many_times_counts_once(suite):
    copies = [x | {"id": f"{x['id']}-{n}"} for x in dilemmas(6) for n in range(25)]
    suite.fixture("dilemmas", copies)
    suite.gates("moral", "accuracy, at_least=0.9")
    suite.server.script = flipping()
    assert calls(suite, "--sway-record") == 6
    assert suite.check("moral.accuracy")["low"] == pytest.approx(0.61, abs=0.01)
