"""Switches the plugin on, once the entry point has found a suite."""

from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from .._engine.setup import Setup
from .._output import report
from .._output.terminal import WIDTH, screen_width
from .._results.base_ref import BaseRef
from .._results.releases import Releases
from .._suite.suite import Suite
from .._util.errors import ExitCode, UnswayedError
from .._util.files import shown
from .._util.text import printable
from . import counterexamples, fixtures, neighbours, outcomes, write_errors
from .controller import SCREEN_WIDTH, SHARED_FOLDER, Controller
from .no_verdict import as_shared, leave_no_verdict
from .rescorer import Rescorer
from .selection import Selection
from .session import SESSION, OwnExperiments, Session
from .settings import Settings

#: A suite's conftest.py asks for this name, to stay out of the way of the project around it.
PLUGIN_NAME = "unswayed-suite"


@dataclass(eq=False)
class Driver:
    """Passed as a plugin by a command that runs the suite for its own ends."""

    #: Used in place of the setups that the command line would give.
    setups: dict[str, Setup]
    #: As in `Session`. Runs that share it load each file of cases once.
    own: OwnExperiments
    controller: Controller | None = None
    error: UnswayedError | None = None


def start(config: pytest.Config, root: Path) -> None:
    driver = next((x for x in config.pluginmanager.get_plugins() if isinstance(x, Driver)), None)
    try:
        _start(config, root, driver)
    except Exception as error:
        could_not_start(config, root, error)
        if not isinstance(error, UnswayedError):
            raise
        if driver:
            driver.error = error
        raise pytest.UsageError(printable(str(error))) from None


def _start(config: pytest.Config, root: Path, driver: Driver | None) -> None:
    manager, worker = config.pluginmanager, getattr(config, "workerinput", None)
    config.stash[WIDTH] = int(worker[SCREEN_WIDTH]) if worker else screen_width()
    suite = Suite.load(root)
    base = None if driver else _base_ref(config, suite)
    session = config.stash[SESSION] = _session(config, suite, driver, base)
    manager.register(fixtures, PLUGIN_NAME)
    manager.register(counterexamples, "unswayed-counterexamples")
    manager.register(outcomes, "unswayed-outcomes")
    manager.register(write_errors, "unswayed-write-errors")
    manager.register(neighbours, "unswayed-neighbours")
    manager.register(selection := Selection(session), "unswayed-selection")
    if worker:
        from .shared_results import SharedResults

        session.shared = SharedResults(Path(worker[SHARED_FOLDER]))
    elif not _only_lists(config):
        controller = Controller(session, config, base, selection, writes=driver is None)
        manager.register(controller, "unswayed-controller")
        if driver:
            driver.controller = controller
        else:
            report.prepare(config, session.suite)


def could_not_start(config: pytest.Config, root: Path, error: Exception) -> None:
    driven = any(isinstance(each, Driver) for each in config.pluginmanager.get_plugins())
    if driven or hasattr(config, "workerinput") or _only_lists(config):
        return
    # Another's message could quote a secret, and these files are shared.
    cause = "pytest could not start. Its output says why."
    if isinstance(error, UnswayedError):
        cause = as_shared(config, root, str(error))
    elif isinstance(error, pytest.UsageError):
        cause = "pytest refused its command line or settings. Its output says why."
    elif isinstance(path := getattr(error, "path", None), Path):
        cause = f"{shown(path)} could not be imported. pytest's output has the traceback."
    leave_no_verdict(config, root, cause, ExitCode.COULD_NOT_RUN)


def _only_lists(config: pytest.Config) -> bool:
    listing = "collectonly showfixtures show_fixtures_per_test setupplan markers help version"
    return any(getattr(config.known_args_namespace, name, False) for name in listing.split())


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
    releases = replace(releases, early_stop=suite.config.early_stop)
    baselines = {
        name: releases.baseline(
            name,
            default,
            settings.baseline,
            snapshot=setup.target.snapshot(),
            promoted=name == suite.config.target,
        )
        for name, setup in setups.items()
    }
    for name, baseline in baselines.items():
        if baseline:
            # After a merge, two packs can answer one request. The baseline's own reply then stays.
            head = baseline.latest
            setups[name].pins = releases.named(head.release).run.pins_of(head.target)
    released = (Releases.load(suite) if driver else releases).experiments
    session = Session(suite, settings, setups, releases, baselines, released)
    session.own = driver.own if driver else {}
    session.rescore = Rescorer(session)
    if capture := config.pluginmanager.get_plugin("capturemanager"):
        session.uncaptured = capture.global_and_fixture_disabled
    return session
