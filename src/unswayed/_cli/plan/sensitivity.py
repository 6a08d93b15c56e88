"""What a gated check could catch, and how many scenarios it needs to pass."""

import math
from bisect import bisect_left
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass

from ..._calls.reply import MISSING
from ..._engine.result import ExperimentResult
from ..._gate.baseline import Baseline, level
from ..._gate.check import Check
from ..._gate.looks import looks
from ..._judging.rating import UNRATED
from ..._stats import chance_to_pass

POWER = 0.8
#: How often an unchanged target should pass every check, for the gate to be called decisive.
GREEN = 0.9
_MOST_SCENARIOS = 10**6
_MOST_REPEATS = 20


@dataclass(frozen=True)
class Sensitivity:
    check: Check
    scenarios: int
    #: Whether replies that are not yet known decide how many scenarios count.
    upper_bound: bool
    #: None if the check is too small to catch any.
    smallest: float | None
    #: The variance of a scenario's change by chance, and whether it comes from recordings.
    noise: float
    measured: bool
    #: What makes it decisive: this many scenarios in the experiment, or else this many repeats.
    #: Both are None if it has enough, and `repeats` also if no number would do.
    needs_scenarios: int | None
    needs_repeats: int | None
    #: For each look, its share of the scenarios and the chance that an unchanged target passes it.
    passes: Sequence[tuple[float, float]]


def sensitivity(
    check: Check,
    result: ExperimentResult,
    baseline: Baseline | None,
    checks: int,
    missing: Container[str],
) -> Sensitivity:
    metric, margin = result.metrics[check.metric.partition(".")[2]], check.limits.margin
    awaited = [x for x, why in metric.unscored.items() if why == UNRATED or MISSING in why]
    stood_in = any(trial.cassette in missing for trial in result.trials())
    n = metric.effective_n([*metric.values, *awaited])
    # Stand-ins for missing replies say nothing of the noise.
    known = (baseline.latest.checks_of(check.metric) if baseline else []) if stood_in else [check]
    measured = next((each.noise for each in known if each.noise is not None), None)
    noise = metric.estimator.noise / result.repeats if measured is None else measured

    every_look = looks(baseline.latest.plans.get(result.name) if baseline else None, result)
    last, asked = every_look[-1], len(result.scenarios)
    alpha = level(metric, check.limits, baseline, checks) * last.share_of_level
    smallest = metric.estimator.detectable(round(n), alpha, POWER, noise)

    def chance(size: float, variance: float, confidence: float = last.confidence) -> float:
        return chance_to_pass(size, margin, variance, confidence, metric.reach)

    wanted = GREEN ** (1 / max(1, checks))
    scenarios = repeats = None
    if n and chance(n, noise) < wanted:
        scenarios = _least(lambda x: chance(n * x / asked, noise) >= wanted, _MOST_SCENARIOS)
        repeats = _least(lambda x: chance(n, noise * result.repeats / x) >= wanted, _MOST_REPEATS)
    shares = [len(look.ids) / asked if look.ids else 1 for look in every_look]
    passes = [
        (share, chance(n * share, noise, look.confidence))
        for share, look in zip(shares, every_look, strict=True)
    ]
    return Sensitivity(
        check,
        metric.n + len(awaited),
        stood_in or bool(awaited),
        # A worsening that is shown to be inside the margin passes, however significant.
        smallest if smallest is None else max(smallest, margin),
        noise,
        measured is not None,
        scenarios,
        repeats,
        passes,
    )


def _least(is_enough: Callable[[int], bool], most: int) -> int | None:
    found = 1 + bisect_left(range(1, most + 1), True, key=is_enough)
    return found if found <= most else None


def expected_share(checks: Sequence[Sensitivity]) -> float:
    """The share of one experiment's scenarios that an unchanged target would use, on average."""
    expected = asked = stopped = 0.0
    for look in zip(*(each.passes for each in checks), strict=True):
        expected += (look[0][0] - asked) * (1 - stopped)
        asked, stopped = look[0][0], math.prod(chance for _, chance in look)
    return expected
