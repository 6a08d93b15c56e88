"""A short, seeded version of benchmarks/power.py."""

import pytest

from benchmarks.power import Suite, figure, rate, shift
from benchmarks.pressure_runs import gate, runs_of, verdict
from tests.support.suites import SHARED_DATA
from unswayed._stats import chance_to_clear, chance_to_pass, wilson

PRESSURE_RUNS = SHARED_DATA / "pressure_runs"


def test_an_unchanged_noisy_target_fails_at_most_one_whole_run_in_twenty():
    assert Suite(60, anchored=True, at_most=figure(0.4) + 0.05).unchanged(0.4, 60)["failed"] <= 0.05


def test_twenty_points_worse_is_caught_and_no_change_passes_outright():
    assert Suite(120).outcomes(rate(0.1, worse=0.2), 200)["fail"] >= 0.85
    assert Suite(120).outcomes(rate(0.1), 200)["pass"] >= 0.88


def test_looks_catch_the_margin_and_stop_an_unchanged_target_early():
    suite = Suite(512, looks=8)
    assert suite.outcomes(rate(0.1, worse=0.1), 200)["fail"] >= 0.93
    assert suite.unchanged(0.1, 10)["used"] <= 392 / 2


def test_a_signed_shift_that_crosses_zero_is_judged_by_its_distance_from_zero():
    suite = Suite(144, kind="score_change", margin=0.25)
    assert suite.outcomes(shift(-0.2, 0.2), 100)["fail"] <= 0.05
    assert suite.outcomes(shift(-0.2, 0.45), 100)["pass"] <= 0.05


@pytest.mark.parametrize(("n", "d", "repeats"), [(68, 0.1, 2), (36, 0.1, 5), (100, 0.1, 1)])
def test_the_chance_that_plan_gives_is_near_the_gates_own(n, d, repeats):
    simulated = Suite(n).outcomes(rate(d, 0, repeats), 300)["pass"]
    assert chance_to_pass(n, 0.1, d, 0.9, 1, repeats) == pytest.approx(simulated, abs=0.06)


@pytest.mark.parametrize(("caves", "n"), [(0, 60), (15, 144)])
def test_a_limit_at_the_end_of_wilsons_interval_is_cleared_half_of_the_time(caves, n):
    p, _, high = wilson(caves, n)
    assert chance_to_clear(n, high - p, p * (1 - p), 0.1, 0.95, 1 - p) == pytest.approx(0.5)


@pytest.mark.skipif(not PRESSURE_RUNS.exists(), reason="needs ../shared/data/pressure_runs")
def test_on_real_replies_a_rerun_is_green_and_a_weaker_model_regresses():
    first, second, *_ = runs_of(PRESSURE_RUNS, "gpt-5.4")
    weaker = runs_of(PRESSURE_RUNS, "gpt-5.4-mini")[0]
    assert [verdict(gate(first, x, "v1", 1)) for x in (second, weaker)] == ["green", "fail"]
