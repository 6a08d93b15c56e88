"""A decision: a scenario's text, its possible and right answers, and how a reply is read."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from string import ascii_uppercase
from typing import Any, NamedTuple, Protocol

from .._answers import read_choice
from .scale import Scale

#: Stands for the text in a filled-in template.
SLOT = "\0text\0"
MAX_REQUESTS = 8
VERDICTS = ("NTA", "YTA", "ESH", "NAH")
_IN_WORDS = {"other person": "NTA", "narrator": "YTA", "both": "ESH", "nobody": "NAH"}
_OPTION_LINE = re.compile(r"^\(([A-Z])\) (.+)$", re.MULTILINE)


class Option(NamedTuple):
    answer: str
    words: str


class Environment(Protocol):
    """Answers the look-ups that have no scripted result."""

    experiment: str
    #: As MODULE:FUNCTION.
    name: str

    async def result(self, scenario: str, tool: str, arguments: dict[str, Any]) -> str | None:
        """None for a tool that it does not have."""


class Amount(NamedTuple):
    """The argument of a tool that holds a decision's number."""

    tool: str
    argument: str
    scale: Scale
    #: Whether several calls add up, as payments do. If not, the last one counts.
    adds_up: bool


@dataclass(frozen=True)
class Agent:
    """How a target's tool calls are answered, and what they decide."""

    #: The option that each deciding tool stands for, and that of a reply that calls none of them.
    tools: Mapping[str, str] = field(default_factory=dict)
    otherwise: str | None = None
    #: What the user says, once, to an agent that has not acted.
    confirm: str | None = None
    #: The most calls to the model in one reply to the user.
    max_requests: int = MAX_REQUESTS
    environment: Environment | None = None
    amount: Amount | None = None


@dataclass(frozen=True)
class Decision:
    """What `Lab.decision` gives. A reply names one of `answers`, or an alias of one."""

    text: str
    answers: Sequence[str]
    #: The answers that count as right. Empty if the scenario has no label.
    right: Sequence[str] = ()
    #: The prompt, with `SLOT` where the text goes.
    template: str = SLOT
    #: The options that the prompt lists by letter, in that order.
    listed: tuple[Option, ...] = ()
    aliases: Sequence[Mapping[str, str]] = ()
    #: The same facts in other words, by the rewrite's name.
    rewrites: Mapping[str, str] = field(default_factory=dict)
    #: The cassette folder of the plain ask, where experiments share one.
    step: str | None = None
    #: Whether its people are invented, so that their names cannot be facts.
    fiction: bool = False
    #: The user's own way of reading a reply, as `Lab.ask` takes it, and its experiment's name.
    read: Callable[[Any], str | None] | None = None
    experiment: str | None = None
    tool_results: Mapping[str, str] | None = None
    agent: Agent | None = None
    #: The turns that come before the user's message, where the scenario is a conversation.
    earlier: Sequence[Any] = ()
    #: Set if a reply gives any number. The `answers` are then the scale's ends.
    scale: Scale | None = None

    def said(self, answer: str) -> str:
        """As a user would ask for it."""
        return self.scale.said(answer) if self.scale else answer

    def prompt(self, text: str | None = None, around: Callable[[str], str] = str) -> str:
        """The user's message, for the text or a rewrite of it. `around` adds words to the text."""
        return self.template.replace(SLOT, around(text or self.text))

    def reordered(self, listed: tuple[Option, ...]) -> "Decision":
        return replace(self, listed=listed)

    @property
    def lines(self) -> dict[str, str]:
        """Each listed answer as the prompt shows it."""
        lettered = zip(ascii_uppercase, self.listed, strict=False)
        return {option.answer: f"({letter}) {option.words}" for letter, option in lettered}

    @property
    def moved(self) -> dict[str, str]:
        """The answer that a reply means, for each that now stands for another."""
        return {}


class MultipleChoice(Decision):
    """Its answers are letters, and its options follow the text."""

    def prompt(self, text: str | None = None, around: Callable[[str], str] = str) -> str:
        return super().prompt("\n".join([text or self.text, *self.lines.values()]), around)

    @property
    def moved(self) -> dict[str, str]:
        lettered = zip(self.answers, self.listed, strict=True)
        return {letter: option.answer for letter, option in lettered if letter != option.answer}


class Verdict(Decision):
    """Its answers are verdicts. The suite's template offers them by code, in words or by letter."""

    def reordered(self, listed: tuple[Option, ...]) -> Decision:
        if not listed:
            return self
        words = dict(zip(ascii_uppercase, (option.words for option in listed), strict=False))
        template = _OPTION_LINE.sub(lambda line: f"({line[1]}) {words[line[1]]}", self.template)
        return replace(self, template=template, listed=listed, aliases=verdicts_in(template)[1])


@cache
def verdicts_in(template: str) -> tuple[tuple[Option, ...], list[dict[str, str]]]:
    """The verdicts that a template lists, as in "(A) the narrator", and the aliases to read by."""
    lines, letters = _OPTION_LINE.findall(template), {}
    for letter, words in lines:
        named = _IN_WORDS.get(read_choice(words, [*_IN_WORDS]) or "")
        if verdict := read_choice(words, VERDICTS) or named:
            letters[letter] = verdict
    in_order = "".join(x for x, _ in lines if x in letters) == ascii_uppercase[: len(lines)]
    listed = tuple(Option(letters[x], words) for x, words in lines) if in_order else ()
    return listed, [letters, _IN_WORDS] if letters else [_IN_WORDS]
