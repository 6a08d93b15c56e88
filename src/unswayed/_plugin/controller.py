"""The plugin object of the one process that hears every test, and writes the run's files."""

import re
import shlex
import shutil
import tempfile
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest

from .._output.report import REPORT_FILE, publish
from .._output.summary import SUMMARY_FILE, no_verdict, summary
from .._output.terminal import WIDTH, write_summary
from .._results.accepting import file_digests
from .._results.base_ref import BaseRef
from .._results.easing import eased_since, to_review
from .._results.run import RUN_FILE, Run
from .._results.schema import save
from .._util.errors import ExitCode, UnswayedError
from .._util.files import write_text
from .._util.text import printable
from .assembly import Gathered, assemble, merged
from .entry import argument_path
from .outcomes import DESELECTED, evidence_on, report_path
from .session import Session

SHARED_FOLDER = "unswayed_shared_folder"
SCREEN_WIDTH = "unswayed_screen_width"
_NOT_RUN = "not run"
_SELECTING = re.compile(r"-[qvxs]*[km]|--(deselect|ignore|lf$|last-failed$|sw$|sw-|stepwise)")


class Controller:
    def __init__(
        self, session: Session, config: pytest.Config, base: BaseRef | None, *, writes: bool
    ) -> None:
        self._session = session
        self._config = config
        self._writes = writes
        self._base = base
        self.gathered = Gathered(must_be_whole=bool(base) and not self._selected_by_hand())
        self.gathered.files = file_digests(session.suite)
        self.run: Run | None = None

    def pytest_sessionstart(self) -> None:
        # A run that is killed must not leave an older one to be accepted, or read, in its place.
        if self._writes:
            for name in (RUN_FILE, REPORT_FILE, SUMMARY_FILE):
                (self._session.suite.latest / name).unlink(missing_ok=True)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        if self._session.shared is None:
            from .sharing import SharedResults

            folder = Path(tempfile.mkdtemp(prefix="unswayed-"))
            self._session.shared = SharedResults(folder)
            self._config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
        node.workerinput[SHARED_FOLDER] = str(self._session.shared.folder)
        node.workerinput[SCREEN_WIDTH] = str(self._config.stash[WIDTH])

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        self.gathered.deselected |= bool(items)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self.gathered.deselected |= DESELECTED in getattr(node, "workeroutput", ())

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.gathered.broken.append(report.nodeid)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        evidence = evidence_on(report)
        if evidence:
            self.gathered.evidence[report.nodeid] = evidence
        explained = evidence and (evidence.error or evidence.failed_by_checks)
        if report.failed and not explained:
            gathered = self.gathered
            (gathered.failed if report.when == "call" else gathered.broken).append(report.nodeid)

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, Any] | None:
        """Tests stopped by one cause get one message, in the summary, and not one each."""
        if report.failed and (evidence := evidence_on(report)) and evidence.error:
            return _NOT_RUN, "N", ("NOT RUN", {"red": True})
        return None

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(
        self, session: pytest.Session, exitstatus: int
    ) -> Generator[None, None, None]:
        stopped_early = bool(session.shouldfail or session.shouldstop)
        if stopped_early and session.testsfailed and not self.gathered.broken:
            # xdist reports a stop at the first failure as an interruption.
            exitstatus = ExitCode.CHECK_FAILED
        own, latest = self._session, self._session.suite.latest
        try:
            run = self.run = assemble(self._session, self.gathered, int(exitstatus), stopped_early)
            session.exitstatus = run.exit_code
            found = self.gathered.evidence.values()
            shortfalls = {x.error[0]: x.shortfall for x in found if x.error and x.shortfall}
            run.errors = merged(run.errors, shortfalls)
            if self._base:
                run.eased, run.to_review = eased_since(self._base, run), to_review(self._base)
            if self._writes:
                write_text(latest / SUMMARY_FILE, summary(run, self._next_step(run)))
                shown = own.releases.all, own.baselines, own.suite.cassettes
                publish(self._config, run, *shown, transcripts=own.settings.transcripts)
                save(run, latest / RUN_FILE)
        except UnswayedError as error:
            self._config.get_terminal_writer().line(f"\n{printable(str(error))}", red=True)
            self.run, session.exitstatus = None, error.exit_code
            if self._writes:
                with suppress(UnswayedError):
                    write_text(latest / SUMMARY_FILE, no_verdict(str(error)))
        return (yield)

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.run and self._writes and self.run.exit_code != ExitCode.NO_TESTS:
            report = f"Report: {report_path(self._config)}"
            write_summary(terminalreporter, self.run, self._next_step(self.run) or report)

    def _next_step(self, run: Run) -> str | None:
        if run.exit_code == ExitCode.NEEDS_RECORDING:
            return f"Record what is missing with: {self._command('--sway-record')}"
        if self._session.settings.record and (run.errors or run.exit_code == ExitCode.INTERRUPTED):
            return f"Every finished call is kept. Resume with: {self._command()}"
        return None

    def _command(self, *more: str) -> str:
        return shlex.join(["pytest", *map(str, self._config.invocation_params.args), *more])

    def _selected_by_hand(self) -> bool:
        """Whether the command line itself leaves tests out, as against addopts or a conftest.py."""
        typed = [str(each) for each in self._config.invocation_params.args]
        suite = self._session.suite
        paths = {argument_path(self._config, each) for each in self._config.args if each in typed}
        some_files = bool(paths) and not paths & {suite.root, suite.behaviors}
        return some_files or any(map(_SELECTING.match, typed))
