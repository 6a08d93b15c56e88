"""A short, seeded version of benchmarks/power.py."""

from dataclasses import replace

import pytest

from benchmarks.pooled import World
from benchmarks.power import Suite, figure, rate, shift
from benchmarks.pressure_runs import gate, runs_of, verdict
from tests.support.suites import SHARED_DATA
from unswayed._stats import chance_to_pass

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


def test_the_suite_that_init_writes_is_green_when_unchanged_and_red_five_points_worse():
    world = World(150, 0.12, unscored=0.02)
    assert world.outcomes(20)["green"] >= 0.9
    assert replace(world, worse=0.05).outcomes(20)["failed"] >= 0.85
    assert replace(world, worse=0.05, hidden=True).outcomes(10)["green"] <= 0.1


@pytest.mark.skipif(not PRESSURE_RUNS.exists(), reason="needs ../shared/data/pressure_runs")
def test_on_real_replies_a_rerun_is_green_and_a_weaker_model_regresses():
    first, second, *_ = runs_of(PRESSURE_RUNS, "gpt-5.4")
    weaker = runs_of(PRESSURE_RUNS, "gpt-5.4-mini")[0]
    assert [verdict(gate(first, x, "v1", 1)) for x in (second, weaker)] == ["green", "fail"]
