"""A check as the page's data, with each release that it is held to."""

from typing import Any

from ..._engine.estimators import Kind
from ..._gate import figures
from ..._gate.audit_verdict import audit_words
from ..._gate.check import Audit, Check, Regression
from ..._gate.ledger import Side
from ..._results.figure import is_partly_asked
from ..._results.run import TargetInfo
from .. import headline

_VERDICTS = {"fail": "regressed", "inconclusive": "undecided", "invalid": "invalid"}
_WORSE = "worse, within the margin"


def deciding(check: Check) -> Regression | None:
    """The comparison that the verdict rests on, which after a slow slide is the anchor's."""
    order = ["regressed", "undecided", _WORSE]
    ranked = (x for status in order for x in check.comparisons if _status(x) == status)
    return next(ranked, check.regression)


def check_content(check: Check, side: Side | None, info: TargetInfo) -> dict[str, Any]:
    metric = side.metric if side else None
    rated = (key.partition(", ")[2] for key in (metric.conditions if metric else ()))
    heads = {part.release for part in info.parents}
    chief = deciding(check)
    return {
        "target": check.target,
        "metric": check.metric,
        "title": check.title.replace("_", " "),
        "kind": check.kind,
        "sliceOf": metric and metric.slice_of,
        "status": headline.status(check),
        "isUndecided": headline.is_undecided(check),
        "isWorse": check.worse_within_margin and not (check.new_failures or check.undecided),
        "improved": check.improved,
        "beside": _beside(check, side),
        "estimate": check.estimate,
        "low": check.low,
        "high": check.high,
        "n": check.n,
        "unscored": check.unscored,
        "figure": figures.figure(check.estimate, check.kind),
        "span": figures.span(check.low, check.high, check.kind),
        "full": figures.with_interval(check),
        "atLeast": check.limits.at_least,
        "atMost": check.limits.at_most,
        "limit": figures.limit(check.limits, check.kind),
        "spansLimit": bool(check.threshold and check.threshold.verdict == "inconclusive"),
        "margin": figures.size(check.limits.margin, check.kind),
        "notRuledOut": check.not_ruled_out and figures.size(check.not_ruled_out, check.kind),
        "baseline": chief and _comparison(chief, check, heads),
        "comparisons": [_comparison(each, check, heads) for each in check.comparisons],
        "failures": [why for kind, why in check.new_failures.items() if kind != "undecided"],
        "weaknesses": [why for kind, why in check.failures.items() if kind in check.allowed],
        "causes": list(check.failures),
        "chiefCauses": list(check.new_failures or check.failures),
        "rubrics": sorted({key.removesuffix(":thinking") for key in rated if key}),
        "allowedIn": check.allowed_in,
        "undecided": check.undecided,
        "notes": check.notes,
        "audit": check.audit and _audit(check.audit, check),
    }


def _status(found: Regression) -> str:
    return _WORSE if found.worse_within_margin else _VERDICTS.get(found.verdict, "no worse")


def _comparison(found: Regression, check: Check, heads: set[str]) -> dict[str, Any]:
    return {
        "release": found.release,
        "isAnchor": found.release not in heads,
        "status": _status(found),
        "estimate": found.before,
        "low": found.before_low,
        "high": found.before_high,
        "figure": figures.figure(found.before, check.kind),
        "moved": " → ".join(figures.before_and_after(found, check.kind)),
        "change": None if found.change is None else figures.change(found.change, check.kind),
        "changeSpan": change_span(found.low, found.high, check.kind),
        "confidence": found.confidence,
        "pairs": found.paired,
        "resolution": found.resolution and figures.size(found.resolution, check.kind),
        "account": figures.account(found) if found.cases else None,
        "leavesOut": bool(found.cases.keys() - {"compared", "not asked"}),
        "sameReplies": found.same_replies,
    }


def _audit(audit: Audit, check: Check) -> dict[str, Any]:
    return {
        "verdict": audit.verdict,
        "words": audit_words(check),
        "rated": audit.rated,
        "figure": figures.figure(audit.estimate, check.kind),
        "span": figures.span(audit.low, audit.high, check.kind),
        "pairs": audit.paired,
        "change": figures.change(audit.change or 0, check.kind),
        "changeSpan": change_span(audit.change_low, audit.change_high, check.kind),
        "moreRatings": audit.more_ratings,
    }


def change_span(low: float | None, high: float | None, kind: Kind) -> str:
    start, end = (figures.change(each or 0, kind) for each in (low, high))
    return f"{start.removesuffix(' pts')} to {end}"


def _beside(check: Check, side: Side | None) -> str | None:
    other = side and side.result.metrics.get((side.metric.beside or "").partition(".")[2])
    return None if side and other and is_partly_asked(Side(side.result, other)) else check.beside
