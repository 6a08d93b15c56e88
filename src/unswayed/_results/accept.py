"""Makes the latest run a release, if it is whole and was made from the suite as it stands."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os.path import relpath
from pathlib import Path

from .._calls.model import Model
from .._calls.store import Cassettes
from .._calls.takes import TAKES_FILES
from .._gate.check import LASTING_FAILURES, Check
from .._suite.config import CONFIG_FILE
from .._suite.suite import Suite, file_digest, is_source
from .._util.errors import UnswayedError
from .._util.files import check_name, digest, is_reserved, read_text, shown
from .._util.text import count, did_you_mean, one_line
from .releases import Releases
from .run import LATEST, RUN_FILE, Release, Run
from .schema import RELEASE_FORMAT, parse_run, save_release
from .ways_out import rest_of_the_plan
from .withheld import with_prompts


def latest_run(suite: Suite) -> Run:
    path = suite.latest / RUN_FILE
    if not path.exists():
        raise UnswayedError(f"There is no {shown(path)} yet. Run `pytest` first.")
    return with_prompts(parse_run(read_text(path), path), suite)


def accept(suite: Suite, name: str, allow: Sequence[str]) -> Release:
    path = suite.releases / f"{check_name(name, 'release')}.json"
    if name.casefold() == LATEST:
        raise UnswayedError(f"`{LATEST}` means the latest run in commands. Choose another name.")
    if is_reserved(name):
        raise UnswayedError(f"Windows cannot hold a file named {name}.json. Choose another name.")
    releases = Releases.load(suite)
    if path.exists() or any(each.name.casefold() == name.casefold() for each in releases.all):
        raise UnswayedError(f"There is already a release named {name}. Choose another name.")
    run = latest_run(suite)
    _require_whole_and_fresh(run, suite, releases)
    _require_allowed(run.checks, allow, name)
    # Naming an undecided check moves its anchor too, whose target may be gone for good.
    waived = [x for x in run.checks if x.undecided and _is_named(x, allow)]
    checks = [_taken_in(x, name, x in waived) for x in run.checks if "gone" not in x.failures]
    run = replace(run, checks=checks, ways_out=[])
    run.plans = {target: run.plans_for(target, name) for target in run.targets}
    release = Release(
        format=RELEASE_FORMAT,
        name=name,
        sequence=1 + max((each.sequence for each in releases.all), default=0),
        created=run.created,
        default=suite.config.target if suite.config.target in run.targets else None,
        targets=run.targets,
        checks=checks,
        findings=run.findings,
        suite_digest=run.suite_digest,
    ).keep(lambda: run)
    for target in release.targets:
        anew = {check.metric for check in waived if check.target == target}
        heads = {part.release for part in release.targets[target].parents}
        lapsed = {x.metric for x in release.checks_of(target) if _has_lost_its_anchor(x, heads)}
        release.lineage[target] = releases.descend(release, target, anew, lapsed)
        releases.note_changes(release, target)
    save_release(release, path)
    return release


def _require_whole_and_fresh(run: Run, suite: Suite, releases: Releases) -> None:
    faults = [
        *(error.partition("\n")[0].rstrip(".") for error in run.errors),
        *run.incomplete,
        *(
            f"{one_line(test)} failed, and is not a check that can be allowed"
            for test in run.other_failures
        ),
    ]
    left_out = sum(len(ids) for info in run.targets.values() for ids in info.left_out.values())
    if not faults and left_out:
        raise UnswayedError(
            f"The latest run cannot be accepted: it left out {count(left_out, 'scenario')} with "
            "calls still to record. Run `pytest --sway-record`; `unswayed plan` gives the price."
        )
    for part in (part for info in run.targets.values() for part in info.parents):
        if run.base_ref and not releases.holding(part):
            faults.append(f"it was held to {one_line(part.release)}, which this checkout lacks")
    if not faults and not run.checks:
        faults.append("it gated nothing")
    if not faults and not is_fresh(run, suite, releases):
        faults.append("the suite's files have changed since")
    if not faults and (rest := rest_of_the_plan(suite, run)):
        raise UnswayedError(
            "The latest run stopped early, and a release needs every call, or each baseline "
            f"would shrink the next. {rest}"
        )
    if faults:
        mend = "Mend that, then run" if run.errors or run.other_failures else "Run"
        raise UnswayedError(
            f"The latest run cannot be accepted: {faults[0]}. {mend} a whole `pytest` again."
        )


def is_fresh(run: Run, suite: Suite, releases: Releases) -> bool:
    names = {model.name for info in run.targets.values() for model in info.cast.values()}
    if not names <= suite.config.models.keys():
        return False
    cassettes = Cassettes(suite.cassettes)
    if not all(cassettes.read(name, pin) for name, pin in run.pins.items()):
        return False
    files = file_digests(suite)
    for release in releases.all:
        # Accepting a run adds a file, which must not make that same run stale.
        if release.was_accepted_from(run):
            del files[suite_path(suite, releases.paths[release.name])]
    models = (Model.load(suite, name) for name in names)
    return run.suite_digest == suite_digest(suite, models, files)


def _require_allowed(checks: Sequence[Check], allow: Sequence[str], name: str) -> None:
    gated = {name for x in checks for name in (x.metric, x.metric.partition("[")[0])}
    for unknown in sorted(set(allow) - gated - {"all"}):
        hint = did_you_mean(unknown, gated)
        raise UnswayedError(f"--allow {one_line(unknown)}: the run has no such check.{hint}")
    # Once accepted, these replies are green. So one that is undecided needs someone's word too.
    open_or_failing = (x for x in checks if x.new_failures or (x.undecided and x.comparisons))
    failing = [check for check in open_or_failing if not _is_named(check, allow)]
    if failing and "all" not in allow:
        lines = (
            f"  {x.metric} on {one_line(x.target)}: "
            f"{' '.join(x.new_failures.values() or x.undecided)}\n"
            for x in failing
        )
        own = {x.metric for x in failing}
        named = (x.metric for x in failing if x.metric.partition("[")[0] not in own - {x.metric})
        flags = " ".join(dict.fromkeys(f"--allow {shlex.quote(name)}" for name in named))
        raise UnswayedError(
            f"The latest run has checks that are not green:\n{''.join(lines)}To take them in as "
            f"they are (--allow all takes every one):\n  unswayed accept {name} {flags}"
        )


def _has_lost_its_anchor(check: Check, heads: set[str]) -> bool:
    """Whether its anchor can no longer be compared, or lacks half of today's scenarios."""
    if len(heads) > 1 or not (check.regression and check.regression.paired):
        return False
    others = (x for x in check.comparisons if x.release not in heads)
    return not any(x.paired > 2 * x.borrowed for x in others)


def _is_named(check: Check, allow: Sequence[str]) -> bool:
    """Naming a metric names its slices too."""
    return check.metric in allow or check.metric.partition("[")[0] in allow


def _taken_in(check: Check, release: str, waived: bool) -> Check:
    allowed = [kind for kind in check.failures if kind in LASTING_FAILURES]
    # After a new failure is allowed, later runs are compared with this release. The earlier one
    # could hold no valid figure, or a better one than the run being accepted.
    moved = waived or check.new_failures.keys() - {"undecided"}
    first = check.allowed_in if check.allowed_in and not moved else release
    return replace(check, allowed=allowed, allowed_in=first if allowed else None)


def suite_path(suite: Suite, path: Path) -> str:
    """From the suite's folder, with forward slashes. It starts with "../" for a file outside."""
    return Path(relpath(path, suite.root)).as_posix()


def file_digests(suite: Suite) -> dict[str, str]:
    """Goes by content, since a checkout gives every file a new time."""
    paths = [suite.root / CONFIG_FILE, *suite.root.glob("*.py"), *suite.releases.glob("*.json")]
    for folder in (suite.behaviors, suite.fixtures, suite.judges):
        paths += folder.rglob("*")
    return {
        suite_path(suite, x): file_digest(x) for x in (*paths, *suite.case_files) if is_source(x)
    }


def suite_digest(suite: Suite, models: Iterable[Model], files: Mapping[str, str]) -> str:
    """`files` are the `file_digests` from when a run began, which may be hours before its end."""
    takes = sorted(map(file_digest, suite.cassettes.glob(f"*/{TAKES_FILES}")))
    snapshots = {model.name: model.snapshot() for model in models}
    return digest([sorted(files.items()), takes, sorted(snapshots.items())])
