"""Runs the suite from a command, quietly. The tests are what know which calls a suite needs."""

import io
import re
from collections.abc import Sequence
from contextlib import redirect_stdout

import pytest

from .._engine.setup import Setup
from .._results.run import Run
from .._suite.suite import Suite
from .._util.errors import ExitCode, NeedsRecordingError, UnswayedError
from .plugin import Driver
from .session import OwnExperiments


def drive(
    suite: Suite,
    setups: dict[str, Setup],
    keyword: str | None = None,
    plugins: Sequence[object] = (),
    own: OwnExperiments | None = None,
) -> Run:
    """Run behaviors/ on these setups, with no baseline and no report. The texts are kept."""
    driver = Driver(setups, {} if own is None else own)
    arguments = [str(suite.behaviors), "-q", "--tb=short", "-p", "no:cacheprovider"]
    # The suite's or the environment's options could select tests, start workers or record.
    arguments += ["-o", "addopts=", "-n", "0", "--maxfail=0", "-k", keyword or ""]
    arguments += ["-W", "ignore::pytest.PytestAssertRewriteWarning"]
    arguments += [f"--sway-target={target}" for target in setups]
    with redirect_stdout(io.StringIO()) as output, pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTEST_ADDOPTS", raising=False)
        status = pytest.main(arguments, plugins=[driver, *plugins])
    controller = driver.controller
    run = controller and controller.run
    if driver.error:
        raise driver.error
    if status == ExitCode.INTERRUPTED:
        raise KeyboardInterrupt
    if status == ExitCode.NO_TESTS:
        raise UnswayedError("No test in behaviors/ was selected.")
    if not controller or not run or controller.gathered.broken:
        # pytest prints errors first. The failing checks after them may rest on stand-ins.
        errors = re.split(r"^=+ (FAILURES|short test summary)", output.getvalue(), flags=re.M)[0]
        raise UnswayedError(f"The suite could not run:\n{errors.rstrip()}")
    if run.errors:
        needs_recording = status == ExitCode.NEEDS_RECORDING
        kind = NeedsRecordingError if needs_recording else UnswayedError
        details = dict.fromkeys(controller.gathered.details().values())
        raise kind("\n".join(run.errors), "\n".join(details))
    if status == pytest.ExitCode.USAGE_ERROR:
        raise UnswayedError("pytest refused to select the tests. Its message is above.")
    return run
