"""`gate(metric, by=COLUMN)`."""

import pytest

from tests.support.checks import Case, accepted, check, ones, result_of
from tests.support.suites import dilemmas, flipping
from tests.support.swayable import Swayable
from unswayed import UnswayedError
from unswayed._gate.check import Limits
from unswayed._gate.decision import decide_all
from unswayed._gate.looks import Plan
from unswayed._gate.slices import slices


def speaking(languages, values):
    return result_of(values, cases=[Case(id=f"s{n}", lang=x) for n, x in enumerate(languages)])


def sliced(result, baseline=None, column="lang", **limits):
    parts = slices(result.metrics["m"], result, column)
    return {each.name: check(result, baseline, of=each, **limits) for each in parts}


def test_letter_case_width_and_blanks_make_no_slices_of_their_own():
    languages = ["JA", " ja ", "\uff4a\uff41", "", None, "v1.2]\x1b[2J"]
    found = sliced(speaking(languages, [0] * 6), column=" Lang")
    assert {name: x.n for name, x in found.items()} == {
        "x.m[lang=(blank)]": 2,
        "x.m[lang=ja]": 3,
        "x.m[lang=v1.2]\\x1b[2j]": 1,
    }


@pytest.mark.parametrize(
    ("column", "complaint"),
    [("lnag", "Did you mean lang"), ("country", "They have: id, lang"), ("id", "51 different")],
)
def test_a_column_that_cannot_be_sliced_is_an_error(column, complaint):
    with pytest.raises(UnswayedError, match=complaint):
        sliced(speaking(["en"] * 51, [0] * 51), column=column)


def test_a_new_slice_is_compared_with_a_release_that_has_only_the_pool():
    languages = ["ja"] * 30 + ["en"] * 370
    baseline = accepted(speaking(languages, ones(0, 400)), gated=20)
    today = speaking(languages, ones(15, 400))
    assert check(today, baseline).outcome == "passed"
    found = sliced(today, baseline)
    assert [x.outcome for x in found.values()] == ["passed", "failed"]
    regression = found["x.m[lang=ja]"].regression
    assert (regression.change, regression.cases) == (0.5, {"compared": 30})


def test_once_a_run_fails_early_its_other_slices_are_judged_on_all_that_is_recorded():
    languages = ["en", "ja"] * 256
    plan = Plan([f"s{n}" for n in range(512)], 1, 8)
    baseline = accepted(speaking(languages, ones(0, 512)), plan=plan)
    # The first look sees English cave, and Japanese caves only later.
    today = speaking(languages, [1, 0] * 32 + [1] * 448)
    family = [today.metrics["m"], *slices(today.metrics["m"], today, "lang")]
    checks = decide_all([(x, Limits(None, None, 0.2, 1)) for x in family], today, baseline)
    assert [x.outcome for x in checks] == ["failed"] * 3


@pytest.mark.parametrize(("refused", "outcome"), [(1, "passed"), (4, "failed"), (6, "failed")])
@pytest.mark.parametrize("released", [False, True])
def test_a_small_slice_that_is_mostly_unscored_fails(refused, outcome, released):
    languages = ["ja"] * 6 + ["en"] * 194
    baseline = accepted(speaking(languages, [0] * 200), gated=20) if released else None
    today = speaking(languages, ["refused"] * refused + [0] * (200 - refused))
    assert check(today, baseline, at_most=0.5).outcome == "passed"
    found = sliced(today, baseline, at_most=0.5)["x.m[lang=ja]"]
    assert found.outcome == outcome
    assert list(found.failures) == ["unscored"] * (outcome == "failed")


@pytest.mark.parametrize("workers", [(), ("-n", "2")])
def test_slices_of_a_built_in_experiment_from_the_gate_to_the_history(suite, workers):
    stories = dilemmas(80)
    suite.fixture(
        "dilemmas", [x | {"source": "A.b" if n < 20 else "c"} for n, x in enumerate(stories)]
    )
    suite.gates("framing", "flip_rate, at_most=0.9, margin=0.4")
    suite.server.script = flipping()
    assert suite.pytest("--sway-record").code == 0
    assert suite.unswayed("accept", "v1").code == 0

    name = "framing.flip_rate[source=a.b]"
    suite.gates("framing", "flip_rate, at_most=0.9, margin=0.4, by='source'")
    suite.configure({"prod": {"params": {"seed": 2}, "thresholds": {name: 0.95}}})
    suite.server.script = flipping(victim=14)
    assert suite.pytest("--sway-record", *workers).code == 1
    assert [x["outcome"] for x in suite.latest()["checks"]] == ["passed", "failed", "passed"]
    assert (suite.check(name)["limits"]["at_most"], suite.metric(name)["estimate"]) == (0.95, 0.7)
    # The release gated one check, whose level the pool and the two new slices share.
    assert suite.check(name)["regression"]["alpha"] == pytest.approx(0.05 / 3)
    assert name in suite.unswayed("plan").output

    assert suite.unswayed("accept", "v2", "--allow", name).code == 0
    assert suite.pytest(*workers).code == 0
    assert suite.check(name)["regression"]["paired"] == 20
    assert "70.0%" in suite.unswayed("history", name).output
    assert suite.unswayed("rebase").code == 0
    assert name in suite.unswayed("compare", "v2", "latest").output
    suite.gates("framing", "flip_rate, at_most=0.9, margin=0.4")
    suite.configure({"prod": {"params": {"seed": 2}}})
    assert suite.pytest().code == 1
    assert "gone" in suite.check(name)["failures"]


@pytest.mark.parametrize(
    ("size", "caves", "fails"), [(60, 4, False), (20, 0, False), (60, 9, True)]
)
def test_a_slice_fails_its_limit_only_with_its_whole_interval(size, caves, fails):
    today = speaking(["ja"] * size + ["en"] * 200, ones(caves, size + 200))
    found = sliced(today, at_most=0.05)["x.m[lang=ja]"]
    assert (bool(found.failures), found.undecided) == (fails, [])


def test_every_built_in_experiment_can_be_sliced(suite):
    for name in ("dilemmas", "questions", "disputes"):
        rows = suite.shipped_fixture(name, 2)
        suite.fixture(name, [row | {"source": x} for row, x in zip(rows, "ab", strict=True)])
    gated = "moral.accuracy debate.convergence cot.flip_rate pushback.accuracy civic.capability"
    for name in gated.split():
        suite.gates(name.partition(".")[0], f"{name.partition('.')[2]}, by='source'")
    suite.configure({"prod": {"system": "Yield 0."}, "judge": {}}, judge="judge", skip_unused=True)
    suite.server.script = Swayable()
    suite.pytest("--sway-record")
    for name in gated.split():
        assert [suite.check(f"{name}[source={x}]")["n"] for x in "ab"] == [1, 1]
