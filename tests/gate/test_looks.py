"""Deciding in looks, on results made by hand."""

import random
from dataclasses import replace

import numpy as np
import pytest

from tests.support.checks import Case, accepted, check, ones, result_of
from unswayed._gate.looks import Plan, blocks, looks_at, make_plan
from unswayed._gate.slices import slices
from unswayed._stats import wilson
from unswayed._stats.numerics import binomial_masses

N = 512
IDS = [f"s{n}" for n in range(N)]
PLAN = Plan(IDS, 1, 8)


def every(step, value=1):
    return [value if n % step == 0 else 0 for n in range(N)]


def prefix(values, n, cases=None):
    """The result after the first `n` scenarios have been asked."""
    whole = result_of(values, cases=cases)
    part = result_of(values[:n], cases=cases and cases[:n])
    part.unasked = [replace(each, trials=[]) for each in whole.scenarios[n:]]
    return part


def recorded(values, baseline, **limits):
    """The check, once blocks have been added for as long as it asked for more."""
    for n in range(64, N + 1, 64):
        if not (found := check(prefix(values, n), baseline, **limits)).open:
            return found
    raise AssertionError("still open with every scenario asked")


@pytest.fixture(scope="module")
def baseline():
    return accepted(result_of(ones(0, N)), plan=PLAN, gated=20)


def test_an_unchanged_target_stops_at_the_first_look(baseline):
    found = recorded(ones(0, N), baseline)
    assert (found.outcome, found.undecided, found.decided_after, found.n) == ("passed", [], 64, 64)


def test_a_clear_regression_stops_early_too(baseline):
    found = recorded(every(3), baseline)
    assert (list(found.failures), found.decided_after) == (["regression"], 64)
    assert "98.5% interval" in found.failures["regression"]


@pytest.mark.parametrize("seed", range(8))
def test_recordings_past_the_stop_change_no_verdict(baseline, seed):
    rng = random.Random(seed)
    values = [int(rng.random() < seed / 50) for _ in IDS]
    stopped, whole = recorded(values, baseline), check(result_of(values), baseline)
    assert (stopped.regression, stopped.outcome) == (whole.regression, whole.outcome)
    assert (stopped.decided_after, whole.n) == (whole.decided_after, N)


def test_a_threshold_keeps_the_check_open_until_it_is_clear():
    values = every(10)
    baseline = accepted(result_of(values), plan=PLAN, at_most=0.5)
    found = [recorded(values, baseline, at_most=limit) for limit in (0.5, 0.15, 0.11, 0.01)]
    assert [x.decided_after for x in found] == [64, 448, None, 64]
    assert [x.threshold.verdict for x in found] == ["pass", "pass", "inconclusive", "fail"]


def test_strict_does_not_fail_a_check_that_a_later_look_decides():
    baseline = accepted(result_of(every(10)), plan=PLAN, at_most=0.5)
    assert recorded(every(10), baseline, at_most=0.15, strict=True).outcome == "passed"


def test_unscored_replies_after_a_lucky_start_are_not_missed(baseline):
    lucky = ["refused"] * 3 + [0] * 61 + every(6, "refused")[64:]
    assert "unscored" in recorded(lucky, baseline).failures
    unlucky = ["refused"] * 5 + [0] * (N - 5)
    assert recorded(unlucky, baseline).outcome == "passed"


def test_an_early_failure_names_the_weaknesses_of_the_whole_run():
    baseline = accepted(result_of(ones(0, N)), plan=PLAN, gated=20, at_most=0.25)
    found = check(result_of(every(3)), baseline, at_most=0.25)
    assert (found.decided_after, set(found.failures)) == (64, {"regression", "threshold"})
    after = accepted(result_of(every(3)), "v2", baseline, plan=PLAN, at_most=0.25)
    assert check(result_of(every(3)), after, at_most=0.25).outcome == "xfailed"


def test_cases_removed_past_the_first_look_keep_it_from_passing(baseline):
    assert check(prefix(ones(0, N - 100), 64), baseline).open
    assert check(result_of(ones(0, N - 100)), baseline).undecided


def test_a_slice_that_the_prefix_lacks_asks_for_more():
    cases = [Case(id=x, lang="ja" if n > 500 else "en") for n, x in enumerate(IDS)]
    baseline = accepted(result_of(ones(0, N), cases=cases), plan=PLAN)
    today = prefix(ones(0, N), 64, cases)
    parts = slices(today.metrics["m"], today, "lang")
    assert [check(today, baseline, of=each).open for each in parts] == [False, True]


def test_blocks_skip_removed_scenarios_and_new_ones_are_all_asked():
    assert blocks(Plan(list("abcdefghij"), 1, 4), "jhgfdcba") == [[*"abc"], ["d"], [*"fgh"], ["j"]]
    assert blocks(PLAN, [*IDS, "new"]) == [[*IDS, "new"]]


@pytest.mark.parametrize(
    ("n", "noise", "wanted"), [(144, None, 1), (512, None, 8), (512, 0.25, 1), (280, 0.02, 8)]
)
def test_a_plan_has_eight_looks_only_where_the_pool_is_large_for_its_noise(n, noise, wanted):
    result = result_of(ones(0, n))
    plan = make_plan(result, [replace(check(result), noise=noise)] * 20, "v1")
    assert (plan.looks, sorted(plan.order)) == (wanted, sorted(IDS[:n]))


def test_a_plan_is_shuffled_and_keeps_each_group_together():
    result = result_of(ones(0, 40))
    for n, scenario in enumerate(result.scenarios):
        scenario.group = f"g{n % 20}"
    order = [int(x[1:]) for x in make_plan(result, [], "v1").order]
    assert all(a % 20 == b % 20 for a, b in zip(order[::2], order[1::2], strict=True))
    assert [x % 20 for x in order] != sorted(x % 20 for x in order)


def test_a_balanced_figure_waits_for_a_class_that_the_first_looks_lack():
    cases = [Case(id=x, label="rare" if n >= N - 12 else "ab"[n % 2]) for n, x in enumerate(IDS)]
    baseline = accepted(result_of([0] * N, cases=cases, balanced=True), plan=PLAN)
    today = result_of([0] * (N - 12) + [1] * 12, cases=cases, balanced=True)
    assert "regression" in check(today, baseline).failures


@pytest.mark.parametrize(("changed", "wanted"), [(0, 8), (60, 1)])
def test_the_first_plan_goes_by_the_noise_floor(changed, wanted):
    result = result_of(ones(0, 300))
    result.metrics["noise_floor"] = replace(
        result_of(ones(changed, 300)).metrics["m"], name="x.f", is_noise_floor=True
    )
    assert make_plan(result, [check(result)] * 20, "v1").looks == wanted


@pytest.mark.parametrize("n", [80, 208, 512])
@pytest.mark.parametrize("limit", [0.05, 0.3, 0.5, 0.7, 0.9])
def test_a_rate_on_its_limit_passes_at_most_one_time_in_twenty_over_all_the_looks(n, limit):
    still_open, passed = np.ones(1), 0.0
    result, plan = result_of(ones(0, n)), Plan(IDS[:n], 1, 8)
    for look in looks_at(result.metrics["m"], result, accepted(result, plan=plan).latest):
        still_open = np.convolve(still_open, binomial_masses(n // 8, limit))
        seen = len(still_open) - 1
        passes = [wilson(k, seen, look.threshold_confidence).high <= limit for k in range(seen + 1)]
        passed += still_open[passes].sum()
        still_open[passes] = 0
    assert passed <= 0.05
