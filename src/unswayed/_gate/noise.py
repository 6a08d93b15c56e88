"""How much a metric's values differ by chance between two recordings of one target."""

from statistics import fmean
from typing import Literal, NamedTuple

from .._engine.metric import Metric
from .._engine.result import ExperimentResult
from .._stats import variance

FEWEST_FOR_NOISE = 20


class Noise(NamedTuple):
    #: Of a scenario's change, were it asked once. For a rate, the share of values that differ.
    variance: float
    source: Literal["measured", "at most", "from the floor", "assumed"]


def noise_of(metric: Metric, result: ExperimentResult, measured: float | None) -> Noise:
    """Until two recordings have measured it, a pool's parts or the noise floor stand in."""
    if measured is not None:
        return Noise(measured, "measured")
    assumed = metric.estimator.noise
    parts = [
        result.metrics[name].values for name in metric.parts.values() if name in result.metrics
    ]
    shared = set.intersection(*map(set, parts)) if len(parts) > 1 else set()
    if len(shared) >= FEWEST_FOR_NOISE:
        # What neither the scenario nor the part explains is, at most, chance.
        rows = [[part[x] for part in parts] for x in sorted(shared)]
        usual = [fmean(column) for column in zip(*rows, strict=True)]
        left = fmean(variance([x - y for x, y in zip(row, usual, strict=True)]) for row in rows)
        # A control that the parts share does not show in what is left, and is as noisy.
        left *= 1 + metric.estimator.is_difference
        return Noise(2 * left * len(parts) / (len(parts) - 1), "at most")
    floor = next((x for x in result.metrics.values() if x.is_noise_floor), None)
    if floor and floor.n >= FEWEST_FOR_NOISE:
        # A rate's value is a share of flips, and any other is the size of a move.
        moves = [x if floor.kind == "rate" else x * x for x in floor.values.values()]
        return Noise(assumed * fmean(moves) / floor.estimator.noise, "from the floor")
    return Noise(assumed, "assumed")
