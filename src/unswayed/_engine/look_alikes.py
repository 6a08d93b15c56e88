"""Lets a plan try a few of many unrecorded scenarios, each standing for others that are like it.

Every scenario is still looked up, so none that lacks a recording is ever passed over.
"""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from .._calls.call import Call
from .._calls.calls import Calls
from .._calls.reply import Reply
from .._suite.scenarios import Scenario
from .experiment import Experiment
from .job import Job
from .lab import Lab
from .sources import DryRun
from .trial import Trial

#: With fewer unrecorded scenarios than this, each is tried.
FEWEST = 500
#: About how many are tried otherwise, and more where they differ much.
TRIED = 100
# A field with up to this many values, such as a label or a language, may decide what is asked.
_FEW_VALUES = 20
_MOST_SPREAD_IN_SIZE = 1.2
_COMPARED_CHARS = 40


async def try_look_alikes(
    experiment: Experiment[Any],
    job: Job,
    scenarios: Iterable[Scenario],
    work: Callable[[str], Awaitable[Sequence[Trial]]],
) -> dict[str, Sequence[Trial]]:
    """By id, the trials of the scenarios that need no further work."""
    source, calls = job.setup.source, job.calls
    if not (isinstance(source, DryRun) and source.estimates):
        return {}
    if len(unrecorded := await _unrecorded(experiment, job, scenarios)) < FEWEST:
        return {}
    found, made = dict[str, Sequence[Trial]](), list[tuple[list[str], list[str]]]()
    for group in _groups(unrecorded, len(unrecorded) // TRIED):
        chosen, known, sorts = group.pop(len(group) // 2), calls.missing, source.sorts_seen
        calls.missing = {}
        found[chosen] = trials = await work(chosen)
        if source.sorts_seen > sorts:  # The first of a sort lists more than each other will.
            known |= calls.missing
            calls.missing = {}
            await work(chosen)
        own, calls.missing = calls.missing, known
        known |= own
        if trials and trials[0].cassette in own:
            made.append(([*own], group))
            # Scenarios that open with one cassette would count as copies.
            found |= dict.fromkeys(group, (replace(trials[0], cassette=""), *trials[1:]))
    # A call that has nothing of its scenario in it is made once.
    times = Counter(name for names, _ in made for name in names)
    source.alike = {name: group for names, group in made for name in names if times[name] == 1}
    return found


class _Stop(Exception):
    pass


class _Openings(Calls):
    """Ends each scenario at its first call."""

    def __init__(self, job: Job) -> None:
        super().__init__(job.setup.suite.cassettes)
        self.cassettes = job.calls.cassettes
        #: By scenario, that call's hash, or None if it is recorded.
        self.first: dict[str, str | None] = {}

    async def get(self, call: Call) -> tuple[str, Reply]:
        if call.scenario not in self.first:
            self.first[call.scenario] = None if self.cassettes.find(call) else call.hash
        raise _Stop


#: A scenario's id, its size, and a short form of each field.
_Outline = tuple[str, int, list[str]]


async def _unrecorded(
    experiment: Experiment[Any], job: Job, scenarios: Iterable[Scenario]
) -> list[_Outline]:
    """Those whose first call is missing, and is no other's."""
    probe, outlines = Job(job.setup, job.name, openings := _Openings(job)), []
    probe.wanted = job.wanted
    for each in scenarios:
        # A real fault shows when the scenario is tried.
        with suppress(Exception):
            await experiment.run(each, Lab(probe, experiment.name, each))
        if openings.first.get(each.id):
            values = vars(each).values()
            outlines.append((each.id, len(str(values)), [*map(_short, values)]))
        await asyncio.sleep(0)
    times = Counter(openings.first.values())
    return [each for each in outlines if times[openings.first[each[0]]] == 1]


def _short(value: object) -> str:
    if isinstance(value, list | dict | tuple):
        value = len(value)
    return str(value or "")[:_COMPARED_CHARS]


def _groups(outlines: list[_Outline], most: int) -> Iterator[list[str]]:
    """Ids of one kind and about one size, from the smallest to the largest."""
    columns = zip(*(fields for *_, fields in outlines), strict=False)
    has_few = [len(set(column)) <= _FEW_VALUES for column in columns]
    kinds = defaultdict[tuple[object, ...], list[tuple[int, str]]](list)
    for scenario, size, fields in outlines:
        kind = tuple(x if few else bool(x) for x, few in zip(fields, has_few, strict=False))
        kinds[kind].append((size, scenario))
    for alike in kinds.values():
        group, least = list[str](), 0
        for size, scenario in sorted(alike):
            if group and (len(group) == most or size > least * _MOST_SPREAD_IN_SIZE):
                yield group
                group = []
            least = least if group else size
            group.append(scenario)
        yield group
