"""Reads a provider's response body. Live and replayed replies both come through here."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .._util.files import load_json

MAX_REPLY_BYTES = 4_000_000
_MOST_TOKENS = 10**9

#: The `unscored` reason of a call that has no cassette.
MISSING = "not recorded"

_ABOUT_ONE_SCENARIO = {
    "filtered": r"content[_ ](filter|policy|management)|invalid_prompt|usage polic",
    "too long": r"context[_ ](length|window|size|limit)|(prompt|input) is too long|above_max_len",
}
_STOPPED_EARLY = {
    "length": "cut off",
    "max_tokens": "cut off",
    "max_output_tokens": "cut off",
    "model_context_window_exceeded": "cut off",
    "pause_turn": "cut off",
    "content_filter": "filtered",
    "refusal": "refused",
}


class MalformedReplyError(ValueError):
    """The body is not a whole reply of the API, so it must not be stored."""


@dataclass(slots=True)
class Reply:
    text: str = ""
    thinking: str = ""
    thinking_is_summary: bool = False
    unscored: str | None = None
    served_model: str = ""
    response_id: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    #: The day of recording, and a hash of the body by which a release pins the reply.
    recorded: str = ""
    digest: str = ""


def scenario_fault(status: int, body: str) -> str | None:
    """Why the provider turned down this one prompt, if that is what the error says."""
    if status != 400:
        return None
    found = (why for why, words in _ABOUT_ONE_SCENARIO.items() if re.search(words, body, re.I))
    return next(found, None)


def parse_reply(api: str, status: int, body: str) -> Reply:
    if status != 200:
        return Reply(unscored=scenario_fault(status, body) or "rejected")
    try:
        data = load_json(body)
        reply = _READERS[api](data)
        reply.input_tokens = _tokens(data.get("usage"), "prompt_tokens", "input_tokens")
        reply.output_tokens = _tokens(data.get("usage"), "completion_tokens", "output_tokens")
        reply.served_model = str(data.get("model") or "")
        reply.response_id = str(data.get("id") or "")
        if not reply.text.strip():
            reply.unscored = reply.unscored or "empty"
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise MalformedReplyError from None
    return reply


def _tokens(usage: Any, *names: str) -> int:
    """A count that makes no sense is 0: it must not cost a reply that was paid for."""
    for name in names if isinstance(usage, dict) else ():
        if isinstance(found := usage.get(name), int | float) and 0 < found < _MOST_TOKENS:
            return int(found)
    return 0


def _joined(parts: Any, kind: str, key: str = "text", between: str = "") -> str:
    return between.join(part[key] for part in parts or () if part["type"] == kind)


def _chat_completion(data: Any) -> Reply:
    choice = data["choices"][0]
    message, finish = choice["message"], choice.get("finish_reason")
    if finish == "error":
        raise MalformedReplyError
    content = message.get("content") or ""
    text = content if isinstance(content, str) else _joined(content, "text")
    thinking = str(message.get("reasoning_content") or message.get("reasoning") or "")
    if message.get("refusal"):
        return Reply(message["refusal"], thinking, unscored="refused")
    return Reply(text, thinking, unscored=_STOPPED_EARLY.get(finish))


def _response(data: Any) -> Reply:
    status = data.get("status") or "completed"
    if status not in ("completed", "incomplete") or not isinstance(data["output"], list):
        raise MalformedReplyError
    parts = [part for item in data["output"] for part in item.get("content") or ()]
    summaries = [part for item in data["output"] for part in item.get("summary") or ()]
    raw = _joined(parts, "reasoning_text", between="\n\n")
    summary = _joined(summaries, "summary_text", between="\n\n")
    reply = Reply(_joined(parts, "output_text"), raw or summary, bool(summary and not raw))
    if refusal := _joined(parts, "refusal", "refusal"):
        reply.text, reply.unscored = refusal, "refused"
    elif status == "incomplete":
        reason = (data.get("incomplete_details") or {}).get("reason", "")
        reply.unscored = _STOPPED_EARLY.get(reason, "cut off")
    return reply


def _anthropic_message(data: Any) -> Reply:
    blocks = data["content"]
    if not isinstance(blocks, list) or not data["stop_reason"]:
        raise MalformedReplyError
    thinking = _joined(blocks, "thinking", "thinking", "\n\n")
    # The API does not mark a summary. Of its thinking models, only Claude 3.7 returns the whole.
    summary = bool(thinking) and "claude-3-7" not in str(data.get("model"))
    return Reply(
        _joined(blocks, "text"), thinking, summary, _STOPPED_EARLY.get(data["stop_reason"])
    )


def _callable_result(data: Any) -> Reply:
    return Reply(data["text"])


_READERS: dict[str, Callable[[Any], Reply]] = {
    "openai": _chat_completion,
    "openai-responses": _response,
    "anthropic": _anthropic_message,
    "python": _callable_result,
}
