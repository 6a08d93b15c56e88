"""A test that was made easier can hide a target that got worse at the same time."""

from collections.abc import Iterator
from contextlib import suppress

from .._engine.result import ExperimentResult
from .._gate.baseline import Baseline, ReleasedTarget
from .._gate.check import Check
from .._suite.prompts import Prompts
from .._suite.suite import Suite
from .._util.errors import UnswayedError
from .._util.text import one_line
from .history import asked_alike
from .releases import Releases
from .run import Run

_WAY_OUT = "Undo the edit to compare like with like, or accept the run to take both in."


def doubt_edited_tests(
    suite: Suite, run: Run, releases: Releases, target: str, baseline: Baseline
) -> None:
    """Make undecided each check whose pass could be due to an edit of its prompts or scenarios."""
    today = run.targets[target]
    for head in baseline.heads:
        then = releases.named(head.release).targets[head.target].cast["target"]
        if asked_alike(then, today.cast["target"]) and not today.replaced_replies:
            continue
        for check, edit in _edits(suite, run, target, head):
            why = f"The target has changed since {head.release}, and {edit}. {_WAY_OUT}"
            check.undecided.append(why)
            if run.strict:
                check.failures["undecided"], check.outcome = why, "failed"


def _edits(
    suite: Suite, run: Run, target: str, head: ReleasedTarget
) -> Iterator[tuple[Check, str]]:
    for name, now in run.results_of(target).items():
        if not (then := head.experiments.get(name)):
            continue
        reworded, lost, total = _reworded(suite, then), _lost(then, now), len(then.scenarios)
        for check in run.checks_of(target):
            experiment, _, metric = check.metric.partition(".")
            found = next((x for x in check.comparisons if x.release == head.release), None)
            if experiment != name or check.new_failures or not found or found.verdict != "pass":
                continue
            # At worst, each scenario that is not compared got as much worse as it could.
            hidden = lost / total * now.metrics[metric].reach
            if reworded:
                yield check, f"so has the prompt {one_line(reworded[0])}"
            elif lost and (found.worst or 0) * (1 - lost / total) + hidden >= check.limits.margin:
                yield check, f"{lost:,} of its {total:,} scenarios were removed or edited"


def _reworded(suite: Suite, then: ExperimentResult) -> list[str]:
    """A team's `template` stands for its product, and so is part of the target."""
    prompts, own = Prompts(suite.prompts), suite.config.experiments.get(then.name)
    same = {own.template} if own else set()
    for name, text in then.prompts.items():
        with suppress(UnswayedError):
            if prompts.template(name) == text:
                same.add(name)
    return sorted(then.prompts.keys() - same)


def _lost(then: ExperimentResult, now: ExperimentResult) -> int:
    today = {scenario.id: scenario.digest for scenario in (*now.scenarios, *now.unasked)}
    edited = sum(today.get(x.id, x.digest) != x.digest for x in then.scenarios)
    removed = sum(x.id not in today for x in then.scenarios)
    if len(today) < now.available:
        # A sample is drawn by hash, so nobody chose the scenarios that it leaves out.
        removed = min(removed, max(0, then.available - now.available))
    return edited + removed
