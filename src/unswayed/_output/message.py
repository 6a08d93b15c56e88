"""What pytest shows for a check that did not pass."""

import shlex

from .._gate import figures
from .._gate.check import Check
from .._util.text import one_line, printable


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
    if rebase and any(each and each.cause for each in (check.regression, check.since_allowed)):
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
