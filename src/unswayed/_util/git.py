"""What git says about files."""

import os
import subprocess
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path


def repository(path: Path) -> Path | None:
    """The top folder of the repository that a file is in."""
    return next((x for x in path.resolve().parents if os.path.lexists(x / ".git")), None)


def listed(folder: Path, *arguments: str, given: str = "") -> list[str] | None:
    """The paths that a command with -z lists, or None if it fails. Exit code 1 means none."""
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, input=os.fsencode(given), capture_output=True
        )
    except OSError:
        return None
    return os.fsdecode(done.stdout).split("\0")[:-1] if done.returncode in (0, 1) else None


def ignored(paths: Iterable[Path]) -> set[Path] | None:
    """Those that their repository ignores, whether they exist or not. None if git fails."""
    by_top: dict[Path, dict[Path, str]] = defaultdict(dict)
    for path in paths:
        if top := repository(path):
            by_top[top][path] = path.resolve().relative_to(top).as_posix()
    found: set[Path] = set()
    for top, names in by_top.items():
        given = "".join(f"{name}\0" for name in names.values())
        if (hits := listed(top, "check-ignore", "-z", "--stdin", given=given)) is None:
            return None
        found.update(path for path in names if names[path] in hits)
    return found
