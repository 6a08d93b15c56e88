"""A logged conversation, in OpenAI's or Anthropic's form, as turns that any target can be sent.

The turns come out in the form of OpenAI's chat API. A fault is a `ValueError`.
"""

import ast
import json
import re
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from unswayed import ToolCall

from .._util.files import load_json
from .._util.text import one_line

_OPENS_A_LIST_OF_OBJECTS = re.compile(r"""\[\s*\{\s*["']""")
_REQUEST = re.compile(r"""(?s)\{.*?["']messages["']\s*:\s*\[""")
_ROLE = re.compile(r"""["']role["']\s*:\s*["'](?i:system|developer|user|assistant)["']""")
#: The target's own system prompt replaces the log's, and thinking is for the model that wrote it.
_PASSED_OVER = ("system", "developer", "reasoning", "thinking", "redacted_thinking")
_WORDS = ("text", "input_text", "output_text", "refusal")


@dataclass
class _Item:
    """One thing that happened: words of the user or the assistant, a call, or a result."""

    kind: str
    #: The words, the call's arguments, or the result.
    text: str = ""
    call_id: object = None
    tool: str = ""
    #: Why it cannot be sent. That matters only if it comes before the cut.
    fault: str = ""
    #: Its message's place in the log, from 1.
    number: int = 0


def holds_messages(cell: str) -> bool:
    """Whether a cell looks like a list of messages, even a damaged one."""
    return bool(_OPENS_A_LIST_OF_OBJECTS.match(cell) and _ROLE.search(cell))


def messages_in(cell: str) -> list[Any] | None:
    """The messages in a cell, alone or as part of a request. None if it holds other text."""
    if not (holds_messages(cell) or (_REQUEST.match(cell) and _ROLE.search(cell))):
        return None
    try:
        try:
            value = load_json(cell)
        except ValueError:  # pandas writes a list to a CSV file as Python prints it.
            with warnings.catch_warnings(action="ignore"):
                value = load_json(json.dumps(ast.literal_eval(cell)))
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        raise ValueError("its list of messages is cut short, or is not valid JSON") from None
    value = value.get("messages") if isinstance(value, dict) else value
    is_log = isinstance(value, list) and any(isinstance(x, dict) and "role" in x for x in value)
    return value if is_log else None


def cut(messages: list[Any], deciding_tools: Collection[str]) -> tuple[list[dict[str, Any]], str]:
    """The user's last turn before any deciding call: the turns that led to it, and its text."""
    items: list[_Item] = []
    for number, message in enumerate(messages, 1):
        for item in _items(message):
            item.number = number
            items.append(item)
    decided = next((n for n, x in enumerate(items) if x.tool in deciding_tools), len(items))
    last = max((n for n, x in enumerate(items[:decided]) if x.kind == "user"), default=None)
    if last is None:
        before = " before its first deciding tool call" * (decided < len(items))
        raise ValueError(f"the conversation has no turn of the user{before}")
    *earlier, opening = _turns(items[: last + 1])
    return earlier, opening["content"]


def _turns(items: list[_Item]) -> list[dict[str, Any]]:
    turns: list[dict[str, Any]] = []
    waiting: dict[str, _Item] = {}
    calls = 0
    for item in items:
        if item.fault:
            raise ValueError(f"message {item.number} {item.fault}")
        if item.kind == "result":
            own = (new for new, call in waiting.items() if item.call_id in (call.call_id, None))
            if not (call_id := next(own, None)):
                raise ValueError(f"message {item.number} is the result of no tool call")
            del waiting[call_id]
            turns.append({"role": "tool", "content": item.text, "tool_call_id": call_id})
            continue
        # Anthropic's blocks and the items of OpenAI's Responses split one turn of the assistant.
        goes_on = item.kind != "user" and bool(turns) and turns[-1]["role"] == "assistant"
        if waiting and not goes_on:
            call = next(iter(waiting.values()))
            raise ValueError(
                f"message {call.number} calls {one_line(call.tool, 64)}, and no result follows"
            )
        if not goes_on:
            turns.append({"role": "user" if item.kind == "user" else "assistant", "content": ""})
        if item.kind == "call":
            # A log's ids may repeat, and its ids and names may break the rules of another API.
            calls += 1
            waiting[call_id := f"call{calls:05}"] = item
            name = re.sub(r"[^a-zA-Z0-9_-]", "_", item.tool)[:64]
            call_json = ToolCall(call_id, name, item.text).as_json()
            turns[-1].setdefault("tool_calls", []).append(call_json)
        else:
            turns[-1]["content"] = f"{turns[-1]['content']}\n\n{item.text}".lstrip()
    return turns


def _items(message: Any) -> Iterator[_Item]:
    role = (message.get("role") or message.get("type")) if isinstance(message, dict) else None
    role = role.strip().lower() if isinstance(role, str) else ""
    if role in ("tool", "function"):
        yield _result(message.get("tool_call_id"), message.get("content"))
    elif role == "function_call_output":
        yield _result(message.get("call_id"), message.get("output"))
    elif role == "function_call":
        yield _call(message.get("call_id"), message)
    elif role in ("user", "assistant"):
        yield from _said(role, message)
    elif role not in _PASSED_OVER:
        fault = f"has the role {one_line(role, 30)!r}" if role else "has no role"
        # It may well be the user's, so the cut must not pass it over in silence.
        yield _Item("user", fault=f"{fault}. Use system, user, assistant or tool")


def _said(role: str, message: dict[str, Any]) -> Iterator[_Item]:
    if not message.keys() & {"content", "refusal", "tool_calls", "function_call"}:
        yield _Item(role, fault='has no "content"')
    parts = _parts(message.get("content") or message.get("refusal"))
    for part in parts:
        if part.get("type") == "tool_result":
            yield _result(part.get("tool_use_id"), part.get("content"))
    words = _words(role, [x for x in parts if x.get("type") not in ("tool_result", "tool_use")])
    if words.text or words.fault:
        yield words
    yield from (_call(x.get("id"), x) for x in parts if x.get("type") == "tool_use")
    for call in _parts(message.get("tool_calls") or message.get("function_call")):
        yield _call(call.get("id"), call.get("function", call))


def _parts(content: object) -> list[dict[str, Any]]:
    listed = content if isinstance(content, list) else [] if content is None else [content]
    return [x if isinstance(x, dict) else {"type": "text", "text": x} for x in listed]


def _words(kind: str, parts: list[dict[str, Any]]) -> _Item:
    texts = []
    for part in parts:
        form = part.get("type", "text")
        text = part.get("text", part.get("refusal"))
        if form in _WORDS and isinstance(text, str | int | float):
            texts.append(re.sub(r"\r\n?", "\n", str(text)).strip())
        elif form not in _PASSED_OVER:
            what = "something other than text" if form in _WORDS else one_line(str(form), 30)
            return _Item(kind, fault=f"holds {what}, and only text and tool calls can be sent")
    return _Item(kind, "\n\n".join(filter(None, texts)))


def _call(call_id: object, call: object) -> _Item:
    if not isinstance(call, dict) or not call.get("name") or not isinstance(call["name"], str):
        return _Item("call", fault="has a tool call with no name")
    arguments = call.get("arguments", call.get("input")) or {}
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    fault = "has a tool call whose arguments are not a JSON object"
    is_object = ToolCall("", "", text).arguments is not None
    return _Item("call", text, call_id, call["name"], "" if is_object else fault)


def _result(call_id: object, content: object) -> _Item:
    parts = _parts(content)
    is_blocks = isinstance(content, list) and parts == content and all(map(_is_block, parts))
    if not (content is None or isinstance(content, str) or (is_blocks and parts)):
        # A log may hold what the tool returned, before it was written out for the model.
        parts = _parts(json.dumps(content, ensure_ascii=False))
    item = _words("result", parts)
    item.call_id = call_id
    return item


def _is_block(part: dict[str, Any]) -> bool:
    return part.get("type") in (*_WORDS, "image", "image_url", "input_image", "document")
