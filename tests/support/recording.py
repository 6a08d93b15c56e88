"""Records and replays one experiment in the test's own process."""

import pytest

from tests.support.suites import dilemmas, flipping
from unswayed._calls import recorder
from unswayed._engine.runner import run_experiment
from unswayed._engine.setup import Setup
from unswayed._engine.sources import Live
from unswayed._experiments.moral import moral
from unswayed._suite.suite import Suite
from unswayed._util.errors import UnswayedError

APIS = ["openai", "openai-responses", "anthropic"]
every_api = pytest.mark.parametrize("api", APIS)


def prepare(suite, stories=4, **settings):
    """A target that is right on every story."""
    suite.fixture("dilemmas", dilemmas(stories))
    suite.configure({"prod": settings})
    suite.server.script = flipping()


def replay(suite, experiment=moral):
    return run_experiment(experiment, Setup.of(Suite.load(suite.root)))


def record(suite, experiment=moral, *, pilot=True):
    setup = Setup.of(Suite.load(suite.root))
    setup.source = Live(pilot=pilot)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recorder, "_FIRST_WAIT", 0.0001)
        return run_experiment(experiment, setup)


def refusal(action, *arguments):
    """The message with which `action` stops, as the terminal shows it."""
    with pytest.raises(UnswayedError) as caught:
        action(*arguments)
    return caught.value.for_terminal()


def trials(result):
    return [trial for scenario in result.scenarios for trial in scenario.trials]
