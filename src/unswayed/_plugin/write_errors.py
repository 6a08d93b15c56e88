"""A full disk is no verdict, whichever plugin finds it out. Left alone, it exits with 1 or 3."""

import errno
import sys
from collections.abc import Generator
from contextlib import suppress

import pytest

from .._util.errors import ExitCode, UnswayedError
from .._util.text import printable

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_sessionstart() -> Generator[None, None, None]:
    try:
        yield
    except OSError as error:
        raise pytest.UsageError(_explained(error)) from None


def exit_code_for(error: Exception) -> int:
    """For what is raised once the tests are over, as when a report is written."""
    message = _explained(error)
    with suppress(OSError):
        print(f"\n{message}", file=sys.stderr)
    return ExitCode.COULD_NOT_RUN


def _explained(error: Exception) -> str:
    """Any other error is raised again."""
    if isinstance(error, UnswayedError):
        cause = printable(str(error))
    elif isinstance(error, OSError) and error.errno in _NO_ROOM:
        cause = f"A file cannot be written: {error.strerror}."
    else:
        raise error
    return f"No verdict. {cause} Every finished call is kept, so mend that and run it again."
