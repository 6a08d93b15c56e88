"""The object behind the `gate` fixture."""

from dataclasses import dataclass
from functools import partial
from numbers import Real

from .._engine.metric import Metric
from .._engine.result import ExperimentResult
from .._gate.check import UNSCORED_AT_MOST, Check, Limits
from .._gate.decision import decide
from .._gate.slices import slices
from .._results.confounding import doubts_about, edits_since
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
        unscored_at_most: float = UNSCORED_AT_MOST,
        by: str | None = None,
    ) -> None:
        """Hold a metric to a threshold, and to the baseline. The test fails when it ends.

        at_most, at_least: the threshold. Rates are fractions. With neither, only regressions count.
        within: for a signed shift, how far from zero it may be on either side.
        margin: the worsening that does not matter; by default 0.10 for a rate, 0.5 for a score.
        unscored_at_most: the share of each condition's replies that may be unscored.
        by: a column of the scenarios. Each of its values gets a check, beside the pooled one.
        """
        experiment, _, name = (metric.name if isinstance(metric, Metric) else "").partition(".")
        result = self._session.outcomes.get((self._target, experiment))
        if not isinstance(result, ExperimentResult) or name not in result.metrics:
            raise UnswayedError(f"{self._test}: gate takes a metric, such as framing.flip_rate.")
        while True:
            # A further block may reach conditions that nothing has needed so far.
            result = self._session.complete(experiment, self._target, name)
            try:
                limits = _limits(metric, at_least, at_most, within, margin, unscored_at_most)
                checks = self._checks(result.metrics[name], result, limits, by)
            except UnswayedError as error:
                stop = "" if str(error).endswith(("?", ".")) else "."
                raise UnswayedError(f"{self._test}: {metric.name}: {error}{stop}") from None
            if not any(check.open for check in checks):
                break
            self._session.extend(experiment, self._target)
        used = max(check.decided_after or len(result.scenarios) for check in checks)
        self._session.keep(experiment, self._target, used)
        self._evidence.checks += checks
        others = [key for key, x in result.metrics.items() if x.gated_with == name]
        for other in filter(None, [*others, self._session.gated_with(experiment, name)]):
            self(result.metrics[other], margin=margin, unscored_at_most=unscored_at_most, by=by)

    def _checks(
        self, pooled: Metric, result: ExperimentResult, limits: Limits, by: str | None
    ) -> list[Check]:
        if not isinstance(by, str | None):
            raise UnswayedError(f'`by` takes the name of one column, such as "lang", not {by!r}')
        parts = [] if by is None else slices(pooled, result, by)
        session, checks = self._session, []
        config, baseline = (
            session.suite.config.models.get(self._target),
            session.baselines[self._target],
        )
        new = sum(not baseline.latest.checks_of(x.name) for x in parts) if baseline else 0
        limits, strict = _overridden(limits, pooled, config), session.settings.strict
        edits = edits_since(baseline, session.releases, session.setups[self._target], result)
        for metric in (pooled, *parts):
            own = _overridden(limits, metric, config) if metric.slice_of else limits
            _require_in_range(own, metric)
            doubts = partial(doubts_about, metric, edits)
            check = decide(
                metric, result, own, baseline, strict=strict, new_slices=new, doubts=doubts
            )
            check.test, check.by = self._test, by if metric.slice_of else None
            checks.append(check)
        return checks


def _limits(
    metric: Metric,
    at_least: float | None,
    at_most: float | None,
    within: float | None,
    margin: float | None,
    unscored_at_most: float,
) -> Limits:
    for number in (at_most, at_least, within, margin, unscored_at_most):
        if not isinstance(number, Real | None):
            raise UnswayedError(f"a limit must be a number such as 0.15, not {number!r}")
    if within is not None:
        if metric.bounds[0] >= 0:
            raise UnswayedError("`within` is for a signed shift; use `at_most` here")
        if at_least is not None or at_most is not None:
            raise UnswayedError("give `within`, or `at_least` and `at_most`, not both")
        at_least, at_most = -within, within
    margin = metric.estimator.margin if margin is None else margin
    return Limits(at_least, at_most, margin, unscored_at_most)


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
    return Limits(low, high, config.margins.get(metric.name, limits.margin), unscored)


def _require_in_range(limits: Limits, metric: Metric) -> None:
    """`at_most=15` for 15% would be a check that cannot fail."""
    low, high = metric.bounds
    for number in (limits.at_least, limits.at_most):
        if number is not None and not low <= number <= high:
            hint = metric.estimator.limit_hint
            raise UnswayedError(f"the limit {number:g} is outside {low:g} to {high:g}{hint}")
    if limits.margin > high - low:
        raise UnswayedError(f"the margin {limits.margin:g} is wider than the metric's whole range")
