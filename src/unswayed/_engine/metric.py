"""A metric: one value per scenario, and the figure that they make."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from .._stats import Interval
from .estimators import ESTIMATORS, Estimator, Kind

Better = Literal["lower", "higher", "zero"]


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
class Metric:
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
    #: The classes of a balanced metric, which count equally whatever their size.
    classes: dict[str, str] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)
    #: The conditions behind each value, the most telling first.
    evidence: dict[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def n(self) -> int:
        return len(self.values)

    @property
    def estimator(self) -> Estimator:
        return ESTIMATORS[self.kind]

    def interval(self, values: Mapping[str, float]) -> Interval:
        """The figure and its 95% interval, were these the values."""
        return self.estimator.interval(self.by_class(values), self.bounds, 0.95)

    def by_class(self, values: Mapping[str, float]) -> list[list[float]]:
        classes: defaultdict[str, list[float]] = defaultdict(list)
        for scenario, value in values.items():
            classes[self.classes.get(scenario, "")].append(value)
        return [classes[name] for name in sorted(classes)]

    def __repr__(self) -> str:
        return f"<Metric {self.name}: {self.estimate} over {self.n} scenarios>"
