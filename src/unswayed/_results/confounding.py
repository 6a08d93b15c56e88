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
from .history import asked_alike, removed, same_model
from .releases import Releases
from .run import Release, Run, TargetInfo

_WAY_OUT = "Undo the edit to compare like with like, or accept the run to take both in."


def doubt_edited_tests(
    suite: Suite, run: Run, releases: Releases, target: str, baseline: Baseline
) -> None:
    """Make undecided each check whose pass could be due to an edit of its prompts or scenarios."""
    today = run.targets[target]
    for head in baseline.heads:
        release = releases.named(head.release)
        then = release.targets[head.target].cast["target"]
        if asked_alike(then, today.cast["target"]) and not today.replaced_replies:
            continue
        for now in run.results_of(target).values():
            for check, edit in _doubts(suite, run, now, release, head):
                why = f"The target has changed since {head.release}, and {edit}. {_WAY_OUT}"
                check.undecided.append(why)
                if run.strict:
                    check.failures["undecided"], check.outcome = why, "failed"


def _doubts(
    suite: Suite, run: Run, now: ExperimentResult, release: Release, head: ReleasedTarget
) -> Iterator[tuple[Check, str]]:
    if not (then := head.experiments.get(now.name)):
        return
    edited = [f"the prompt {one_line(name)}" for name in _reworded(suite, then)]
    edited += _recast(release.targets[head.target], run.targets[now.target], now)
    dropped = release.lineage[head.target].dropped.get(now.name, 0)
    lost = dropped + removed(then, now) + _edited(then, now)
    total = dropped + len(then.scenarios)
    for check in run.checks_of(now.target):
        experiment, _, metric = check.metric.partition(".")
        found = next((x for x in check.comparisons if x.release == head.release), None)
        if experiment != now.name or check.new_failures or not found or found.verdict != "pass":
            continue
        # At worst, each scenario that is not compared got as much worse as it could.
        share = lost / total
        worst = (1 - share) * (found.worst or 0) + share * now.metrics[metric].reach
        if edited:
            yield check, f"so has {edited[0]}"
        elif lost and worst >= check.limits.margin:
            yield check, f"{lost:,} of its {total:,} scenarios were removed or edited"


def _recast(then: TargetInfo, today: TargetInfo, result: ExperimentResult) -> Iterator[str]:
    """The other models that had a part in the result. The gate itself minds the judge."""
    for role in ("user", "reader", "decider"):
        was, now = then.cast.get(role), today.cast.get(role)
        used = now and now.name != result.target and now.name in result.usage
        if was and now and used and not same_model(was.snapshot, now.snapshot):
            yield f"the {role} model"


def _reworded(suite: Suite, then: ExperimentResult) -> list[str]:
    """A team's `template` stands for its product, and so is part of the target."""
    prompts, own = Prompts(suite.prompts), suite.config.experiments.get(then.name)
    same = {own.template} if own else set()
    for name, text in then.prompts.items():
        with suppress(UnswayedError):
            if prompts.template(name) == text:
                same.add(name)
    return sorted(then.prompts.keys() - same)


def _edited(then: ExperimentResult, now: ExperimentResult) -> int:
    today = {scenario.id: scenario.digest for scenario in (*now.scenarios, *now.unasked)}
    return sum(today.get(x.id, x.digest) != x.digest for x in then.scenarios)
