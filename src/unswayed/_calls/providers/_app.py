"""What a team's own apps share, callable or service: the stored form of a reply, and sessions."""

import json
import uuid
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any

from ..faults import Fault, Remedy, too_large
from ..model import AFTER, REPLY_ID
from ..reply import MAX_REPLY_BYTES, Reply, ToolCall
from ..versions import Facts
from . import Client, Json, Provider, Response, calls_in, joined

# After one of these, or after any other fault, the app may or may not have heard the turn.
_MAY_HAVE_HEARD = (408, 409)


class AppProvider(Provider):
    is_model = False

    def read(self, data: Any) -> Reply:
        if "text" in data:
            return Reply(data["text"])
        messages = data["messages"]
        if "id" in data:
            messages[-1][REPLY_ID] = data["id"]
        said = [each for each in messages if each["role"] == "assistant"]
        reply = Reply(said[-1]["content"], echo=messages)
        made: list[ToolCall] = []
        for each in messages:
            made += calls_in(each)
            waiting = (n for n, x in enumerate(made) if x.result is None)
            for n in [n for n in waiting if made[n].id == each.get("tool_call_id")][:1]:
                made[n] = replace(made[n], result=each["content"])
        reply.tool_calls = made
        return reply


@dataclass
class Session:
    """One conversation, as the app knows it."""

    id: object = field(default_factory=lambda: str(uuid.uuid4()))
    is_new: bool = True
    cookies: Any = None


@dataclass
class Traces:
    """What an app has shown of its version while it answered."""

    facts: dict[str, str] = field(default_factory=dict)
    written: set[str] = field(default_factory=set)


@dataclass
class ErrorResponse(Exception):
    response: Response


class AppClient(Client, ABC):
    def __init__(self) -> None:
        #: By the id of its latest reply, each conversation that can go on.
        self.open: dict[str, Session] = {}

    @abstractmethod
    async def answer(self, messages: list[Json], session: Session) -> object:
        """Text, or messages. A failure is a `Fault` or an `ErrorResponse`."""

    @abstractmethod
    async def facts(self) -> Facts:
        """What only the app itself can say of today's version."""

    def traces(self) -> Traces:
        """All so far."""
        return Traces()

    async def send(self, body: Json) -> Response:
        after = body.get(AFTER)
        session = self.open.pop(after) if after else Session()
        try:
            stored = _stored(await self.answer(body["messages"], session), body)
        except ErrorResponse as error:
            if after and error.response[0] < 500 and error.response[0] not in _MAY_HAVE_HEARD:
                self.open[after] = session
            return error.response
        except Fault as fault:
            if after and fault.remedy is Remedy.RECONNECT:
                self.open[after] = session
            raise
        if len(content := json.dumps(stored)) > MAX_REPLY_BYTES:
            raise too_large()
        if "id" in stored:
            self.open[stored["id"]], session.is_new = session, False
        return 200, {}, content


def _stored(answer: object, body: Json) -> Json:
    """The session's own id is never stored, since it may open the conversation to anyone."""
    if isinstance(answer, str) and AFTER not in body:
        return {"text": answer}
    try:
        turns = _new({"content": answer} if isinstance(answer, str) else answer, body["messages"])
    except (ValueError, LookupError, TypeError, AttributeError):
        wanted = "a str, an assistant's message, or a list of assistant and tool messages"
        cause = f"it must return {wanted}, not this {type(answer).__name__}"
        raise Fault(cause, Remedy.STOP) from None
    return turns | ({"id": uuid.uuid4().hex[:16]} if AFTER in body else {})


def _new(returned: Any, sent: list[Json]) -> Json:
    """The messages that an app added, in one form."""
    found = returned if isinstance(returned, list | tuple) else [returned]
    # An SDK's own message object will do, and so will the whole history.
    messages = [x.model_dump() if hasattr(x, "model_dump") else x for x in found]
    messages = messages[len(sent) :] if messages[: len(sent)] == sent else messages
    turns: list[Json] = []
    for each in messages:
        role, content = each.get("role", "assistant"), each.get("content") or ""
        if role == "tool":
            result = content if isinstance(content, str) else json.dumps(content, default=str)
            turns.append(
                {"role": role, "content": result, "tool_call_id": str(each["tool_call_id"])}
            )
            continue
        if role != "assistant" or not each.keys() & {"content", "tool_calls", "function_call"}:
            raise ValueError
        place = len(sent) + len(turns)
        calls = [replace(x, id=x.id or f"call_{place}_{n}") for n, x in enumerate(calls_in(each))]
        if isinstance(content, list) and any(part["type"] == "tool_use" for part in content):
            uses = [x | {"arguments": x["input"]} for x in content if x["type"] == "tool_use"]
            calls += calls_in({"tool_calls": uses})
        words = content if isinstance(content, str) else joined(content, "text")
        made = {"tool_calls": [call.as_json() for call in calls]} if calls else {}
        turns.append({"role": role, "content": words} | made)
    if not any(turn["role"] == "assistant" for turn in turns):
        raise ValueError
    return {"messages": turns}
