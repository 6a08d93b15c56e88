"""A test that was made easier can hide a target that got worse at the same time."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from .._engine.metric import Metric
from .._engine.result import ExperimentResult
from .._engine.setup import Setup
from .._gate.baseline import Baseline
from .._gate.check import Check
from .._suite.prompts import Prompts
from .._suite.suite import Suite
from .._util.errors import UnswayedError
from .._util.text import one_line
from .history import edited, removed, same_model
from .releases import Releases
from .run import Release, TargetInfo

_WAY_OUT = "Undo the edit to compare like with like, or accept the run to take both in."


@dataclass(frozen=True)
class Edits:
    """How an experiment differs from a release's, where the target differs too."""

    release: str
    then: ExperimentResult
    #: In words, its prompts and other models that have changed.
    parts: list[str]
    #: Today's scenarios, and the release's that were removed or edited.
    here: set[str]
    lost: set[str]
    #: How many more a rebase has taken out of the release, and how many it has taken in as edited.
    dropped: int
    rewritten: int

    def cases_lost(self, metric: Metric) -> tuple[int, int]:
        """How many of the metric's cases in the release are not compared, and how many it had."""
        names = (x.partition(".")[2] for x in (metric.name, metric.slice_of or ""))
        before = next(filter(None, map(self.then.metrics.get, names)), metric)
        had = before.values.keys()
        # An edit to its column moves a scenario to another slice.
        moved = (had & self.here) - {*metric.members} if before.slice_of else set()
        total = len(had) + self.dropped
        return min(total, len((had & self.lost) | moved) + self.dropped + self.rewritten), total


def edits_since(
    baseline: Baseline | None, releases: Releases, setup: Setup, now: ExperimentResult
) -> list[Edits]:
    found = []
    for head in baseline.heads if baseline else ():
        release, then = releases.named(head.release), head.experiments.get(now.name)
        if then and _target_changed(release, then, setup, now):
            lineage = release.lineage[head.target]
            parts = [f"the prompt {one_line(x)}" for x in _reworded(setup.suite, then, now)]
            parts += _recast(release.targets[head.target], setup, now)
            here = {x.id for x in (*now.scenarios, *now.unasked)}
            lost = edited(then, now) | removed(then, now)
            rebased = (x.get(now.name, 0) for x in (lineage.dropped, lineage.edited))
            found.append(Edits(head.release, then, parts, here, lost, *rebased))
    return found


def doubts_about(metric: Metric, edits: Sequence[Edits], check: Check) -> Iterator[str]:
    """Each edit that could be why the check passed."""
    passed = {x.release: x.worst or 0 for x in check.comparisons if x.verdict == "pass"}
    for each in edits:
        if check.new_failures or each.release not in passed:
            continue
        lost, total = each.cases_lost(metric)
        # At worst, each case that is not compared got as much worse as it could.
        worst = ((total - lost) * passed[each.release] + lost * metric.reach) / total
        if each.parts:
            edit = f"so has {each.parts[0]}"
        elif worst >= check.limits.margin:
            edit = f"{lost:,} of its {total:,} scenarios were removed or edited"
        else:
            continue
        yield f"The target has changed since {each.release}, and {edit}. {_WAY_OUT}"


def _target_changed(
    release: Release, then: ExperimentResult, setup: Setup, now: ExperimentResult
) -> bool:
    was, takes = release.targets[then.target].cast["target"], setup.actors["target"].takes
    return (
        not same_model(was.snapshot, setup.target.snapshot())
        or bool(takes.underway or takes.by_step != was.takes)
        or template_changed(setup.suite, then)
        or bool(release.replaced_in(now.pins, then.target))
    )


def template_changed(suite: Suite, then: ExperimentResult) -> bool:
    """A team's `template` stands for its product, and so is part of the target."""
    own = suite.config.experiments.get(then.name)
    today = own.template if own else None
    return today != then.template or today in _changed_prompts(suite, then)


def _reworded(suite: Suite, then: ExperimentResult, now: ExperimentResult) -> list[str]:
    """The test's prompts that were edited, or whose place a translation has taken."""
    translations = set()
    if new := now.prompts.keys() - then.prompts.keys():
        had, used = {x.id for x in then.scenarios}, {x.partition(".")[0] for x in then.prompts}
        langs = {str(x.fields.get("lang")) for x in now.scenarios if x.id in had}
        codes = langs | {lang.partition("-")[0] for lang in langs}
        translations = new & {f"{name}.{code}" for name in used for code in codes}
    return sorted((_changed_prompts(suite, then) | translations) - {then.template})


def _changed_prompts(suite: Suite, then: ExperimentResult) -> set[str]:
    prompts, same = Prompts(suite.prompts), set()
    for name, text in then.prompts.items():
        with suppress(UnswayedError):
            if prompts.template(name) == text:
                same.add(name)
    return then.prompts.keys() - same


def _recast(then: TargetInfo, setup: Setup, result: ExperimentResult) -> Iterator[str]:
    """The other models that have a part in the result. The gate itself minds the judge."""
    for role in ("user", "reader", "decider"):
        was, now = then.cast.get(role), setup.actor(role)
        if not now or now.model.name == result.target or now.model.name not in result.usage:
            continue
        # A reader that is new reads replies which the release left unscored.
        if not (was and same_model(was.snapshot, now.model.snapshot())):
            yield f"the {role} model"
