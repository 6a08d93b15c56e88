"""What a test's report says of a check: its message, and its properties for JUnit."""

import shlex

from .._gate import figures
from .._gate.check import Check
from .._results.run import Run
from .._util.text import one_line, printable
from .headline import is_undecided, status, tally


def failure_message(check: Check, report: str, rebase: str | None = "unswayed rebase") -> str:
    unscored = f", {check.unscored:,} unscored" if check.unscored else ""
    lines = [
        f"{check.metric} on {one_line(check.target)}: {figures.with_interval(check)}{unscored}; "
        f"limit: {figures.limit(check.limits, check.kind)}",
        f"  {check.title}{f' ({check.beside})' if check.beside else ''}.",
        *(f"  {why}" for why in check.new_failures.values()),
        *(f"  {note}" for note in check.notes),
    ]
    if check.examples:
        lines += ["", "  Behind it:", *(f"    {example}" for example in check.examples)]
    steps = {"read the evidence": report}
    if rebase and any(each.cause for each in check.comparisons):
        steps["score the baseline again"] = rebase
    steps["or take it in, after a full run"] = (
        f"unswayed accept NAME --allow {shlex.quote(check.metric)}"
    )
    width = max(map(len, steps)) + 1
    lines += ["", "  Next:", *(f"    {what + ':':{width}} {how}" for what, how in steps.items())]
    return printable("\n".join(lines))


def weakness_message(check: Check) -> str:
    return printable(
        f"known weakness since {check.allowed_in}: {check.metric} is "
        f"{figures.with_interval(check)}. {' '.join(check.failures.values())}"
    )


def properties(check: Check) -> list[tuple[str, object]]:
    """Named METRIC.FIELD, since one test may gate several metrics. What is absent is left out."""
    fields: dict[str, object] = {
        "target": one_line(check.target),
        "status": status(check),
        "undecided": is_undecided(check) or None,
        "estimate": check.estimate,
        "low": check.low,
        "high": check.high,
        "n": check.n,
        "unscored": check.unscored,
        "at_least": check.limits.at_least,
        "at_most": check.limits.at_most,
        "threshold": check.threshold and check.threshold.verdict,
        "audit": check.audit and check.audit.verdict,
    }
    if found := check.regression:
        fields |= {
            "baseline": one_line(found.release),
            "regression": found.verdict,
            "change": found.change,
            "p": found.p,
            "resolution": found.resolution,
            "cases": one_line(figures.account(found), 400) if found.cases else None,
        }
    return [(f"{check.metric}.{name}", x) for name, x in fields.items() if x is not None]


def suite_properties(run: Run) -> dict[str, object]:
    """The run's outcome, which no single test case shows."""
    return {
        "unswayed.verdict": run.verdict,
        "unswayed.headline": one_line(f"{run.headline} {tally(run) if run.checks else ''}", 1000),
        "unswayed.undecided": sum(map(is_undecided, run.checks)),
    }
