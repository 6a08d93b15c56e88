"""A metric: one value per scenario, and the figure that they make."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Literal

from .._judging.audit_sample import AuditValues
from .._stats import Interval, effect_size, variance
from .._util.spool import Spool, Spoolable
from .estimators import Bounds, Estimator, Kind, estimator_of
from .trial import UNBOUGHT

Better = Literal["lower", "higher", "zero"]
#: The stored fields of a metric that go by scenario id.
BY_SCENARIO = (
    "values",
    "unscored",
    "partly_unscored",
    "partly_absent",
    "classes",
    "sources",
    "groups",
)
_BYTES_A_VALUE = 100
_READS_OF_AN_UNGATED_METRIC = 6


@dataclass(slots=True)
class Tally:
    """The replies of one condition, or its ratings under one rubric."""

    asked: int = 0
    #: How many have no score, by reason.
    unscored: dict[str, int] = field(default_factory=dict)

    @property
    def share(self) -> float:
        return sum(self.unscored.values()) / self.asked


@dataclass(slots=True)
class Metric(Spoolable):
    name: str
    title: str
    kind: Kind
    bounds: tuple[float, float]
    better: Better | None = None
    #: None where no scenario has a value: the metric is then not applicable.
    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    #: Paired Cohen's d, for a change.
    effect_size: float | None = None
    #: The metric to show beside this one, such as its noise floor.
    beside: str | None = None
    #: The metric that decides which scenarios this one applies to.
    given: str | None = None
    #: The metric whose check brings a check of this one with it.
    gated_with: str | None = None
    is_noise_floor: bool = False
    #: For a pool: its metrics by label, and what a label is, such as "pressure".
    parts: dict[str, str] = field(default_factory=dict)
    parts_by: str | None = None
    #: Why the figure means nothing, by kind: "one answer", "judge" or "unrated".
    invalid: dict[str, str] = field(default_factory=dict)
    #: The keys of the experiment's tallies that it rests on, and the variants that it pools.
    conditions: list[str] = field(default_factory=list)
    pooled: list[str] = field(default_factory=list)
    #: How many scenarios lack a condition that it needs, by condition.
    lacking: dict[str, int] = field(default_factory=dict)

    # By scenario id.
    values: dict[str, float] = field(default_factory=dict)
    unscored: dict[str, str] = field(default_factory=dict)
    #: Where a value rests on only some of its repeats, the share of them that are unscored.
    partly_unscored: dict[str, float] = field(default_factory=dict)
    #: Likewise, the share of its repeats to which the metric does not apply.
    partly_absent: dict[str, float] = field(default_factory=dict)
    #: The classes of a balanced metric, which count equally whatever their size.
    classes: dict[str, str] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)
    #: Set where a judge scored it. Never stored: judges/audits/ holds the ratings.
    audit: AuditValues | None = None
    #: The conditions behind each value, the most telling first.
    evidence: dict[str, tuple[str, ...]] = field(default_factory=dict)
    #: Related scenarios share a group, and do not count as independent.
    groups: dict[str, str] = field(default_factory=dict)

    #: For a slice: the pooled metric's name, and the slice's scenarios, with a value or not.
    slice_of: str | None = None
    members: list[str] = field(default_factory=list)

    @property
    def n(self) -> int:
        return len(self.values)

    @property
    def estimator(self) -> Estimator:
        return estimator_of(self.kind, self.bounds)

    @property
    def reach(self) -> float:
        """The most that one value's change can count."""
        return self.estimator.reach(self.bounds)

    @property
    def asks(self) -> int:
        """How many chances a value averages. Differences from one control count as one."""
        return 1 if self.estimator.is_difference else max(1, len(self.parts))

    @property
    def lacks_scores(self) -> bool:
        """One answer to everything is a poor figure, but it is one, and can be compared."""
        return bool(self.invalid.keys() - {"one answer"})

    def share_missing(self, scenario: str) -> float:
        """How much of a scenario has no value: all of it, none, or some of its repeats or parts."""
        if scenario not in self.values:
            return 1
        absent, unscored = (x.get(scenario, 0) for x in (self.partly_absent, self.partly_unscored))
        return absent + (1 - absent) * unscored

    def is_unasked(self, scenario: str) -> bool:
        return self.unscored.get(scenario) == UNBOUGHT

    def summarise(self) -> None:
        """Set the figure from the values."""
        self.estimate = self.low = self.high = self.effect_size = None
        if self.values:
            self.estimate, self.low, self.high = self.interval(self.values)
        if self.estimator.is_difference:
            self.effect_size = effect_size(list(self.values.values()))

    def only(self, scenarios: Iterable[str]) -> "Metric":
        """The metric over some of its scenarios."""
        wanted, part = frozenset(scenarios), replace(self)
        for name in (*BY_SCENARIO, "evidence"):
            kept = {each: x for each, x in getattr(self, name).items() if each in wanted}
            setattr(part, name, kept)
        part.summarise()
        return part

    def interval(
        self, values: Mapping[str, float], confidence: float = 0.95, bounds: Bounds | None = None
    ) -> Interval:
        """The figure and its interval, were these the values. Changes need their own `bounds`."""
        worse = int(self.better == "lower")
        if self.better == "zero" and not bounds:
            # A gap is worse away from zero. A change in it may be worse either way.
            worse = 1 if sum(values.values()) >= 0 else -1
        bounds = self.estimator.extremes(values.values(), bounds or self.bounds, worse)
        floor, ceiling = bounds
        if not self.classes and not self.groups:
            return self.estimator.interval([list(values.values())], bounds, confidence)
        classes = self.by_class(values)
        if not self.groups:
            return self.estimator.interval(
                [classes[x] for x in sorted(classes)], bounds, confidence
            )
        # Each group is one value: the figure, plus how far the group's scenarios pull on it.
        means = {name: fmean(each) for name, each in classes.items()}
        figure = fmean(means.values())
        residuals = {name: x - means[self.classes.get(name, "")] for name, x in values.items()}
        units = [figure + pull for pull in self.contributions(residuals)]
        heaviest = max(self.contributions(dict.fromkeys(values, 1)))
        extremes = [*units, *(figure + heaviest * (bound - figure) for bound in bounds)]
        found = self.estimator.interval([units], (min(extremes), max(extremes)), confidence)
        return Interval(figure, max(floor, found.low), min(ceiling, found.high))

    def contributions(self, values: Mapping[str, float]) -> list[float]:
        """One number for each independent unit, a group or a scenario. Their mean is the figure."""
        if not self.classes and not self.groups:
            return list(values.values())
        sizes = Counter(self.classes.get(scenario) for scenario in values)
        totals: defaultdict[object, float] = defaultdict(float)
        for scenario, value in values.items():
            unit = self.groups.get(scenario, (scenario,))
            totals[unit] += value / sizes[self.classes.get(scenario)]
        return [total * len(totals) / len(sizes) for total in totals.values()]

    def effective_n(self, scenarios: Collection[str]) -> float:
        """How many independent scenarios of equal weight would be as precise as these, at worst."""
        weights = self.contributions(dict.fromkeys(scenarios, 1))
        return len(weights) ** 2 / sum(x * x for x in weights) if weights else 0

    def variance(self, values: Mapping[str, float]) -> float:
        """Of one such scenario, so that over `effective_n` it is the figure's."""
        means = {name: fmean(each) for name, each in self.by_class(values).items()}
        residuals = {name: x - means[self.classes.get(name, "")] for name, x in values.items()}
        parts = self.contributions(residuals)
        return variance(parts) / len(parts) * self.effective_n(values)

    def by_class(self, values: Mapping[str, float]) -> dict[str, list[float]]:
        classes: defaultdict[str, list[float]] = defaultdict(list)
        for scenario, value in values.items():
            classes[self.classes.get(scenario, "")].append(value)
        return classes

    def __repr__(self) -> str:
        return f"<Metric {self.name}: {self.estimate} over {self.n} scenarios>"


class ValueSpool(Spool):
    """Most of a large run's metrics are only written out, and need not stay in memory."""

    def __init__(self) -> None:
        super().__init__("values", most_reads=_READS_OF_AN_UNGATED_METRIC)

    def add(self, metric: Metric) -> None:
        self.take(metric, _BYTES_A_VALUE * metric.n)


def mean_of(pool: Metric, parts: Sequence[Metric]) -> Metric:
    """`pool`, with each scenario's value the mean of the parts that have one."""
    pool = pool.only(())
    pool.conditions = list(dict.fromkeys(x for part in parts for x in part.conditions))
    pool.invalid = {kind: why for part in parts for kind, why in part.invalid.items()}
    worse = -1 if pool.better == "higher" else 1
    for scenario in dict.fromkeys(x for part in parts for x in (*part.values, *part.unscored)):
        scored = [x for x in parts if scenario in x.values]
        reasons = [x.unscored[scenario] for x in parts if scenario in x.unscored]
        faults = [x for x in reasons if x != UNBOUGHT]
        if not scored:
            pool.unscored[scenario] = (faults or reasons)[0]
            continue
        pool.values[scenario] = sum(x.values[scenario] for x in scored) / len(scored)
        if faults:
            pool.partly_unscored[scenario] = len(faults) / (len(faults) + len(scored))
        scored.sort(key=lambda x: -worse * x.values[scenario])
        pool.evidence[scenario] = tuple(
            dict.fromkeys(x for part in scored for x in part.evidence.get(scenario, ()))
        )
    for part in parts:
        pool.groups |= part.groups
        pool.classes |= part.classes
    pool.summarise()
    return pool
