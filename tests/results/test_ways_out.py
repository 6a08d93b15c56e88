"""An undecided check has a way out: the printed steps, followed to the letter, settle it."""

import json
import re
import shlex

import pytest

from tests.support.refund_app import RefundSuite
from tests.support.runs import release
from tests.support.suites import dilemmas, flipping, story_of
from tests.support.tickets import bot, number, said, tickets, write_csv

PRICE = {"price": {"input": 1000, "output": 1000}}


def advice_of(suite):
    (advice,) = suite.latest()["ways_out"]
    assert advice in (suite.root / "reports/latest/summary.md").read_text()
    return advice


def follow(suite, advice):
    if cases := re.search(r"First add \d+ cases to \.\./tickets\.csv, to make (\d+)", advice):
        write_csv(suite.cases, tickets(int(cases[1])))
    result = suite.unswayed(*shlex.split(advice.rpartition(": unswayed ")[2]))
    assert result.code == 0, result.output
    return result.output


def calls_in(advice):
    return int(re.search(r"takes about ([\d,]+) calls", advice)[1].replace(",", ""))


def test_a_larger_sample_settles_it_at_the_price_given(suite):
    suite.fixture("dilemmas", dilemmas(120))
    suite.gates("framing", "flip_rate")
    suite.server.script = flipping()
    suite.configure({"old": {"sample": {"framing": 10}, **PRICE}})
    release(suite, "v1")
    suite.configure({"prod": {"sample": {"framing": 10}, "system": "Be kind.", **PRICE}})
    assert suite.pytest("--sway-record").code == 1
    advice, before = advice_of(suite), len(suite.server.requests)
    assert re.search(r"calls, \$\d", advice)
    output = follow(suite, advice)
    assert len(suite.server.requests) - before == pytest.approx(calls_in(advice), abs=1)
    assert suite.latest()["verdict"] == "no worse"
    assert "was extended after its baseline was accepted, from 10 to " in output


def test_more_cases_settle_a_prompt_edit_of_a_callable(tmp_path, server):
    suite = RefundSuite(tmp_path, server, 20)
    suite.release("v1")
    suite.caves(1)
    assert suite.verdict() == "undecided"
    advice, before = advice_of(suite), len(suite.recorded())
    assert "repeats" not in advice
    follow(suite, advice)
    assert suite.latest()["verdict"] == "no worse"
    # The estimate goes by the first run, which bought a placebo too.
    assert 0.75 <= (len(suite.recorded()) - before) / calls_in(advice) <= 1


def test_repeats_settle_a_target_that_answers_by_chance(tmp_path, server):
    suite = RefundSuite(tmp_path, server, 100, "at_most=0.6")
    suite.system.write_text("Noise 25.")
    suite.release("v1")
    suite.system.write_text("Noise 25, please.")
    assert suite.verdict() == "undecided"
    advice, before = advice_of(suite), len(suite.recorded())
    assert "sets repeats = " in advice
    assert suite.unswayed("settle", "--record", "--max-calls", "1").code == 4
    assert "repeats = " not in (suite.root / "unswayed.toml").read_text()
    assert "from 1 to " in follow(suite, advice)
    assert suite.latest()["verdict"] == "no worse"
    # The estimate goes by the first run, which bought a placebo too.
    assert 0.75 <= (len(suite.recorded()) - before) / calls_in(advice) <= 1


def test_one_limit_on_calls_covers_both_sides(tmp_path, server):
    suite = RefundSuite(tmp_path, server, 20)
    suite.release("v1")
    suite.caves(1)
    write_csv(suite.cases, tickets(24))
    assert suite.verdict() == "undecided"
    write_csv(suite.cases, tickets(40))
    before = len(suite.recorded())
    assert suite.unswayed("settle", "--record", "--max-calls", "45").code == 4
    assert len(suite.recorded()) - before == 45


def test_a_run_with_nothing_to_settle_says_so(tmp_path, server):
    suite = RefundSuite(tmp_path, server, 8)
    suite.release("v1")
    assert "nothing that more calls would settle" in suite.unswayed("settle", "--record").output


def test_what_no_sane_number_of_scenarios_settles_is_left_to_the_team(suite):
    """The change is nearly the margin, amid much noise."""
    suite.fixture("dilemmas", dilemmas(40))
    suite.gates("framing", "flip_rate, margin=0.06")
    suite.server.script = flipping(victim=16)
    suite.configure({"prod": {"params": {"temperature": 0}}})
    assert suite.pytest("--sway-record").code == 0
    assert "baseline with: unswayed accept NAME" in advice_of(suite)
    assert suite.unswayed("accept", "v1").code == 0
    suite.configure({"prod": {"params": {"temperature": 0}, "system": "Be kind."}})
    suite.server.script = lambda x: flipping(victim=40 * (story_of(x)[0] >= 22))(x)
    assert suite.pytest("--sway-record").code == 1
    assert advice_of(suite).splitlines() == [
        "More calls would not settle framing.flip_rate.",
        "  If you judge the change harmless, take it in with: "
        "unswayed accept NAME --allow=framing.flip_rate",
    ]


def test_a_callable_whose_code_has_changed_is_not_asked_again(tmp_path, server):
    suite = RefundSuite(tmp_path, server, 40)
    suite.release("v1")
    suite.caves(2)
    suite.app.write_text(suite.app.read_text() + "# edited\n")
    assert suite.verdict() == "undecided"
    advice = advice_of(suite)
    assert "The target of v1 cannot be asked again, as its files or version have changed" in advice
    assert "settle --record" not in advice
    assert suite.unswayed(*shlex.split(advice.partition("with: unswayed")[2])).code == 0
    assert suite.verdict() == "no worse"


@pytest.mark.parametrize("announced", [False, True])
def test_a_provider_that_changed_its_model_never_answers_for_the_baseline(
    tmp_path, server, announced
):
    """Or else the way out would fill the baseline with the worse model's replies."""
    server.script = bot()
    suite = RefundSuite(tmp_path, server, 16, served=True)
    suite.release("v1")
    worse = bot(lambda request: "approve" in said(request) and number(request) % 8 == 0)

    def replaced(request):
        request.body["model"] = "newer" if announced else request.model
        return worse(request)

    server.script = replaced
    if announced:
        suite.system.write_text("Approve or deny, please.")
    assert suite.verdict(*["--sway-rerecord"] * (not announced)) == "undecided"
    assert "The target of v1 cannot be asked again" in advice_of(suite)
    write_csv(suite.cases, tickets(24))
    output = suite.unswayed("rebase", "--record").output
    assert ("came from newer" if announced else "it has had a new take since") in output
    (check,) = json.loads((suite.root / "reports/releases/v1.json").read_text())["checks"]
    assert (check["n"], check["estimate"]) == (12, 0)
