"""The plugin object of the one process that hears every test, and writes the run's files."""

import re
import shutil
import tempfile
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from .._calls.budget import OVER_BUDGET
from .._output.headline import conclude
from .._output.message import suite_properties
from .._output.report import publish, stop
from .._output.summary import SUMMARY_FILE, summary
from .._output.terminal import WIDTH, write_summary
from .._results.accept import file_digests
from .._results.base_ref import BaseRef
from .._results.base_ref_diff import eased_since, to_review
from .._results.run import RUN_FILE, Run
from .._results.schema import save_run
from .._results.ways_out import ways_out
from .._results.withheld import without_prompts, without_quotes
from .._suite.private import keep_private
from .._util.errors import ExitCode, UnswayedError
from .._util.files import write_text
from .._util.text import printable
from . import argument_path, junit
from .assembly import Gathered, assemble, keep_failing_takes, merged
from .no_verdict import PYTEST_STOPPED, UNFINISHED, leave_no_verdict, named_file, next_step
from .outcomes import evidence_on, report_path
from .selection import LEFT_OUT, Selection
from .session import Session

SHARED_FOLDER = "unswayed_shared_folder"
SCREEN_WIDTH = "unswayed_screen_width"
_NOT_RUN = "not run"
_PYTESTS_OWN_FAULTS = (pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR)
_SELECTING = re.compile(r"-[qvxs]*[km]|--(deselect|ignore|lf$|last-failed$|sw$|sw-|stepwise)")


class Controller:
    def __init__(
        self,
        session: Session,
        config: pytest.Config,
        base: BaseRef | None,
        selection: Selection,
        *,
        writes: bool,
    ) -> None:
        self._session = session
        self._config = config
        self._writes = writes
        self._base = base
        self._selection = selection
        self.gathered = Gathered(must_be_whole=bool(base) and not self._selected_by_hand())
        self.gathered.files = file_digests(session.suite)
        self.run: Run | None = None
        #: Whether the files on disk say how the run ended.
        self._explained = False
        #: The messages of the tests that failed through their checks.
        self._verdicts: set[str] = set()
        if writes:
            keep_private(session.suite, replaying=not session.settings.record)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        # A run that is killed must not leave an older one to be accepted, or read, in its place.
        self._leave_no_verdict(UNFINISHED, ExitCode.INTERRUPTED)

    def pytest_unconfigure(self) -> None:
        """Another plugin's fault can end pytest before its session, or before our files are out."""
        if not self._explained:
            self._leave_no_verdict(PYTEST_STOPPED, ExitCode.COULD_NOT_RUN)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        if self._session.shared is None:
            from .shared_results import SharedResults

            folder = Path(tempfile.mkdtemp(prefix="unswayed-"))
            self._session.shared = SharedResults(folder)
            self._config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
        node.workerinput[SHARED_FOLDER] = str(self._session.shared.folder)
        node.workerinput[SCREEN_WIDTH] = str(self._config.stash[WIDTH])

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self.gathered.deselected |= getattr(node, "workeroutput", {}).get(LEFT_OUT, False)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.gathered.broken.append(report.nodeid)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        evidence = evidence_on(report)
        if evidence:
            self.gathered.evidence[report.nodeid] = evidence
            keep_failing_takes(self._session, evidence.checks)
            if evidence.failed_by_checks:
                self._verdicts.add(str(report.longrepr))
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
        self.gathered.deselected |= self._selection.left_out
        try:
            self.run = self._finish(int(exitstatus), stopped_early)
            session.exitstatus = self.run.exit_code
        except UnswayedError as error:
            self._config.get_terminal_writer().line(f"\n{printable(str(error))}", red=True)
            session.exitstatus = error.exit_code
            shown = self._session.settings.transcripts
            cause = str(error) if shown else without_quotes(str(error))
            self._leave_no_verdict(cause, error.exit_code)
        self._explained = True
        yield
        path = named_file(self._config, "xmlpath")
        if path and path.is_file() and not self._session.settings.transcripts:
            junit.keep_only(self._verdicts, path)

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.run and self._writes and self.run.exit_code != ExitCode.NO_TESTS:
            report = f"Report: {report_path(self._config)}"
            run = replace(self.run, errors=self.gathered.for_terminal(self.run.errors))
            write_summary(terminalreporter, run, self.run.next_step or report)

    def _finish(self, exit_status: int, stopped_early: bool) -> Run:
        session = self._session
        run = assemble(session, self.gathered, exit_status, stopped_early)
        found = self.gathered.evidence.values()
        shortfalls = {x.error[0]: x.shortfall for x in found if x.error and x.shortfall}
        run.errors = merged(run.errors, shortfalls)
        if self._base:
            run.eased, run.to_review = eased_since(self._base, run), to_review(self._base)
        if self._writes:
            self._write(run)
        return run

    def _write(self, run: Run) -> None:
        session, latest = self._session, self._session.suite.latest
        if run.exit_code in _PYTESTS_OWN_FAULTS and not run.errors:
            run.errors = [PYTEST_STOPPED]
        conclude(run)
        resumable = session.recording_stopped and not self.gathered.broken
        over = any(OVER_BUDGET in each for each in run.errors)
        run.next_step = next_step(
            self._config, run.exit_code, resumable=resumable, over_budget=over
        )
        if not run.next_step:
            run.ways_out = ways_out(session.suite, run, session.releases, session.baselines)
        if not (transcripts := session.settings.transcripts):
            run = replace(run, errors=self._without_quotes(run.errors))
        write_text(latest / SUMMARY_FILE, summary(run))
        shown = session.releases.all, session.baselines, session.suite
        publish(self._config, run, *shown, transcripts=transcripts)
        save_run(run if transcripts else without_prompts(run), latest / RUN_FILE)
        # What the record_testsuite_property fixture calls, which xdist's workers cannot reach.
        for plugin in self._config.pluginmanager.get_plugins():
            if add_property := getattr(type(plugin), "add_global_property", None):
                for name, value in suite_properties(run).items():
                    add_property(plugin, name, value)

    def _without_quotes(self, errors: list[str]) -> list[str]:
        """One that asks for a recording only counts calls, and stays."""
        raised = dict(each.error for each in self.gathered.evidence.values() if each.error)
        quoting = {error for error, code in raised.items() if code != ExitCode.NEEDS_RECORDING}
        return list(dict.fromkeys(without_quotes(x) if x in quoting else x for x in errors))

    def _leave_no_verdict(self, cause: str, exit_code: int) -> None:
        if self._writes:
            leave_no_verdict(self._config, self._session.suite.root, cause, exit_code)
            stop(self._config, cause, next_step(self._config, exit_code) or "")

    def _selected_by_hand(self) -> bool:
        """Whether the command line itself leaves tests out, as against addopts or a conftest.py."""
        typed = [str(each) for each in self._config.invocation_params.args]
        suite = self._session.suite
        paths = {argument_path(self._config, each) for each in self._config.args if each in typed}
        some_files = bool(paths) and not paths & {suite.root, suite.behaviors}
        return some_files or any(map(_SELECTING.match, typed))
