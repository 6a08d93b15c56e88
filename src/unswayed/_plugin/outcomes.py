"""Hooks that run wherever tests do: they turn checks into outcomes, and send the evidence on."""

import shlex
from collections.abc import Generator
from pathlib import Path

import pytest

from .._gate.check import Check
from .._output.headline import notable, status
from .._output.message import failure_message, properties, weakness_message
from .._output.report import REPORT_FILE
from .._output.terminal import WIDTH, wrapped
from .._results.schema import adapter
from .._suite.private import is_private_in_ci
from .._util.errors import NeedsRecordingError, UnswayedError
from .._util.files import shown
from .._util.text import one_line, printable
from .session import EVIDENCE, SESSION, Evidence, evidence_of

_ATTRIBUTE = "unswayed_evidence"
_NO_EXCUSE = "A skip or an xfail cannot excuse a check. `unswayed accept --allow` does that."
_NOT_IN_CI = "  The rest may quote private files, so it is shown only outside CI."
_RUNNING = pytest.StashKey[bool]()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Verdicts wait for the test's end, so that one failing check cannot hide the next."""
    item.stash[_RUNNING] = True
    try:
        yield
    finally:
        del item.stash[_RUNNING]
    evidence = item.stash.get(EVIDENCE, Evidence())
    checks = evidence.checks
    if failures := _failures(item.config, checks):
        evidence.failed_by_checks = True
        pytest.fail(failures, pytrace=False)
    if weaknesses := [weakness_message(x) for x in checks if x.outcome == "xfailed"]:
        pytest.xfail(" ".join(weaknesses))
    if checks and all(check.outcome == "skipped" for check in checks):
        pytest.skip(" ".join(f"{x.metric}: {' '.join(x.notes)}" for x in checks))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    error = call.excinfo and call.excinfo.value
    if isinstance(error, UnswayedError):
        evidence_of(item).error = (printable(str(error)), int(error.exit_code))
        if error.detail:
            private = is_private_in_ci(item.config.stash[SESSION].suite)
            evidence_of(item).detail = _NOT_IN_CI if private else printable(error.detail)
        if isinstance(error, NeedsRecordingError):
            evidence_of(item).shortfall = error.shortfall
        # The message is all there is to say, and formatting a traceback is slow.
        plain = pytest.fail.Exception(printable(str(error)), pytrace=False)
        call.excinfo = pytest.ExceptionInfo.from_exception(
            plain.with_traceback(error.__traceback__)
        )
    report = yield
    # A subtest is reported while its test is still running, and may be followed by more checks.
    ended = (call.when == "call" or call.excinfo) and _RUNNING not in item.stash
    if ended and (evidence := item.stash.get(EVIDENCE, None)):
        item.user_properties += (pair for check in evidence.checks for pair in properties(check))
        report.user_properties = list(item.user_properties)
        _keep_failures_in_sight(item.config, report, evidence)
        # xdist sends only plain data.
        setattr(report, _ATTRIBUTE, adapter(Evidence).dump_python(evidence, mode="json"))
        del item.stash[EVIDENCE]
    return report


def report_path(config: pytest.Config) -> str:
    """The user's own --html moves the report."""
    usual = config.stash[SESSION].suite.latest / REPORT_FILE
    return shown(Path(config.getoption("htmlpath", None) or usual))


def _failures(config: pytest.Config, checks: list[Check]) -> str:
    messages = (
        failure_message(check, report_path(config), _rebase_command(config, check))
        for check in notable(checks)
        if check.outcome == "failed"
    )
    return wrapped("\n\n".join(messages), config.stash[WIDTH])


def _rebase_command(config: pytest.Config, check: Check) -> str | None:
    """None for a target sampled unlike the one that it is held to, which no rebase mends."""
    session, target = config.stash[SESSION], check.target
    baseline, models = session.baselines[target], session.suite.config.models
    pair = [models[x] for x in (target, baseline and baseline.latest.target) if x and x in models]
    if len({each.sample.get(check.metric.partition(".")[0]) for each in pair}) > 1:
        return None
    release = [session.settings.baseline] if session.settings.baseline else []
    whose = [f"--target={target}"] if target != session.suite.config.target else []
    return shlex.join(["unswayed", "rebase", *release, *whose])


def _keep_failures_in_sight(
    config: pytest.Config, report: pytest.TestReport, evidence: Evidence
) -> None:
    """A failing check fails the run, whatever else its test did or was marked with."""
    if not (failures := _failures(config, evidence.checks)):
        return
    if not report.failed:
        evidence.failed_by_checks = True
        report.outcome, report.longrepr = "failed", f"{_NO_EXCUSE}\n{failures}"
        vars(report).pop("wasxfail", None)
    elif evidence.failed_by_checks:
        _shorten(report, evidence.checks)
    elif add_section := getattr(report.longrepr, "addsection", None):
        add_section("its checks failed too", failures)


def _shorten(report: pytest.TestReport, checks: list[Check]) -> None:
    """In CI, pytest's closing list would print each whole message a second time."""
    failing = [f"{x.metric}: {status(x)}" for x in notable(checks) if x.outcome == "failed"]
    if failing and (crash := getattr(report.longrepr, "reprcrash", None)):
        crash.message = one_line("; ".join(failing))


def evidence_on(report: pytest.TestReport | pytest.CollectReport) -> Evidence | None:
    sent = getattr(report, _ATTRIBUTE, None)
    return adapter(Evidence).validate_python(sent) if sent else None
