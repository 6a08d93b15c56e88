"""Any number of targets or releases side by side, with who is reliably better than whom."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import permutations

from .._engine.estimators import Kind
from .._engine.metric import Better
from .._gate.baseline import better_way
from .._gate.check import RUN_FALSE_ALARMS, UNSCORED_AT_MOST, Check, Limits
from .._gate.comparison import Comparison
from .._gate.ledger import Side
from .._gate.limits import hold_unscored
from .._gate.looks import Look
from .bill import price_of
from .figure import figure_of
from .selection import Selection


@dataclass
class Column:
    #: As RELEASE:TARGET.
    label: str
    target: str
    #: For one call to the target itself, where known.
    dollars: float | None
    seconds: float | None


@dataclass
class Cell:
    estimate: float | None
    low: float | None
    high: float | None
    n: int
    #: Whether the figure means nothing, as when the target gave one answer to everything.
    invalid: bool
    #: Why its figure may flatter it, if too many of its replies are unscored. It then beats nobody.
    unscored: str | None
    #: The places of the sides that it is reliably better than, and that it cannot be paired with.
    beats: list[int] = field(default_factory=list)
    unpaired: list[int] = field(default_factory=list)


@dataclass
class Row:
    metric: str
    title: str
    kind: Kind
    #: One for each side. None where a side lacks the metric.
    cells: list[Cell | None]


@dataclass
class Table:
    sides: list[Column]
    rows: list[Row]


def table(selections: list[Selection], *, all_metrics: bool = False) -> Table:
    """A column for each target of each selection, and a row for each metric that any gated.

    The whole table has one chance in twenty of calling any side better than an equal one.
    """
    chosen = {x.label(target): (x, target) for x in selections for target in x.targets}
    checks = [x.run.checks_of(target) for x, target in chosen.values()]
    limits = {check.metric: check.limits for own in checks for check in own}
    metrics: dict[str, dict[int, Side]] = {}
    for place, (selection, target) in enumerate(chosen.values()):
        for result in selection.run.results_of(target).values():
            for metric in result.metrics.values():
                if all_metrics or metric.name in limits:
                    metrics.setdefault(metric.name, {})[place] = Side(result, metric)
    tests = sum(len(sides) * (len(sides) - 1) for sides in metrics.values())
    rows = []
    for name, sides in metrics.items():
        first = next(iter(sides.values())).metric
        better = better_way(first, limits[name]) if name in limits else first.better
        cells = {place: _cell(x, checks[place], limits.get(name)) for place, x in sides.items()}
        _pair(cells, sides, better, RUN_FALSE_ALARMS / max(1, tests))
        rows.append(Row(name, first.title, first.kind, [*map(cells.get, range(len(chosen)))]))
    return Table([column(selection, target) for selection, target in chosen.values()], rows)


def _cell(side: Side, checks: Sequence[Check], limits: Limits | None) -> Cell:
    """A side that did not gate the metric is held to the gate's limit on unscored replies too."""
    metric, figure = side.metric, figure_of(side, checks)
    check = next((x for x in checks if x.metric == metric.name and not metric.gated_with), None)
    if not check:
        limits = limits or Limits(None, None, metric.estimator.margin, UNSCORED_AT_MOST)
        check = Check("", metric.name, *figure, 0, None, None, "passed", "", metric.kind, limits)
        hold_unscored(check, side, Look(), RUN_FALSE_ALARMS)
    return Cell(*figure, bool(metric.invalid), check.failures.get("unscored"))


def _pair(
    cells: dict[int, Cell], sides: dict[int, Side], better: Better | None, alpha: float
) -> None:
    valid = [place for place, cell in cells.items() if cell.n and not cell.invalid]
    for one, other in permutations(valid, 2):
        limits = Limits(None, None, sides[one].metric.estimator.margin, 1)
        pair = Comparison(sides[one], sides[other], "", better, limits, alpha)
        if pair.mismatch or not pair.changes:
            cells[one].unpaired.append(other)
        elif better and not cells[one].unscored and pair.at(Look())[0].improved:
            cells[one].beats.append(other)


def column(selection: Selection, target: str) -> Column:
    model = selection.run.targets[target].cast["target"]
    results = selection.run.results_of(target).values()
    used = [result.usage[model.name] for result in results if model.name in result.usage]
    calls, prices = sum(x.calls for x in used), [price_of(model, x) for x in used]
    dollars = sum(filter(None, prices)) / calls if calls and None not in prices else None
    timed = sum(x.timed_calls for x in used)
    seconds = sum(x.seconds for x in used) / timed if timed else None
    return Column(selection.label(target), target, dollars, seconds)
