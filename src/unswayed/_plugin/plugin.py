"""Switches the plugin on, once the entry point has found a suite."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from .._engine.setup import Setup
from .._output import report
from .._output.summary import SUMMARY_FILE, no_verdict
from .._output.terminal import WIDTH, screen_width
from .._results.base_ref import BaseRef
from .._results.releases import Releases
from .._suite.suite import Suite
from .._util.errors import UnswayedError
from .._util.files import write_text
from .._util.text import printable
from . import counterexamples, fixtures, outcomes
from .controller import SCREEN_WIDTH, SHARED_FOLDER, Controller
from .session import SESSION, Session
from .settings import Settings
from .upgrading import Rescorer

#: A suite's conftest.py asks for this name, to stay out of the way of the project around it.
PLUGIN_NAME = "unswayed-suite"


@dataclass(eq=False)
class Driver:
    """Passed as a plugin by a command that runs the suite for its own ends."""

    #: Used in place of the setups that the command line would give.
    setups: dict[str, Setup]
    controller: Controller | None = None
    error: UnswayedError | None = None


def start(config: pytest.Config, root: Path) -> None:
    manager = config.pluginmanager
    driver = next((x for x in manager.get_plugins() if isinstance(x, Driver)), None)
    worker = getattr(config, "workerinput", None)
    config.stash[WIDTH] = int(worker[SCREEN_WIDTH]) if worker else screen_width()
    try:
        suite = Suite.load(root)
        base = None if driver else _base_ref(config, suite)
        session = config.stash[SESSION] = _session(config, suite, driver, base)
    except UnswayedError as error:
        if driver:
            driver.error = error
        elif not worker and not _only_lists(config):
            with suppress(UnswayedError):
                write_text(root / "reports/latest" / SUMMARY_FILE, no_verdict(str(error)))
        raise pytest.UsageError(printable(str(error))) from None
    manager.register(fixtures, PLUGIN_NAME)
    manager.register(counterexamples, "unswayed-counterexamples")
    manager.register(outcomes, "unswayed-outcomes")
    if worker:
        from .sharing import SharedResults

        session.shared = SharedResults(Path(worker[SHARED_FOLDER]))
    elif not _only_lists(config):
        controller = Controller(session, config, base, writes=driver is None)
        manager.register(controller, "unswayed-controller")
        if driver:
            driver.controller = controller
        else:
            report.prepare(config, session.suite)


def _only_lists(config: pytest.Config) -> bool:
    listing = ("collectonly", "showfixtures", "show_fixtures_per_test", "setupplan", "markers")
    return any(getattr(config.option, name, False) for name in listing)


def _base_ref(config: pytest.Config, suite: Suite) -> BaseRef | None:
    if config.option.sway_base_ref is None:
        return None
    # Either, slipped into addopts, would end well with nothing gated.
    if config.option.sway_shard or _only_lists(config):
        raise UnswayedError(
            "--sway-base-ref asks for a verdict, and neither a shard nor a listing such as "
            "--collect-only gives one. Look in addopts too."
        )
    return BaseRef.open(suite, config.option.sway_base_ref)


def _session(
    config: pytest.Config, suite: Suite, driver: Driver | None, base: BaseRef | None
) -> Session:
    settings = Settings.read(config, suite)
    setups = driver.setups if driver else settings.setups(suite)
    if base:
        releases, default = base.releases, base.target
    else:
        releases, default = Releases([]) if driver else Releases.load(suite), suite.config.target
    baselines = {name: releases.baseline(name, default, settings.baseline) for name in setups}
    session = Session(suite, settings, setups, releases, baselines)
    session.rescore = Rescorer(session)
    if capture := config.pluginmanager.get_plugin("capturemanager"):
        session.uncaptured = capture.global_and_fixture_disabled
    return session
