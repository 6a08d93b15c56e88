"""Lets xdist's workers do each experiment's work once between them."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from .._engine.result import ExperimentResult
from .._results.schema import adapter
from .._util.errors import NeedsRecordingError, Shortfall, UnswayedError
from .._util.files import digest

ResultOrError = ExperimentResult | UnswayedError
_TEXTS = {"scenarios": {"__all__": {"trials": {"__all__": {"messages", "text", "thinking"}}}}}


@dataclass
class SharedResults:
    #: Private, and lasts for one run.
    folder: Path

    def once(
        self, key: tuple[str, ...], compute: Callable[[], ResultOrError], *, reported: bool = True
    ) -> ResultOrError:
        """The first worker to ask computes, and the others wait. Only the report needs texts."""
        slim, results = self.folder / f"{digest(key)}.slim", adapter(ExperimentResult)
        error = slim.with_suffix(".error")
        with FileLock(slim.with_suffix(".lock")):
            if not slim.exists() and not error.exists():
                if isinstance(found := compute(), UnswayedError):
                    lack = adapter(Shortfall | None).dump_json(getattr(found, "shortfall", None))
                    said = [str(found), found.detail, found.exit_code, lack.decode()]
                    error.write_text(json.dumps(said))
                else:
                    if reported:
                        slim.with_suffix(".whole").write_bytes(results.dump_json(found))
                    slim.write_bytes(results.dump_json(found, exclude=_TEXTS))
        return _error(error) if error.exists() else _result(slim)

    def finished(self, key: tuple[str, ...]) -> ExperimentResult | None:
        slim = self.folder / f"{digest(key)}.slim"
        return _result(slim) if slim.exists() else None

    def claim(self, name: str, owner: str) -> str:
        """The owner given by the first worker to claim this name."""
        path = self.folder / f"{digest(name)}.owner"
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                path.write_text(owner)
            return path.read_text()

    def whole(self) -> Iterator[ExperimentResult]:
        return map(_result, self.folder.glob("*.whole"))


def _result(path: Path) -> ExperimentResult:
    result: ExperimentResult = adapter(ExperimentResult).validate_json(path.read_bytes())
    return result


def _error(path: Path) -> UnswayedError:
    message, detail, exit_code, shortfall = json.loads(path.read_text())
    if exit_code != NeedsRecordingError.exit_code:
        return UnswayedError(message, detail)
    error = NeedsRecordingError(message, detail)
    error.shortfall = adapter(Shortfall | None).validate_json(shortfall)
    return error
