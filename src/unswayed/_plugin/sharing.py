"""Lets xdist's workers do each experiment's work once between them."""

import pickle
from collections.abc import Callable, Iterator
from pathlib import Path

from filelock import FileLock

from .._engine.result import ExperimentResult
from .._util.errors import UnswayedError
from .._util.files import digest

ResultOrError = ExperimentResult | UnswayedError


class SharedResults:
    """A private folder that lasts for one run."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def once(self, key: tuple[str, str], compute: Callable[[], ResultOrError]) -> ResultOrError:
        """The first worker to ask computes. The others wait, and get it without its text."""
        stem = self.folder / digest(key)
        slim = stem.with_suffix(".slim")
        with FileLock(stem.with_suffix(".lock")):
            if not slim.exists():
                outcome = compute()
                if isinstance(outcome, ExperimentResult):
                    stem.with_suffix(".whole").write_bytes(pickle.dumps(outcome))
                    outcome = outcome.without_text()
                slim.write_bytes(pickle.dumps(outcome))
                return outcome
        found: ResultOrError = pickle.loads(slim.read_bytes())
        return found

    def claim(self, name: str, owner: str) -> str:
        """The owner given by the first worker to claim this name."""
        path = self.folder / f"{digest(name)}.owner"
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                path.write_text(owner)
            return path.read_text()

    def whole(self) -> Iterator[ExperimentResult]:
        for path in self.folder.glob("*.whole"):
            yield pickle.loads(path.read_bytes())
