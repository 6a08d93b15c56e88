"""What a gated check could catch, and how many scenarios it needs to pass."""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from ..._calls.reply import MISSING
from ..._engine.metric import Metric
from ..._engine.result import ExperimentResult
from ..._engine.sources import PlannedCall
from ..._gate.baseline import Baseline, level, shares
from ..._gate.check import Check
from ..._gate.comparison import resolution_of
from ..._gate.decision import decide_all
from ..._gate.looks import Look, looks_at
from ..._gate.noise import Noise, noise_of
from ..._judging.rating import UNRATED
from ..._stats import chance_to_pass

POWER = 0.8
#: How often an unchanged target should pass every check, for the gate to be called decisive.
GREEN = 0.9
_MOST_SCENARIOS = 10**5
_MOST_REPEATS = 20
# Most values are good, so filling with the worst is wrong about this often.
_FILLED_WRONGLY = 0.8


@dataclass(frozen=True)
class Sensitivity:
    check: Check
    scenarios: int
    #: Whether replies that are not yet known decide how many scenarios count.
    upper_bound: bool
    resolution: float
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
    #: The calls of the target that are missing from it.
    missing: Sequence[PlannedCall] = ()

    @classmethod
    def of(cls, result: ExperimentResult, missing: Mapping[str, PlannedCall]) -> "Recorded":
        lacking = {
            scenario.id
            for scenario in result.scenarios
            for trial in scenario.trials
            if trial.cassette in missing
            or any(MISSING in (each.unscored or "") for each in trial.ratings.values())
        }
        asked = {trial.cassette for trial in result.trials()}
        lacking.update(x for name in asked & missing.keys() for x in missing[name].alike)
        if not lacking:
            return cls(result, result)
        part = replace(result, scenarios=[x for x in result.scenarios if x.id not in lacking])
        part.unasked = [each for each in result.scenarios if each.id in lacking]
        ids = [each.id for each in part.scenarios]
        part.metrics = {k: replace(x.only(ids), invalid={}) for k, x in result.metrics.items()}
        steps = {name.rpartition("/")[0] for name in asked}
        return cls(result, part, [x for k, x in missing.items() if k.rpartition("/")[0] in steps])


def families(checks: Sequence[Check]) -> list[list[Check]]:
    """The checks of each `gate` call, with the one that it was given first."""
    return [
        [whole, *(x for x in checks if (x.part_of, x.test) == (whole.metric, whole.test))]
        for whole in checks
        if not whole.part_of
    ]


def sensitivities_of(
    family: Sequence[Check], recorded: Recorded, baseline: Baseline | None, every: Sequence[Check]
) -> list[Sensitivity]:
    """`every` has all the checks that a release of this target would gate."""
    result, part = recorded.whole, recorded.part
    names = [check.metric.partition(".")[2] for check in family]
    gated = [(part.metrics[name], x.limits) for name, x in zip(names, family, strict=True)]
    today = decide_all(gated, part, baseline)
    metrics = [result.metrics[name] for name in names]
    weight = max(1, sum(each.weight for each in every))
    levels = [x.of_the_run if baseline else x.weight / weight for x in shares(metrics, baseline)]
    looks = _calls_by_look(metrics[0], recorded, baseline)
    return [
        _sensitivity(
            check, now, recorded, baseline, looks, share, GREEN ** (1 / len(every or family))
        )
        for check, now, share in zip(family, today, levels, strict=True)
    ]


def _sensitivity(
    check: Check,
    today: Check,
    recorded: Recorded,
    baseline: Baseline | None,
    looks: Mapping[Look, float],
    share: float,
    wanted: float,
) -> Sensitivity:
    result, part, name = recorded.whole, recorded.part, check.metric.partition(".")[2]
    metric, total = result.metrics[name], len(result.scenarios)
    # What is known of its values: today's recordings, or else the release's.
    known, source = part.metrics[name], part
    then = baseline.latest.side(metric) if baseline else None
    if part.unasked and then and then.metric.values:
        known, source = then.metric, then.result
    whole = source.metrics.get((check.part_of or "").partition(".")[2])
    noise = noise_of(whole if whole and whole.parts else known, source, today.noise)

    awaited = [x for x, why in known.unscored.items() if why == UNRATED]
    if upper_bound := bool(source.unasked):
        awaited = [x for x, why in metric.unscored.items() if why == UNRATED or MISSING in why]
    counted, scale = (metric, 1.0) if upper_bound else (known, total / len(source.scenarios))
    n = counted.effective_n([*counted.values, *awaited]) * scale
    held = len(baseline.heads) + len(baseline.anchors_of(metric)) if baseline else 1
    parts, margin = max(1, len(metric.parts)), check.limits.margin
    resolution = resolution_of(metric, check.limits, n, result.repeats, is_part=bool(check.part_of))
    alpha = level(metric, check.limits, baseline, share)
    # A value that is missing by chance is filled in on both sides, which adds to the noise.
    lost = sum(map(known.share_missing, known.values)) + len(known.unscored) - len(awaited)
    lost = 0 if upper_bound else lost / max(1, known.n + len(known.unscored))
    variance = noise.variance + 2 * max(0, lost) * metric.reach**2 * _FILLED_WRONGLY

    def chance(look: Look, scenarios: int, repeats: int = result.repeats) -> float:
        if not (size := n * scenarios / total):
            return 1
        asks = max(1, round(metric.asks * _share_of_parts(look)))
        size *= min(1, parts * _share_of_parts(look))
        bound = margin if look.is_early and not check.part_of else resolution
        passes = chance_to_pass(
            size, bound, variance, look.confidence, metric.reach, asks * repeats
        )
        return passes**held

    *_, last = looks
    smallest = metric.estimator.detectable(
        round(n * metric.asks), alpha * last.share_of_level, POWER, variance / result.repeats
    )
    stops = []
    for look, left in looks.items():
        decides = chance(look, len(look.ids) if look.ids else total) if left else 0
        stops.append((left, decides if today.open else 1))
    return Sensitivity(
        check,
        round((counted.n + len(awaited)) * scale),
        upper_bound or bool(awaited),
        resolution,
        # A worsening that is shown to be inside the margin passes, however significant.
        smallest if smallest is None else max(smallest, margin),
        noise,
        # Where the resolution is wider than the margin, a false alarm is the likelier loss.
        min(chance(last, total), 1 - held * alpha * (resolution > margin)),
        chance(last, total) >= wanted,
        _least(lambda x: chance(last, x) >= wanted, total, _MOST_SCENARIOS),
        _least(lambda x: chance(last, total, x) >= wanted, result.repeats, _MOST_REPEATS),
        stops,
    )


def _share_of_parts(look: Look) -> float:
    labels = {label for each in look.parts.values() for label in each}
    return len(next(iter(look.parts.values()))) / len(labels) if labels else 1


def _calls_by_look(
    metric: Metric, recorded: Recorded, baseline: Baseline | None
) -> dict[Look, float]:
    """Of the calls that are missing, the share that each look needs."""
    result = recorded.whole
    whole = result.metrics.get(metric.gated_with or "", metric)
    read = {
        x: label for label, name in whole.parts.items() for x in result.metrics[name].conditions
    }
    # The first trial is made whatever is asked after it, and a part's later turns share its step.
    first = {each.trials[0].cassette for each in result.scenarios if each.trials}
    steps = {
        trial.cassette.split("/")[1]: read[trial.condition]
        for trial in result.trials()
        if trial.condition in read and trial.cassette and trial.cassette not in first
    }
    calls = [(steps.get(x.call.step, ""), (x.call.scenario, *x.alike)) for x in recorded.missing]
    total = max(1, sum(len(scenarios) for _, scenarios in calls))
    return {
        look: sum(look.sees(x, part) for part, scenarios in calls for x in scenarios) / total
        for look in looks_at(metric, result, baseline.latest if baseline else None)
    }


def _least(is_enough: Callable[[int], bool], least: int, most: int) -> int | None:
    found = least + bisect_left(range(least, most + 1), True, key=is_enough)
    return found if found <= most else None


def expected_share(checks: Sequence[Sensitivity]) -> float:
    """Of one experiment's missing scenarios, the share that an unchanged target would use."""
    expected = asked = stopped = 0.0
    # Beside a pool's rounds, a check with one look reads calls that the first round makes too.
    most = max(len(each.stops) for each in checks)
    for look in zip(*(each.stops for each in checks if len(each.stops) == most), strict=True):
        expected += (look[0][0] - asked) * (1 - stopped)
        asked, stopped = look[0][0], math.prod(chance for _, chance in look)
    return expected
