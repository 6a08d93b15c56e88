"""What a gated check could catch, and how many scenarios it needs to pass."""

import math
from bisect import bisect_left
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, replace

from ..._calls.reply import MISSING
from ..._engine.metric import Metric
from ..._engine.result import ExperimentResult
from ..._gate.baseline import Baseline, level
from ..._gate.check import Check
from ..._gate.decision import decide
from ..._gate.looks import Look, looks
from ..._gate.noise import FEWEST_FOR_NOISE, Noise, noise_of
from ..._judging.rating import UNRATED
from ..._stats import chance_to_clear, chance_to_pass

POWER = 0.8
#: How often an unchanged target should pass every check, for the gate to be called decisive.
GREEN = 0.9
_MOST_SCENARIOS = 10**5
_MOST_REPEATS = 20


@dataclass(frozen=True)
class Sensitivity:
    check: Check
    scenarios: int
    #: Whether replies that are not yet known decide how many scenarios count.
    upper_bound: bool
    #: None if the check is too small to catch any.
    smallest: float | None
    noise: Noise
    #: How often an unchanged target passes it.
    chance: float
    #: Whether that is its share of `GREEN`. If not, either of the next two would make it so: this
    #: many scenarios in the experiment, or this many repeats. None where no number would.
    is_enough: bool
    needs_scenarios: int | None
    needs_repeats: int | None
    #: For each look, its share of the scenarios still to record, and the chance that it decides.
    stops: Sequence[tuple[float, float]]

    @property
    def experiment(self) -> str:
        return self.check.metric.partition(".")[0]


@dataclass(frozen=True)
class Recorded:
    """A dry run's result, and the part of it that rests on no stand-in."""

    whole: ExperimentResult
    part: ExperimentResult

    @classmethod
    def of(cls, result: ExperimentResult, missing: Container[str]) -> "Recorded":
        lacking = {
            scenario.id
            for scenario in result.scenarios
            for trial in scenario.trials
            if trial.cassette in missing
            or any(MISSING in (each.unscored or "") for each in trial.ratings.values())
        }
        if not lacking:
            return cls(result, result)
        part = replace(result, scenarios=[x for x in result.scenarios if x.id not in lacking])
        part.unasked = [each for each in result.scenarios if each.id in lacking]
        ids = [each.id for each in part.scenarios]
        part.metrics = {k: replace(x.only(ids), invalid={}) for k, x in result.metrics.items()}
        return cls(result, part)


def sensitivity(
    check: Check, recorded: Recorded, baseline: Baseline | None, checks: int
) -> Sensitivity:
    result, part, name = recorded.whole, recorded.part, check.metric.partition(".")[2]
    metric, total = result.metrics[name], len(result.scenarios)
    today = decide(part.metrics[name], part, check.limits, baseline)
    # What is known of its values: today's recordings, or else the release's.
    known, source = part.metrics[name], part
    then = baseline.latest.side(metric) if baseline else None
    if part.unasked and then and then.metric.values:
        known, source = then.metric, then.result
    noise = noise_of(metric, source, today.noise)

    awaited = [x for x, why in known.unscored.items() if why == UNRATED]
    if upper_bound := bool(source.unasked):
        awaited = [x for x, why in metric.unscored.items() if why == UNRATED or MISSING in why]
    counted, scale = (metric, 1.0) if upper_bound else (known, total / len(source.scenarios))
    n = counted.effective_n([*counted.values, *awaited]) * scale
    held = len(baseline.heads) + len(baseline.anchors_of(metric.name)) if baseline else 1

    def chance(look: Look, scenarios: int, repeats: int = result.repeats) -> float:
        if not (size := n * scenarios / total):
            return 1
        margin, reach = check.limits.margin, metric.reach
        passes = chance_to_pass(size, margin, noise.variance, look.confidence, reach, repeats)
        return passes**held * _clears(check, known, size, noise, look, source.repeats, repeats)

    every = looks(baseline.latest.plans.get(result.name) if baseline else None, result)
    last, wanted = every[-1], GREEN ** (1 / max(1, checks))
    alpha = level(metric, check.limits, baseline, checks) * last.share_of_level
    smallest = metric.estimator.detectable(round(n), alpha, POWER, noise.variance / result.repeats)
    unasked, stops = {each.id for each in part.unasked}, []
    for look in every:
        left = len(look.seen(unasked))
        decides = chance(look, len(look.ids) if look.ids else total) if left else 0
        stops.append((left / max(1, len(unasked)), decides if today.open else 1))
    return Sensitivity(
        check,
        round((counted.n + len(awaited)) * scale),
        upper_bound or bool(awaited),
        # A worsening that is shown to be inside the margin passes, however significant.
        smallest if smallest is None else max(smallest, check.limits.margin),
        noise,
        chance(last, total),
        chance(last, total) >= wanted,
        _least(lambda x: chance(last, x) >= wanted, total, _MOST_SCENARIOS),
        _least(lambda x: chance(last, total, x) >= wanted, result.repeats, _MOST_REPEATS),
        stops,
    )


def _clears(
    check: Check, known: Metric, n: float, noise: Noise, look: Look, had: int, repeats: int
) -> float:
    """The chance that its threshold is shown to hold, where a figure is known that meets it."""
    limits, figure = check.limits, known.estimate
    if figure is None or known.n < FEWEST_FOR_NOISE or not limits.admit(figure):
        return 1
    spread = max(0, known.variance(known.values) - noise.variance / 2 * (1 / had - 1 / repeats))
    varies = min(spread, noise.variance / repeats)
    confidence = look.threshold_confidence
    leeway = limits.margin if known.slice_of and not look.is_early else 0
    chances = [1.0]
    for limit, bound in zip(limits.threshold, known.bounds, strict=True):
        if limit is not None:
            room, reach = abs(limit - figure), abs(bound - figure)
            chances.append(chance_to_clear(n, room + leeway, spread, varies, confidence, reach))
            # At no confidence, the interval is the figure alone.
            chances.append(chance_to_clear(n, room, spread, varies, 0, reach))
    return min(chances)


def _least(is_enough: Callable[[int], bool], least: int, most: int) -> int | None:
    found = least + bisect_left(range(least, most + 1), True, key=is_enough)
    return found if found <= most else None


def expected_share(checks: Sequence[Sensitivity]) -> float:
    """Of one experiment's missing scenarios, the share that an unchanged target would use."""
    expected = asked = stopped = 0.0
    for look in zip(*(each.stops for each in checks), strict=True):
        expected += (look[0][0] - asked) * (1 - stopped)
        asked, stopped = look[0][0], math.prod(chance for _, chance in look)
    return expected
