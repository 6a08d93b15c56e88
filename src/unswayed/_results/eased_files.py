"""What the files that changed since a git ref say about the gate."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from os.path import relpath
from pathlib import PurePosixPath

from .._calls.takes import TAKES_FILE
from .._gate import figures
from .._judging.rubric import Rubric, load_rubric
from .._util.files import read_text
from .._util.text import count, one_line
from .base_ref import RELEASES, BaseRef
from .easing import named
from .releases import Releases
from .run import Release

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
        if "__pycache__" in path:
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
        elif path.startswith(("judges/", "fixtures/counterexamples/")) and _lost(base, path, how):
            yield f"{one_line(path)}: {count(_lost(base, path, how), 'line')} changed or removed."
    yield from _cassettes(base)


def _releases(base: BaseRef) -> Iterator[str]:
    touched = {x: how for x, how in base.changes.items() if fnmatchcase(x, f"{RELEASES}/*.json")}
    for path, how in touched.items():
        if how != "added":
            yield f"The release {one_line(PurePosixPath(path).stem)} was {how}."
    for release in Releases.load(base.suite).all if touched else ():
        if release not in base.releases.all:
            yield from _newly_allowed(release, base)


def _newly_allowed(release: Release, base: BaseRef) -> Iterator[str]:
    for target in release.targets:
        baseline = base.releases.baseline(target, base.target)
        before = {check.metric: check for check in baseline.latest.checks} if baseline else {}
        for check in release.checks_of(target):
            old = before.get(check.metric)
            kinds = [kind for kind in check.allowed if not old or kind not in old.allowed]
            where = f"{check.metric} on {one_line(target)}: the release {one_line(release.name)}"
            figure = figures.figure(check.estimate, check.kind)
            if kinds:
                yield f"{where} newly allows it as a known weakness ({named(kinds)}), at {figure}."
            elif old and check.allowed and check.allowed_in != old.allowed_in:
                yield f"{where} allows the weakness anew, at {figure}."
            elif taken := check.failures.keys() & {"regression", "comparison"}:
                yield f"{where} takes in a failed check ({named(taken)}), at {figure}."


def _lines(base: BaseRef, path: str, how: str) -> tuple[set[str], set[str]]:
    today = "" if how == "removed" else read_text(base.suite.root / path)
    before, now = ({*map(str.strip, text.split("\n"))} - {""} for text in (base.text(path), today))
    return before, now


def _lost(base: BaseRef, path: str, how: str) -> int:
    before, now = _lines(base, path, how)
    return len(before - now)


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
    today = now.model_dump()
    wording = ("question", "guidance", "checklist", "levels")
    if reworded := [key for key in wording if (before.get(key) or None) != (today[key] or None)]:
        yield f"{path}: the rubric was reworded ({named(reworded)})."


def _cassettes(base: BaseRef) -> Iterator[str]:
    folder = relpath(base.suite.cassettes, base.suite.root).replace("\\", "/") + "/"
    inside = {path: how for path, how in base.changes.items() if path.startswith(folder)}
    if edited := [x for x, how in inside.items() if how == "changed" and x.endswith(".json")]:
        yield (
            f"{count(len(edited), 'cassette')} edited, or deleted and recorded again, "
            f"such as {one_line(edited[0])}."
        )
    for path in inside:
        if path.endswith(f"/{TAKES_FILE}"):
            model = one_line(PurePosixPath(path).parent.name)
            yield f"The takes of {model} changed, so other replies to the same prompts now count."
