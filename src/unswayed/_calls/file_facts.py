"""A file, or the names in a folder, as a fact of a version."""

import glob
import hmac
import os
import re
import secrets
from collections.abc import Collection
from pathlib import Path

from .._suite.config import CONFIG_FILE
from .._suite.suite import file_digest
from .._util import git
from .._util.files import digest, read_text, write_text
from .versions import FILE, PRIVATE, UNKNOWN, Facts

#: In the suite. It holds this checkout's key, and makes git ignore itself.
LOCAL_FOLDER = ".unswayed"
_DOTENV = re.compile(r"\.env(\..*)?|.*\.env")


def on_replay(root: Path, fact: str) -> str | None:
    """Today's value. A private file is not checked, since a checkout may lack it."""
    return _content(root / fact.removeprefix(FILE)) if fact.startswith(FILE) else None


def when_recording(root: Path, facts: Collection[str]) -> Facts:
    """Today's values. A file that has become private, or has stopped being so, has none."""
    files = [x for x in facts if x.startswith((FILE, PRIVATE))]
    today = facts_of(root, {x.partition(":")[2] for x in files})
    return {fact: today.get(fact, UNKNOWN) for fact in files}


def facts_of(root: Path, names: Collection[str]) -> dict[str, str]:
    """Names are from the suite's folder. One such as "kb/*.md" stands for the names that fit it."""
    private = _private(root, [root / name for name in names])
    facts = {}
    for name in names:
        content = _content(root / name)
        if root / name in private:
            # A plain digest would confirm a guess at the file, and the key is never committed.
            sealed = content and hmac.new(_key(root), content.encode(), "sha256").hexdigest()[:16]
            facts[PRIVATE + name] = sealed
        else:
            facts[FILE + name] = content
    return facts


def project_of(root: Path) -> Path | None:
    """The repository that the suite is committed to."""
    config = root / CONFIG_FILE
    return None if git.ignored([config]) else git.repository(config)


def _content(path: Path) -> str:
    """Empty for a file that is not there, which a callable may look for and do without."""
    if not path.name.startswith("*"):
        return file_digest(path) if os.path.isfile(path) else ""
    found = {x for x in path.parent.glob("*" + glob.escape(path.name[1:])) if x.is_file()}
    names = sorted(x.name for x in (found.difference(git.ignored(found) or ()) or found))
    return digest(names) if names else ""


def _private(root: Path, paths: Collection[Path]) -> set[Path]:
    """Those that another checkout will lack, or that nobody should commit."""
    if not paths:
        return set()
    dotenv = {x for x in paths if _DOTENV.fullmatch(x.name)}
    if not (top := project_of(root)):
        return dotenv
    outside = {x for x in paths if not x.resolve().is_relative_to(top)}
    untracked = {x for x in dotenv if not git.listed(root, "ls-files", "-z", "--", str(x))}
    if (ignored := git.ignored(paths)) is None:
        # With no word from git, code is still checked on replay, and no data can be guessed.
        ignored = {x for x in paths if x.suffix != ".py"}
    return outside | untracked | ignored


def _key(root: Path) -> bytes:
    path = root / LOCAL_FOLDER / "key"
    if not path.exists():
        write_text(path.with_name(".gitignore"), "*\n")
        write_text(path, secrets.token_hex(32))
    return read_text(path).encode()
