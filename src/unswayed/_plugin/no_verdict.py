"""What is left on disk when a run stops with no verdict, so that no older one is read instead."""

import shlex
from argparse import ArgumentParser
from contextlib import suppress
from datetime import UTC, datetime
from os.path import expandvars
from pathlib import Path

import pytest

from .._cause.blame import BLAME_FILE, withhold_quotes
from .._output.headline import conclude
from .._output.report import REPORT_FILE, write_no_verdict
from .._output.summary import SUMMARY_FILE, summary
from .._results.run import RUN_FILE, Run
from .._results.schema import RUN_FORMAT, save_run
from .._results.withheld import without_quotes
from .._suite.private import shows_text
from .._suite.suite import Suite
from .._util.errors import ExitCode, UnswayedError
from .._util.files import write_text
from .._util.text import printable

UNFINISHED = "The run has not finished. It is still going, or it was killed."
PYTEST_STOPPED = "pytest stopped with an error of its own. Its output says why."


def command(config: pytest.Config, *more: str) -> str:
    """The command line as it was typed."""
    return shlex.join(["pytest", *map(str, config.invocation_params.args), *more])


def next_step(
    config: pytest.Config, exit_code: int, *, resumable: bool = False, over_budget: bool = False
) -> str | None:
    """The command to run after a run that ended so, if that gave no verdict.

    A run is `resumable` if a recording stopped it, as against a fault in the suite. It is
    `over_budget` if one call could cost more than the whole budget, so that resuming buys nothing.
    """
    option = config.known_args_namespace
    if exit_code in (ExitCode.PASSED, ExitCode.CHECK_FAILED):
        return None
    if exit_code == ExitCode.NEEDS_RECORDING:
        return f"Record what is missing with: {command(config, '--sway-record')}"
    if exit_code == ExitCode.NO_TESTS:
        return "Run the whole suite with: pytest"
    if over_budget:
        return "Raise --sway-budget, and run it again. The cost of the rest is in: unswayed plan"
    # pytest may have stopped before it read our options.
    records = any(getattr(option, name, False) for name in ("sway_record", "sway_rerecord"))
    if exit_code == ExitCode.INTERRUPTED or (records and resumable):
        action = "Resume" if records else "Run it again"
    else:
        action = "Mend that, then run it again"
    return f"{'Every finished call is kept. ' if records else ''}{action} with: {command(config)}"


def as_shared(config: pytest.Config, root: Path, error: str) -> str:
    """An error's message as the files in reports/latest/ may hold it."""
    shown = not config.option.sway_no_transcripts
    with suppress(UnswayedError):  # An error in the config itself quotes no value.
        shown = shown and shows_text(Suite.load(root))
    return error if shown else without_quotes(error)


def leave_no_verdict(config: pytest.Config, root: Path, cause: str, exit_code: int) -> None:
    run = Run(
        format=RUN_FORMAT,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        exit_code=exit_code,
        checks=[],
        targets={},
        errors=[printable(cause)],
        next_step=next_step(config, exit_code),
    )
    conclude(run)
    latest = root / "reports/latest"
    if (latest / BLAME_FILE).exists():
        with suppress(UnswayedError):
            suite = Suite.load(root)
            if getattr(config.option, "sway_no_transcripts", False) or not shows_text(suite):
                withhold_quotes(suite)
    own_page, junit = named_file(config, "htmlpath"), named_file(config, "xmlpath")
    # The cause may be that nothing can be written here, and it is the cause that must be shown.
    with suppress(UnswayedError, OSError):
        save_run(run, latest / RUN_FILE)
        write_text(latest / SUMMARY_FILE, summary(run))
        (latest / REPORT_FILE).unlink(missing_ok=True)
        write_no_verdict(own_page or latest / REPORT_FILE, run.errors[0], run.next_step or "")
        if junit and junit.is_file():
            junit.unlink()


def named_file(config: pytest.Config, option: str) -> Path | None:
    """As pytest and pytest-html read it."""
    # One bad value stops pytest from reading any plugin's options.
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--html", dest="htmlpath", nargs="?")
    typed, _ = parser.parse_known_args(list(map(str, config.invocation_params.args)))
    read = (getattr(x, option, "") for x in (config.option, config.known_args_namespace, typed))
    given = next(filter(None, read), "")
    return config.invocation_params.dir / Path(expandvars(given)).expanduser() if given else None
