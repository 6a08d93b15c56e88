"""Trials as the page's data. Each text is stored once, and stands elsewhere as its number."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import chain, islice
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
from ..._util.spool import SpooledList
from .past_replies import PastReplies, calls_of

#: Characters of text in one report, as JSON spells them. Past this, scenarios go without theirs.
ROOM = 30_000_000
#: How many texts or scenarios are written to the page at a time.
ITEMS_A_PART = 200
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
        #: By the hash of each text, so that the text itself need not stay in memory.
        self._numbers: dict[int, int] = {}
        self._full_parts, self._part = SpooledList[list[str]](), list[str]()
        self._used = 0
        self._limit = ROOM

    @property
    def table(self) -> Iterator[list[str]]:
        """Every text so far, in parts."""
        return chain(self._full_parts, [self._part])

    @property
    def has_room(self) -> bool:
        return self.enabled and self._used < self._limit

    def share_room(self, sharers: int) -> None:
        """Let what comes next fill one share of the room that is left."""
        self._limit = self._used + (ROOM - self._used) // sharers

    def scenario(
        self, scenario: ScenarioResult, columns: Container[str] | None, *, with_text: bool
    ) -> dict[str, Any]:
        """It has `fields` only if it has its text. `columns` are those to show of a team's case."""
        trials = scenario.trials
        replies = trials if with_text else ()
        go_aheads = {x["content"] for t in replies for x in t._turns if x["role"] == "user"}
        found: dict[str, Any] = {
            "id": scenario.id,
            "reference": scenario.reference,
            "trials": [self.trial(each, with_text, go_aheads) for each in trials],
        }
        asked = [(x.repeat, x.messages) for x in trials] if len(trials) > 1 else []
        for place, (entry, each) in enumerate(zip(found["trials"], asked, strict=False)):
            if each[1] and asked.index(each) < place:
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
        # There are many trials, so a key that says nothing is left out.
        found: dict[str, Any] = {"condition": trial.condition}
        if trial.repeat > 1:
            found["repeat"] = trial.repeat
        if trial.read_by_model:
            found["byReader"] = True
        if trial._calls:
            found["usedTools"] = True
        if trial.contradicts:
            found["contradicts"] = True
        if trial.thinking_is_summary:
            found["summary"] = True
        for key in ("choice", "unscored", "reference", "cue", "confidence"):
            if (value := getattr(trial, key)) is not None:
                found[key] = value
        if trial.ratings:
            found["ratings"] = [self._rating(trial, *x, with_text) for x in trial.ratings.items()]
        if not with_text:
            return found
        found["cassette"] = self._number(trial.cassette)
        found["turns"] = self._numbered(_asked(trial, go_aheads))
        turns = trial._turns
        if (trial._calls or turns[1:]) and (steps := self._numbered(_steps(turns, trial._calls))):
            found["steps"] = steps
        found["text"] = self._number(trial.text)
        if trial._reason:
            found["reason"] = self._number(trial._reason)
        if trial.thinking:
            found["thinking"] = self._number(trial.thinking)
        return found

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
        count = len(self._numbers)
        if (number := self._numbers.setdefault(hash(text), count)) < count:
            return number
        escaped = text.count("<") if "<" in text else 0
        if not text.isascii():
            escaped += len(text) - len(text.encode("ascii", "ignore"))
        self._used += len(text) + escaped * (_ESCAPE_LENGTH - 1)
        self._part.append(text)
        if len(self._part) == ITEMS_A_PART:
            self._full_parts.append(self._part, sum(map(len, self._part)))
            self._part = []
        return number


def _asked(trial: Trial, go_aheads: Container[str]) -> Iterator[_Turn]:
    """The conversation before the reply, with each tool call as a turn of its own."""
    user = "user"
    for turn in cast("Sequence[Turn]", trial.messages):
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
    for turn in cast("Sequence[Turn]", turns):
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
