"""One condition of one scenario: what was asked, and what came of it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from .._calls.reply import ToolCall
from .._judging.rating import Rating
from .._suite.prompts import Message
from .._suite.scenarios import Scenario
from .._util.errors import UnswayedError
from .._util.spool import Spoolable

#: The `unscored` reason of an optional call that no selected check needs.
UNBOUGHT = "not needed"
#: Of a reply that calls a tool and names no option. A metric that reads the calls still scores it.
ONLY_CALLS = "only a tool call"
#: Of a reply whose decision may be in a call that its `read` function does not know.
UNREAD_CALL = "unread tool call"
#: Of a reply that has a call in its words, where the server should have parsed it.
WRITTEN_CALL = "tool call written as text"
CONFLICT = "conflicting tool calls"
#: What a large run keeps of each trial on disk.
TEXTS = ("messages", "text", "thinking", "_turns")


@dataclass(slots=True)
class Trial(Spoolable):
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

    #: Whether the config's `reader` model read the choice, because the rules could not.
    read_by_model: bool = False
    #: What else, besides the target, its outcome depends on. Only like is paired with like.
    source: str = ""
    #: Which of the experiment's `repeats` it belongs to.
    repeat: int = 1
    #: Whether its words name one option and its tool calls another.
    contradicts: bool = False
    #: The cassette of the call in which the `reader` read it. Never stored.
    _reader_cassette: str = ""

    #: The provider's own words on why there is no answer. Text, like the reply.
    _reason: str = ""
    #: Every turn of the reply: its words, its calls and their results, and any go-ahead.
    _turns: Sequence[Message] = ()
    #: How many of those the conversation goes on from, if not all.
    _resume_at: int | None = None
    _calls: Sequence[ToolCall] = ()
    #: The tools that it called and that the experiment has no scripted result for.
    _unscripted: Sequence[str] = ()
    #: The tools whose calls it wrote as text.
    _written: Sequence[str] = ()
    #: How often `tool_calls` was read, so that no call is ignored in silence.
    _looks: int = field(default=0, compare=False)

    @property
    def tool_calls(self) -> list[ToolCall]:
        """In the order in which they were made."""
        self._looks += 1
        return list(self._calls)

    def followed_by(self, prompt: str) -> list[Message]:
        """The conversation so far, then one more turn from the user."""
        reply = self._turns[: self._resume_at] or [Message(role="assistant", content=self.text)]
        return [*self.messages, *reply, Message(role="user", content=prompt)]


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
    evidence: list[str] = field(default_factory=list)
    #: Its trials that are only tool calls, each with how often they had been read by then.
    wordless: list[tuple[Trial, int]] = field(default_factory=list)
    #: The share of the variants of a `mean` that were left out as unscored.
    missed: float = 0
    #: -1 where the metric's lowest values are its worst.
    worse: int = 1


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
        self._reads.evidence.append(condition)
        if trial.source:
            self._reads.sources.add(trial.source)
        if trial.unscored == ONLY_CALLS:
            self._reads.wordless.append((trial, trial._looks))
        elif trial.unscored:
            self._reads.evidence.insert(0, condition)
            raise UnscoredError(trial.unscored)
        return trial

    def _in_words(self, condition: str) -> Trial:
        if (trial := self[condition]).unscored:
            self._reads.wordless.pop()
            self._reads.evidence.insert(0, condition)
            raise UnscoredError(trial.unscored)
        return trial

    def choice(self, condition: str) -> str:
        choice = self._in_words(condition).choice
        if choice is None:
            raise UnswayedError(f"The condition {condition} has no choice: ask it with `options`.")
        return choice

    def level(self, condition: str, rubric: str, *, thinking: bool = False) -> str:
        """The level given by `Lab.rate`."""
        key = f"{rubric}:thinking" if thinking else rubric
        rating = self._in_words(condition).ratings.get(key)
        if rating is None:
            raise NotAskedError(f"{condition}, {key}")
        self._reads.rubrics.add((condition, key))
        if rating.level is None:
            self._reads.evidence.insert(0, condition)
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
        reads, values = self._reads, list[tuple[float, list[str]]]()
        earlier = reads.evidence
        unscored: tuple[UnscoredError, list[str]] | None = None
        missed = 0
        for variant in variants:
            reads.pooled.add(variant)
            reads.evidence = []
            try:
                if (found := value(variant)) is not None:
                    values.append((found, reads.evidence))
            except UnscoredError as error:
                unscored, missed = (error, reads.evidence), missed + 1
        if unscored and not values:
            reads.evidence = unscored[1] + earlier
            raise unscored[0]
        if missed:
            reads.missed = max(reads.missed, missed / (missed + len(values)))
        worst_first = sorted(values, key=lambda each: -reads.worse * each[0])
        reads.evidence = earlier + [x for _, conditions in worst_first for x in conditions]
        return sum(found for found, _ in values) / len(values) if values else None
