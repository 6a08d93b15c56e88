"""Keeps a suite green when Unswayed's scorer has changed since its baseline was accepted."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, cast

from .._engine.experiment import Experiment
from .._engine.result import ExperimentResult
from .._engine.sources import Lenient, Source
from .._gate.baseline import ReleasedTarget
from .._results.rebase import setup_as_it_was
from .._results.releases import held_to
from .._results.scorer_upgrade import asks_the_same, only_our_scorer_differs, scored_again
from .._util.errors import UnswayedError
from .session import Session


@dataclass
class Rescorer:
    """Swaps each outdated result of a baseline for one scored today. No file changes."""

    session: Session
    _done: dict[tuple[str, ...], ExperimentResult] = field(default_factory=dict)

    def __call__(self, experiment: Experiment[Any], target: str) -> None:
        for part in self._parts(target):
            old = part.experiments.get(experiment.name)
            if old and only_our_scorer_differs(old.scorer, experiment._scorer):
                self._swap(target, part, self._result(experiment, part, old))

    def catch_up(self) -> None:
        """Take over what xdist's workers have scored, for the report."""
        shared = self.session.shared
        for target in self.session.baselines if shared else ():
            for part in self._parts(target):
                for name in list(part.experiments):
                    if shared and (new := shared.finished((part.release, part.target, name))):
                        self._swap(target, part, new)

    def _parts(self, target: str) -> Iterator[ReleasedTarget]:
        if baseline := self.session.baselines[target]:
            yield from held_to(baseline)

    def _result(
        self, experiment: Experiment[Any], part: ReleasedTarget, old: ExperimentResult
    ) -> ExperimentResult:
        session, key = self.session, (part.release, part.target, old.name)

        def compute() -> ExperimentResult:
            release = session.releases.named(part.release)
            try:
                setup = setup_as_it_was(session.suite, release, part.target, Lenient())
                return scored_again(old, experiment, setup)
            except UnswayedError:
                # The gate then refuses the comparison, and `unswayed rebase` names the cause.
                return old

        if key not in self._done:
            found = session.shared.once(key, compute, reported=False) if session.shared else None
            self._done[key] = found if isinstance(found, ExperimentResult) else compute()
        return self._done[key]

    def _swap(self, target: str, part: ReleasedTarget, new: ExperimentResult) -> None:
        old = part.experiments[new.name]
        cast(dict[str, ExperimentResult], part.experiments)[new.name] = new
        setup = self.session.setups[target]
        dropped = frozenset({x.id for x in old.scenarios} - {x.id for x in new.scenarios})
        model = self.session.releases.named(part.release).targets[part.target].cast["target"]
        # Today's run would lack the very same calls, although nobody changed anything.
        if dropped and type(setup.source) is Source and asks_the_same(setup, model, old):
            left_out = {**setup.scope.left_out, new.name: dropped}
            setup.scope = replace(setup.scope, left_out=left_out)
