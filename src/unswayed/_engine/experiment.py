"""The definition of an experiment: how to run a scenario, and what to measure."""

import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Generic, TypeVar, get_args

from .._suite.scenarios import load_scenarios
from .._suite.suite import Suite
from .._util.errors import UnswayedError
from .estimators import ESTIMATORS, Kind, estimator_of
from .metric import Better
from .trial import S, Trial
from .views import Chart, ChartKind, Given, Row, Views

if TYPE_CHECKING:
    from .lab import Lab

#: Raise this whenever the same replies could get other figures, as by a change to `read_choice`.
SCORER_VERSION = 3

_Function = TypeVar("_Function", bound=Callable[..., float | None])
Variants = Sequence[str] | Callable[[Sequence[str]], Iterable[str]]


@dataclass(frozen=True)
class MetricSpec:
    function: Callable[..., float | None]
    name: str
    title: str
    kind: Kind
    bounds: tuple[float, float]
    better: Better | None
    each: Variants | None
    balanced: bool
    beside: str | None
    given: str | None
    gated_with: str | None
    noise_floor: bool


@dataclass(frozen=True)
class PoolSpec:
    name: str
    title: str
    parts: Mapping[str, str]
    by: str
    beside: str | None
    gated_with: str | None


@dataclass(frozen=True)
class MatrixSpec:
    title: str
    rows: str | None
    columns: str


class Experiment(Generic[S]):
    """`run` takes one scenario and a `Lab`, and returns that scenario's trials.

    The scenarios are the lines of `fixtures/<file>`, read as `scenario`, unless `scenarios` gives
    them. Raise `version` when you change how a metric is scored, so that old and new figures are
    never paired. Every run shows the `warnings`.
    """

    def __init__(
        self,
        name: str,
        run: "Callable[[S, Lab], Awaitable[Sequence[Trial]]]",
        *,
        scenario: type[S],
        file: str,
        title: str = "",
        version: int = 1,
        scenarios: Sequence[S] | None = None,
        warnings: Sequence[str] = (),
    ) -> None:
        if not (name.isidentifier() and name.isascii()):
            raise UnswayedError(f"{name!r} cannot name an experiment: use a Python identifier.")
        self.name = name
        self.run = run
        self.scenario = scenario
        self.file = file
        self.title = title or name
        self.version = version
        self._scenarios, self._warnings = scenarios, list(warnings)
        self._metrics: list[MetricSpec] = []
        self._pools: list[PoolSpec] = []
        self._matrices: list[MatrixSpec] = []
        self._views = Views()
        #: Whether a target that gives this choice to everything could not be swayed.
        self._is_stuck_at: Callable[[str], bool] = lambda choice: True

    @property
    def _scorer(self) -> str:
        return f"{SCORER_VERSION}.{self.version}"

    def _load(self, suite: Suite) -> tuple[Sequence[S], list[str]]:
        """Its scenarios, and any warnings about them."""
        if self._scenarios is None:
            return load_scenarios(suite.fixtures / self.file, self.scenario), self._warnings
        return self._scenarios, self._warnings

    def metric(
        self,
        kind: Kind,
        *,
        better: Better | None = None,
        name: str | None = None,
        each: Variants | None = None,
        bounds: tuple[float, float] | None = None,
        balanced: bool = False,
        beside: str | None = None,
        given: str | None = None,
        gated_with: str | None = None,
        noise_floor: bool = False,
    ) -> Callable[[_Function], _Function]:
        """Register a function from one scenario's `Trials` to its value, or None if it has none.

        The first line of the function's docstring titles the metric. With `each`, there is one
        metric for each variant: the function takes the variant too, and `{}` in the name, the title
        and the names of other metrics stands for it. `each` may be a function of the conditions.

        given: for a metric that applies only to some scenarios, the metric that decides which.
        gated_with: a metric whose worsening could hide in this one. Gating it gates this too.
        noise_floor: it is the share of answers that change when the same thing is asked again.
        """
        try:
            usual = estimator_of(kind).bounds
        except ValueError as error:
            raise UnswayedError(f"{error}.") from None
        if not (bounds or kind in ESTIMATORS):
            raise UnswayedError("An amount needs `bounds`: the ends of its scale.")
        if better not in (None, "lower", "higher", "zero"):
            raise UnswayedError(f'better is {better!r}. Use "lower", "higher" or "zero".')
        if bounds and not bounds[0] < bounds[1]:
            raise UnswayedError(f"bounds is {bounds!r}. Give the lowest value, then the highest.")

        def register(function: _Function) -> _Function:
            own_name = name or ("{}_" if each else "") + function.__name__
            title = (inspect.getdoc(function) or own_name).partition("\n")[0].removesuffix(".")
            limits = (bounds[0], bounds[1]) if bounds else usual
            scoring = kind, limits, better, each, balanced
            others = beside, given, gated_with, noise_floor
            self._metrics.append(MetricSpec(function, own_name, title, *scoring, *others))
            return function

        return register

    def pool(
        self,
        name: str,
        title: str,
        parts: Mapping[str, str],
        *,
        by: str,
        beside: str | None = None,
        gated_with: str | None = None,
    ) -> None:
        """Add a metric whose value for a scenario is the mean of other metrics, all of one kind.

        `parts` maps a label to each of those, and `gate(..., by=by)` gives each label a check.
        """
        self._pools.append(PoolSpec(name, title, parts, by, beside, gated_with))

    def matrix(self, title: str, *, columns: str, rows: str | None = None) -> None:
        """Count the choices in condition `columns` against those in `rows`, or the reference."""
        self._matrices.append(MatrixSpec(title, rows, columns))
        self._add(Chart("matrix", title))

    def chart(
        self,
        kind: ChartKind,
        title: str,
        rows: Given[Row],
        *,
        caption: str = "",
        rubric: str | None = None,
        levels: Sequence[str] = (),
    ) -> None:
        """Add a picture to the report. `rows` maps each label to what is drawn for it.

        For "bars", "lines" and "spread" that is a metric. A bar can be `(metric, beside)`, which
        marks a second metric on it, or `(metric, beside, their paired difference)`. For "splits" it
        is a condition, or None for the reference: its choices or `levels` of `rubric` are counted.
        A line's row can be two metrics, for two lines that `levels` names.
        """
        if kind not in (kinds := get_args(ChartKind)):
            raise UnswayedError(f"{kind!r} is no kind of chart. Use one of: {', '.join(kinds)}.")
        self._add(Chart(kind, title, rows, caption, rubric, levels))

    def describe(
        self,
        question: str = "",
        *,
        titles: Given[str] | None = None,
        notes: Given[str] | None = None,
        controls: Given[str] | None = None,
        options: Mapping[str, str] | None = None,
        setting: Sequence[str] = (),
        checklist: str | None = None,
        trim: bool = False,
    ) -> None:
        """Tell the report what the experiment asks, and how to lay out a scenario's replies.

        `titles`, `notes` and `controls` are by condition, with `*` for any characters. A reply is
        shown beside its control, by default the first condition. `controls={}` shows all in order.
        """
        by_condition = titles or {}, notes or {}, controls
        charts = self._views.charts
        self._views = Views(
            question, *by_condition, options or {}, setting, checklist, trim, charts
        )

    def _add(self, chart: Chart) -> None:
        self._views = replace(self._views, charts=[*self._views.charts, chart])
