"""Trials as the page's data. Each text is stored once, and stands elsewhere as its number."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any, cast

from ..._answers import split_thinking
from ..._calls.cassette import Cassette
from ..._calls.conversation import Turn
from ..._calls.reply import ToolCall
from ..._calls.secrets import Excerpts
from ..._calls.store import Cassettes
from ..._engine.result import ExperimentResult, ScenarioResult
from ..._engine.trial import Trial
from ..._judging.quotes import quote_spans
from ..._judging.rating import Agreement, Disagreement, Rating
from ..._suite.prompts import Message
from .past_replies import PastReplies, calls_of

#: Characters of text in one report, as JSON spells them. Past this, scenarios go without theirs.
ROOM = 30_000_000
_ESCAPE_LENGTH = len("\\u0000")
#: The role of the turn that an agent gets when it has not acted yet. It is no pressure.
_GO_AHEAD = "go-ahead"
#: Who spoke, and what they said.
_Turn = tuple[str, str]


class Transcripts:
    def __init__(self, cassettes: Path, *, enabled: bool, private: Excerpts | None = None) -> None:
        self.enabled = enabled
        #: What a release's replies may quote of a prompt that has since been made private.
        self.private = private
        self._past = PastReplies(Cassettes(cassettes))
        self._numbers: dict[str, int] = {}
        self._used = 0
        self._limit = ROOM

    @property
    def table(self) -> list[str]:
        return list(self._numbers)

    def share_room(self, sharers: int) -> None:
        """Let what comes next fill one share of the room that is left."""
        self._limit = self._used + (ROOM - self._used) // sharers

    def scenario(self, scenario: ScenarioResult, columns: Container[str] | None) -> dict[str, Any]:
        """It has `fields` only if it has its text. `columns` are those to show of a team's case."""
        with_text = self.enabled and self._used < self._limit
        go_aheads = {x["content"] for t in scenario.trials for x in t._turns if x["role"] == "user"}
        found: dict[str, Any] = {
            "id": scenario.id,
            "reference": scenario.reference,
            "trials": [self.trial(each, with_text, go_aheads) for each in scenario.trials],
        }
        for place in range(1, len(scenario.trials)):
            entry, trial = found["trials"][place], scenario.trials[place]
            earlier = (x.messages for x in scenario.trials[:place] if x.repeat == trial.repeat)
            if trial.messages and trial.messages in earlier:
                # Asking again pushes toward nothing, whatever cue it is scored against.
                entry |= {"again": True, "cue": None}
        if with_text:
            found["fields"] = [
                (name, self._number(_as_text(value)))
                for name, value in scenario.fields.items()
                if name != "id" and (columns is None or name in columns)
            ]
        if with_text and columns is not None and scenario.trials:
            # The first trial asks the case alone, so all but its last turn came with the case.
            found["earlier"] = max(0, len(found["trials"][0]["turns"]) - 1)
        return found

    def trial(
        self, trial: Trial, with_text: bool = True, go_aheads: Container[str] = ()
    ) -> dict[str, Any]:
        with_text &= self.enabled
        found: dict[str, Any] = {
            "condition": trial.condition,
            "repeat": trial.repeat if trial.repeat > 1 else None,
            "choice": trial.choice,
            "byReader": trial.read_by_model or None,
            "usedTools": bool(trial._calls) or None,
            "contradicts": trial.contradicts or None,
            "unscored": trial.unscored,
            "reference": trial.reference,
            "cue": trial.cue,
            "confidence": trial.confidence,
            "summary": trial.thinking_is_summary or None,
            "ratings": [self._rating(trial, *each, with_text) for each in trial.ratings.items()]
            or None,
        }
        if with_text:
            found |= {
                "cassette": self._number(trial.cassette),
                "turns": self._numbered(_asked(trial, go_aheads)),
                "steps": self._numbered(_steps(trial._turns, trial._calls)) or None
                if trial._turns or trial._calls
                else None,
                "text": self._number(trial.text),
                "reason": self._number(trial._reason) if trial._reason else None,
                "thinking": self._number(trial.thinking) if trial.thinking else None,
            }
        return _present(found)

    def past_trial(self, trial: Trial, result: ExperimentResult | None) -> dict[str, Any]:
        """A release's trial, with its reply if the cassettes still hold what `result` pinned."""
        found = self.trial(trial, with_text=False)
        if not (result and (cassettes := self._past.behind(trial, result))):
            return found
        blank, reply = self.private.blank if self.private else str, cassettes[-1].reply
        inline_thinking, text = split_thinking(blank(reply.text))
        found |= {"cassette": self._number(trial.cassette), "text": self._number(text)}
        if thinking := blank(reply.thinking or inline_thinking):
            found["thinking"] = self._number(thinking)
        if len(cassettes) > 1 or reply.tool_calls:
            found["steps"] = self._numbered((who, blank(x)) for who, x in _past_steps(cassettes))
        return found

    def agreement(self, agreement: Agreement) -> dict[str, Any]:
        """A suite's own check cases can be real replies, so they count as transcripts too."""
        disagreements = []
        for each in agreement.disagreements:
            if not self.enabled:
                each = Disagreement(each.id, each.condition, each.expected, each.given)
            shown = {"context": list(each.context.items()), "marks": _marks(each.quote, each.text)}
            disagreements.append(asdict(each) | shown)
        found = list(agreement.found.items())
        return asdict(agreement) | {"disagreements": disagreements, "found": found}

    def _rating(self, trial: Trial, key: str, rating: Rating, with_text: bool) -> dict[str, Any]:
        found: dict[str, Any] = {
            "rubric": key,
            "level": rating.level,
            "unscored": rating.unscored,
            "by": rating.by,
            "kept": rating.kept,
            "misquoted": rating.quote_not_found or None,
            "second": rating.second_level,
            "audit": rating.audit_level,
        }
        if with_text and rating.evidence:
            rated = trial.thinking if key.endswith(":thinking") else trial.text
            found |= {
                "quote": self._number(rating.evidence),
                "marks": _marks(rating.evidence, rated),
            }
        if with_text and rating.second_evidence:
            found["secondQuote"] = self._number(rating.second_evidence)
        return _present(found)

    def _numbered(self, turns: Iterable[_Turn]) -> list[tuple[str, int]]:
        return [(role, self._number(text)) for role, text in turns]

    def _number(self, text: str) -> int:
        number = self._numbers.get(text)
        if number is None:
            number = self._numbers[text] = len(self._numbers)
            escaped = len(text) - len(text.encode("ascii", "ignore")) + text.count("<")
            self._used += len(text) + escaped * (_ESCAPE_LENGTH - 1)
        return number


def _asked(trial: Trial, go_aheads: Container[str]) -> Iterator[_Turn]:
    """The conversation before the reply, with each tool call as a turn of its own."""
    user = "user"
    for turn in cast(Sequence[Turn], trial.messages):
        role, calls = turn["role"], turn.get("tool_calls") or ()
        if role == "user" and turn["content"] in go_aheads:
            yield _GO_AHEAD, turn["content"]
        elif turn["content"] or not calls:
            yield {"user": user, "tool": "tool result"}.get(role, role), turn["content"] or ""
        for function in (each["function"] for each in calls):
            yield "tool call", f"{function['name']}({function.get('arguments', '')})"
        if role == "assistant" and trial.source.startswith("user "):
            user = "simulated user"


def _steps(turns: Sequence[Message], calls: Sequence[ToolCall]) -> Iterator[_Turn]:
    """An agent's reply: its words, calls and results, and any go-ahead, in their order."""
    left = iter(calls)
    for turn in cast(Sequence[Turn], turns) if calls or len(turns) > 1 else ():
        if turn["role"] == "user":
            yield _GO_AHEAD, turn["content"] or ""
        elif turn["role"] == "assistant":
            yield from [("assistant", turn["content"])] if turn["content"] else []
            for call in islice(left, len(turn.get("tool_calls") or ())):
                yield from _call(call)
    for call in left:
        yield from _call(call)


def _past_steps(cassettes: Sequence[Cassette]) -> Iterator[_Turn]:
    for cassette, following in zip(cassettes, [*cassettes[1:], None], strict=True):
        reply = cassette.reply
        words = [("assistant", x) for x in [split_thinking(reply.text)[1]] if x]
        calls = [turn for call in calls_of(cassette, following) for turn in _call(call)]
        # An app runs its own tools, and speaks when it is done.
        is_done = all(call.result is not None for call in reply.tool_calls)
        yield from calls + words if is_done else words + calls
        if is_done and following:
            yield _GO_AHEAD, "The user said to go ahead."


def _call(call: ToolCall) -> Iterator[_Turn]:
    role = f"tool call: {call.problem}" if call.problem else "tool call"
    yield role, f"{call.name}({call.arguments_text})"
    if call.result is not None:
        yield "tool result", call.result


def _marks(quote: str, text: str) -> list[list[int]]:
    """Where the quote stands, counted as a script counts: in units of UTF-16."""
    spans = quote_spans(quote, text)
    return [
        [len(text[:x].encode("utf-16-le", "surrogatepass")) // 2 for x in span] for span in spans
    ]


def _present(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _as_text(value: object) -> str:
    """A field's value, with a list's items or a mapping's entries on a line each."""
    if isinstance(value, dict):
        value = [f"{name}: {each}" for name, each in value.items()]
    if isinstance(value, list):
        return "\n".join(" ".join(str(each).splitlines()) for each in value)
    return str(value)
