"""What every job of a run shares: who plays each role, and where replies come from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from .._calls.model import Model
from .._calls.takes import Takes
from .._suite.scenarios import in_shard
from .._suite.suite import Suite
from .sources import Source
from .trial import S


@dataclass
class Actor:
    """A model in a role."""

    model: Model
    takes: Takes
    #: Whether it stands for the model of today. If not, it is as a release had it.
    is_current: bool = False

    @classmethod
    def load(cls, suite: Suite, name: str) -> Self:
        model = Model.load(suite, name)
        return cls(model, Takes.load(suite.cassettes, model), is_current=True)

    def become(self, model: Model, suite: Suite) -> None:
        """Another version of it, which has takes of its own."""
        rerecording = self.takes.underway
        self.model, self.takes = model, Takes.load(suite.cassettes, model)
        if rerecording:
            self.takes.begin()


@dataclass(frozen=True)
class Scope:
    """The part of the suite to run. By default, all of it."""

    #: (index from 1, how many): only that share of the scenarios.
    shard: tuple[int, int] | None = None
    #: The names of the only experiments to run. Other tests are skipped.
    experiments: frozenset[str] | None = None
    #: By experiment, the ids of the scenarios to keep to, if any of them is still there.
    ids: Mapping[str, frozenset[str]] = field(default_factory=dict)
    #: By experiment, the ids of scenarios to leave out.
    left_out: Mapping[str, frozenset[str]] = field(default_factory=dict)
    #: If set, only this many scenarios of each experiment.
    first: int | None = None
    #: By experiment, conditions that its checks are already known to read.
    conditions: Mapping[str, frozenset[str]] = field(default_factory=dict)

    def narrow(self, experiment: str, scenarios: Sequence[S]) -> Sequence[S]:
        if gone := self.left_out.get(experiment):
            scenarios = [each for each in scenarios if each.id not in gone]
        if ids := self.ids.get(experiment):
            scenarios = [each for each in scenarios if each.id in ids] or scenarios
        scenarios = scenarios[: self.first]
        return [x for x in scenarios if in_shard(x, *self.shard)] if self.shard else scenarios


@dataclass
class Setup:
    suite: Suite
    #: By role. "target" is always there, and the others come from the config when first needed.
    actors: dict[str, Actor]
    source: Source = field(default_factory=Source)
    scope: Scope = field(default_factory=Scope)
    #: Templates that stand in for the suite's, as when a release is scored again.
    prompts: Mapping[str, str] = field(default_factory=dict)
    #: By cassette, the reply that such a release had, where several are recorded.
    pins: Mapping[str, str] = field(default_factory=dict)
    #: By experiment, the `template` that such a release had, or None if it had none.
    templates: Mapping[str, str | None] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        suite: Suite,
        target: str | None = None,
        source: Source | None = None,
        *,
        rerecord: bool = False,
    ) -> Self:
        """For `target`, or the config's; with `rerecord`, in its next take."""
        actor = Actor.load(suite, target or suite.config.target)
        if rerecord:
            actor.takes.begin()
        roles = ["target", "decider"] if suite.config.decider == actor.model.name else ["target"]
        return cls(suite, dict.fromkeys(roles, actor), source or Source())

    @property
    def target(self) -> Model:
        return self.actors["target"].model

    def template(self, experiment: str) -> str | None:
        own = self.suite.config.experiments.get(experiment)
        return self.templates.get(experiment, own.template if own else None)

    def actor(self, role: str) -> Actor | None:
        if role not in self.actors and (name := getattr(self.suite.config, role)):
            self.actors[role] = Actor.load(self.suite, name)
        return self.actors.get(role)
