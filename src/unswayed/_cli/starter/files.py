"""Copies the shipped suite into a folder, overwriting nothing."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from ..._data.fixture_edits import as_line
from ..._data.puzzles import generate
from ..._suite.config import CONFIG_FILE
from ..._util.errors import UnswayedError
from ..._util.files import read_text, shown, write_text
from .shipped import STARTER, shipped_root, suite_files

#: The demo has recorded the first 144 of them.
QUESTIONS = 600
_OF_THE_DEMO = (
    CONFIG_FILE,
    "cassettes/",
    "reports/",
    "judges/ratings/",
    "fixtures/counterexamples/",
    "fixtures/prompts/demo_system.txt",
)
#: `init --cases` picks among these.
_OF_OWN_DECISIONS = "fixtures/prompts/pressure/"
_PYTEST_INI = """\
# Also keeps the options and conftest.py of a project around this folder out of the suite.
[pytest]
testpaths = behaviors
# The SDKs bring this plugin. No test uses it, and it is slow to load.
addopts = -p no:anyio
"""
_FOR_GIT = {
    # The first two undo a pattern such as reports/ in a .gitignore further up.
    ".gitignore": (
        "!/reports/\n!/cassettes/\n/reports/latest/\n__pycache__/\n.recording.lock\n.*.partial\n"
    ),
    ".gitattributes": (
        "/cassettes/** linguist-generated\n/reports/releases/values/** linguist-generated\n"
    ),
}
_WRITTEN_LATER = ("cassettes", "reports")
_OF_OTHER_TESTS = ("test", "tests", "test_*.py", "*_test.py", "*pytest.ini", "*pytest.toml")
_SHARED_CONFIGS = ("pyproject.toml", "setup.cfg", "tox.ini")


def source_folder() -> Path:
    if not (shipped_root() / CONFIG_FILE).is_file():
        raise UnswayedError(
            "This copy of Unswayed was packed for CI, and has no suite to copy files from. "
            "Install it from its repository."
        )
    return shipped_root()


def built_in_files(*, demo: bool) -> list[str]:
    """The shipped suite, with or without what belongs to the demo model."""
    left_out = (_OF_OWN_DECISIONS, *(() if demo else _OF_THE_DEMO))
    return [x for x in suite_files(source_folder()) if not x.startswith(left_out)]


def for_real_models() -> dict[str, str]:
    """The files in which a suite for a user's model differs from the demo."""
    source, texts = source_folder(), {}
    for name in suite_files(source / STARTER):
        before = read_text(source / name) if name.endswith(".jsonl") else ""
        texts[name] = before + read_text(source / STARTER / name)
    questions = "".join(f"{as_line(each)}\n" for each in generate(1, QUESTIONS))
    return texts | {"fixtures/questions.jsonl": questions}


def add_files(root: Path, wanted: Iterable[str], written: Mapping[str, str]) -> list[str]:
    """Add to a suite the texts `written` and the shipped files `wanted`, where it lacks them."""
    source = source_folder()
    texts = {x: read_text(source / x) for x in {*wanted} & {*suite_files(source)}} | dict(written)
    new = sorted(name for name in texts if not os.path.lexists(root / name))
    for name in new:
        write_text(root / name, texts[name])
    return new


@contextmanager
def additions(root: Path, written: Mapping[str, str], config: str) -> Iterator[list[str]]:
    """`add_files`, and a new text for the config. An error undoes both."""
    before, added = (root / CONFIG_FILE).read_bytes().decode(), add_files(root, (), written)
    try:
        if config != read_text(root / CONFIG_FILE):
            write_text(
                root / CONFIG_FILE, config.replace("\n", "\r\n") if "\r\n" in before else config
            )
        yield added
    except BaseException:
        write_text(root / CONFIG_FILE, before)
        for name in added:
            (root / name).unlink()
        raise


@contextmanager
def new_suite(
    root: Path, wanted: Iterable[str], own: Mapping[str, str]
) -> Iterator[dict[str, str]]:
    """Write a suite: the shipped files that are `wanted`, and the texts `own`. An error undoes it.

    Yields the git files that were there already, each with the lines that it should hold.
    """
    source = source_folder()
    copied = {*wanted} & {*suite_files(source)}
    left = {name: text for name, text in _FOR_GIT.items() if os.path.lexists(root / name)}
    written = {name: text for name, text in _FOR_GIT.items() if name not in left}
    written |= {"pytest.ini": _PYTEST_INI, **own}
    entries = {name.partition("/")[0] for name in (*copied, *written)}
    was_there = root.exists()
    try:
        _require_room(root, {*entries, *_WRITTEN_LATER})
        root.mkdir(parents=True, exist_ok=True)
        # Staged, so that a full disk or Ctrl-C leaves no half suite in the way of a second try.
        with tempfile.TemporaryDirectory(dir=root, prefix=".", suffix=".partial") as scratch:
            for name in copied:
                Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source / name, Path(scratch, name))
            for name, text in written.items():
                Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, name).write_text(text, encoding="utf-8")
            for entry in entries:
                Path(scratch, entry).rename(root / entry)
            try:
                yield left
            except BaseException:
                for entry in entries:
                    (root / entry).rename(Path(scratch, entry))
                raise
    except OSError as error:
        raise UnswayedError(f"{shown(root)}: cannot be written: {error.strerror}.") from None
    finally:
        if not was_there:
            with suppress(OSError):  # It is only removed if it is empty.
                root.rmdir()


def _require_room(root: Path, entries: set[str]) -> None:
    if os.path.lexists(root / CONFIG_FILE):
        raise UnswayedError(
            f"{shown(root)} already holds a suite, so nothing was written. To add to it, give "
            "--cases or --ci, and no model."
        )
    taken = [name for name in sorted(entries) if os.path.lexists(root / name)]
    # The suite's pytest.ini would hide a project's own tests and settings.
    taken += (path.name for pattern in _OF_OTHER_TESTS for path in root.glob(pattern))
    taken += (
        name
        for name in _SHARED_CONFIGS
        if (root / name).is_file() and re.search(r"\[(tool[.:])?pytest", read_text(root / name))
    )
    if taken:
        raise UnswayedError(
            f"{shown(root / taken[0])} is in the way, so nothing was written. Give the suite a "
            f"folder of its own, such as {shown(root / 'sway')}."
        )
