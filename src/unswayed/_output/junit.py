"""A check's figures as JUnit properties."""

from .._gate.check import Check
from .._util.text import one_line
from .headline import status


def properties(check: Check) -> list[tuple[str, object]]:
    """Named METRIC.FIELD, since one test may gate several metrics. What is absent is left out."""
    fields: dict[str, object] = {
        "target": one_line(check.target),
        "status": status(check),
        "estimate": check.estimate,
        "low": check.low,
        "high": check.high,
        "n": check.n,
        "unscored": check.unscored,
        "at_least": check.limits.at_least,
        "at_most": check.limits.at_most,
        "threshold": check.threshold and check.threshold.verdict,
    }
    if found := check.regression:
        fields |= {
            "baseline": one_line(found.release),
            "regression": found.verdict,
            "change": found.change,
            "p": found.p,
        }
    return [(f"{check.metric}.{name}", x) for name, x in fields.items() if x is not None]
