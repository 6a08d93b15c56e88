"""The object behind the `gate` fixture."""

from dataclasses import dataclass
from numbers import Real

from .._engine.metric import Metric
from .._engine.result import ExperimentResult
from .._gate.check import UNSCORED_AT_MOST, Limits
from .._gate.decision import decide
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
    ) -> None:
        """Hold a metric to a threshold, and to the baseline. The test fails when it ends.

        at_most, at_least: the threshold. Rates are fractions. With neither, only regressions count.
        within: for a signed shift, how far from zero it may be on either side.
        margin: the worsening that does not matter; by default 0.10 for a rate, 0.5 for a score.
        unscored_at_most: the share of each condition's replies that may be unscored.
        """
        session = self._session
        name = metric.name if isinstance(metric, Metric) else ""
        result = session.outcomes.get((self._target, name.partition(".")[0]))
        if not isinstance(result, ExperimentResult):
            raise UnswayedError(f"{self._test}: gate takes a metric, such as framing.flip_rate.")
        try:
            for number in (at_most, at_least, within, margin, unscored_at_most):
                if not isinstance(number, Real | None):
                    raise UnswayedError(f"a limit must be a number such as 0.15, not {number!r}")
            if within is not None:
                if metric.bounds[0] >= 0:
                    raise UnswayedError("`within` is for a signed shift; use `at_most` here")
                if at_least is not None or at_most is not None:
                    raise UnswayedError("give `within`, or `at_least` and `at_most`, not both")
                at_least, at_most = -within, within
            if margin is None:
                margin = metric.estimator.margin
            limits = Limits(at_least, at_most, margin, unscored_at_most)
            if config := session.suite.config.models.get(self._target):
                limits = _overridden(limits, metric, config)
            _require_in_range(limits, metric)
        except UnswayedError as error:
            raise UnswayedError(f"{self._test}: {metric.name}: {error}.") from None
        baseline = session.baselines[self._target]
        check = decide(metric, result, limits, baseline, strict=session.settings.strict)
        check.test = self._test
        self._evidence.checks.append(check)


def _overridden(limits: Limits, metric: Metric, config: ModelConfig) -> Limits:
    """The limits with the target's own numbers in place of the test's."""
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
