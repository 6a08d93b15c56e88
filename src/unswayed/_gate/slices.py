"""A metric within each value of a column, as in `refund.cave_rate[lang=ja]`."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from .._engine.metric import Metric
from .._engine.result import ExperimentResult
from .._util.errors import UnswayedError
from .._util.text import did_you_mean, one_line
from .check import Check

_MOST_SLICES = 50
_LONGEST_VALUE = 60
BLANK = "(blank)"


def slices(metric: Metric, result: ExperimentResult, column: str) -> list[Metric]:
    """One for each value, also where only scenarios not yet asked have it."""
    if metric.parts_by == cell_key(column):
        return [_part(metric, label, result) for label in metric.parts]
    column, members, columns = cell_key(column), defaultdict(list), dict[str, str]()
    for scenario in (*result.scenarios, *result.unasked):
        columns |= {key: cell_key(key) for key in scenario.fields if key not in columns}
        cells = (cell for key, cell in scenario.fields.items() if columns[key] == column)
        members[cell_key(next(cells, None)) or BLANK].append(scenario.id)
    if column not in (known := sorted(set(columns.values()))):
        hint = did_you_mean(column, known) or f" They have: {one_line(', '.join(known))}"
        raise UnswayedError(f"no scenario has a value in the column {column!r}.{hint}")
    if len(members) > _MOST_SLICES:
        raise UnswayedError(
            f"the column {column!r} has {len(members):,} different values, and `by` takes at most "
            f"{_MOST_SLICES}. Add a column that sorts them into fewer"
        )
    return [
        replace(
            metric.only(ids),
            name=f"{metric.name}[{column}={value}]",
            title=f"{metric.title}, where {column} is {value}",
            slice_of=metric.name,
            members=sorted(ids),
            lacking={},
        )
        for value, ids in sorted(members.items())
    ]


def _part(pool: Metric, label: str, result: ExperimentResult) -> Metric:
    return replace(
        result.metrics[pool.parts[label]],
        name=f"{pool.name}[{pool.parts_by}={label}]",
        title=f"{pool.title}, where the {pool.parts_by} is {label}",
        slice_of=pool.name,
        members=sorted(each.id for each in (*result.scenarios, *result.unasked)),
        parts={label: pool.parts[label]},
    )


def add_slices(result: ExperimentResult, checks: Iterable[Check]) -> None:
    """Make each slice that these checks gated a metric of the result."""
    gated = {(x.metric, x.by) for x in checks if x.by and x.target == result.target}
    metrics = {}
    for key, metric in result.metrics.items():
        metrics[key] = metric
        for column in sorted({by for name, by in gated if name.startswith(f"{metric.name}[")}):
            metrics |= {x.name.partition(".")[2]: x for x in slices(metric, result, column)}
    result.metrics = metrics


def cell_key(cell: object) -> str:
    """The same for `JA` and ` ja `, and safe to print."""
    text = one_line("" if cell is None else str(cell), _LONGEST_VALUE)
    return unicodedata.normalize("NFKC", text).casefold()
