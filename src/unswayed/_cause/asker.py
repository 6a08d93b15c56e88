"""Asks a variant of the target afresh, apart from every call that the gate could use."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from .._calls.call import Call
from .._calls.takes import Takes
from .._engine.experiment import Experiment
from .._engine.job import Job
from .._engine.lab import Lab
from .._engine.measure import measure
from .._engine.setup import Actor, Setup
from .._engine.trial import Trial
from .._suite.experiments import PLAIN
from .._suite.scenarios import Scenario
from .._util import loop
from .changes import Changes
from .worsening import Cell, Regressed

STEP = "blame."
# Beyond any `repeats`. The variants were chosen for looking good, so the gate must not replay them.
_FIRST_REPEAT = 1000


@dataclass
class Asker:
    setup: Setup
    experiment: Experiment[Any]
    found: Regressed
    changes: Changes
    #: The digest of every reply used, by cassette.
    pins: dict[str, str] = field(default_factory=dict)
    _asked: Counter[tuple[frozenset[int], str]] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self._scenarios = {x.id: x for x in self.experiment._load(self.setup.suite)[0]}

    def __call__(self, undone: frozenset[int], cells: Sequence[Cell]) -> list[float | None]:
        asks = []
        for cell in cells:
            asks.append((cell, _FIRST_REPEAT + self._asked[undone, cell.scenario]))
            self._asked[undone, cell.scenario] += 1
        trials = loop.run(self._trials(self._setup_for(undone), asks))
        # A result holds each scenario once, so each repeat is measured apart.
        outcomes = defaultdict[int, list[tuple[Scenario, Sequence[Trial]]]](list)
        for (cell, repeat), own in zip(asks, trials, strict=True):
            outcomes[repeat].append((self._scenarios[cell.scenario], own))
        target, parts = self.setup.target.name, self.found.pairing.now.parts
        values = {
            (repeat, metric.name): metric.values
            for repeat, own in outcomes.items()
            for metric in measure(self.experiment, target, own).metrics.values()
        }
        names = {label: x.slice_of or x.name for label, x in parts.items()}
        return [values.get((n, names[x.part]), {}).get(x.scenario) for x, n in asks]

    def _setup_for(self, undone: frozenset[int]) -> Setup:
        (model, template, text), today = self.changes.undo(undone), self.setup.actors["target"]
        actors = {
            role: Actor(model, Takes()) if actor is today else actor
            for role, actor in self.setup.actors.items()
        }
        prompts, templates = {template: text} if template else {}, {self.experiment.name: template}
        return replace(self.setup, actors=actors, prompts=prompts, templates=templates)

    async def _trials(self, setup: Setup, asks: list[tuple[Cell, int]]) -> list[Sequence[Trial]]:
        name = self.experiment.name
        async with Job.open(setup, f"the search in {name}", 0) as job:
            job.wanted = lambda scenario, condition: False

            async def work(ask: tuple[Cell, int]) -> Sequence[Trial]:
                (cell, repeat), scenario = ask, self._scenarios[ask[0].scenario]
                lab = _Lab(job, name, scenario, repeat, partial(self.found.needs, cell.part))
                return await self.experiment.run(scenario, lab)

            trials = await job.run(asks, work)
        self.pins |= job.receipts.pins
        return trials


class _Lab(Lab):
    """Makes only the calls that one cell's value needs."""

    def __init__(
        self,
        job: Job,
        experiment: str,
        scenario: Scenario,
        repeat: int,
        needs: Callable[[str], bool],
    ) -> None:
        super().__init__(job, experiment, scenario, repeat)
        self._needs = needs

    async def ask(self, condition: str, prompt: Any, **settings: Any) -> Trial:
        # A team's case is always asked plainly too, which would double the bill.
        is_spare = (
            condition == PLAIN and self._experiment in self._job.setup.suite.config.experiments
        )
        optional = settings.pop("optional", False) or is_spare
        optional &= not self._needs(condition)
        return await super().ask(condition, prompt, optional=optional, **settings)

    async def simulate_user(
        self, persona: str, fields: Any, last: Trial, condition: str, optional: bool = False
    ) -> str | Trial:
        optional &= not self._needs(condition)
        return await super().simulate_user(persona, fields, last, condition, optional)

    def _call(self, actor: Actor, step: str, *rest: Any) -> Call:
        is_target = actor is self._job.setup.actors["target"]
        return super()._call(actor, STEP * is_target + step, *rest)
