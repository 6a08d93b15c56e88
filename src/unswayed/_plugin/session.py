"""What the tests of one process share: the setups, the baselines, and each experiment's result."""

from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import pytest

from .._engine.audited_metrics import add_audit
from .._engine.experiment import Experiment
from .._engine.result import ExperimentResult
from .._engine.runner import Demand, run_experiment
from .._engine.setup import Setup
from .._engine.sources import Live, Source
from .._engine.trial import UNBOUGHT
from .._gate.baseline import Baseline
from .._gate.check import Check
from .._gate.looks import Look, blocks, looks_at
from .._judging.rating import Agreement
from .._results.releases import Releases
from .._results.run import Finding
from .._suite.config import CONFIG_FILE
from .._suite.suite import Suite
from .._util.errors import NeedsRecordingError, Shortfall, UnswayedError
from .._util.files import digest
from .._util.text import did_you_mean, one_line
from .settings import Settings

if TYPE_CHECKING:
    from .shared_results import SharedResults

OwnExperiments = dict[str, Experiment[Any]]
NO_TIME_LIMIT = "A whole experiment is recorded within one test, so add --timeout=0."


@dataclass
class Evidence:
    """What one test found. It travels on the test's report, from a worker to the controller."""

    checks: list[Check] = field(default_factory=list)
    judge_checks: list[Agreement] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    #: The digest of each reply that it used outside an experiment, by cassette.
    pins: dict[str, str] = field(default_factory=dict)
    #: Why it could not run, and the exit code for that.
    error: tuple[str, int] | None = None
    #: What goes with that error in the terminal, and into no file.
    detail: str = ""
    #: The cassettes that it lacked, if that is why.
    shortfall: Shortfall | None = None
    #: Whether its checks are all that it failed on, as against an assertion of its own.
    failed_by_checks: bool = False


@dataclass
class Session:
    suite: Suite
    settings: Settings
    setups: dict[str, Setup]
    releases: Releases
    baselines: dict[str, Baseline | None]
    #: The experiments that some release has gated.
    released: Container[str] = ()
    shared: "SharedResults | None" = None
    #: Lets a progress bar through pytest's capture.
    uncaptured: Callable[[], AbstractContextManager[object]] = nullcontext
    #: Called before an experiment first runs on a target, to bring its baseline up to date.
    rescore: Callable[[Experiment[Any], str], None] = lambda experiment, target: None
    #: By name, the experiments of the config's tables that have been loaded.
    own: OwnExperiments = field(default_factory=dict)
    outcomes: dict[tuple[str, str], ExperimentResult | UnswayedError] = field(default_factory=dict)
    _demands: dict[tuple[str, str], Demand] = field(default_factory=dict)
    _experiments: dict[str, Experiment[Any]] = field(default_factory=dict)
    _recording_errors: dict[str, UnswayedError] = field(default_factory=dict)
    #: What each experiment's name has stood for.
    _definitions: dict[str, str] = field(default_factory=dict)

    def result(self, experiment: Experiment[Any], target: str) -> ExperimentResult:
        self._require_sole_owner(experiment)
        key = (target, experiment.name)
        if key not in self.outcomes:
            self._experiments[experiment.name] = experiment
            self.rescore(experiment, target)
            self._demands[key] = self._first_demand(experiment.name, target)
            compute = partial(self._outcome, *key)
            self.outcomes[key] = self.shared.once(key, compute) if self.shared else compute()
        outcome = self.outcomes[key]
        if isinstance(outcome, UnswayedError):
            raise outcome.with_traceback(None)
        return outcome

    def ask(
        self, name: str, target: str, metrics: Sequence[str], look: Look | None = None
    ) -> ExperimentResult:
        """The result, with every call that a look at these metrics reads. By default, the first."""
        result, baseline = self.result(self._experiments[name], target), self.baselines[target]
        every = looks_at(result.metrics[metrics[0]], result, baseline.latest if baseline else None)
        look = every[-1] if self.settings.full else look or every[0]
        while True:
            demand = self._demands[target, name]
            wanted = self._with(demand, result, metrics, look)
            if wanted == demand:
                return result
            result = self._again(name, target, wanted)

    def _with(
        self, demand: Demand, result: ExperimentResult, metrics: Sequence[str], look: Look
    ) -> Demand:
        """One more step toward a look. A further call may reach conditions that none has so far."""
        if any(look.sees(each.id) for each in result.unasked):
            return replace(demand, scenarios=len(result.scenarios) + 1)
        if demand.conditions is None:
            return demand
        if look.parts:
            cells = (look.lacks(result.metrics[each], result) for each in metrics)
            return replace(demand, cells=demand.cells.union(*cells))
        # No verdict reads a placebo or a noise floor, so only a first run buys one to show.
        first = result.name not in self.released
        read = {x for each in metrics for x in result.read_by(each, with_beside=first)}
        unbought = {x for x in read if UNBOUGHT in result.tallies[x].unscored}
        return replace(demand, conditions=demand.conditions | unbought)

    def keep(self, name: str, target: str, scenarios: int) -> None:
        """A verdict rests on this many scenarios, so every later result must have them."""
        demand = self._demands[target, name]
        self._demands[target, name] = replace(demand, scenarios=max(scenarios, demand.scenarios))

    def _first_demand(self, name: str, target: str) -> Demand:
        # A shard's tests are skipped before they can say what they need.
        sparing = self.settings.selective or self.suite.config.skip_unused
        known = self.setups[target].scope.conditions.get(name, frozenset())
        conditions = known if sparing and not self.settings.shard else None
        baseline = self.baselines[target]
        plan = baseline.latest.plans.get(name) if baseline and not self.settings.shard else None
        return Demand(conditions, blocks=partial(blocks, None if self.settings.full else plan))

    def _again(self, name: str, target: str, demand: Demand) -> ExperimentResult:
        """Only a recording can add to a result, and workers never record. So none is shared."""
        earlier, self._demands[target, name] = self._demands[target, name], demand
        if isinstance(outcome := self._outcome(target, name), UnswayedError):
            self._demands[target, name] = earlier
            raise outcome.with_traceback(None)
        self.outcomes[target, name] = outcome
        return outcome

    def _outcome(self, target: str, name: str) -> ExperimentResult | UnswayedError:
        try:
            with self.setup(target) as setup:
                result = run_experiment(self._experiments[name], setup, self._demands[target, name])
            self._check_overrides(result)
            baseline = self.baselines[target]
            released = baseline.latest.experiments.get(name) if baseline else None
            add_audit(self._experiments[name], result, released, self.suite)
        except UnswayedError as error:
            return error
        return result

    @contextmanager
    def setup(self, target: str) -> Iterator[Setup]:
        """The target's setup, for one job. After a recording has failed, it only replays."""
        setup = self.setups[target]
        try:
            with self.uncaptured() if isinstance(setup.source, Live) else nullcontext():
                yield setup
        except NeedsRecordingError as error:
            raise self._recording_errors.get(target, error) from None
        except UnswayedError as error:
            if isinstance(setup.source, Live):
                setup.source, self._recording_errors[target] = Source(), error
            raise
        except pytest.fail.Exception as failure:
            if not (isinstance(setup.source, Live) and str(failure).startswith("Timeout")):
                raise
            late = UnswayedError(f"pytest-timeout stopped the recording. {NO_TIME_LIMIT}")
            setup.source, self._recording_errors[target] = Source(), late
            raise late from None

    @property
    def recording_stopped(self) -> bool:
        return bool(self._recording_errors)

    def _require_sole_owner(self, experiment: Experiment[Any]) -> None:
        """Results go by name, so a namesake would be given those of whichever ran first."""
        name, metrics = experiment.name, [each.name for each in experiment._metrics]
        run = [getattr(experiment.run, each, "") for each in ("__module__", "__qualname__")]
        mine = digest([run, experiment.file, experiment.version, metrics])
        if name not in self._definitions:
            self._definitions[name] = self.shared.claim(name, mine) if self.shared else mine
        if self._definitions[name] != mine:
            raise UnswayedError(f"Two different experiments are named {name}. Rename one of yours.")

    def _check_overrides(self, result: ExperimentResult) -> None:
        """An override that names no metric would silently leave the test's own limit in force."""
        config = self.suite.config.models.get(result.target)
        known = [metric.name for metric in result.metrics.values()]
        for name in (*config.thresholds, *config.margins) if config else ():
            if (
                name.startswith(f"{result.name}.")
                and name.partition("[")[0] not in known
                and not self.settings.shard
            ):
                raise UnswayedError(
                    f"{CONFIG_FILE}: models.{one_line(result.target)}: there is no metric "
                    f"{one_line(name)}.{did_you_mean(name, known)}"
                )


SESSION = pytest.StashKey[Session]()
EVIDENCE = pytest.StashKey[Evidence]()


def evidence_of(item: pytest.Item) -> Evidence:
    return item.stash.setdefault(EVIDENCE, Evidence())
