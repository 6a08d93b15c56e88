"""Every way in which the gate was eased since a git ref."""

import tomllib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from .._calls.store import Cassettes
from .._calls.takes import TAKES_FILE, TAKES_FILES
from .._calls.versions import NOTES_FOLDER, Versions
from .._engine.result import ExperimentResult
from .._gate import figures
from .._gate.check import Check
from .._gate.fingerprint import differences
from .._judging.rubric import Rubric, load_rubric
from .._suite.config import CONFIG_FILE, ROLES
from .._util.errors import UnswayedError
from .._util.files import read_text
from .._util.text import count, one_line
from .accept import suite_path
from .base_ref import RELEASES, BaseRef
from .releases import Releases
from .run import Part, Release, Run
from .schema import VALUES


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
    tables = tomllib.loads(read_text(base.suite.root / CONFIG_FILE)).get("experiments", {})
    for name, then in base.config.get("experiments", {}).items():
        today = tables.get(name, then)
        # What these two change is listed with the scenarios.
        keys = {*then, *today} - {"cases", "repeats"}
        if edited := [key for key in keys if then.get(key) != today.get(key)]:
            yield f"[experiments.{one_line(name)}] changed, which can soften it: {_named(edited)}."
    if base.config and base.config.get("strict", True) and not run.strict:
        yield "The gate is no longer strict, so an undecided check does not fail it."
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
        part = None
        if usual := base.releases.baseline(target, base.target):
            part = usual.latest
            if info.baseline != part.release:
                yield f"{one_line(target)} is held to {info.baseline}, and not to {part.release}."
        if replayed:
            checks = [x for x in replayed.checks_of(whose[target]) if "gone" not in x.failures]
            results = replayed.results_of(whose[target])
        elif part:
            checks, results = list(part.checks), dict(part.experiments)
        else:
            continue
        yield from eased_checks(checks, run, target)
        for name, result in run.results_of(target).items():
            if name in results:
                yield from eased_scenarios(results[name], result, info.left_out.get(name, ()))


def _suite_changed(base: BaseRef) -> bool:
    """Whether anything that could move a limit, a check or a scenario differs."""
    root = base.suite.root
    named = {each.resolve() for each in (root / CONFIG_FILE, *base.suite.case_files)}
    return any(
        (root / path).resolve() in named
        or path.startswith(("behaviors/", "fixtures/"))
        or ("/" not in path.replace("../", "") and path.endswith((".py", ".toml", ".ini", ".cfg")))
        for path in base.changes
        if "__pycache__" not in path
    )


_MOST_NAMED = 5


def _named(names: Iterable[str]) -> str:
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
    resolutions = [max(each.margin, each.resolution or 0) for each in (was, now)]
    for name, (a, b) in (("margin", (was.margin, now.margin)), ("resolution", resolutions)):
        if b > a:
            yield f"the {name} was widened from {figures.size(a, kind)} to {figures.size(b, kind)}"
            break
    if now.unscored_at_most > was.unscored_at_most:
        yield (
            f"the limit on unscored replies was raised from {was.unscored_at_most:.1%} "
            f"to {now.unscored_at_most:.1%}"
        )


def eased_scenarios(
    then: ExperimentResult, now: ExperimentResult, excused: Iterable[str] = ()
) -> Iterator[str]:
    where = f"{now.name} on {one_line(now.target)}"
    changed = differences(then, replace(now, unsampled=list(excused)))
    had, has = (len(each.scenarios) + len(each.unasked) for each in (then, now))
    if changed.removed:
        how = "the sample was shrunk" if has < min(now.available, had) else "scenarios were removed"
        yield f"{where}: {how}. It has {has:,} and had {had:,}; gone: {_named(changed.removed)}."
    if edited := changed.edited:
        yield f"{where}: {count(len(edited), 'scenario')} edited, so not paired: {_named(edited)}."
    if now.repeats < then.repeats:
        yield f"{where}: `repeats` was lowered from {then.repeats} to {now.repeats}."
    if prompts := [x for x, text in then.prompts.items() if now.prompts.get(x, text) != text]:
        yield f"{where}: prompts changed, which can soften the test: {_named(prompts)}."
    was, asked = ({v for x in each.metrics.values() for v in x.pooled} for each in (then, now))
    if conditions := was - asked:
        yield f"{where}: conditions are no longer asked: {_named(conditions)}."


#: Code and settings can do anything to a run, so only a reader can tell what a change does.
_RUNS_THE_GATE = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "pyproject.toml"),
    *("setup.cfg", "tox.ini", "Makefile", ".gitlab-ci.yml", ".gitattributes"),
    *(".github/*", "behaviors/*", f"{RELEASES}/*"),
)


def to_review(base: BaseRef) -> list[str]:
    found: dict[str, str] = {}
    for path, how in base.changes.items():
        name = path.replace("../", "")
        beside_the_config = "/" not in path and path.endswith(".py")
        if "__pycache__" in path or (how == "added" and path.startswith(f"{RELEASES}/{VALUES}/")):
            continue
        # Where a repository holds Unswayed itself, one line stands for all its files.
        if name.startswith("src/unswayed/"):
            found[path.removesuffix(name) + "src/unswayed/"] = "changed"
        elif beside_the_config or any(fnmatchcase(name, each) for each in _RUNS_THE_GATE):
            found[path] = how
    return [f"{one_line(path)} ({how})" for path, how in found.items()]


def eased_files(base: BaseRef) -> Iterator[str]:
    yield from _releases(base)
    for path, how in base.changes.items():
        if fnmatchcase(path, "judges/ratings/*.jsonl"):
            yield from _ratings(base, path, how)
        elif how == "added":
            continue
        elif fnmatchcase(path, "judges/*.toml") and path.count("/") == 1 and how == "changed":
            yield from _rubric(base, path)
        elif path.startswith(("judges/", "fixtures/counterexamples/")):
            before, now = _lines(base, path, how)
            if lost := before - now:
                yield f"{one_line(path)}: {count(len(lost), 'line')} changed or removed."
    yield from _cassettes(base)


def _releases(base: BaseRef) -> Iterator[str]:
    touched = {x: how for x, how in base.changes.items() if fnmatchcase(x, f"{RELEASES}/*.json")}
    for release in base.releases.all:
        own = f"{RELEASES}/{base.releases.paths[release.name].name}"
        if how := touched.get(own) or touched.get(f"{RELEASES}/{VALUES}/{release.values}"):
            yield f"The release {one_line(release.name)} was {how}."
    before = {release.name: _allowances(release) for release in base.releases.all}
    for release in Releases.load(base.suite).all if touched else ():
        if _allowances(release) != before.get(release.name):
            yield from _newly_allowed(release, base)


def _checks(base: BaseRef, part: Part) -> list[Check]:
    return base.releases.named(part.release).checks_of(part.target)


def _allowances(release: Release) -> object:
    return [(x.metric, x.allowed, x.allowed_in, list(x.failures)) for x in release.checks]


def _newly_allowed(release: Release, base: BaseRef) -> Iterator[str]:
    for target in release.targets:
        heads = base.releases.heads(target, base.target)
        before = {
            x.metric: x for part in heads[:1] for x in _checks(base, part) if part[1] == target
        }
        anchored = release.lineage[target].anchors.get(str(Part(release.name, target)), [])
        for check in release.checks_of(target):
            old = before.get(check.metric)
            kinds = [kind for kind in check.allowed if not old or kind not in old.allowed]
            where = f"{check.metric} on {one_line(target)}: the release {one_line(release.name)}"
            figure = figures.figure(check.estimate, check.kind)
            if kinds:
                yield f"{where} newly allows it as a known weakness ({_named(kinds)}), at {figure}."
            elif old and check.allowed and check.allowed_in != old.allowed_in:
                yield f"{where} allows the weakness anew, at {figure}."
            elif taken := check.failures.keys() & {"regression", "comparison"}:
                yield f"{where} takes in a failed check ({_named(taken)}), at {figure}."
            elif old and old.n and check.metric in anchored:
                yield f"{where} becomes its anchor, at {figure}."


def _lines(base: BaseRef, path: str, how: str) -> tuple[set[str], set[str]]:
    today = "" if how == "removed" else read_text(base.suite.root / path)
    before, now = ({*map(str.strip, text.split("\n"))} - {""} for text in (base.text(path), today))
    return before, now


def _ratings(base: BaseRef, path: str, how: str) -> Iterator[str]:
    """New ratings count too: whoever writes them scores their own change."""
    before, now = _lines(base, path, how)
    if before != now:
        yield (
            f"{one_line(path)}: the ratings changed, with {len(now - before):,} written and "
            f"{len(before - now):,} taken out."
        )


def _rubric(base: BaseRef, path: str) -> Iterator[str]:
    before, now = base.toml(path), load_rubric(base.suite.judges, PurePosixPath(path).stem)
    was = before.get("min_agreement", Rubric.model_fields["min_agreement"].default)
    if isinstance(was, int | float) and now.min_agreement < was:
        yield f"{path}: min_agreement was lowered from {was:g} to {now.min_agreement:g}."
    if isinstance(was := before.get("min_recall"), int | float) and (now.min_recall or 0) < was:
        yield f"{path}: min_recall was lowered from {was:g} to {now.min_recall or 0:g}."
    today = now.model_dump()
    wording = ("question", "guidance", "checklist", "levels")
    if reworded := [key for key in wording if (before.get(key) or None) != (today[key] or None)]:
        yield f"{path}: the rubric was reworded ({_named(reworded)})."


def _cassettes(base: BaseRef) -> Iterator[str]:
    folder = suite_path(base.suite, base.suite.cassettes) + "/"
    inside = {path: how for path, how in base.changes.items() if path.startswith(folder)}
    edited, removed = (
        [x for x, how in inside.items() if how == kind and x.endswith(".json")]
        for kind in ("changed", "removed")
    )
    # Packing, converting and pruning remove files too, but replace no reply.
    cassettes = Cassettes(base.suite.cassettes)
    edited += (x for path, text in base.texts(removed) for x in cassettes.replaced(path, text))
    if edited:
        yield (
            f"{count(len(edited), 'cassette')} edited, or deleted and recorded again, "
            f"such as {one_line(edited[0])}."
        )
    notes = (PurePosixPath(x) for x in removed if x.startswith(f"{folder}{NOTES_FOLDER}/"))
    for key in sorted({each.name.partition(".")[0] for each in notes}):
        if not Versions(base.suite.cassettes, key).notes:
            yield f"The versions of {one_line(key)} were deleted, so a change can go unseen."
    # New settings start from a copy of format 1's list, which changes no take.
    lists = base.suite.cassettes.glob(f"*/{TAKES_FILE}")
    kept = {read_text(x) for x in lists if suite_path(base.suite, x) not in inside}
    retaken = {
        PurePosixPath(path).parent.name
        for path, how in inside.items()
        if PurePosixPath(path).match(TAKES_FILES)
        and not (how == "added" and read_text(base.suite.root / path) in kept)
    }
    for model in map(one_line, sorted(retaken)):
        yield f"The takes of {model} changed, so other replies to the same prompts now count."
