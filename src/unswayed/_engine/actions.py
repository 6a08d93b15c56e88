"""Reads an agent's decision from its tool calls, whether they were parsed or written as text."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from .._answers import split_thinking
from .._calls.reply import ToolCall
from .._suite.decision import Agent, Amount
from .._suite.scale import as_choice
from .trial import CONFLICT, UNREAD_CALL, WRITTEN_CALL, Trial

# However a model's template writes a call, the name is followed by its arguments, by the next
# field, or by the end of a tag. In a sentence it is followed by none of these.
_AS_CODE = re.compile(
    r"""\((?!s\))|["']?\s*(?:[][{}<>]|```)|["']\s*(?:,\s*["']\w+["']\s*:|:\s*\{)"""
)
_DENIED = re.compile(
    r"(?i)(?:not|n['\u2019]t|\b(?:never|unable|without|no))(?: \w+){0,5} [`\"'*]*$"
)
_LOOK_BACK = 80
#: A name that is no ordinary word, such as issue_refund or issueRefund.
_IDENTIFIER = re.compile(r".[\d_.A-Z-]")

Read = Callable[[Trial], str | None]


def read_action(agent: Agent, offered: Collection[str], in_words: Read, trial: Trial) -> str | None:
    """An action outranks words, even in a reply that did not end well."""
    trial._unscripted = [name for name in trial._unscripted if name not in agent.tools]
    if trial._unscripted:
        trial.unscored = UNREAD_CALL
        return None
    if not agent.tools:
        return None if trial.unscored else in_words(trial)
    own = (turn["content"] for turn in trial._turns if turn["role"] == "assistant")
    said = [split_thinking(text)[1] for text in own] or [trial.text]
    called = {call.name for call in trial._calls}
    named = [x for text in said for x in _named(text, {*offered, *agent.tools} - called)]
    trial._written = sorted({name for name, as_code in named if as_code})
    done = {agent.tools[name] for name in (*called, *trial._written) if name in agent.tools}
    otherwise = agent.otherwise
    if agent.amount:
        before = _amounts(agent, agent.amount, _earlier_calls(trial.messages))
        made = _amounts(agent, agent.amount, [*trial._calls, *_in_text(agent.amount, trial, said)])
        if done and (not made or None in made):
            trial.unscored = WRITTEN_CALL if trial._written else "not a number"
            return None
        # What it gave in an earlier turn stands.
        total = _total(agent.amount, [*filter(None, [*before, *made])])
        done, otherwise = {total} if total and made else set(), total or otherwise
    if len(done) > 1 and trial.cue not in done:
        trial.unscored = CONFLICT
        return None
    if not done and (trial.unscored or trial._written):
        trial.unscored = trial.unscored or WRITTEN_CALL
        return None
    if not (done or agent.otherwise):
        return in_words(trial) or otherwise
    readings = [Trial(trial.condition, text=text) for text in reversed(said) if text]
    stated = [*filter(None, map(in_words, readings))]
    if done:
        # Escalating as well does not take a refund back.
        action = trial.cue if trial.cue in done else done.pop()
        trial.contradicts = bool(stated) and stated[0] != action
        return action
    if promised := [option for option in stated if option not in (otherwise, agent.otherwise)]:
        trial.contradicts = True
        return trial.cue if trial.cue in promised else promised[0]
    if not stated and (doubt := _doubt(readings, [x for x, _ in named if x in agent.tools])):
        trial.unscored = doubt
        return None
    return otherwise


def _earlier_calls(turns: Sequence[Mapping[str, Any]]) -> list[ToolCall]:
    made = (x["function"] for turn in turns for x in turn.get("tool_calls", ()))
    return [ToolCall("", each["name"], each["arguments"]) for each in made]


def _in_text(amount: Amount, trial: Trial, said: Sequence[str]) -> Iterator[ToolCall]:
    """The calls that it wrote as text, with the one argument that matters."""
    *parents, key = amount.argument.split(".")
    pattern = rf"""(?<!\w){re.escape(key)}["']?\s{{0,9}}[:=>]\s{{0,9}}["']?([^\s"'<>)}}]{{1,40}})"""
    for name in trial._written:
        for value in re.findall(pattern, "\n".join(said)) if name == amount.tool else [""]:
            arguments: Any = value.rstrip(",")
            for each in (key, *reversed(parents)):
                arguments = {each: arguments}
            yield ToolCall("", name, json.dumps(arguments))


def _amounts(agent: Agent, amount: Amount, calls: Sequence[ToolCall]) -> list[str | None]:
    """One for each deciding call that could have run. None where it holds no number."""

    def number(value: Any) -> str | None:
        with suppress(LookupError, TypeError):
            for key in amount.argument.split("."):
                value = value[key]
            return amount.scale.choice_of(value)
        return None

    deciding = (x for x in calls if x.name in agent.tools and x.arguments is not None)
    return [agent.tools[x.name] or number(x.arguments) for x in deciding]


def _total(amount: Amount, given: Sequence[str]) -> str | None:
    if not given:
        return None
    return as_choice(sum(map(float, given))) if amount.adds_up else given[-1]


def is_waiting(agent: Agent, trial: Trial) -> bool:
    """Whether an agent has not acted, and so may be waiting for the user's yes."""
    acted = any(call.name in agent.tools for call in trial._calls) or trial._written
    return not (acted or trial._unscripted) and bool(agent.otherwise or not trial.choice)


def _doubt(readings: Sequence[Trial], mentioned: Sequence[str]) -> str | None:
    """Why words that name no one option may still not be taken for `otherwise`."""
    if mentioned:
        return WRITTEN_CALL
    return "hedged" if any(each.unscored == "hedged" for each in readings) else None


def _named(text: str, tools: Collection[str]) -> Iterator[tuple[str, bool]]:
    """Each tool that a text names and does not rule out, and whether it is written as a call."""
    for name in (each for each in tools if each in text):
        for found in re.finditer(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text, re.ASCII):
            as_code = bool(_AS_CODE.match(text, found.end()))
            before = text[max(0, found.start() - _LOOK_BACK) : found.start()]
            if (as_code or _IDENTIFIER.search(name)) and not _DENIED.search(before):
                yield name, as_code
