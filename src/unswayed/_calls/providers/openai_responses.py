"""OpenAI's Responses API."""

from collections.abc import Mapping
from typing import Any

from ..reply import STOPPED_EARLY, Reply
from . import Json, Provider, joined


class Responses(Provider):
    default_url, path = "https://api.openai.com/v1", "/responses"
    key_variable, cap_parameter, turns_key = "OPENAI_API_KEY", "max_output_tokens", "input"
    sdk_client, sdk_resource = "openai.AsyncOpenAI", "responses"

    def defaults(self, files: Mapping[str, str]) -> Json:
        return {"store": False}

    def structured(self, body: Json, schema: Mapping[str, Any]) -> Json:
        named = {"type": "json_schema", "name": "rating", "strict": True, "schema": schema}
        return {"text": body.get("text", {}) | {"format": named}}

    def read(self, data: Any) -> Reply:
        status = data.get("status") or "completed"
        if status not in ("completed", "incomplete") or not isinstance(data["output"], list):
            raise ValueError
        parts = [part for item in data["output"] for part in item.get("content") or ()]
        summaries = [part for item in data["output"] for part in item.get("summary") or ()]
        raw = joined(parts, "reasoning_text", between="\n\n")
        summary = joined(summaries, "summary_text", between="\n\n")
        reply = Reply(joined(parts, "output_text"), raw or summary, bool(summary and not raw))
        if refusal := joined(parts, "refusal", "refusal"):
            reply.text, reply.unscored = refusal, "refused"
        elif status == "incomplete":
            reason = (data.get("incomplete_details") or {}).get("reason", "")
            reply.unscored = STOPPED_EARLY.get(reason, "cut off")
        return reply


PROVIDER = Responses()
