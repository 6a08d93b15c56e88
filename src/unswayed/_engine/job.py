"""The setting in which experiments run: which target, and whether calls may be made."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from .._calls.budget import Budget
from .._calls.call import Call
from .._calls.calls import Calls
from .._calls.model import Model
from .._calls.takes import Takes
from .._judging.judge import Judge
from .._judging.panel import Panel
from .._suite.suite import Suite

if TYPE_CHECKING:
    from .._calls.progress import Progress


@dataclass
class Actor:
    """A model in a role."""

    model: Model
    takes: Takes

    @classmethod
    def load(cls, suite: Suite, name: str) -> Self:
        model = Model.load(suite, name)
        return cls(model, Takes.load(suite.cassettes / model.folder))


@dataclass
class Setup:
    suite: Suite
    #: By role. "target" is always there, and the others come from the config when first needed.
    actors: dict[str, Actor]
    #: Set to make the calls that have no cassette. None replays only.
    budget: Budget | None = None
    #: Whether recording stops when most of the first replies cannot be scored.
    pilot: bool = True
    #: (index from 1, how many): run only that share of the scenarios.
    shard: tuple[int, int] | None = None
    #: Templates that stand in for the suite's, as when a release is scored again.
    prompts: Mapping[str, str] = field(default_factory=dict)
    #: If set, the names of the only experiments to run. Other tests are skipped.
    only: frozenset[str] | None = None
    #: By experiment, the ids of the scenarios to keep to, if any of them is still there.
    within: Mapping[str, frozenset[str]] = field(default_factory=dict)
    #: Set to collect the missing calls here instead of failing. A stand-in reply then answers
    #: each, so that the calls which would follow from it are collected too.
    planned: dict[str, Call] | None = None

    @classmethod
    def of(cls, suite: Suite, target: str | None = None) -> Self:
        """A setup that replays `target`, or the config's."""
        return cls(suite, {"target": Actor.load(suite, target or suite.config.target)})

    @property
    def target(self) -> Model:
        return self.actors["target"].model

    def actor(self, role: str) -> Actor | None:
        if role not in self.actors and (name := getattr(self.suite.config, role)):
            self.actors[role] = Actor.load(self.suite, name)
        return self.actors.get(role)

    def panel(self, calls: Calls) -> Panel:
        folder = self.suite.judges
        actors = self.actor("judge"), self.actor("second_judge")
        return Panel(
            folder, *(Judge(x.model, x.takes, calls, folder) if x else None for x in actors)
        )

    def progress(self, job: str, scenarios: int) -> "Progress | None":
        if self.budget is None:
            return None
        from .._calls.progress import Progress

        return Progress(job, scenarios)

    @asynccontextmanager
    async def calls(self, job: str, progress: "Progress | None" = None) -> AsyncIterator[Calls]:
        """Calls for one job. On leaving, one error is raised if any could not be had."""
        calls = Calls(self.suite.cassettes)
        if self.budget is None:
            yield calls
        else:
            from .._calls.recorder import Recorder

            async with Recorder(self.suite, self.budget, progress) as calls.recorder:
                yield calls
        if self.planned is None:
            calls.require_complete(job)
        else:
            self.planned |= calls.missing
