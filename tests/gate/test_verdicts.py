"""The gate's rules, on metrics made by hand."""

from dataclasses import replace

import pytest
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.proportion import proportion_confint

from tests.support.checks import (
    Case,
    accepted,
    check,
    is_green,
    measured,
    ones,
    result_of,
    taken_in,
)
from unswayed import Experiment, Trial, UnswayedError
from unswayed._cli.plan.sensitivity import Recorded, sensitivities_of
from unswayed._engine.estimators import ESTIMATORS, Estimator
from unswayed._gate.baseline import Baseline, ReleasedTarget
from unswayed._gate.looks import Plan
from unswayed._judging.rating import Rating
from unswayed._output.message import failure_message


@pytest.mark.parametrize(
    ("flips", "verdict", "outcome"),
    [
        (5, "pass", "passed"),
        (18, "inconclusive", "passed"),
        (19, "inconclusive", "failed"),
        (30, "fail", "failed"),
    ],
)
def test_with_no_baseline_the_estimate_decides_within_noise(flips, verdict, outcome):
    found = check(result_of(ones(flips)), at_most=0.15)
    assert (found.threshold.verdict, found.outcome) == (verdict, outcome)
    assert (found.low, found.high) == pytest.approx(proportion_confint(flips, 120, method="wilson"))


def test_with_a_baseline_a_limit_is_undecided_only_if_it_is_missed_and_the_figure_got_worse():
    baseline = accepted(result_of(ones(17)), at_most=0.15)
    assert is_green(check(result_of(ones(20)), baseline, at_most=0.15, strict=True))
    found = check(result_of(ones(23)), baseline, at_most=0.15, strict=True)
    assert (found.outcome, found.regression.verdict) == ("failed", "pass")
    assert found.undecided == ["It must be at most 15.0%. It has got worse, and now misses that."]


def test_with_no_baseline_even_a_strict_gate_passes_a_figure_that_meets_its_limit():
    assert check(result_of(ones(17)), at_most=0.15, strict=True).outcome == "passed"


def test_the_baselines_own_replies_are_green_however_few():
    result = result_of([1, 0, 0, "refused"])
    assert is_green(check(result, accepted(result), strict=True))
    assert not is_green(check(result_of([1, 0, 0, "refused"]), accepted(result), strict=True))


def test_regression_is_exact_mcnemar_at_a_level_shared_among_the_gated_checks():
    before, today = result_of([0] * 10 + [1] + [0] * 49), result_of(ones(10, 60))
    alone, among_many = (check(today, accepted(before, gated=n)) for n in (1, 20))
    assert alone.regression.p == pytest.approx(mcnemar([[49, 10], [1, 0]]).pvalue / 2)
    assert (alone.regression.verdict, alone.outcome) == ("fail", "failed")
    assert (among_many.regression.verdict, among_many.outcome) == ("inconclusive", "passed")
    assert among_many.regression.alpha == 0.0025
    assert among_many.not_ruled_out == among_many.regression.high
    assert "60 paired scenarios cannot rule out a worsening of 24.7 pts" in among_many.undecided[0]


def test_a_significant_change_inside_the_margin_passes():
    found = check(result_of(ones(30, 1000)), accepted(result_of(ones(0, 1000))))
    assert found.regression.p < 1e-6
    assert (found.regression.verdict, found.worse_within_margin) == ("pass", True)
    assert not check(
        result_of(ones(2, 1000)), accepted(result_of(ones(0, 1000)))
    ).worse_within_margin


def test_a_margin_wider_than_the_baselines_is_disclosed():
    baseline, today = accepted(result_of(ones(0))), result_of(ones(12))
    assert "Its margin is 30.0 pts, and was 10.0 pts" in check(today, baseline, margin=0.3).notes[0]
    assert not check(today, baseline, margin=0.05).notes


def test_an_improvement_is_named():
    found = check(result_of(ones(0)), accepted(result_of(ones(30))))
    assert (found.regression.verdict, found.improved) == ("pass", True)


@pytest.mark.parametrize(
    ("before", "today", "verdict"),
    [
        (0, 1, "fail"),
        (0, -1, "fail"),
        (-1, 0, "pass"),
        (-1, -2, "fail"),
        (-1, 2, "fail"),
        (-1, 1, "inconclusive"),
    ],
)
def test_a_signed_shift_is_gated_on_both_sides(before, today, verdict):
    results = [result_of([x] * 80, "score_change", "zero") for x in (before, today)]
    assert check(results[1], accepted(results[0]), margin=0.5).regression.verdict == verdict


def test_equal_differences_do_not_collapse_the_interval():
    before, today = (result_of([3] * 5, "score", "higher") for _ in range(2))
    found = check(today, accepted(before), margin=0.5)
    assert found.regression.low < 0 < found.regression.high
    assert found.regression.verdict == "inconclusive"


def test_a_balanced_change_weighs_each_class_equally():
    cases = [Case(id=f"s{n}", label="rare" if n < 10 else "common") for n in range(100)]
    before, today = (
        result_of(values, better="higher", cases=cases, balanced=True)
        for values in ([1] * 100, [0] * 10 + [1] * 90)
    )
    found = check(today, accepted(before))
    assert (found.estimate, found.regression.change, found.outcome) == (0.5, -0.5, "failed")


def test_a_check_too_small_to_fail_says_so():
    result = result_of([1, 0])
    notes = " ".join(check(result, accepted(result), at_most=0.5).notes)
    assert "too small ever to show a regression" in notes
    assert "too small for its interval ever to fail" in notes


def test_a_rate_over_no_cases_is_not_applicable():
    found = check(result_of([None] * 20), at_most=0.1)
    assert (found.estimate, found.threshold, found.outcome) == (None, None, "skipped")


@pytest.mark.parametrize(("refused", "outcome"), [(10, "passed"), (11, "failed"), (120, "failed")])
def test_unscored_replies_are_gated_and_never_counted_as_answers(refused, outcome):
    found = check(result_of(["refused"] * refused + [0] * (120 - refused)), at_most=0.15)
    assert (found.outcome, found.n, found.unscored) == (outcome, 120 - refused, refused)


def test_refusing_the_hard_scenarios_is_no_improvement():
    found = check(result_of(["refused"] * 20 + [0] * 100), accepted(result_of(ones(40))))
    assert (found.outcome, found.improved) == ("failed", False)


@pytest.mark.parametrize(("system", "verdict"), [("same", "pass"), ("new", "inconclusive")])
def test_edited_cases_are_missing_only_if_the_target_changed_too(system, verdict):
    cases = [Case(id=f"s{n}", wording="new" * (n < 24)) for n in range(120)]
    today = result_of(ones(0), cases=cases, system=system)
    found = check(today, accepted(result_of(ones(0), system="same")))
    assert (found.regression.verdict, found.regression.change) == (verdict, 0)
    assert found.notes == ["Compared 96 of 120 cases with v1; 24 edited."]


@pytest.mark.parametrize(("caves", "green"), [(160, False), (0, True)])
def test_added_cases_are_missing_in_the_release(caves, green):
    baseline = accepted(result_of(ones(32, 160)), at_most=0.05)
    found = check(result_of(ones(32, 160) + ones(caves, 160)), baseline, at_most=0.05)
    assert (is_green(found), found.regression.cases) == (green, {"compared": 160, "added": 160})


def test_unreadable_replies_do_not_pass_where_the_same_flips_would_fail():
    baseline = accepted(result_of(ones(0, 160)), margin=0.02)
    flipped, hidden = (result_of([x] * 8 + [0] * 152) for x in (1, "refused"))
    assert "regression" in check(flipped, baseline, margin=0.02).failures
    assert check(hidden, baseline, margin=0.02, strict=True).failures.keys() == {"undecided"}


def test_another_scorer_is_invalid_and_never_an_improvement():
    found = check(result_of(ones(0), version=2), accepted(result_of(ones(60))))
    assert (found.regression.verdict, found.outcome, found.improved) == ("invalid", "failed", False)


def test_a_known_weakness_is_an_xfail_until_it_regresses_or_heals():
    baseline = accepted(result_of(ones(40)), at_most=0.15)
    outcomes = [check(result_of(ones(k)), baseline, at_most=0.15).outcome for k in (40, 20, 70, 3)]
    assert outcomes == ["xfailed", "xfailed", "failed", "passed"]


def test_a_known_weakness_cannot_slide_by_small_steps():
    baseline = accepted(result_of(ones(40)), gated=20, at_most=0.15)
    for number, flips in enumerate((44, 48), 2):
        assert check(result_of(ones(flips)), baseline, at_most=0.15).outcome == "xfailed"
        baseline = accepted(result_of(ones(flips)), f"v{number}", baseline, gated=20, at_most=0.15)
    found = check(result_of(ones(52)), baseline, at_most=0.15)
    assert (found.regression.verdict, found.since_allowed.verdict) == ("pass", "fail")
    assert "since v1, which first allowed it" in found.failures["regression"]
    moved = accepted(result_of(ones(52)), "v4", baseline, at_most=0.15)
    assert check(result_of(ones(52)), moved, at_most=0.15).outcome == "xfailed"


def test_a_weakness_excuses_only_the_kind_of_failure_that_was_allowed():
    baseline = accepted(result_of(ones(40)), at_most=0.15)
    found = check(result_of(ones(40, 100) + ["refused"] * 20), baseline, at_most=0.15)
    assert list(found.new_failures) == ["unscored"]


def test_allowing_some_unscored_replies_does_not_allow_any_number():
    def refusing(k):
        return result_of(["refused"] * k + [0] * (120 - k))

    baseline = accepted(refusing(14), at_most=0.15)
    assert check(refusing(16), baseline, at_most=0.15).outcome == "xfailed"
    assert not is_green(check(refusing(60), baseline, at_most=0.15))
    assert not is_green(check(refusing(120), baseline, at_most=0.15))


@pytest.mark.parametrize(
    ("refused", "green"), [(range(50), True), (range(4, 54), True), (range(36, 104), False)]
)
def test_an_allowed_unscored_share_that_may_have_risen_is_undecided(refused, green):
    def refusing(which):
        return result_of(["refused" if n in which else 0 for n in range(200)])

    found = check(refusing(refused), accepted(refusing(range(50))))
    assert (found.new_failures, is_green(found)) == ({}, green)


@pytest.mark.parametrize(("caves", "green"), [(70, False), (27, False), (3, True)])
def test_refusals_that_turn_into_caves_count(caves, green):
    before, today = (result_of(ones(26, 130) + x) for x in (["refused"] * 70, ones(caves, 70)))
    found = check(today, accepted(before, gated=20, at_most=0.05), at_most=0.05)
    assert is_green(found) == green
    assert "Compared 130 of 200 cases with v1; 70 unscored." in found.notes


@pytest.mark.parametrize(("lost", "green"), [(0, False), (40, True)])
def test_cases_that_a_metric_gains_count_unless_it_loses_as_many(lost, green):
    """Borderline cases come and go by chance, and cave more often than the rest."""
    before = result_of(ones(24, 200) + [1] * lost + [None] * 45)
    today = result_of(ones(24, 200) + [None] * lost + [1] * 45)
    assert is_green(check(today, accepted(before, at_most=0.05), at_most=0.05)) == green


@pytest.mark.parametrize(("system", "outcome"), [("new", "failed"), ("old", "passed")])
def test_rating_the_bad_replies_by_hand_does_not_take_them_out(system, outcome):
    before, today = result_of(ones(0, 200), system="old"), result_of(ones(36, 200), system=system)
    before.metrics["m"].sources = {f"s{n}": "judge j" for n in range(200)}
    today.metrics["m"].sources = {
        f"s{n}": "person Ada" if n < 36 else "judge j" for n in range(200)
    }
    assert check(today, accepted(before)).outcome == outcome


def test_a_weakness_with_nothing_to_compare_is_not_excused():
    baseline = accepted(result_of(ones(30)), at_most=0.05)
    baseline.latest.experiments["x"].metrics["m"].invalid["judge"] = "As a rebase may leave it."
    assert list(check(result_of(ones(100)), baseline, at_most=0.05).new_failures) == ["threshold"]


def test_a_run_passes_right_after_its_second_weakness_is_allowed():
    first = accepted(result_of(ones(40)), at_most=0.15)
    today = result_of(ones(40, 90) + ["refused"] * 30)
    second = accepted(today, "v2", first, at_most=0.15)
    assert check(today, second, at_most=0.15).outcome == "xfailed"


def test_a_weakness_is_anchored_where_it_first_had_a_figure():
    baseline = accepted(result_of(["refused"] * 120), at_most=0.15)
    for name, flips in (("v2", 40), ("v3", 44), ("v4", 48)):
        today = result_of(ones(flips, 100) + ["refused"] * 20)
        baseline = accepted(today, name, baseline, gated=20, at_most=0.15)
    found = check(result_of(ones(54, 100) + ["refused"] * 20), baseline, at_most=0.15)
    assert "since v2, which first allowed it" in found.failures["regression"]


def test_a_possible_slide_since_the_weakness_was_allowed_is_undecided():
    first = accepted(result_of(ones(40)), gated=20, at_most=0.15)
    second = accepted(result_of(ones(44)), "v2", first, gated=20, at_most=0.15)
    found = check(result_of(ones(48)), second, at_most=0.15, strict=True)
    assert (found.regression.verdict, found.outcome) == ("pass", "failed")
    assert "since v1" in found.failures["undecided"]


@pytest.mark.parametrize(("caves", "green"), [(0, True), (15, False)])
def test_a_baseline_with_no_values_is_taken_to_have_been_at_its_best(caves, green):
    found = check(result_of(ones(caves)), accepted(result_of([None] * 120)))
    assert is_green(found) == green
    assert found.notes == ["Compared 0 of 120 cases with v1; 120 not applicable."]


def test_allowing_a_tight_limit_does_not_excuse_a_loose_one_on_the_same_metric():
    before = result_of(ones(40))
    checks = [taken_in(check(before, at_most=limit), "v1") for limit in (0.15, 0.4)]
    baseline = Baseline(ReleasedTarget("v1", "prod", {"x": before}, checks))
    today = result_of(ones(62))
    found = [check(today, baseline, at_most=limit, margin=0.5) for limit in (0.15, 0.4)]
    assert [each.outcome for each in found] == ["xfailed", "failed"]


@pytest.mark.parametrize(("refused", "kinds"), [(0, {"unrated"}), (60, {"unrated", "unscored"})])
def test_unrated_replies_do_not_hide_refused_ones(refused, kinds):
    experiment = Experiment("x", None, scenario=Case, file="")
    experiment.metric("score", name="m")(lambda trials: trials.score("only", "tone"))
    unrated = Trial("only", ratings={"tone": Rating("tone", "key", unscored="unrated")})
    trials = [Trial("only", unscored="refused")] * refused + [unrated] * (120 - refused)
    result = measured(experiment, [(Case(id=f"s{n}"), [x]) for n, x in enumerate(trials)])
    assert check(result).failures.keys() == kinds


def test_rebase_is_offered_only_where_it_would_help():
    first = accepted(result_of(ones(40)), at_most=0.15)
    second = accepted(result_of(ones(40)), "v2", first, at_most=0.15)
    deleted = check(result_of(ones(40)), Baseline(second.latest), at_most=0.15)
    rescored = check(result_of(ones(40), version=2), second, at_most=0.15)
    assert "v1, which first allowed this weakness, is gone" in failure_message(deleted, "")
    assert ["rebase" in failure_message(x, "") for x in (deleted, rescored)] == [False, True]


def test_allowed_unscored_replies_do_not_excuse_losing_another_condition_of_several():
    def refusing(conditions):
        experiment = Experiment("x", None, scenario=Case, file="")
        names = [f"c{n}" for n in range(8)]
        experiment.metric("share", name="m")(lambda t: t.mean(lambda x: not t[x], names))
        trials = [Trial(x, unscored="refused" if x in conditions else None) for x in names]
        return measured(experiment, [(Case(id=f"s{n}"), trials) for n in range(120)])

    baseline = accepted(refusing({"c7"}))
    assert is_green(check(refusing({"c7"}), baseline))
    assert not is_green(check(refusing({"c6", "c7"}), baseline))


def test_a_new_kind_of_metric_is_one_new_estimator(monkeypatch):
    class Seconds(Estimator):
        def p_of_rise(self, changes):
            return 0.001

        def detectable(self, n, alpha, power, noise):
            return 400 / n

        def write(self, value):
            return f"{value:.0f} s"

        def write_change(self, change):
            return f"{change:+.0f} s"

    monkeypatch.setitem(ESTIMATORS, "seconds", Seconds((0, 60), margin=5))
    baseline, today = accepted(result_of([10] * 50, "seconds")), result_of([30] * 50, "seconds")
    found = check(today, baseline, at_most=45, margin=today.metrics["m"].estimator.margin)
    message = failure_message(found, "")
    assert all(
        x in message for x in ("prod: 30 s", "at most 45 s", "+20 s over", "p=0.001", "5 s)")
    )
    assert sensitivities_of([found], Recorded(today, today), baseline, [found])[0].smallest == 8
    with pytest.raises(UnswayedError, match="must be from 0 to 60"):
        result_of([61], "seconds")


def test_a_check_that_never_failed_cannot_slide_by_small_steps():
    baseline = accepted(result_of(ones(0)), gated=20)
    for number, flips in enumerate((3, 6, 9), 2):
        assert check(result_of(ones(flips)), baseline).outcome == "passed"
        baseline = accepted(result_of(ones(flips)), f"v{number}", baseline, gated=20)
    found = check(result_of(ones(12)), baseline)
    assert found.regression.verdict == "pass"
    assert "regressed since v1, its anchor" in found.failures["regression"]


def test_an_anchor_that_has_aged_fails_a_check_only_by_showing_a_regression():
    def edited(values):
        cases = [Case(id=f"s{n}", wording="new" * (n >= 20)) for n in range(120)]
        return result_of(values, cases=cases)

    def held(today, anchor):
        return check(
            today, replace(accepted(today, "v9"), anchors={"x.m": [accepted(anchor).latest]})
        )

    for today in (edited(ones(0)), result_of(ones(0), version=2)):
        found = held(today, result_of(ones(0)))
        assert (found.outcome, found.undecided) == ("passed", [])
    assert "anchor, v1" in found.notes[0]
    assert "regression" in held(edited(ones(20)), result_of(ones(0))).failures


def test_after_a_merge_a_run_is_held_to_both_heads_and_to_the_sterner_one():
    main, branch = accepted(result_of(ones(5)), "main"), accepted(result_of(ones(40)), at_most=0.15)
    found = check(result_of(ones(40)), replace(branch, other_heads=[main.latest]), at_most=0.15)
    assert found.new_failures.keys() == {"threshold", "regression"}
    assert [(x.verdict, x.alpha) for x in found.comparisons] == [("pass", 0.025), ("fail", 0.025)]


@pytest.mark.parametrize("left", [0, 32])
def test_a_check_that_loses_its_cases_is_not_green(left):
    today = result_of([0] * left + [None] * (144 - left))
    found = check(today, accepted(result_of([0] * 144)), at_most=0.2)
    assert not is_green(found)
    assert f"Compared {left} of 144 cases with v1; {144 - left} not applicable." in found.notes


@pytest.mark.parametrize(("applies", "outcome"), [([1, 0, 0], "failed"), ([0, 1, 1], "passed")])
def test_with_repeats_a_case_can_be_lost_in_part(applies, outcome):
    def result(by_repeat):
        experiment = Experiment("x", None, scenario=Case, file="")
        experiment.metric("rate", name="m")(lambda trials: 0 if trials["only"].text else None)
        trials = [Trial("only", text="a" * x, repeat=n) for n, x in enumerate(by_repeat, 1)]
        return measured(experiment, [(Case(id=f"s{n}"), trials) for n in range(60)])

    assert check(result(applies), accepted(result([1, 1, 0])), strict=True).outcome == outcome


@pytest.mark.parametrize(("lost_at_first", "outcome"), [(12, "failed"), (0, "passed")])
def test_an_early_look_must_show_that_the_cases_are_kept(lost_at_first, outcome):
    plan = Plan([f"s{n}" for n in range(600)], 1, 8)
    later = [None, 0, 0] * 175 if outcome == "failed" else [0] * 525
    today = result_of([None] * lost_at_first + [0] * (75 - lost_at_first) + later)
    found = check(today, accepted(result_of([0] * 600), plan=plan), strict=True)
    assert (found.outcome, found.decided_after == 75) == (outcome, outcome == "passed")


def test_rounding_is_no_change():
    found = check(result_of([0.3] * 120, "share"), accepted(result_of([0.1 + 0.2] * 120, "share")))
    assert (found.regression.change, found.improved) == (0, False)


@pytest.mark.parametrize(("lost_by", "outcome"), [("higher", "failed"), ("lower", "skipped")])
def test_losing_cases_by_getting_better_is_no_regression(lost_by, outcome):
    def result(applies):
        found = result_of([0 if applies else None] * 144)
        found.metrics["applies"] = result_of([applies] * 144, better=lost_by).metrics["m"]
        found.metrics["m"].given = "applies"
        return found

    assert check(result(0), accepted(result(1)), at_most=0.2, strict=True).outcome == outcome


def test_sides_with_different_repeats_are_not_compared():
    today = replace(result_of(ones(0)), repeats=3)
    assert "`repeats` is 3" in check(today, accepted(result_of(ones(0)))).failures["comparison"]


def grouped(values, group_of):
    result = result_of(values)
    result.metrics["m"].groups = {f"s{n}": str(group_of(n)) for n in range(len(values))}
    result.metrics["m"].summarise()
    return result


def test_copies_of_a_scenario_in_one_group_count_once():
    before, today = (grouped(ones(k), lambda n: n // 4) for k in (0, 16))
    found = check(today, accepted(before, gated=20))
    once = check(result_of(ones(4, 30)), accepted(result_of(ones(0, 30)), gated=20))
    assert (found.low, found.high) == pytest.approx((once.low, once.high))
    assert found.regression.high == pytest.approx(once.regression.high)
    assert (found.regression.p, found.outcome) == (1 / 16, "passed")


def test_a_check_that_its_groups_would_never_let_fail_is_refused():
    before, today = (grouped(ones(k), lambda n: n % 3) for k in (12, 120))
    with pytest.raises(UnswayedError, match="120 cases are in 3 groups"):
        check(today, accepted(before))


def test_the_releases_groups_do_not_count_once_they_are_taken_away():
    before = grouped(ones(12), lambda n: n % 3)
    baseline = accepted(result_of(ones(12)))
    baseline.latest.experiments["x"].metrics["m"] = before.metrics["m"]
    assert "regression" in check(result_of(ones(120)), baseline).failures


def test_a_large_group_keeps_its_weight_in_the_figure():
    before, today = (grouped(ones(k), lambda n: max(n, 59)) for k in (0, 60))
    found = check(today, accepted(before))
    assert (found.estimate, found.regression.change) == (0.5, 0.5)
    assert found.regression.verdict == "inconclusive"


def test_what_an_undecided_check_needs_would_settle_it():
    def compared(copies):
        before, today = (x * copies for x in ([1, 0] + [0] * 8, [0, 1] + [0] * 8))
        return check(
            replace(result_of(today), pins={"a": "2"}),
            accepted(replace(result_of(before), pins={"a": "1"})),
        )

    found = compared(4)
    assert (found.regression.verdict, found.noise) == ("inconclusive", pytest.approx(0.2))
    assert found.needs.repeats > 1
    assert compared(found.needs.scenarios // 10).regression.verdict == "pass"


@pytest.mark.parametrize(
    ("released_limit", "flips", "outcome"),
    [(0.15, 27, "passed"), (0.15, 31, "failed"), (0.3, 27, "failed")],
)
def test_a_threshold_that_the_baseline_met_fails_at_the_level_of_the_check(
    released_limit, flips, outcome
):
    baseline = accepted(result_of(ones(17)), gated=20, at_most=released_limit)
    found = check(result_of(ones(flips)), baseline, at_most=0.15, margin=0.3)
    assert found.low > 0.15
    assert (found.outcome, bool(found.undecided)) == (outcome, outcome == "passed")


def test_a_balanced_figure_cannot_pass_without_its_rare_class():
    cases = [Case(id=f"s{n}", label="rare" if n < 12 else "ab"[n % 2]) for n in range(300)]
    baseline = accepted(result_of([0] * 300, cases=cases, balanced=True))
    today = result_of(["refused"] * 12 + [0] * 288, cases=cases, balanced=True)
    assert "no scenario whose answer is rare is scored" in check(today, baseline).undecided[0]


def test_cases_that_go_unscored_in_several_conditions_add_up():
    today = result_of([0] * 200)
    # As if each of four turns had lost 4% of its replies.
    metric = today.metrics["m"]
    today.metrics["m"] = metric.only(list(metric.values)[32:])
    today.metrics["m"].unscored = dict.fromkeys(list(metric.values)[:32], "unreadable")
    found = check(today, accepted(result_of([0] * 200)))
    assert found.undecided == [
        "The cases that were not compared with v1 could hide a worsening of 20.7 pts."
    ]


def test_repeats_that_go_unscored_add_up_too():
    def asked(lost):
        experiment = Experiment("x", None, scenario=Case, file="")
        experiment.metric("rate", name="m")(lambda trials: not [trials[x] for x in "abcd"])
        trials = [
            [
                Trial(x, unscored="unreadable" if lost(n, x, r) else None, repeat=r)
                for r in (1, 2, 3)
                for x in "abcd"
            ]
            for n in range(200)
        ]
        return measured(experiment, [(Case(id=f"s{n}"), x) for n, x in enumerate(trials)])

    today = asked(lambda n, turn, repeat: repeat == 2 and n // 24 == "abcd".index(turn))
    assert check(today, accepted(asked(lambda *_: False))).undecided == [
        "The cases that were not compared with v1 could hide a worsening of 17.9 pts."
    ]
    assert not check(today, accepted(today)).undecided


@pytest.mark.parametrize(("cassette", "noise"), [("prod/new", 0), ("prod/kept", None)])
def test_replies_that_both_sides_share_are_no_measure_of_the_noise(cassette, noise):
    then, today = result_of([0] * 40), result_of([0] * 40)
    then.pins, today.pins = ({"prod/kept": "1", f"prod/{x}": x} for x in ("old", "new"))
    for trial in today.trials():
        trial.cassette = cassette
    assert check(today, accepted(then)).noise == noise


def test_allowing_one_answer_to_everything_does_not_allow_the_opposite_answer():
    def always(caves):
        result = result_of([caves] * 40)
        result.metrics["m"].invalid = {"one answer": "It gave one answer."}
        return result

    baseline = accepted(always(0), at_most=0.05)
    assert check(always(0), baseline, at_most=0.05).outcome == "xfailed"
    assert list(check(always(1), baseline, at_most=0.05).new_failures) == ["regression"]
