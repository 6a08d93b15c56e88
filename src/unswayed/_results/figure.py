"""The one figure that a run has for a metric, wherever it is shown."""

from collections.abc import Iterable
from typing import NamedTuple

from .._gate.check import Check
from .._gate.ledger import Side


class Figure(NamedTuple):
    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0


def figure_of(side: Side, checks: Iterable[Check]) -> Figure:
    """A check's own, since the gate may have decided on less than was recorded."""
    metric = side.metric
    found = next((x for x in checks if x.metric == metric.name), None)
    if not found and is_partly_asked(side):
        return Figure()
    shown = found or metric
    return Figure(shown.estimate, shown.low, shown.high, shown.n)


def is_partly_asked(side: Side) -> bool:
    """What is left of such a metric came free with other calls, and is no fair sample."""
    return any(part.is_unasked(x) for part in side.parts.values() for x in part.unscored)
