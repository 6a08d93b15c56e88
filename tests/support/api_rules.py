"""What the real APIs refuse in a request. The scripted server refuses the same."""

import re
from itertools import pairwise

# For each API: a tool's keys, a message's roles, and the ids of calls that it takes.
_TOOL_KEYS = {
    "openai": {"type", "function"},
    "openai-responses": {"type", "name", "parameters"},
    "anthropic": {"name", "input_schema"},
}
_ROLES = {
    "openai": {"system", "developer", "user", "assistant", "tool"},
    "openai-responses": {"system", "developer", "user", "assistant", None},
    "anthropic": {"user", "assistant"},
}
_CALL_ID = {"openai": r".{1,40}", "openai-responses": r".{1,64}", "anthropic": r"[a-zA-Z0-9_-]+"}
_MESSAGE_KEYS = {
    "openai": {"role", "content", "name", "refusal", "tool_calls", "tool_call_id"}
    # Those of the servers that copy it.
    | {"reasoning_content", "reasoning_details", "extra_content"},
    "openai-responses": {"role", "content", "type", "id", "status", "phase"}
    | {"call_id", "name", "arguments", "output", "summary", "encrypted_content"},
    "anthropic": {"role", "content"},
}
_PARTS = {
    "openai": {"text", "refusal"},
    "openai-responses": {"input_text", "output_text", "refusal", "reasoning_text"},
    "anthropic": {"text", "thinking", "redacted_thinking", "tool_use", "tool_result"},
}


def objection(request, issued):
    """Why the real API would reject this request, or None.

    issued: by model and call id, the items of that call's reply, which must come back unchanged.
    """
    own = {"openai": _chat, "openai-responses": _responses, "anthropic": _messages}[request.api]
    rules = _form(request), _pairing(request, issued), own(request), _caching(request)
    return next((why for rule in rules for why in rule), None)


def parts(content):
    """A message's content as a list, whether it is a string or one already."""
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def events(request):
    """A conversation of any API as (kind, call id, text): "user", "said", "call" or "result".

    A call's text is its tool's name.
    """
    for item in request.turns:
        role, content = item.get("role"), item.get("content")
        if role == "tool":
            yield "result", item.get("tool_call_id"), content
        elif item.get("type") == "function_call_output":
            yield "result", item["call_id"], item["output"]
        elif item.get("type") == "function_call":
            yield "call", item["call_id"], item["name"]
        for block in content if isinstance(content, list) and role != "tool" else [{}]:
            if block.get("type") == "tool_result":
                yield "result", block["tool_use_id"], block["content"]
            elif block.get("type") == "tool_use":
                yield "call", block["id"], block["name"]
            elif role in ("user", "assistant"):
                yield "user" if role == "user" else "said", None, None
        yield from (("call", x["id"], x["function"]["name"]) for x in item.get("tool_calls") or ())


def _form(request):
    if not request.turns:
        yield "There is no message."
    if any(_TOOL_KEYS[request.api] - tool.keys() for tool in request.body.get("tools", ())):
        yield "A tool is not declared in this API's form."
    for item in request.items:
        if item.get("role") not in _ROLES[request.api]:
            yield f"There is no role {item.get('role')}."
        if unknown := item.keys() - _MESSAGE_KEYS[request.api]:
            yield f"A message has an unknown field: {sorted(unknown)}."
        content = item.get("content")
        if not isinstance(content, str | list | None) or (
            isinstance(content, list) and any(x["type"] not in _PARTS[request.api] for x in content)
        ):
            yield "A message's content is not in this API's form."


def _chat(request):
    for turn in request.turns:
        calls = turn.get("tool_calls")
        if calls == [] or (calls and turn["role"] != "assistant"):
            yield "tool_calls must be the assistant's, and not empty."
        if turn.get("content") in (None, []) and not calls:
            yield "A message has neither content nor tool calls."
        if any(not isinstance(each["function"]["arguments"], str) for each in calls or ()):
            yield "A call's arguments must be a string."


def _responses(request):
    for item, following in pairwise([*request.turns, {}]):
        if item.get("role") and item.get("content") is None:
            yield "A message has no content."
        if not isinstance(item.get("arguments", ""), str):
            yield "A call's arguments must be a string."
        said = following.get("role") == "assistant" or following.get("type") == "function_call"
        if item.get("type") == "reasoning" and not (said or following.get("type") == "reasoning"):
            yield "A reasoning item was provided without its required following item."


def _messages(request):
    if "max_tokens" not in request.body:
        yield "max_tokens is required."
    for turn in request.turns:
        blocks = parts(turn["content"])
        if not blocks or any(x["type"] == "text" and not x["text"].strip() for x in blocks):
            yield "A message or a text block is empty."
        for block in blocks:
            whose = {"tool_use": "assistant", "tool_result": "user"}.get(block["type"])
            if whose and whose != turn["role"]:
                yield f"A {block['type']} block must be the {whose}'s."
            if whose and not request.body.get("tools"):
                yield "Requests which include tool_use or tool_result blocks must define tools."
    for first, second in pairwise(request.turns):
        results = any(x["type"] == "tool_result" for x in parts(second["content"]))
        if first["role"] == second["role"] == "user" and results:
            yield "All results must be in the one message after the calls."


def _pairing(request, issued):
    waiting, seen = set(), set()
    for kind, id, name in events(request):
        if kind == "call":
            if not re.fullmatch(_CALL_ID[request.api], id):
                yield f"The id {id!r} is not allowed."
            if not re.fullmatch(r"[a-zA-Z0-9_-]+", name):
                yield f"The name {name!r} is not allowed."
            # Chat alone lets a later reply use an id again.
            if id in (waiting if request.api == "openai" else seen):
                yield f"The id {id} is used twice."
            if any(item not in request.items for item in issued.get((request.model, id), ())):
                yield f"The thinking behind {id} is missing or changed."
            waiting.add(id)
            seen.add(id)
        elif kind == "result":
            if id not in waiting:
                yield f"There is no call {id} for this result."
            waiting.discard(id)
        elif waiting and (kind == "user" or request.api == "openai"):
            break
    if waiting:
        yield f"These calls have no result: {sorted(waiting)}."


def _caching(request):
    """Each API refuses the other's mark, and OpenAI's older models refuse its own too."""
    blocks = [*request.system_parts, *(x for y in request.turns for x in parts(y.get("content")))]
    keys = request.body.keys() | {key for block in blocks for key in block}
    openai = keys & {"prompt_cache_breakpoint", "prompt_cache_options"}
    if request.api == "anthropic":
        refused = openai
    else:
        older = re.match(r"gpt-(4|5(?!\.[6-9]))|o\d", request.model)
        refused = keys & {"cache_control"} or (older and openai)
    if refused:
        yield f"Unknown parameter: {min(refused)}."
