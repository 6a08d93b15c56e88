"""The ledger of one comparison: every case of either side, and what became of it.

To fail, a comparison needs the pairs that were really seen. To pass, it must also pass with what is
missing filled in. Hiding a case that got worse therefore gains nothing.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

from .._engine.metric import Better, Metric
from .._engine.result import ExperimentResult
from .._engine.trial import Trial
from .fingerprint import Differences, replies
from .looks import Look

State = Literal[
    "compared",
    "unscored",
    "not applicable",
    "lost by getting better",
    "added",
    "removed",
    "edited",
    "asked differently",
    "rated by another",
    "read by a model",
    "not asked",
]
#: Today's value is known. It can show a worsening, but not that there is none.
_UNVERIFIED = {"asked differently", "rated by another", "read by a model"}
#: What chance does falls on both sides, and cancels. These do not, so each counts at its worst.
ONE_SIDED = {"added", "removed", "edited", *_UNVERIFIED}

#: By scenario, its value in the release and today.
Pairs = dict[str, tuple[float, float]]


@dataclass(frozen=True)
class Side:
    result: ExperimentResult
    metric: Metric

    @property
    def parts(self) -> dict[str, Metric]:
        """A metric that is no pool is its own one part."""
        named = self.metric.parts.items()
        return {label: self.result.metrics[name] for label, name in named} or {"": self.metric}


class Entry(NamedTuple):
    """One scenario, or for a pool, one scenario in one part."""

    scenario: str
    part: str
    state: State
    then: float | None
    now: float | None
    #: The share of each value that is missing, as when one of its repeats is unscored.
    then_gap: float = 0
    now_gap: float = 0

    @property
    def is_whole(self) -> bool:
        return self.state == "compared" and not (self.then_gap or self.now_gap)


def worse_directions(better: Better | None) -> tuple[int, ...]:
    return {"lower": (1,), "higher": (-1,)}.get(better or "", (1, -1))


@dataclass(frozen=True)
class Ledger:
    entries: list[Entry]
    #: Whether the target is the release's own. An edit to the test can then hide nothing.
    same_target: bool = False

    @classmethod
    def of(cls, now: Side, then: Side, changed: Differences) -> "Ledger":
        return cls(list(_entries(now, then, changed)), not changed.of("target"))

    def at(self, look: Look) -> "Ledger":
        """No look reaches a case that was removed, so each counts them all."""
        if look.ids is None and not look.parts:
            return self
        seen = (x for x in self.entries if x.state == "removed" or look.sees(x.scenario, x.part))
        return replace(self, entries=list(seen))

    def with_edits_from(self, later: "Ledger") -> "Ledger":
        """For an anchor: a case that was added or edited since is held to the later release."""
        own = {x[:2]: x for x in self.entries if x.state not in ONE_SIDED}
        kept = {x[:2]: x for x in later.entries if x.state not in ONE_SIDED}
        return replace(self, entries=list((kept | own).values()))

    @cached_property
    def pairs(self) -> Pairs:
        usable = {"compared", *(() if self.same_target else _UNVERIFIED)}
        return _by_scenario(
            (x.scenario, x.then, x.now)
            for x in self.entries
            if x.state in usable and x.then is not None and x.now is not None
        )

    @cached_property
    def _counted(self) -> list[Entry]:
        excused = {"not asked", *(ONE_SIDED if self.same_target else ())}
        return [x for x in self.entries if x.state not in excused]

    @property
    def has_values(self) -> bool:
        """Whether the release has anything to hold today's run to, or today anything to hide."""
        had = (x.then is not None for x in self.entries if x.state != "lost by getting better")
        return any(had) or any(x.now is not None for x in self._counted)

    @property
    def one_sided(self) -> set[State]:
        return {x.state for x in self._counted if x.state in ONE_SIDED}

    def fills(self, bounds: tuple[float, float], better: Better | None) -> list[Pairs]:
        """Every case, with what is missing filled in: with the worst, and with the best.

        Each shows one kind of hiding. Where both show some, a third fill adds them up.
        """
        if all(x.is_whole for x in self._counted):
            return []
        found: list[Pairs] = []
        for way in worse_directions(better):
            best, worst = bounds[::way]
            both = [self._filled(best, worst, fill) for fill in (worst, best)]
            if _hides_in_both(self._counted, best, worst):
                both.append(self._filled(best, worst, None))
            found += (each for each in both if each and each not in found)
        return found

    def _filled(self, best: float, worst: float, fill: float | None) -> Pairs:
        values = ((x, *_fill(x, best, worst, fill)) for x in self._counted)
        way = worst - best
        filled = _by_scenario(
            (x.scenario, then, now)
            for x, then, now in values
            # Those that chance loses so still offset those that it gains.
            if x.state != "lost by getting better" or (now - then) * way < 0
            if x.then is not None or x.now is not None or x.state in ("added", "removed")
        )
        # New cases on which it does well must not water down the old ones.
        old = {x.scenario for x in self._counted if x.state != "added"}
        return {k: x for k, x in filled.items() if k in old or x[0] != x[1]}

    @property
    def counts(self) -> dict[str, int]:
        """How many scenarios are in each state."""
        if all(x.is_whole for x in self.entries):
            return {"compared": len({x.scenario for x in self.entries})} if self.entries else {}
        entries = defaultdict[str, list[Entry]](list)
        for each in self.entries:
            entries[each.scenario].append(each)

        def state(own: list[Entry]) -> str:
            own = [x for x in own if x.state != "not asked"] or own
            if all(x.state != "compared" for x in own):
                return own[0].state
            return "compared" if all(x.is_whole for x in own) else "compared in part"

        return dict(Counter(map(state, entries.values())))


def _fill(entry: Entry, best: float, worst: float, fill: float | None) -> tuple[float, float]:
    """With no `fill`, each missing value is as far as it can be from the other side's."""
    _, _, state, then, now, then_gap, now_gap = entry
    if entry.is_whole and then is not None and now is not None:
        return then, now
    width, known = worst - best, [x for x in (then, now) if x is not None]
    # Where an amount has gone beyond its scale, the missing one may have gone further still.
    ends = {
        best: next((x - width for x in known if (x - best) * width < 0), best),
        worst: next((x + width for x in known if (x - worst) * width > 0), worst),
    }
    best, worst, fill = ends[best], ends[worst], None if fill is None else ends[fill]
    if state in ONE_SIDED:
        now = now if state == "added" and now is not None else worst
        return _within(abs(width), best if then is None else then, now)

    def filled(value: float | None, gap: float, other: float | None) -> float:
        far = worst if other is None or abs(other - best) <= abs(other - worst) else best
        guess = far if fill is None else fill
        return guess if value is None else value + gap * (guess - value)

    return _within(abs(width), filled(then, then_gap, now), filled(now, now_gap, then))


def _within(reach: float, then: float, now: float) -> tuple[float, float]:
    """One wild amount, on either side, must not outweigh all the other cases."""
    return then, now if abs(now - then) <= reach else then + math.copysign(reach, now - then)


def _hides_in_both(entries: list[Entry], best: float, worst: float) -> bool:
    """Whether what chance could have lost makes the change worse under each of the two fills."""
    lost = [x for x in entries if not x.is_whole and x.state not in ONE_SIDED]
    seen = sum(x.now - x.then for x in lost if x.now is not None and x.then is not None)
    filled = ([_fill(x, best, worst, fill) for x in lost] for fill in (worst, best))
    return all((sum(b - a for a, b in each) - seen) * (worst - best) > 0 for each in filled)


def _by_scenario(values: Iterable[tuple[str, float, float]]) -> Pairs:
    totals: dict[str, tuple[float, float, int]] = {}
    for scenario, then, now in values:
        a, b, n = totals.get(scenario, (0, 0, 0))
        totals[scenario] = a + then, b + now, n + 1
    # A few pairs of values stand for most scenarios.
    means = {(a, b, n): (a / n, b / n) for a, b, n in set(totals.values())}
    return {scenario: means[total] for scenario, total in totals.items()}


def _entries(now: Side, then: Side, changed: Differences) -> Iterator[Entry]:
    members, earlier = (set(x.metric.members) if x.metric.slice_of else None for x in (now, then))
    unasked = {*now.result.unsampled, *(each.id for each in now.result.unasked)}
    new = changed.added.union(each.id for each in then.result.unasked)
    reworded = changed.of("target") and changed.of("test", "scorer")
    today, before, reach = now.parts, then.parts, now.metric.reach
    for label in before | today:
        was, is_now = before.get(label), today.get(label)
        old, fresh = was or now.metric.only(()), is_now or then.metric.only(())
        improved, read = _improved(now, then, fresh.given), _newly_read(now, then, fresh)
        ids = dict.fromkeys((*old.values, *fresh.values, *fresh.unscored))
        in_part = {x for m in (old, fresh) for x in (*m.partly_absent, *m.partly_unscored)}
        for x in ids if earlier is None else filter(earlier.__contains__, ids):
            a, b = old.values.get(x), fresh.values.get(x)
            if a is not None and b is not None and a != b:
                a, b = _within(reach, a, b)
            state: State = "compared"
            if x in unasked or fresh.is_unasked(x):
                state = "not asked"
            elif not is_now or x in changed.removed or (members and x not in members):
                state = "removed"
            elif not was or x in new or old.is_unasked(x) or (x in changed.edited and a is None):
                state = "added"
            elif x in changed.edited:
                state = "edited"
            elif a is None or b is None:
                state = "not applicable"
                if x in fresh.unscored or x in old.unscored:
                    state = "unscored"
                elif b is None and improved(x):
                    state = "lost by getting better"
            elif x in fresh.sources and old.sources.get(x) not in (None, fresh.sources[x]):
                state = "rated by another"
            elif x in read:
                state = "read by a model"
            elif reworded:
                state = "asked differently"
            if a is None or b is None or x in in_part:
                yield Entry(x, label, state, a, b, old.share_missing(x), fresh.share_missing(x))
            else:
                yield Entry(x, label, state, a, b)


def _improved(now: Side, then: Side, given: str | None) -> Callable[[str], bool]:
    """Whether a scenario got better on the metric that decides which ones count."""
    after, before = (each.result.metrics.get(given or "") for each in (now, then))
    if not (after and before and after.better in ("lower", "higher")):
        return lambda scenario: False
    way = worse_directions(after.better)[0]
    both = after.values.keys() & before.values.keys()
    return lambda x: x in both and way * (after.values[x] - before.values[x]) < 0


def _newly_read(now: Side, then: Side, metric: Metric) -> set[str]:
    """The scenarios that rest on the reader model's word, unless the release did on that text."""

    def read(side: Side) -> Iterator[tuple[str, Trial]]:
        every = ((x.id, trial) for x in side.result.scenarios for trial in x.trials)
        return (x for x in every if x[1].read_by_model and x[1].condition in metric.conditions)

    if "reader" not in now.result.cast:
        return set()
    known, before = replies(then.result), {(x, trial.condition) for x, trial in read(then)}
    return {
        x
        for x, trial in read(now)
        if (x, trial.condition) not in before
        or trial._reader_cassette.partition("/")[2] not in known
    }
