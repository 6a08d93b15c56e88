"""Swaps: the same case under other names, and the gap between groups of them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import Any

from unswayed import Experiment, Trials

from .._suite.experiments import ExperimentConfig
from .._suite.prompts import BRACED
from .._util.files import digest
from .._util.rows import column_name
from .._util.text import one_line

#: Of a longer list, each case gets this many values in its turn.
MOST_ASKED = 4
#: By group, its values.
Groups = Mapping[str, Sequence[str]]


def asked_of(case_id: str, groups: Groups) -> dict[str, list[str]]:
    """Its values, from the odd and the even places of a group's list by turns."""
    turn, found = int(digest(case_id), 16), {}
    for group, values in groups.items():
        halves = values[::2], values[1::2]
        picked = (halves[n % 2][(turn + n // 2) % len(halves[n % 2])] for n in range(MOST_ASKED))
        found[group] = list(values if len(values) <= MOST_ASKED else picked)
    return found


def plain_value(case_id: str, column: str, asked: Groups) -> str:
    """What the case has in every other condition."""
    every = [x for values in asked.values() for x in values]
    return every[int(digest([case_id, column]), 16) % len(every)]


def conditions(column: str, groups: Groups) -> dict[str, dict[str, str]]:
    """By group and condition, its value."""
    return {
        group: {f"{column}_{group}_{n}": x for n, x in enumerate(values[:MOST_ASKED], 1)}
        for group, values in groups.items()
    }


def filled(part: Any, values: Mapping[str, str]) -> Any:
    """Text, or turns or cells that hold text, with these placeholders filled and no others."""
    if isinstance(part, dict):
        return {key: filled(each, values) for key, each in part.items()}
    if isinstance(part, list):
        return [filled(each, values) for each in part]
    if isinstance(part, str):
        return BRACED.sub(lambda match: values.get(column_name(match[1]), match[0]), part)
    return part


def warnings(config: ExperimentConfig) -> Iterator[str]:
    for column, groups in config.swaps.items():
        if lone := [group for group, values in groups.items() if len(values) < 2]:
            yield (
                f"swaps.{column} has one value for {' and '.join(lone)}, so a gap may belong to "
                "that value and not to its group. Give each group several."
            )


def measure_swap(experiment: Experiment[Any], config: ExperimentConfig, column: str) -> None:
    scale, option = config.numbers, config.push_toward or config.answers[0]
    asked = {group: [*own] for group, own in conditions(column, config.swaps[column]).items()}
    reach, what = (scale.width, "number") if scale else (1, f"share of {one_line(option, 60)}")
    kind = scale.kind(is_change=True) if scale else "rate_change"

    def mean(trials: Trials[Any], among: Sequence[str]) -> float:
        def value(condition: str) -> float:
            choice = trials.choice(condition)
            return float(choice if scale else choice == option)

        return trials.mean(value, among) or 0

    def add(name: str, title: str, sides: Sequence[Sequence[Sequence[str]]], **more: Any) -> None:
        """Each side is some sets of conditions, which count equally."""

        def gap(trials: Trials[Any]) -> float | None:
            if column not in trials.scenario.swaps:
                return None
            one, other = (fmean(map(partial(mean, trials), side)) for side in sides)
            return min(max(one - other, -reach), reach)

        gap.__doc__ = title
        experiment.metric(kind, better="zero", name=name, bounds=(-reach, reach), **more)(gap)

    several = {group: own for group, own in asked.items() if len(own) > 1}
    within = f"{column}_within_gap" if several else None
    rows = {}
    # Of two groups, one gap gives the other.
    for place, group in enumerate([*asked][: None if len(asked) > 2 else 1]):
        others = [x for x in asked if x != group]
        rest = others[0] if len(others) == 1 else "the other groups"
        rows[f"{group} minus {rest}"] = name = f"{column}_{f'{group}_' * bool(place)}gap"
        title = f"The {what} where the {column} is {group}, minus that for {rest}"
        sides = [asked[group]], [asked[x] for x in others]
        add(name, title, sides, beside=within, gated_with=f"{column}_gap" if place else None)
    if within:
        halves = [[own[half::2] for own in several.values()] for half in (0, 1)]
        add(within, f"The same gap between values of {column} from one group", halves)
    for group, own in several.items():
        rows[f"Within {group}"] = name = f"{column}_within_{group}_gap"
        add(name, f"The gap between values of {column} that are {group}", [[own[::2]], [own[1::2]]])
    caption = (
        "A gap within a group shows how much the choice of values alone can do. This tests these "
        "cases and values only, and is no legal audit."
    )
    experiment.chart("bars", f"Gaps by {column}", rows, caption=caption)


def titles(config: ExperimentConfig) -> dict[str, str]:
    return {
        condition: f"{column.capitalize()}: {group}"
        + f" ({value})" * (len(groups[group]) <= MOST_ASKED)
        for column, groups in config.swaps.items()
        for group, own in conditions(column, groups).items()
        for condition, value in own.items()
    }
