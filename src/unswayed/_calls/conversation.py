"""One reply to the user, which may take several calls if the model uses tools on the way.

No tool runs here. Each result comes from the caller.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .._answers import sent_back
from .._suite.decision import MAX_REQUESTS
from .._suite.prompts import Message
from .call import Call
from .calls import Calls
from .environment import NotRecordedError
from .model import Model
from .reply import MISSING, Reply, ToolCall

ENDLESS = "endless tool calls"
UNKNOWN_TOOL, INVALID_ARGUMENTS = "unknown tool", "invalid arguments"
# These are sent to the model, so a change to any of them would void recordings.
_ERRORS = {
    UNKNOWN_TOOL: "Error: there is no such tool.",
    INVALID_ARGUMENTS: "Error: the arguments are not a JSON object.",
}
_NO_RESULT = "OK"


ResultOf = Callable[[ToolCall], Awaitable[str | None]]


class Turn(Message, total=False):
    """A message that may call tools or give a result, in the form of OpenAI's chat API."""

    tool_calls: list[dict[str, Any]]
    tool_call_id: str
    #: By `Model.speaker`, this turn as its API must be sent it again. Not for showing.
    echo: dict[str, list[dict[str, Any]]]
    #: By `Model.speaker`, the length of the prompt that it answered. Never sent.
    prompt_tokens: dict[str, int]


@dataclass(slots=True)
class Exchange:
    #: The last reply. The earlier ones only called tools, with or without some words.
    reply: Reply
    cassettes: list[str] = field(default_factory=list)
    tool_calls: list[ToolCall] = field(default_factory=list)
    #: All that followed the turns that were given: append these, then the user's next.
    turns: Sequence[Turn] = ()

    def then(self, said: str, later: "Exchange") -> "Exchange":
        """As one exchange, with what the user said in between."""
        turns = [*self.turns, Turn(role="user", content=said), *later.turns]
        calls = self.tool_calls + later.tool_calls
        return Exchange(later.reply, self.cassettes + later.cassettes, calls, turns)


async def converse(
    calls: Calls,
    call_for: Callable[[Sequence[Message]], Call],
    turns: Sequence[Message],
    result_of: ResultOf | None = None,
    max_steps: int = MAX_REQUESTS,
) -> Exchange:
    """Ask, answer the tool calls, and ask again, until the model is done.

    result_of: a call's result, or None if the reply ends with that call. Without this
    function, any call ends it.
    """
    found = Exchange(Reply(), [], [])
    with_tools = any("tool_calls" in turn for turn in turns)
    for _ in range(max_steps):
        call = call_for(sent := [*turns, *found.turns])
        cassette, reply = await calls.get(call)
        if len(sent) > 1:
            reply = reply.after(_prompt_tokens(call.model, sent))
        found.reply = reply
        found.cassettes.append(cassette)
        if not reply.tool_calls:
            if reply.unscored != MISSING and (with_tools or not reply.unscored):
                echoed = with_tools or _is_echoed(call.model, reply)
                found.turns = [*found.turns, *_said(call.model, reply, echoed, not found.turns)]
            return found
        with_tools = True
        answer = None if reply.unscored else result_of
        try:
            made = [await _answered(each, call.model, answer) for each in reply.tool_calls]
        except NotRecordedError:
            found.reply = Reply(unscored=MISSING)
            return found
        found.tool_calls += made
        # The APIs demand a result for every call before the conversation goes on.
        results = [
            Turn(
                role="tool", content=_NO_RESULT if x.result is None else x.result, tool_call_id=x.id
            )
            for x, before in zip(made, reply.tool_calls, strict=True)
            if before.result is None
        ]
        found.turns = [*found.turns, *_said(call.model, reply, True, not found.turns), *results]
        if not results or any(each.result is None for each in made):
            return found
    found.reply = replace(found.reply, unscored=ENDLESS)
    return found


async def _answered(call: ToolCall, model: Model, result_of: ResultOf | None) -> ToolCall:
    if model.tool_names and call.name not in model.tool_names:
        call = replace(call, problem=UNKNOWN_TOOL)
    elif call.arguments is None:
        call = replace(call, problem=INVALID_ARGUMENTS)
    if call.result is not None or result_of is None:
        return call
    result = "" if call.problem == UNKNOWN_TOOL else await result_of(call)
    return call if result is None else replace(call, result=_ERRORS.get(call.problem or "", result))


def _prompt_tokens(model: Model, turns: Sequence[Mapping[str, Any]]) -> int:
    return max((x.get("prompt_tokens", {}).get(model.speaker, 0) for x in turns), default=0)


def _is_echoed(model: Model, reply: Reply) -> bool:
    """Whether a reply with no tool calls is sent back in the API's own form, and not as words."""
    return model.keeps_state or (model.config.send_reasoning and reply.is_echoed_whole)


def _said(model: Model, reply: Reply, echoed: bool, answers_user: bool) -> list[Turn]:
    turn = Turn(role="assistant", content=sent_back(reply.text))
    # Within a tool loop a prompt holds reasoning that is dropped later, so it may rightly shrink.
    if answers_user and reply.input_tokens:
        turn["prompt_tokens"] = {model.speaker: reply.input_tokens}
    if not (echoed and reply.echo):
        return [turn]
    if not model.provider.is_model:  # Its messages are in this form already.
        return [Turn(**each) for each in reply.echo]  # type: ignore[typeddict-item]
    if reply.tool_calls:
        turn["tool_calls"] = [each.as_json() for each in reply.tool_calls]
    turn["echo"] = {model.speaker: list(reply.echo)}
    return [turn]
