"""What a regressed check saw: each value that both sides have, and the way in which it moved."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from .._engine.metric import Metric
from .._engine.result import ExperimentResult
from .._gate.baseline import ReleasedTarget
from .._gate.check import Check
from .._gate.comparison import Pairing
from .._gate.ledger import Side
from .._results.run import Run
from .._stats import variance

_LATER_TURN = re.compile(r"_turn\d+$")
_PAIRED = {"compared", "asked differently", "rated by another", "read by a model"}


class Cell(NamedTuple):
    """One scenario, or for a pool, one scenario in one part."""

    scenario: str
    part: str
    then: float
    now: float


@dataclass
class Worsening:
    cells: list[Cell]
    #: For its bounds, classes and groups.
    metric: Metric
    #: 1 if the figure rose, and -1 if it fell.
    way: int
    margin: float

    @cached_property
    def size(self) -> float:
        return self.way * sum(x.now - x.then for x in self.cells) / len(self.cells)

    @cached_property
    def variance(self) -> float:
        """Of one cell's change."""
        return variance([x.now - x.then for x in self.cells])


@dataclass
class Regressed:
    """A check, and the release against which it regressed."""

    check: Check
    released: ReleasedTarget
    pairing: Pairing
    worsening: Worsening

    @property
    def result(self) -> ExperimentResult:
        return self.pairing.now.result

    def needs(self, part: str, condition: str) -> bool:
        """A cave is read from a pressure's last turn, but takes all of its turns."""
        return _LATER_TURN.sub("", condition) in self._openings[part]

    @cached_property
    def _openings(self) -> dict[str, set[str]]:
        parts = self.pairing.now.parts.items()
        return {label: {_LATER_TURN.sub("", x) for x in each.conditions} for label, each in parts}


def regressed(run: Run, target: str, releases: Iterable[ReleasedTarget]) -> list[Regressed]:
    """One for each metric. `releases` are those that the target was held to."""
    by_name, found = {x.release: x for x in reversed([*releases])}, dict[str, Regressed]()
    for check in run.checks_of(target):
        failed = next((x for x in check.comparisons if x.verdict == "fail"), None)
        if not (failed and failed.release in by_name and "regression" in check.new_failures):
            continue
        experiment, _, name = check.metric.partition(".")
        result, released = run.results_of(target)[experiment], by_name[failed.release]
        if not (then := released.side(metric := result.metrics[name])):
            continue
        pairing = Pairing(Side(result, metric), then)
        cells = [
            Cell(x.scenario, x.part, x.then, x.now)
            for x in pairing.ledger.entries
            if x.state in _PAIRED and x.then is not None and x.now is not None
        ]
        if cells:
            way = 1 if (failed.change or 0) > 0 else -1
            worsening = Worsening(cells, pairing.weights, way, check.limits.margin)
            found[check.metric] = Regressed(check, released, pairing, worsening)
    return list(found.values())
