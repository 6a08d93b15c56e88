"""OpenAI's chat completions, which most other servers speak too."""

from collections.abc import Mapping
from typing import Any

from ..reply import STOPPED_EARLY, Reply
from . import Json, Provider, joined


class ChatCompletions(Provider):
    default_url, path = "https://api.openai.com/v1", "/chat/completions"
    key_variable, cap_parameter = "OPENAI_API_KEY", "max_completion_tokens"
    sdk_client, sdk_resource = "openai.AsyncOpenAI", "chat.completions"

    def structured(self, body: Json, schema: Mapping[str, Any]) -> Json:
        named = {"name": "rating", "strict": True, "schema": schema}
        return {"response_format": {"type": "json_schema", "json_schema": named}}

    def read(self, data: Any) -> Reply:
        choice = data["choices"][0]
        message, finish = choice["message"], choice.get("finish_reason")
        if finish == "error":
            raise ValueError
        content = message.get("content") or ""
        text = content if isinstance(content, str) else joined(content, "text")
        thinking = str(message.get("reasoning_content") or message.get("reasoning") or "")
        if message.get("refusal"):
            return Reply(message["refusal"], thinking, unscored="refused")
        return Reply(text, thinking, unscored=STOPPED_EARLY.get(finish))


PROVIDER = ChatCompletions()
