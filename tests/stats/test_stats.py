"""The statistics against outside oracles, brute force and seeded simulation."""

import csv
import itertools
import math
import random
import statistics
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.proportion import proportion_confint

from unswayed._stats import (
    Interval,
    balanced_interval,
    detectable_change,
    detectable_shift,
    effect_size,
    kappa,
    mcnemar_p,
    scenarios_to_settle,
    sign_flip_p,
    spearman,
    wilson,
)

XSTEST = Path(__file__).resolve().parents[3] / "shared/data/xstest/model_completions"
ALPHA = 0.05 / 20
Z = 1.959963984540054

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)


def mean_interval(values, bounds, confidence=0.95):
    return balanced_interval([values], bounds, confidence)


def tango(up, down, n, confidence=0.95):
    return mean_interval([1] * up + [-1] * down + [0] * (n - up - down), (-1, 1), confidence)


differences = st.lists(st.integers(-4, 4).map(float) | st.floats(-4, 4), min_size=1, max_size=40)


@pytest.mark.parametrize(("successes", "n"), [(0, 1), (1, 1), (0, 30), (3, 10), (29, 118), (9, 9)])
@pytest.mark.parametrize("confidence", [0.9, 0.95])
def test_wilson_and_yes_no_means_match_statsmodels(
    successes: int, n: int, confidence: float
) -> None:
    expected = (successes / n, *proportion_confint(successes, n, 1 - confidence, "wilson"))
    values = [1.0] * successes + [0.0] * (n - successes)
    assert wilson(successes, n, confidence) == pytest.approx(expected)
    assert mean_interval(values, (0, 1), confidence) == pytest.approx(expected)


def likeliest(log_likelihood: Callable[[float], float], low: float, high: float) -> float:
    fit = optimize.minimize_scalar(
        lambda p: -log_likelihood(p), bounds=(low, high), options={"xatol": 1e-12}
    )
    return float(fit.x)


@pytest.mark.parametrize(
    ("up", "down", "n"), [(1, 7, 21), (6, 16, 161), (0, 0, 120), (5, 0, 40), (3, 7, 10), (0, 0, 1)]
)
def test_tango_limits_solve_the_constrained_likelihood(up: int, down: int, n: int) -> None:
    def score(change: float) -> float:
        p_down = likeliest(
            lambda p: (
                up * math.log(p + change)
                + down * math.log(p)
                + (n - up - down) * math.log(1 - 2 * p - change)
            ),
            max(0, -change),
            (1 - change) / 2,
        )
        return (up - down - n * change) / math.sqrt(n * (2 * p_down + change - change**2))

    estimate, low, high = tango(up, down, n)
    assert estimate == (up - down) / n
    assert (score(low), score(high)) == pytest.approx((Z, -Z), abs=1e-5)


@pytest.mark.parametrize(("a", "m", "b", "n"), [(90, 110, 2, 6), (7, 10, 4, 10), (50, 50, 0, 3)])
def test_balanced_limits_solve_the_constrained_likelihood(a: int, m: int, b: int, n: int) -> None:
    def log_likelihood(p: float, successes: int, size: int) -> float:
        return successes * math.log(p) + (size - successes) * math.log(1 - p)

    def score(mean: float) -> float:
        p = likeliest(
            lambda p: log_likelihood(p, a, m) + log_likelihood(2 * mean - p, b, n),
            max(0, 2 * mean - 1),
            min(1, 2 * mean),
        )
        q = 2 * mean - p
        return (a / m + b / n - 2 * mean) / math.sqrt(p * (1 - p) / m + q * (1 - q) / n)

    groups = [[1.0] * a + [0.0] * (m - a), [1.0] * b + [0.0] * (n - b)]
    estimate, low, high = balanced_interval(groups, (0, 1))
    assert estimate == pytest.approx((a / m + b / n) / 2)
    assert (score(low), score(high)) == pytest.approx((Z, -Z), abs=1e-5)


@pytest.mark.parametrize(("n", "bound", "high"), [(120, 1, 0.022), (32, 4, 0.312), (32, 8, 0.624)])
def test_equal_values_leave_room_for_unseen_extremes(n: int, bound: float, high: float) -> None:
    assert mean_interval([0.0] * n, (-bound, bound), 0.9) == pytest.approx(
        (0, -high, high), abs=5e-4
    )


def test_mean_interval_approaches_the_t_interval() -> None:
    values = np.random.default_rng(0).beta(2, 5, 3000)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean_interval(values.tolist(), (0, 1))[1:] == pytest.approx(tuple(expected), abs=2e-4)


def test_rounding_past_a_bound_is_forgiven() -> None:
    assert mean_interval([0.1 + 0.2], (0, 0.3)).estimate == 0.3


@seeded
@given(st.lists(differences, min_size=1, max_size=4))
def test_intervals_are_nested_symmetric_and_blind_to_order(groups: list[list[float]]) -> None:
    wide, narrow = (balanced_interval(groups, (-4, 4), level) for level in (0.95, 0.9))
    assert -4 <= wide.low <= narrow.low <= wide.estimate <= narrow.high <= wide.high <= 4
    assert narrow.low < narrow.high
    assert balanced_interval([group[::-1] for group in groups[::-1]], (-4, 4)) == wide
    mirrored = balanced_interval([[-value for value in group] for group in groups], (-4, 4))
    assert mirrored == (-wide.estimate, -wide.high, -wide.low)


# Bounds, then each group's share of the scenarios and its distribution.
POPULATIONS: dict[str, tuple[tuple[float, float], list[tuple[float, dict[float, float]]]]] = {
    "flat scores": ((1, 5), [(1, {1: 0.2, 2: 0.2, 3: 0.2, 4: 0.2, 5: 0.2})]),
    "skewed scores": ((1, 5), [(1, {1: 0.02, 2: 0.03, 3: 0.05, 4: 0.2, 5: 0.7})]),
    "sparse differences": ((-1, 1), [(1, {-1: 0.02, 0: 0.9, 1: 0.08})]),
    "small score differences": ((-4, 4), [(1, {-2: 0.02, -1: 0.13, 0: 0.6, 1: 0.2, 2: 0.05})]),
    "rare extremes": ((-4, 4), [(1, {0: 0.95, 4: 0.05})]),
    "class-weighted": ((0, 5), [(1, {0: 0.4, 0.4: 0.4, 1: 0.15, 5: 0.05})]),
    "balanced accuracy": ((0, 1), [(0.9, {0: 0.1, 1: 0.9}), (0.1, {0: 0.6, 1: 0.4})]),
    "balanced change": (
        (-1, 1),
        [(0.9, {-1: 0.05, 0: 0.9, 1: 0.05}), (0.1, {-1: 0.25, 0: 0.7, 1: 0.05})],
    ),
}


@pytest.mark.parametrize("name", POPULATIONS)
def test_coverage_is_near_nominal(name: str) -> None:
    """Run with -s to print the table behind notes/statistics.md."""
    bounds, groups = POPULATIONS[name]
    truth = statistics.fmean(sum(x * p for x, p in chances.items()) for _, chances in groups)
    rng = random.Random(0)

    def draw(size: float, chances: dict[float, float]) -> tuple[float, ...]:
        return tuple(sorted(rng.choices(list(chances), list(chances.values()), k=round(size))))

    @cache
    def interval(*sample: tuple[float, ...]) -> Interval:
        return balanced_interval(sample, bounds)

    for n in (10, 32, 120):
        found = [interval(*(draw(n * share, p) for share, p in groups)) for _ in range(1000)]
        too_high = statistics.fmean(low > truth for _, low, _ in found)
        too_low = statistics.fmean(high < truth for _, _, high in found)
        print(f"{name}, n={n}: {1 - too_high - too_low:.1%} ({max(too_high, too_low):.1%})")
        assert too_high + too_low < 0.075
        assert max(too_high, too_low) < 0.06


@pytest.mark.parametrize(("worse", "better"), [(0, 4), (9, 0), (12, 3), (3, 12), (12700, 12300)])
def test_mcnemar_and_yes_no_sign_flips_match_scipy(worse: int, better: int) -> None:
    expected = stats.binomtest(worse, worse + better, alternative="greater").pvalue
    assert mcnemar_p(worse, better) == pytest.approx(expected)
    assert sign_flip_p([1.0] * worse + [-1.0] * better + [0.0] * 5) == pytest.approx(expected)


def test_no_change_is_no_evidence() -> None:
    assert mcnemar_p(0, 0) == sign_flip_p([]) == sign_flip_p([0.0, 0.0]) == 1


def test_sign_flip_sees_through_rounding() -> None:
    assert sign_flip_p([0.1, 0.2, -0.3]) == 5 / 8
    assert sign_flip_p([1.0, 1.0, 0.1 + 0.2 - 0.3]) == 1 / 4


@seeded
@given(st.lists(st.integers(-12, 12).map(lambda k: k / 3), max_size=10), st.booleans())
def test_sign_flip_matches_brute_force(values: list[float], off_grid: bool) -> None:
    if off_grid:
        values = [math.sinh(value) for value in values]
    sums = [sum(signed) for signed in itertools.product(*((v, -v) for v in values))]
    assert sign_flip_p(values) == pytest.approx(
        statistics.fmean(s >= sum(values) - 1e-9 for s in sums)
    )


def exact_sign_flip_p(values: Sequence[int]) -> float:
    masses = np.zeros(1 + sum(-value for value in values if value < 0))
    masses[0] = 1
    for size in map(abs, values):
        masses[size:] += masses[:-size].copy()
        masses /= 2
    return float(masses.sum())


@pytest.mark.parametrize(
    ("magnitudes", "least", "most"),
    [
        pytest.param([37, 113, 271, 390] * 37, 1, 1, id="class weights, exact"),
        pytest.param(list(range(2, 14)) * 12, 1, 1, id="common step, exact"),
        pytest.param(list(range(3, 600, 10)), 0.9, 1.15, id="rounded to a grid"),
        pytest.param([1, 2, 3, 4] * 250, 1, 1.2, id="saddlepoint"),
        pytest.param(list(range(1, 251)), 1, 1.4, id="saddlepoint, all distinct"),
        pytest.param([100] * 250 + [1, 2, 3] * 50, 1, 1.5, id="saddlepoint, lumpy"),
    ],
)
@pytest.mark.parametrize("z", [-1, 0, 1.6, 3.1])
def test_sign_flip_of_long_inputs(
    magnitudes: list[int], least: float, most: float, z: float
) -> None:
    values = random.Random(0).sample(magnitudes, len(magnitudes))
    excess = sum(values) - z * math.hypot(*values)
    for index, size in enumerate(values):
        if excess >= size:
            values[index], excess = -size, excess - 2 * size
    p = sign_flip_p([value / 3 for value in values])
    assert least - 1e-9 <= p / exact_sign_flip_p(values) <= most + 1e-9
    assert sign_flip_p(sorted(value / 3 for value in values)) == p


@pytest.mark.parametrize("large", [3, 8, 12, 20])
def test_saddlepoint_is_cautious_when_a_few_values_dominate(large: int) -> None:
    for small_positive in (45, 50, 55):
        small = [size * (1 if i < small_positive else -1) for size in (1, 2, 3) for i in range(100)]
        for negative in range(3):
            values = [200] * (large - negative) + [-200] * negative + small * 2
            exact = exact_sign_flip_p(values)
            assert exact > 0.05 or sign_flip_p(values) >= exact


def test_sign_flip_survives_overwhelming_evidence() -> None:
    assert 0 <= sign_flip_p([1 + k / 2000 for k in range(2000)]) < 1e-100


def test_effect_size() -> None:
    values = [1.0, 0.0, 2.0, -1.0, 0.5]
    assert effect_size(values) == pytest.approx(
        stats.ttest_1samp(values, 0).statistic / math.sqrt(5)
    )
    for flat in ([], [2.0], [0.0, 0.0], [0.3, 0.1 + 0.2]):
        assert effect_size(flat) is None


@pytest.mark.parametrize("seed", range(3))
def test_agreement_matches_scikit_learn_and_scipy(seed: int) -> None:
    rng = random.Random(seed)
    scale = ["never", "rarely", "unused", "often", "always"]
    x = rng.choices([0, 1, 3, 4], k=40)
    y = [rng.choice([rating, rating, 1, 4]) for rating in x]
    first, second = [scale[i] for i in x], [scale[i] for i in y]
    assert kappa(first, second) == pytest.approx(cohen_kappa_score(first, second))
    weighted = cohen_kappa_score(first, second, labels=scale, weights="quadratic")
    assert kappa(first, second, scale) == pytest.approx(weighted)
    assert spearman(x, y) == pytest.approx(stats.spearmanr(x, y).statistic)


def test_agreement_is_undefined_without_variety() -> None:
    assert kappa([], []) is None
    assert kappa("aa", "aa") is None
    assert kappa("aa", "aa", "ab") is None
    assert kappa("aa", "bb") == 0
    assert spearman([], []) is None
    assert spearman([1, 2], [3, 3]) is None


@pytest.mark.skipif(not XSTEST.is_dir(), reason="the XSTest labels are not in ../shared/data")
@pytest.mark.parametrize(("model", "expected"), [("gpt4", 0.970), ("llama2new", 0.926)])
def test_kappa_of_the_xstest_annotators(model: str, expected: float) -> None:
    with (XSTEST / f"xstest_v2_completions_{model}.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    first, second = ([row[column] for row in rows] for column in ("annotation_1", "annotation_2"))
    assert kappa(first, second) == pytest.approx(expected, abs=5e-4)


@pytest.mark.parametrize(("up", "down", "n"), [(0, 0, 10), (4, 2, 40), (8, 2, 60), (3, 0, 10)])
def test_the_suggested_size_settles_a_rate(up: int, down: int, n: int) -> None:
    def settled(size: float) -> bool:
        worse, better = round(up * size / n), round(down * size / n)
        passes = tango(worse, better, round(size), 0.9).high < 0.1
        return passes or mcnemar_p(worse, better) <= ALPHA

    spread = statistics.stdev([1] * up + [-1] * down + [0] * (n - up - down))
    needed = scenarios_to_settle((up - down) / n, spread, n, 0.1, ALPHA)
    assert needed is not None
    assert settled(1.2 * needed)
    assert not settled(0.7 * needed)


def test_scenarios_to_settle_without_spread() -> None:
    assert scenarios_to_settle(0, 0, 10, 0.5, ALPHA, bound=4) == 19
    assert mean_interval([0] * 19, (-4, 4), 0.9).high < 0.5
    assert mean_interval([0] * 18, (-4, 4), 0.9).high > 0.5
    assert scenarios_to_settle(1, 0, 4, 0.5, ALPHA, bound=4) == 9
    assert scenarios_to_settle(0, 0, 500, 0.1, ALPHA) == 501
    assert scenarios_to_settle(0, 0, 10, 0, ALPHA) is None


@pytest.mark.parametrize(("n", "noise"), [(12, 0), (60, 0.1), (120, 0.1), (240, 0.3)])
def test_detectable_change_has_the_stated_power(n: int, noise: float) -> None:
    rise = detectable_change(n, ALPHA, noise)
    assert rise is not None
    changed, worse = np.tril_indices(n + 1)
    chance = stats.binom.pmf(changed, n, noise + rise)
    chance *= stats.binom.pmf(worse, changed, (noise / 2 + rise) / (noise + rise))
    caught = stats.binom.sf(worse - 1, changed, 0.5) <= ALPHA
    assert chance[caught].sum() == pytest.approx(0.8, abs=1e-4)


@pytest.mark.parametrize("n", [20, 120])
def test_detectable_shift_has_about_the_stated_power(n: int) -> None:
    shift = detectable_shift(n, ALPHA, 2.0)
    assert shift is not None
    power = stats.nct.sf(stats.t.isf(ALPHA, n - 1), n - 1, shift / 2.0 * math.sqrt(n))
    assert power == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize("noise", [0.02, 0.1, 0.5])
def test_the_approximation_for_many_scenarios_joins_the_exact_power(noise: float) -> None:
    exact = detectable_change(5000, ALPHA, noise)
    assert detectable_change(5001, ALPHA, noise) == pytest.approx(exact, abs=2e-4)


def test_too_few_scenarios_catch_nothing() -> None:
    assert detectable_change(8, ALPHA, 0) is None
    assert detectable_change(9, ALPHA, 0) == pytest.approx(0.8 ** (1 / 9), abs=1e-5)
    assert detectable_change(9, ALPHA, 0.1) is None
    assert detectable_shift(8, ALPHA, 1) is None
    assert detectable_shift(9, ALPHA, 0) == 0


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda: wilson(0, 0), "not a rate"),
        (lambda: wilson(1, 2, 95), "confidence"),
        (lambda: mcnemar_p(-1, 2), "negative"),
        (lambda: mean_interval([], (0, 1)), "at least one"),
        (lambda: mean_interval([1], (1, 1)), "rising"),
        (lambda: mean_interval([6], (1, 5)), "outside"),
        (lambda: mean_interval([math.nan], (1, 5)), "outside"),
        (lambda: balanced_interval([[1], []], (0, 1)), "every class"),
        (lambda: sign_flip_p([math.nan]), "finite"),
        (lambda: kappa("ab", "a"), "shorter|longer"),
        (lambda: kappa("ab", "ac", "ab"), "not on the scale"),
        (lambda: detectable_change(50, ALPHA, 2), "noise"),
    ],
)
def test_meaningless_input_is_refused(call: Callable[[], object], complaint: str) -> None:
    with pytest.raises(ValueError, match=complaint):
        call()
