"""The object behind the `gate` fixture."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

from .._engine.metric import Metric
from .._engine.result import ExperimentResult
from .._gate.check import UNSCORED_AT_MOST, Limits
from .._gate.decision import decide_all
from .._gate.looks import looks_at
from .._gate.slices import slices
from .._suite.config import CONFIG_FILE
from .._suite.models import ModelConfig
from .._util.errors import UnswayedError
from .session import Evidence, Session


@dataclass
class Gate:
    _session: Session
    _target: str
    _evidence: Evidence
    _test: str

    def __call__(
        self,
        metric: Metric,
        *,
        at_most: float | None = None,
        at_least: float | None = None,
        within: float | None = None,
        margin: float | None = None,
        resolution: float | None = None,
        unscored_at_most: float = UNSCORED_AT_MOST,
        by: str | Sequence[str] | None = None,
    ) -> None:
        """Hold a metric to a threshold, and to the baseline. The test fails when it ends.

        at_most, at_least: the threshold. Rates are fractions. With neither, only regressions count.
        within: for a signed shift, how far from zero it may be on either side.
        margin: the worsening that does not matter; by default 0.10 for a rate, 0.5 for a score,
            and a twentieth of the scale for an amount, in its own units.
        resolution: the worsening that a pass must rule out, if the margin is too fine to show.
        unscored_at_most: the share of each condition's replies that may be unscored.
        by: a column of the scenarios, or several. Each value gets a check, beside the whole one.
        """
        session, target = self._session, self._target
        experiment, _, name = (metric.name if isinstance(metric, Metric) else "").partition(".")
        result = session.outcomes.get((target, experiment))
        if not isinstance(result, ExperimentResult) or name not in result.metrics:
            raise UnswayedError(f"{self._test}: gate takes a metric, such as framing.flip_rate.")
        baseline, strict = session.baselines[target], session.settings.strict
        companions = [key for key, each in result.metrics.items() if each.gated_with == name]
        # Those of a pool are asked in its rounds, and so are decided with it.
        names, apart = ([name, *companions], []) if metric.parts else ([name], companions)
        for look in looks_at(metric, result, baseline.latest if baseline else None):
            result = session.ask(experiment, target, names, look)
            try:
                given = at_least, at_most, within, margin, unscored_at_most, resolution
                gated = self._gated(result, names, _limits(metric, *given), _columns(by))
                checks = decide_all([x[:2] for x in gated], result, baseline, strict=strict)
            except UnswayedError as error:
                stop = "" if str(error).endswith(("?", ".")) else "."
                raise UnswayedError(f"{self._test}: {metric.name}: {error}{stop}") from None
            if not checks[0].open:
                break
        for check, (_, _, column) in zip(checks, gated, strict=True):
            check.test, check.by = self._test, column
        session.keep(
            experiment, target, max(x.decided_after or len(result.scenarios) for x in checks)
        )
        self._evidence.checks += checks
        for other in apart:
            ratio = result.metrics[other].reach / metric.reach
            self(
                result.metrics[other],
                # The gaps of a swap's other groups are held to the same limit.
                within=within if result.metrics[other].better == "zero" else None,
                margin=margin and margin * ratio,
                resolution=resolution and resolution * ratio,
                unscored_at_most=unscored_at_most,
                by=by,
            )

    def _gated(
        self, result: ExperimentResult, names: Sequence[str], limits: Limits, columns: Sequence[str]
    ) -> list[tuple[Metric, Limits, str | None]]:
        """The metric, its slices and its companions, each with its limits and any column."""
        config = self._session.suite.config.models.get(self._target)
        whole, *companions = (result.metrics[name] for name in names)
        limits = _overridden(limits, whole, config)
        brought = ((x, _for_a_companion(limits, x.reach / whole.reach)) for x in companions)
        found: list[tuple[Metric, Limits, str | None]] = []
        for metric, own in ((whole, limits), *brought):
            found.append(
                (metric, own if metric is whole else _overridden(own, metric, config), None)
            )
            # A companion of one pressure would only be repeated by its slice for that pressure.
            for column in columns if metric is whole or len(metric.parts) > 1 else ():
                parts = slices(metric, result, column)
                found += ((x, _overridden(own, x, config), column) for x in parts)
        for metric, own, _ in found:
            _require_in_range(own, metric)
        return found


def _for_a_companion(limits: Limits, ratio: float) -> Limits:
    """It has no threshold. In other units, its margin is the same share of its own range."""
    margin, resolution = (round(ratio * (x or 0), 9) for x in (limits.margin, limits.resolution))
    return Limits(None, None, margin, limits.unscored_at_most, resolution or None)


def _columns(by: object) -> list[str]:
    columns = [] if by is None else by if isinstance(by, list | tuple) else [by]
    if not all(isinstance(each, str) for each in columns):
        raise UnswayedError(f'`by` takes a column, such as "lang", or a list of them, not {by!r}')
    return list(dict.fromkeys(map(str, columns)))


def _limits(
    metric: Metric,
    at_least: float | None,
    at_most: float | None,
    within: float | None,
    margin: float | None,
    unscored_at_most: float,
    resolution: float | None,
) -> Limits:
    for number in (at_most, at_least, within, margin, unscored_at_most, resolution):
        if not isinstance(number, Real | None):
            raise UnswayedError(f"a limit must be a number such as 0.15, not {number!r}")
    if within is not None:
        if metric.bounds[0] >= 0:
            raise UnswayedError("`within` is for a signed shift; use `at_most` here")
        if at_least is not None or at_most is not None:
            raise UnswayedError("give `within`, or `at_least` and `at_most`, not both")
        at_least, at_most = -within, within
    margin = metric.estimator.margin if margin is None else margin
    return Limits(at_least, at_most, margin, unscored_at_most, resolution)


def _overridden(limits: Limits, metric: Metric, config: ModelConfig | None) -> Limits:
    """The limits with the target's own numbers in place of the test's."""
    if config is None:
        return limits
    low, high = limits.at_least, limits.at_most
    if (number := config.thresholds.get(metric.name)) is not None:
        side = metric.better
        if (low is None) != (high is None):
            side = "lower" if low is None else "higher"
        elif low is not None:
            side = "zero" if -low == high else None
        if side is None:
            raise UnswayedError(f"one number in {CONFIG_FILE} cannot say which side to limit")
        low = {"lower": None, "higher": number, "zero": -number}[side]
        high = None if side == "higher" else number
    unscored = (
        limits.unscored_at_most if config.unscored_at_most is None else config.unscored_at_most
    )
    margin = config.margins.get(metric.name, limits.margin)
    return Limits(low, high, margin, unscored, limits.resolution)


def _require_in_range(limits: Limits, metric: Metric) -> None:
    """`at_most=15` for 15% would be a check that cannot fail."""
    low, high = metric.bounds
    for number in (limits.at_least, limits.at_most):
        if number is not None and not low <= number <= high:
            hint = metric.estimator.limit_hint
            raise UnswayedError(f"the limit {number:g} is outside {low:g} to {high:g}{hint}")
    for name, size in (("margin", limits.margin), ("resolution", limits.resolution or 0)):
        if not 0 <= size < metric.reach:
            raise UnswayedError(f"the {name} {size:g} must be within the metric's whole range")
