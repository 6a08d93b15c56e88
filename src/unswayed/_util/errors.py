"""Errors that a user can act on. They are shown as one message, with no traceback."""

from enum import IntEnum
from typing import NamedTuple


class ExitCode(IntEnum):
    """The first five are pytest's own."""

    PASSED = 0
    CHECK_FAILED = 1
    INTERRUPTED = 2
    COULD_NOT_RUN = 4
    NO_TESTS = 5
    NEEDS_RECORDING = 6


class UnswayedError(Exception):
    """Unswayed could not do what was asked. The message names the cause and the remedy."""

    exit_code = ExitCode.COULD_NOT_RUN

    def __init__(self, message: object = "", detail: str = "") -> None:
        super().__init__(message)
        #: Text from a prompt, a model or an app, for the terminal alone. The message goes into
        #: files that are shared, so it holds only Unswayed's own words and names from the suite.
        self.detail = detail

    def for_terminal(self) -> str:
        return f"{self}\n{self.detail}" if self.detail else str(self)


class Shortfall(NamedTuple):
    """What one job lacked."""

    job: str
    #: The paths that were looked for.
    cassettes: frozenset[str]
    #: In words that other jobs with the same cause share.
    why: str


class NeedsRecordingError(UnswayedError):
    """A replay asked for calls that have no cassette."""

    exit_code = ExitCode.NEEDS_RECORDING
    shortfall: Shortfall | None = None
