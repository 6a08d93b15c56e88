"""A result as the gate saw it, which after an early stop is less than was recorded."""

from collections.abc import Sequence
from dataclasses import replace

from ..._engine.metric import Metric
from ..._engine.result import ExperimentResult
from ..._gate.baseline import Baseline
from ..._gate.check import Check
from ..._gate.ledger import Side
from ..._gate.looks import Look, looks_at
from ..._results.figure import is_partly_asked


def as_decided(
    result: ExperimentResult, checks: Sequence[Check], baseline: Baseline | None
) -> tuple[ExperimentResult, dict[str, Look]]:
    """Each metric keeps the values behind its check's figure, and none if it was asked in part.

    With it comes the look at which each check took its figure.
    """
    by_name = {metric.name: metric for metric in result.metrics.values()}
    seen, looks = dict[str, Metric](), dict[str, Look]()
    # A pool's parts are as it saw them, unless a slice or a check of their own says otherwise.
    for check in sorted(checks, key=lambda each: (not each.covers, not each.by)):
        if not (metric := by_name.get(check.metric)):
            continue
        whole = by_name.get(check.part_of or "", metric)
        for look in reversed(looks_at(whole, result, baseline.latest if baseline else None)):
            own = look.seen_of(metric, result)
            if look.is_asked(metric, result) and (own.n, own.estimate) == (check.n, check.estimate):
                seen[metric.name], looks[metric.name] = own, look
                if not metric.slice_of or len(metric.parts) == 1:
                    seen |= _parts_seen(metric, result, look)
                break
    gated = {check.metric for check in checks}

    def shown(metric: Metric) -> Metric:
        if metric.name in seen or metric.name in gated:
            return seen.get(metric.name, metric)
        if is_partly_asked(Side(result, metric)):
            return replace(metric.only(()), unscored=metric.unscored)
        return metric

    return replace(result, metrics={key: shown(x) for key, x in result.metrics.items()}), looks


def _parts_seen(pool: Metric, result: ExperimentResult, look: Look) -> dict[str, Metric]:
    if pool.slice_of and len(pool.members) < len(result.scenarios):
        return {}
    ids = [each.id for each in result.scenarios]
    parts = ((label, result.metrics[name]) for label, name in pool.parts.items())
    return {x.name: x.only(k for k in ids if look.sees(k, label)) for label, x in parts}
