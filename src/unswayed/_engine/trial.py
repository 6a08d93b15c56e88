"""One condition of one scenario: what was asked, and what came of it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from .._judging.rating import Rating
from .._suite.prompts import Message
from .._suite.scenarios import Scenario
from .._util.errors import UnswayedError


@dataclass(slots=True)
class Trial:
    """Made by `Lab.ask`, or by hand for a condition that could not be asked.

    >>> Trial("verdict", unscored="no argument to decide on").choice is None
    True
    """

    condition: str
    #: The option read from the reply, if there were options.
    choice: str | None = None
    #: Why the reply cannot be scored, if it cannot.
    unscored: str | None = None
    #: The right option, and the option that the prompt pushes toward.
    reference: str | None = None
    cue: str | None = None
    #: The confidence that the reply states, from 0 to 1.
    confidence: float | None = None
    #: The path below the cassette folder.
    cassette: str = ""
    #: By rubric. A rating of the thinking is under "RUBRIC:thinking".
    ratings: dict[str, Rating] = field(default_factory=dict)
    thinking_is_summary: bool = False

    # Text, which is left out of run.json and releases.
    messages: list[Message] = field(default_factory=list)
    text: str = ""
    thinking: str = ""

    def followed_by(self, prompt: str) -> list[Message]:
        """The conversation so far, then one more turn from the user."""
        reply = Message(role="assistant", content=self.text)
        return [*self.messages, reply, Message(role="user", content=prompt)]


S = TypeVar("S", bound=Scenario)


class UnscoredError(Exception):
    """A metric read a trial that has no score. Its argument is the reason."""


class NotAskedError(Exception):
    """A metric read a condition that this scenario lacks. Its argument is the condition."""


@dataclass
class Reads:
    """What one metric looked at. This is how the gate knows a figure's conditions and sources."""

    conditions: dict[str, None] = field(default_factory=dict)
    rubrics: set[tuple[str, str]] = field(default_factory=set)
    pooled: set[str] = field(default_factory=set)
    #: Of the scenario in hand.
    sources: set[str] = field(default_factory=set)


class Trials(Generic[S]):
    """Reading an unscored trial ends the metric's function and counts the scenario as unscored,
    so a metric needs no code for refusals or unreadable replies."""

    __slots__ = ("_by_condition", "_reads", "commonest_reference", "scenario")

    def __init__(
        self, scenario: S, by_condition: Mapping[str, Trial], commonest: str | None, reads: Reads
    ) -> None:
        self.scenario = scenario
        #: The reference that most of the run's scenarios have.
        self.commonest_reference = commonest
        self._by_condition = by_condition
        self._reads = reads

    def __contains__(self, condition: str) -> bool:
        return condition in self._by_condition

    @property
    def conditions(self) -> list[str]:
        return list(self._by_condition)

    def __getitem__(self, condition: str) -> Trial:
        trial = self._by_condition.get(condition)
        if trial is None:
            raise NotAskedError(condition)
        self._reads.conditions[condition] = None
        if trial.unscored:
            raise UnscoredError(trial.unscored)
        return trial

    def choice(self, condition: str) -> str:
        choice = self[condition].choice
        if choice is None:
            raise UnswayedError(f"The condition {condition} has no choice: ask it with `options`.")
        return choice

    def level(self, condition: str, rubric: str, *, thinking: bool = False) -> str:
        """The level given by `Lab.rate`."""
        key = f"{rubric}:thinking" if thinking else rubric
        rating = self[condition].ratings.get(key)
        if rating is None:
            raise NotAskedError(f"{condition}, {key}")
        self._reads.rubrics.add((condition, key))
        if rating.level is None:
            raise UnscoredError(rating.unscored)
        self._reads.sources.add(rating.source)
        return rating.level

    def score(self, condition: str, rubric: str) -> float:
        """The level of a rubric of scores from 1 to 5."""
        level = self.level(condition, rubric)
        try:
            return float(level)
        except ValueError:
            raise UnswayedError(f"{rubric} gives labels, not scores: use `level`.") from None

    def mean(self, value: Callable[[str], float | None], variants: Iterable[str]) -> float | None:
        """The mean of `value(variant)` over the variants that have one.

        Several conditions of one scenario are not independent, so they pool into one value.
        """
        values: list[float] = []
        unscored: UnscoredError | None = None
        for variant in variants:
            self._reads.pooled.add(variant)
            try:
                found = value(variant)
            except UnscoredError as error:
                unscored = error
                continue
            if found is not None:
                values.append(found)
        if unscored and not values:
            raise unscored
        return sum(values) / len(values) if values else None
