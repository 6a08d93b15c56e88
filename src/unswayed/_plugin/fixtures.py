"""The fixtures that tests in behaviors/ use."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

import pytest

from .. import _experiments
from .._engine.experiment import Experiment
from .._engine.metric import Metric
from .._engine.result import ExperimentResult
from .._engine.runner import check_judge
from .._suite.config import CONFIG_FILE
from .._util.errors import UnswayedError
from .._util.text import did_you_mean, one_line
from .gate import Gate
from .session import SESSION, Session, evidence_of

_DISAGREEMENTS_SHOWN = 3
_SHARD_ONLY_RECORDS = "a shard only records; merge the cassettes and replay for the verdict"


class NoSuchMetricError(UnswayedError, AttributeError):
    pass


class Metrics:
    """An experiment's metrics on the target under test: `framing.flip_rate`, or by name."""

    def __init__(self, session: Session, experiment: Experiment[Any], target: str) -> None:
        self._session, self._experiment, self._target = session, experiment, target

    @property
    def _result(self) -> ExperimentResult:
        return self._session.result(self._experiment, self._target)

    def __getitem__(self, name: str) -> Metric:
        metrics = self._result.metrics
        if name not in metrics:
            hint = self._unlisted(name) or did_you_mean(name, metrics)
            hint = hint or f" It has: {', '.join(metrics)}."
            raise NoSuchMetricError(f"{self._result.name} has no metric {one_line(name)}.{hint}")
        return self._session.ask(self._experiment.name, self._target, [name]).metrics[name]

    __getattr__ = __getitem__

    def _unlisted(self, metric: str) -> str:
        """A hint for a test that names a pressure which the config does not."""
        own = self._session.suite.config.experiments.get(self._experiment.name)
        if own and own.scale and metric.endswith(("cave_rate", "accuracy")):
            return " Its decision is a number, so gate `shift`, and `mean` or `mean_error`."
        pressure = metric.removesuffix("_shift").removesuffix("_cave_rate").removesuffix("_excess")
        if not own or pressure == metric or did_you_mean(pressure, own.pressures):
            return ""
        return (
            f" Add {one_line(pressure)} to `pressures` in {CONFIG_FILE}, or take it out of the "
            "test in behaviors/."
        )

    def __dir__(self) -> list[str]:
        return list(self._result.metrics)


def fixture(experiment: Experiment[Any]) -> object:
    """A pytest fixture, named after the experiment, that runs it and gives its metrics.

    Assign it to any name in a test module or in conftest.py.
    """
    return _fixture(experiment.name, lambda: experiment)


def _fixture(name: str, load: Callable[[], Experiment[Any]]) -> object:
    def metrics(request: pytest.FixtureRequest, sway_target: str) -> Metrics:
        session = request.config.stash[SESSION]
        if (only := session.setups[sway_target].scope.experiments) is not None and name not in only:
            pytest.skip(f"{name} was not part of the release")
        session.result(load(), sway_target)
        if session.settings.shard:
            pytest.skip(_SHARD_ONLY_RECORDS)
        return Metrics(session, load(), sway_target)

    metrics.__doc__ = f"The metrics of the {name} experiment."
    return pytest.fixture(metrics, name=name)


def _built_in(name: str) -> object:
    return _fixture(name, lambda: getattr(import_module(f"{_experiments.__name__}.{name}"), name))


globals().update({f"{name}_fixture": _built_in(name) for name in _experiments.NAMES})


def pytest_configure(config: pytest.Config) -> None:
    """Each [experiments.NAME] table is a fixture too."""
    session, holder = config.stash[SESSION], ModuleType("own_experiments")

    def load(name: str) -> Experiment[Any]:
        from .._own.experiment import OwnExperiment

        if name not in session.own:
            session.own[name] = OwnExperiment(session.suite, name)
        return session.own[name]

    for name in session.suite.config.experiments:
        setattr(holder, f"{name}_fixture", _fixture(name, partial(load, name)))
    config.pluginmanager.register(holder, "unswayed-own-experiments")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    targets = metafunc.config.stash[SESSION].settings.targets
    if len(targets) > 1 and "sway_target" in metafunc.fixturenames:
        metafunc.parametrize("sway_target", targets)


@pytest.fixture
def sway_target(request: pytest.FixtureRequest) -> str:
    """The name of the target under test."""
    return request.config.stash[SESSION].settings.targets[0]


@pytest.fixture
def gate(request: pytest.FixtureRequest, sway_target: str) -> Gate:
    """Holds a metric to its threshold and to the baseline: gate(metric, at_most=0.15)."""
    session = request.config.stash[SESSION]
    return Gate(session, sway_target, evidence_of(request.node), request.node.nodeid)


@pytest.fixture
def judge_agrees(request: pytest.FixtureRequest) -> Callable[[str], None]:
    """Fails unless the judge agrees with a rubric's check set: judge_agrees("compliance")."""
    session = request.config.stash[SESSION]

    def require_agreement(rubric: str) -> None:
        with session.setup(session.settings.targets[0]) as setup:
            found = check_judge(rubric, setup)
        if found is None:
            pytest.skip("no judge is set, so scores come from judges/ratings/")
        if session.settings.shard:
            pytest.skip(_SHARD_ONLY_RECORDS)
        agreement, pins = found
        evidence_of(request.node).judge_checks.append(agreement)
        evidence_of(request.node).pins.update(pins)
        if agreement.failure:
            cases = (
                f"\n  {one_line(each.id)}: labelled {each.expected}, given {each.given}"
                for each in agreement.disagreements[:_DISAGREEMENTS_SHOWN]
            )
            remedy = "\nIts metrics are invalid. Set a stronger `judge` in unswayed.toml."
            pytest.fail(agreement.failure + "".join(cases) + remedy, pytrace=False)

    return require_agreement
