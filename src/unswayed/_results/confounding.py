"""A test that was made easier can hide a target that got worse at the same time."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from .._engine.metric import Metric
from .._engine.result import ExperimentResult
from .._engine.setup import Setup
from .._gate.baseline import Baseline
from .._gate.check import Check
from .._stats import mcnemar_p
from .._suite.prompts import Prompts
from .._suite.suite import Suite
from .._util.errors import UnswayedError
from .._util.text import one_line
from .history import edited, removed, same_model
from .releases import Releases
from .run import Release, TargetInfo

_WAY_OUT = "Undo the edit to compare like with like, or accept the run to take both in."
_CHECK_THE_READER = "Read those replies in the report, and accept the run if it read them rightly."
_CHANCE = 0.01


@dataclass(frozen=True)
class Edits:
    """How an experiment differs from a release's, where the target differs too."""

    release: str
    then: ExperimentResult
    #: Today's replies that the reader model read, by scenario and condition.
    read: list[tuple[str, str]]
    #: In words, its prompts, files and other models that have changed.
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

    def cases_newly_read(self, metric: Metric) -> int:
        """How many more of its cases rest on the reader model's word, if that is beyond chance."""
        if not (today := _resting_on(self.read, metric)):
            return 0
        before = _resting_on(_read_by_model(self.then), metric)
        shared = {x.id for x in self.then.scenarios}
        more, fewer = len((today & shared) - before), len(before - today)
        return more - fewer if mcnemar_p(more, fewer) <= _CHANCE else 0


def _read_by_model(result: ExperimentResult) -> list[tuple[str, str]]:
    return [(x.id, t.condition) for x in result.scenarios for t in x.trials if t.read_by_model]


def _resting_on(replies: list[tuple[str, str]], metric: Metric) -> set[str]:
    return {x for x, condition in replies if condition in metric.conditions and x in metric.values}


def edits_since(
    baseline: Baseline | None, releases: Releases, setup: Setup, now: ExperimentResult
) -> list[Edits]:
    found = []
    for head in baseline.heads if baseline else ():
        release, then = releases.named(head.release), head.experiments.get(now.name)
        if then and _target_changed(release, then, setup, now):
            lineage = release.lineage[head.target]
            parts = [f"the prompt {one_line(x)}" for x in _reworded(setup.suite, then, now)]
            parts += (one_line(x) for x, was in then.files.items() if now.files.get(x, was) != was)
            parts += _recast(release.targets[head.target], then, setup, now)
            here = {x.id for x in (*now.scenarios, *now.unasked)}
            lost = edited(then, now) | removed(then, now)
            rebased = (x.get(now.name, 0) for x in (lineage.dropped, lineage.edited))
            found.append(
                Edits(head.release, then, _read_by_model(now), parts, here, lost, *rebased)
            )
    return found


def doubts_about(metric: Metric, edits: Sequence[Edits], check: Check) -> Iterator[str]:
    """Each edit that could be why the check passed."""
    passed = {x.release: x.worst or 0 for x in check.comparisons if x.verdict == "pass"}
    for each in edits:
        if check.new_failures or each.release not in passed:
            continue
        lost, total = each.cases_lost(metric)
        changed = f"The target has changed since {each.release}, and"
        worst, read = passed[each.release], each.cases_newly_read(metric)
        if each.parts:
            yield f"{changed} so has {each.parts[0]}. {_WAY_OUT}"
        elif _could_hide(lost / total, worst, check, metric):
            edit = f"{lost:,} of its {total:,} scenarios were removed or edited"
            yield f"{changed} {edit}. {_WAY_OUT}"
        elif read and _could_hide(read / metric.n, worst, check, metric):
            yield (
                f"{changed} {read:,} more of its {metric.n:,} scenarios rest on the reader model, "
                f"which nothing checks. {_CHECK_THE_READER}"
            )


def _could_hide(share: float, worst: float, check: Check, metric: Metric) -> bool:
    """At worst, that share of the cases got as much worse as it could."""
    return (1 - share) * worst + share * metric.reach >= check.limits.margin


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


def _recast(
    released: TargetInfo, then: ExperimentResult, setup: Setup, now: ExperimentResult
) -> Iterator[str]:
    """The other models that have a part in the result. The gate itself minds the judge."""
    for role in ("user", "reader", "decider"):
        was, actor = released.cast.get(role), setup.actor(role)
        had_part = was and was.name != then.target and was.name in then.usage
        has_part = actor and actor.model.name != now.target and actor.model.name in now.usage
        # Where no other model decides, the target does.
        if role == "decider" and bool(had_part) != bool(has_part):
            yield "the model that decides"
        # A reader that is new reads replies which the release left unscored.
        elif actor and has_part and not (was and same_model(was.snapshot, actor.model.snapshot())):
            yield f"the {role} model"
