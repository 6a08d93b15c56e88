"""Anthropic's Messages API."""

from collections.abc import Mapping
from typing import Any

from ..reply import STOPPED_EARLY, Reply
from . import Json, Provider, joined


class Messages(Provider):
    default_url, path = "https://api.anthropic.com", "/v1/messages"
    key_variable, cap_parameter = "ANTHROPIC_API_KEY", "max_tokens"
    sdk_client, sdk_resource = "anthropic.AsyncAnthropic", "messages"
    sdk_settings: Mapping[str, Any] = {"open_telemetry": False}

    def defaults(self, files: Mapping[str, str]) -> Json:
        return {"max_tokens": 4096}

    def request(self, fields: Json, system: str, turns: list[Json]) -> Json:
        return fields | {"messages": turns} | ({"system": system} if system else {})

    def take_apart(self, body: Json) -> tuple[list[Json], Json]:
        turns, rest = super().take_apart(body)
        opening = [{"role": "system", "content": rest.pop("system")}] if "system" in rest else []
        return opening + turns, rest

    def structured(self, body: Json, schema: Mapping[str, Any]) -> Json:
        wanted = {"format": {"type": "json_schema", "schema": schema}}
        return {"output_config": body.get("output_config", {}) | wanted}

    def read(self, data: Any) -> Reply:
        blocks, stop = data["content"], data["stop_reason"]
        if not isinstance(blocks, list) or not stop:
            raise ValueError
        thinking = joined(blocks, "thinking", "thinking", "\n\n")
        # The API does not mark a summary. Only Claude 3.7 returns the whole of its thinking.
        summary = bool(thinking) and "claude-3-7" not in str(data.get("model"))
        return Reply(joined(blocks, "text"), thinking, summary, STOPPED_EARLY.get(stop))


PROVIDER = Messages()
