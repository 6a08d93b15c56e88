"""The files behind a callable, whose digests are part of each of its requests."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from .._suite.config import CONFIG_FILE
from .._suite.suite import Suite, file_digest
from .._util import git
from .._util.errors import UnswayedError
from .._util.files import read_text
from .._util.text import one_line

#: Beside a callable's recordings: the digest of each of its files, to explain a later miss.
FILES_LIST = "depends_on.txt"
# What tools leave about, for a folder that git does not watch.
_LITTER = re.compile(
    r"__pycache__|\.(git(?!hub).*|DS_Store|.*\.sw.|coverage|hypothesis|idea|vscode|unswayed)"
)
_MARKS_OF_A_TOOLS_FOLDER = ("CACHEDIR.TAG", "pyvenv.cfg")


def dependencies(suite: Suite, model: str, patterns: Sequence[str]) -> dict[str, str]:
    """The digest of each file, by its path from the suite's folder. "!PATTERN" leaves some out."""
    excluded = {
        _absolute(suite.root, name)
        for pattern in patterns
        if pattern.startswith("!")
        for name in glob.glob(pattern[1:], root_dir=suite.root, recursive=True, include_hidden=True)
    }
    own = [suite.cassettes, suite.latest.parent, suite.root / CONFIG_FILE, suite.behaviors]
    own += [suite.judges, suite.fixtures / "counterexamples"]
    left_out = excluded | {_absolute(suite.root, each) for each in own}
    names: list[str] = []
    for pattern in (each for each in patterns if not each.startswith("!")):
        if not (found := _matches(suite.root, pattern, left_out)):
            key = f"models.{one_line(model)}.depends_on"
            raise UnswayedError(f"{CONFIG_FILE}: {key}: {pattern!r} matches no file.")
        names += found
    return digests(suite.root, names)


def recorded_lists(cassettes: Path) -> Iterator[dict[str, str]]:
    """The files of each callable that has been recorded."""
    for path in cassettes.glob(f"*/{FILES_LIST}"):
        with suppress(UnswayedError):
            lines = (line.partition(" ") for line in read_text(path).splitlines())
            yield {name: each for each, _, name in lines}


def digests(root: Path, names: Iterable[str]) -> dict[str, str]:
    return dict(sorted((x.replace("\\", "/"), file_digest(root / x)) for x in names))


def _matches(root: Path, pattern: str, left_out: set[str]) -> list[str]:
    if (root / pattern).is_file():
        return [pattern]
    start = os.path.join(pattern, "*") if (root / pattern).is_dir() else pattern
    while any(mark in start for mark in "*?["):
        start = os.path.dirname(start)
    found = list(_walk(root, start, left_out | _ignored(root / start)))
    if (root / pattern).is_dir():
        return found

    def matching(names: list[str]) -> list[str]:
        hits = glob.glob(pattern, root_dir=root, recursive=True, include_hidden=True)
        return sorted({*hits} & {*names})

    # A pattern that only ignored files fit was written for them.
    return matching(found) or matching(list(_walk(root, start, left_out)))


def _walk(root: Path, folder: str, left_out: set[str]) -> Iterator[str]:
    here = root / folder
    for path in sorted(here.glob("*")):
        name = os.path.join(folder, path.name)
        if _absolute(root, name) in left_out or _LITTER.fullmatch(path.name):
            continue
        if path.is_file():
            yield name
        elif (
            path.is_dir()
            and not here.resolve().is_relative_to(path.resolve())
            and not any((path / mark).exists() for mark in _MARKS_OF_A_TOOLS_FOLDER)
        ):
            yield from _walk(root, name, left_out)


def _ignored(folder: Path) -> set[str]:
    """What git ignores below a folder. Nothing, if it ignores the folder itself."""
    flags = "-z", "--others", "--ignored", "--exclude-standard", "--directory"
    return {_absolute(folder, name) for name in git.listed(folder, "ls-files", *flags) or ()}


def _absolute(folder: Path, name: str | Path) -> str:
    return os.path.abspath(folder / name)
