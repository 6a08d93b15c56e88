"""The suite as a git ref has it."""

import os
import re
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import Any, Self

from .._suite.config import CONFIG_FILE
from .._suite.suite import Suite
from .._util.errors import UnswayedError
from .._util.files import read_text
from .._util.text import one_line
from .releases import Releases
from .run import RUN_FILE, Run
from .schema import parse_run
from .withheld import with_prompts

RELEASES = "reports/releases"


@dataclass
class BaseRef:
    name: str
    commit: str
    suite: Suite
    #: The repository's folder, and the suite's path below it: empty, or ending in a slash.
    top: Path
    prefix: str

    @classmethod
    def open(cls, suite: Suite, name: str) -> Self:
        flag = f"--sway-base-ref {one_line(name)}"
        facts = ("--show-toplevel", "--is-shallow-repository", "--show-prefix")
        try:
            top, shallow, prefix, _ = _git(suite.root, "rev-parse", *facts).split("\n")
        except UnswayedError as error:
            raise UnswayedError(f"{flag} needs a git repository. {error}") from None
        try:
            wanted = ("--verify", "--end-of-options", f"{name}^{{commit}}")
            commit = _git(suite.root, "rev-parse", *wanted).strip()
        except UnswayedError:
            remedy = "Check its spelling, or run `git fetch`. A remote's branch is origin/BRANCH."
            if shallow == "true":
                remedy = (
                    "This is a shallow clone. Run `git fetch origin BRANCH:refs/remotes/origin/"
                    "BRANCH` first, or clone with the whole history (`fetch-depth: 0`)."
                )
            raise UnswayedError(f"{flag}: git knows no such commit here. {remedy}") from None
        return cls(name, commit, suite, Path(top), prefix)

    def files_in(self, folder: str) -> list[str]:
        """Paths are relative to the suite, here and below."""
        listed = _git(self.suite.root, "ls-tree", "-z", "--name-only", self.commit, f"./{folder}/")
        return listed.split("\0")[:-1]

    def text(self, path: str) -> str:
        """The file as a checkout would write it, so through Git LFS. Empty if there is none."""
        if path not in self.files_in(str(PurePosixPath(path).parent)):
            return ""
        return _git(self.top, "cat-file", "--filters", f"{self.commit}:{self.prefix}{path}")

    def texts(self, paths: list[str]) -> Iterator[tuple[str, str]]:
        """Many files as git stores them, from one process."""
        paths = [path for path in paths if "\n" not in path]
        wanted = "".join(f"{self.commit}:./{path}\n" for path in paths).encode()
        stream = BytesIO(_output(self.suite.root, "cat-file", "--batch", given=wanted))
        for path in paths:
            if (size := stream.readline().split()[-1]).isdigit():
                yield path, stream.read(int(size) + 1).decode(errors="replace")

    def toml(self, path: str) -> dict[str, Any]:
        """Not validated, since an older Unswayed may have read it. A broken file set nothing."""
        try:
            return tomllib.loads(self.text(path))
        except tomllib.TOMLDecodeError:
            return {}

    @cached_property
    def config(self) -> dict[str, Any]:
        return self.toml(CONFIG_FILE)

    @property
    def target(self) -> str:
        """The ref's default target. Today's could be one with no release to be held to."""
        return str(self.config.get("target", self.suite.config.target))

    @cached_property
    def releases(self) -> Releases:
        paths = [x for x in self.files_in(RELEASES) if PurePosixPath(x).match("[!.]*.json")]
        return Releases.parse(
            (Path(f"{self.name}:{path}") for path in paths),
            lambda path: self.text(path.as_posix().rpartition(":")[2]) or None,
        )

    @cached_property
    def changes(self) -> dict[str, str]:
        """Each file of the repository that differs from the ref: "added", "changed" or "removed".

        A file outside the suite has a path that starts with "../".
        """
        options = ("-z", "--name-status", "--no-renames")
        fields = _git(self.top, "diff", *options, self.commit, "--").split("\0")[:-1]
        untracked = _git(self.top, "ls-files", "-z", "--others", "--exclude-standard")
        found = dict.fromkeys(untracked.split("\0")[:-1], "A")
        found |= zip(fields[1::2], fields[::2], strict=True)
        up = "../" * self.prefix.count("/")
        words = {"A": "added", "D": "removed"}
        return {
            path.removeprefix(self.prefix) if path.startswith(self.prefix) else up + path: (
                words.get(letter, "changed")
            )
            for path, letter in sorted(found.items())
        }

    def replay(self, targets: list[str]) -> Run | None:
        """The ref's own run, or None if it has none to give.

        Limits are arguments in Python code, so only running that code can tell what they were.
        """
        with tempfile.TemporaryDirectory(prefix="unswayed-") as scratch:
            index = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
            root = Path(scratch, "tree", self.prefix)
            _git(self.top, "read-tree", self.commit, env=index)
            checkout = ("--all", "--ignore-skip-worktree-bits", f"--prefix={scratch}/tree/")
            _git(self.top, "checkout-index", *checkout, env=index)
            path = Suite(root, self.suite.config).latest / RUN_FILE
            path.unlink(missing_ok=True)
            # Without addopts, nothing can be deselected and nothing can be recorded.
            command = [sys.executable, "-m", "pytest", "behaviors", "-o", "addopts=", "--tb=no"]
            command += [f"--sway-target={target}" for target in targets]
            environment = {k: v for k, v in os.environ.items() if k != "PYTEST_ADDOPTS"}
            subprocess.run(command, cwd=root, env=environment, capture_output=True, check=False)
            run = parse_run(read_text(path), path) if path.exists() else None
            return None if run is None or run.errors else with_prompts(run, Suite.load(root))


def _git(folder: Path, *arguments: str, env: dict[str, str] | None = None) -> str:
    return _output(folder, *arguments, env=env).decode("utf-8-sig", errors="replace")


def _output(
    folder: Path, *arguments: str, env: dict[str, str] | None = None, given: bytes = b""
) -> bytes:
    try:
        done = subprocess.run(
            ["git", *arguments],
            input=given,
            cwd=folder,
            env=os.environ | (env or {}),
            capture_output=True,
            check=False,
        )
    except FileNotFoundError:
        raise UnswayedError("git is not installed.") from None
    if done.returncode:
        raise UnswayedError(f"git said: {one_line(done.stderr.decode(errors='replace'))}")
    return done.stdout


def ignored_by(folder: Path, path: Path) -> str | None:
    """The rule by which git would leave a file out of a commit, as FILE:LINE:PATTERN."""
    try:
        rule = _git(folder, "check-ignore", "--verbose", "--", str(path)).partition("\t")[0]
    except UnswayedError:  # No rule, no repository, or no git.
        return None
    return None if re.search(r":\d+:!", rule) else rule
