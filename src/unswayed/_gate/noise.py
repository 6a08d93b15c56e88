"""How much a metric's values differ by chance between two recordings of one target."""

from typing import Literal, NamedTuple

from .._engine.estimators import ASSUMED_NOISE
from .._engine.metric import Metric
from .._engine.result import ExperimentResult

FEWEST_FOR_NOISE = 20
_FLOOR = "noise_floor"


class Noise(NamedTuple):
    #: Of a scenario's change, were it asked once. For a rate, the share of values that differ.
    variance: float
    source: Literal["measured", "from the floor", "assumed"]


def noise_of(metric: Metric, result: ExperimentResult, measured: float | None) -> Noise:
    """Until two recordings have measured it, the experiment's own noise floor stands in."""
    if measured is not None:
        return Noise(measured, "measured")
    floor, assumed = result.metrics.get(_FLOOR), metric.estimator.noise
    if floor and floor.kind == "rate" and floor.n >= FEWEST_FOR_NOISE:
        return Noise(assumed * (floor.estimate or 0) / ASSUMED_NOISE, "from the floor")
    return Noise(assumed, "assumed")
