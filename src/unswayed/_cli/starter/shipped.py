"""The files that ship. The build runs this file alone, so it imports nothing of the package."""

from collections.abc import Iterable
from pathlib import Path

WHEEL_FOLDER = "suite"
#: Holds what a user's own suite gets in place of the demo's file, or for .jsonl, after it.
STARTER = "starter"
#: This repository's own, which are also the templates for a user's.
WORKFLOWS = tuple(
    f".github/workflows/{name}.yml" for name in ("gate", "record", "drift", "comment")
)
ACTION = ".github/actions/unswayed/action.yml"
_PARTS = (
    "unswayed.toml",
    "conftest.py",
    "behaviors",
    "fixtures",
    "judges",
    "cassettes",
    "reports/releases",
)


def shipped_root() -> Path:
    """The wheel's copy or, in an editable install, the checkout."""
    here = Path(__file__).parent
    return here / WHEEL_FOLDER if (here / WHEEL_FOLDER).is_dir() else here.parents[3]


def suite_files(root: Path) -> list[str]:
    return files_below(root, _PARTS)


def wheel_files(root: Path) -> list[str]:
    own = (f"{STARTER}/{name}" for name in (*suite_files(root / STARTER), ACTION))
    return [*suite_files(root), *own, *WORKFLOWS]


def files_below(root: Path, parts: Iterable[str]) -> list[str]:
    """Paths from `root`, without tools' by-products."""
    found = (path for part in parts for path in (root / part, *(root / part).rglob("*")))
    relative = (path.relative_to(root) for path in found if path.is_file())
    return sorted(
        path.as_posix()
        for path in relative
        if not any(part.startswith((".", "__pycache__")) for part in path.parts)
    )
