"""The suite that ships. The build runs this file alone, so it imports nothing of the package."""

from pathlib import Path

WHEEL_FOLDER = "suite"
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
    """Paths below `root`, without tools' by-products."""
    found = (path for part in _PARTS for path in (root / part, *(root / part).rglob("*")))
    relative = (path.relative_to(root) for path in found if path.is_file())
    return sorted(
        path.as_posix()
        for path in relative
        if not any(part.startswith((".", "__pycache__")) for part in path.parts)
    )
