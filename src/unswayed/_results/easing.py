"""Every way in which the gate was eased since a git ref."""

from collections.abc import Iterable, Iterator, Sequence

from .._engine.result import ExperimentResult
from .._gate import figures
from .._gate.check import Check
from .._suite.config import CONFIG_FILE, ROLES
from .._util.errors import UnswayedError
from .._util.text import count, one_line
from .base_ref import BaseRef
from .eased_files import eased_files
from .run import Run


def eased_since(base: BaseRef, run: Run) -> list[str]:
    found = [*_setting(base, run), *_targets(base, run)]
    try:
        found += eased_files(base)
    except UnswayedError as error:
        # The verdict does not rest on that file, so it stands.
        found.append(f"This list is incomplete. {one_line(str(error))}")
    return list(dict.fromkeys(found))


def _setting(base: BaseRef, run: Run) -> Iterator[str]:
    ref = one_line(base.name)
    if not base.config:
        yield f"{ref} has no suite in this folder. If it was moved here, its baseline was lost."
    if not base.releases.all:
        yield f"{ref} holds no release, so no regression can be found: only thresholds count."
    for role in ROLES if base.config else ():
        was, now = base.config.get(role), getattr(base.suite.config, role)
        if was != now and role != "rewriter":
            what = "default target" if role == "target" else role.replace("_", " ")
            names = (one_line(str(name or "none")) for name in (was, now))
            yield f"The {what} was switched from {' to '.join(names)}."
    if base.config and base.target not in run.targets:
        yield f"{one_line(base.target)}, the default target of {ref}, was not tested."


def _targets(base: BaseRef, run: Run) -> Iterator[str]:
    # A target that the ref lacks is held to the limits of the ref's default.
    known = base.config.get("models", {})
    whose = {target: target if target in known else base.target for target in run.targets}
    replayed = None
    if base.config and _suite_changed(base):
        replayed = base.replay(sorted(set(whose.values())))
        if replayed is None:
            yield (
                f"The suite of {one_line(base.name)} does not replay, so limits and scenarios are "
                "compared with its release alone."
            )
    for target, info in run.targets.items():
        past = None
        if usual := base.releases.baseline(target, base.target):
            past = usual.latest
            if info.baseline != past.release:
                yield f"{one_line(target)} is held to {info.baseline}, and not to {past.release}."
        elif base.releases.all and not info.baseline:
            yield f"No release of {one_line(base.name)} holds results for {one_line(target)}."
        if replayed:
            checks = [x for x in replayed.checks_of(whose[target]) if "gone" not in x.failures]
            results = replayed.results_of(whose[target])
        elif past:
            checks, results = list(past.checks), dict(past.experiments)
        else:
            continue
        yield from eased_checks(checks, run, target)
        for name, result in run.results_of(target).items():
            if name in results:
                yield from eased_scenarios(results[name], result)


def _suite_changed(base: BaseRef) -> bool:
    """Whether anything that could move a limit, a check or a scenario differs."""
    return any(
        path == CONFIG_FILE
        or path.startswith(("behaviors/", "fixtures/"))
        or ("/" not in path.replace("../", "") and path.endswith((".py", ".toml", ".ini", ".cfg")))
        for path in base.changes
        if "__pycache__" not in path
    )


_MOST_NAMED = 5


def named(names: Iterable[str]) -> str:
    """The first few of some names."""
    every = sorted(names)
    more = f" and {len(every) - _MOST_NAMED:,} more" if len(every) > _MOST_NAMED else ""
    return ", ".join(one_line(name, 60) for name in every[:_MOST_NAMED]) + more


def eased_checks(before: Sequence[Check], run: Run, target: str) -> Iterator[str]:
    on = f"on {one_line(target)}"
    today = [check for check in run.checks_of(target) if "gone" not in check.failures]
    for old in before:
        # A metric may be gated twice. It is eased only if no check of it is as stern as before.
        ways = [list(_loosened(old, new)) for new in today if new.metric == old.metric]
        yield from (f"{old.metric} {on}: {way}." for way in min(ways, key=len, default=[]))
    # With errors, checks are missing because they could not run.
    if not run.errors:
        lacking: dict[str, list[str]] = {}
        for metric in sorted({x.metric for x in before} - {x.metric for x in today}):
            lacking.setdefault(metric.partition(".")[0], []).append(metric)
        for metrics in lacking.values():
            yield f"Removed, deselected or skipped {on}: {', '.join(metrics)}."


def _loosened(old: Check, new: Check) -> Iterator[str]:
    was, now, kind = old.limits, new.limits, new.kind
    raised = was.at_most is not None and (now.at_most is None or now.at_most > was.at_most)
    lowered = was.at_least is not None and (now.at_least is None or now.at_least < was.at_least)
    if now.at_least is None and now.at_most is None and (raised or lowered):
        yield f"the threshold was dropped; it was {figures.limit(was, kind)}"
    elif raised or lowered:
        yield (
            f"the threshold was loosened from {figures.limit(was, kind)} "
            f"to {figures.limit(now, kind)}"
        )
    if now.margin > was.margin:
        sizes = (figures.size(limits.margin, kind) for limits in (was, now))
        yield f"the margin was widened from {' to '.join(sizes)}"
    if now.unscored_at_most > was.unscored_at_most:
        yield (
            f"the limit on unscored replies was raised from {was.unscored_at_most:.1%} "
            f"to {now.unscored_at_most:.1%}"
        )


def eased_scenarios(then: ExperimentResult, now: ExperimentResult) -> Iterator[str]:
    where = f"{now.name} on {one_line(now.target)}"
    before = {scenario.id: scenario.digest for scenario in then.scenarios}
    today = {scenario.id: scenario.digest for scenario in now.scenarios}
    if removed := before.keys() - today.keys():
        sampled = len(today) < min(now.available, len(before))
        how = "the sample was shrunk" if sampled else "scenarios were removed"
        yield (
            f"{where}: {how}. It has {len(today):,} and had {len(before):,}; "
            f"gone: {named(removed)}."
        )
    if edited := [name for name, digest in before.items() if today.get(name, digest) != digest]:
        yield f"{where}: {count(len(edited), 'scenario')} edited, so not paired: {named(edited)}."
    if prompts := [x for x, text in then.prompts.items() if now.prompts.get(x, text) != text]:
        yield f"{where}: prompts changed, which can soften the test: {named(prompts)}."
    if conditions := _conditions(then) - _conditions(now):
        yield f"{where}: conditions are no longer asked: {named(conditions)}."


def _conditions(result: ExperimentResult) -> set[str]:
    return {variant for metric in result.metrics.values() for variant in metric.pooled}
