"""OpenAI's chat completions, which most other servers speak too."""

import re
from collections.abc import Mapping
from typing import Any

from ..reply import Reply
from . import STARTER_CAP, Json, calls_in, joined
from ._openai import OpenAI, tier_of

# Gemini signs its thinking inside each call, and DeepSeek wants the thinking itself back.
_ECHOED = ("content", "tool_calls", "reasoning_content", "reasoning_details", "extra_content")


class ChatCompletions(OpenAI):
    path, sdk_resource = "/chat/completions", "chat.completions"
    cap_parameter, text_part = "max_completion_tokens", "text"

    def starter_params(self, model: str, base_url: str | None = None) -> Json:
        # OpenAI's reasoning models refuse the older name, and some other servers know only that.
        if base_url and not any(host in base_url for host in ("api.openai.com", ".azure.com")):
            return {"max_tokens": STARTER_CAP // 2}
        return super().starter_params(model)

    def structured(self, body: Json, schema: Mapping[str, Any] | None) -> Json:
        named = {"name": "rating", "strict": True, "schema": schema}
        wanted = {"type": "json_schema", "json_schema": named} if schema else None
        return {"response_format": wanted or {"type": "json_object"}}

    def remedy(self, body: Json, reason: str) -> str:
        if "tools" in body and re.search(r"(?i)/responses|tools.{0,80}reasoning", reason):
            return 'This model takes tools while it reasons only with api = "openai-responses"'
        return super().remedy(body, reason)

    def read(self, data: Any) -> Reply:
        choice = data["choices"][0]
        stop = str(choice.get("finish_reason") or "")
        if stop == "error":
            raise ValueError
        # Gemini sends no message for a prompt that it blocks.
        message = choice["message"] if stop in ("", "stop") else choice.get("message") or {}
        text = message.get("content") or ""
        thinking = str(message.get("reasoning_content") or message.get("reasoning") or "")
        if not isinstance(text, str):
            thoughts = [part["thinking"] for part in text if part["type"] == "thinking"]
            chunks = (x if isinstance(x, str) else joined(x, "text") for x in thoughts)
            text, thinking = joined(text, "text"), thinking or "".join(chunks)
        reply = Reply(text, thinking, stop=stop, tier=tier_of(data))
        if refusal := message.get("refusal"):
            reply.text, reply.unscored, reply.reason = refusal, "refused", "a refusal"
            return reply
        echo = {key: message[key] for key in _ECHOED if message.get(key) not in (None, [])}
        if "tool_calls" not in echo:
            echo.setdefault("content", "")
        reply.echo, reply.tool_calls = [{"role": "assistant", **echo}], calls_in(message)
        return reply


PROVIDER = ChatCompletions()
