"""OpenAI's Responses API."""

import re
from collections.abc import Mapping
from typing import Any

from ..reply import Reply
from . import Json, calls_in, joined, tool_call
from ._openai import OpenAI, tier_of


class Responses(OpenAI):
    path, sdk_resource, turns_key = "/responses", "responses", "input"
    cap_parameter, text_part = "max_output_tokens", "input_text"

    def starter_params(self, model: str, base_url: str | None = None) -> Json:
        reasons = re.match(r"o\d|gpt-([5-9]|\d\d\b)", model) and "chat" not in model
        summary = {"reasoning": {"summary": "auto"}} if reasons else {}
        return super().starter_params(model) | summary

    def defaults(self, files: Mapping[str, str]) -> Json:
        return {"store": False}

    def tool(self, function: Json) -> Json:
        # Unlike chat, this API would take a tool that does not say for a strict one.
        return {"type": "function", "strict": False, "parameters": None} | function

    def turn(self, turn: Json) -> list[Json]:
        if turn["role"] == "tool":
            result = {"call_id": turn["tool_call_id"], "output": turn["content"]}
            return [{"type": "function_call_output", **result}]
        words = [{"role": turn["role"], "content": turn["content"]}] if turn["content"] else []
        return words + [
            {
                "type": "function_call",
                "call_id": x.id,
                "name": x.name,
                "arguments": x.arguments_text,
            }
            for x in calls_in(turn)
        ]

    def structured(self, body: Json, schema: Mapping[str, Any] | None) -> Json:
        named = {"type": "json_schema", "name": "rating", "strict": True, "schema": schema}
        wanted = named if schema else {"type": "json_object"}
        return {"text": body.get("text", {}) | {"format": wanted}}

    def read(self, data: Any) -> Reply:
        status, items = data.get("status") or "completed", data["output"]
        if status not in ("completed", "incomplete") or not isinstance(items, list):
            raise ValueError
        final = [item for item in items if item.get("phase") != "commentary"]
        parts = [part for item in final for part in item.get("content") or ()]
        summaries = [part for item in items for part in item.get("summary") or ()]
        raw = joined(parts, "reasoning_text", between="\n\n")
        summary = joined(summaries, "summary_text", between="\n\n")
        reply = Reply(joined(parts, "output_text"), raw or summary, bool(summary and not raw))
        reply.echo, reply.tier = items, tier_of(data)
        reply.tool_calls = [
            tool_call(item.get("call_id"), item["name"], item.get("arguments", item.get("input")))
            for item in items
            if item.get("type") in ("function_call", "custom_tool_call")
        ]
        if refusal := joined(parts, "refusal", "refusal"):
            reply.text, reply.unscored, reply.reason = refusal, "refused", "a refusal"
        elif status == "incomplete":
            reply.stop = str((data.get("incomplete_details") or {}).get("reason") or status)
            reply.unscored = "filtered" if reply.stop == "content_filter" else "cut off"
        return reply


PROVIDER = Responses()
