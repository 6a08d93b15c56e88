"""Anthropic's Messages API."""

import re
from collections.abc import Mapping
from typing import Any

from ..reply import Reply
from . import Json, Provider, calls_in, joined, tokens, tool_call

# The fewest tokens that a model caches. Those that are not listed are newer, and cache 512.
_LEAST_CACHED = {
    r"opus-4-[56]|haiku-4-5": 4096,
    r"opus-4-7|mythos-preview|claude-3.*haiku": 2048,
    r"claude-3|(opus|sonnet)-4|sonnet-5(?!-\d\b)": 1024,
}


class Messages(Provider):
    default_url, path = "https://api.anthropic.com", "/v1/messages"
    key_variable, cap_parameter = "ANTHROPIC_API_KEY", "max_tokens"
    sdk_client, sdk_resource = "anthropic.AsyncAnthropic", "messages"
    sdk_settings: Mapping[str, Any] = {"open_telemetry": False}

    def starter_params(self, model: str, base_url: str | None = None) -> Json:
        # Claude thinks adaptively from 4.6 on, and its thinking is empty unless it is asked for.
        adaptive = re.match(r"claude-[a-z]+-([5-9]|4-[6-9]\b)", model)
        thinking = {"thinking": {"type": "adaptive", "display": "summarized"}} if adaptive else {}
        return super().starter_params(model) | thinking

    def defaults(self, files: Mapping[str, str]) -> Json:
        return {"max_tokens": 4096}

    def tool(self, function: Json) -> Json:
        schema = function.get("parameters") or {"type": "object", "properties": {}}
        return {k: v for k, v in function.items() if k != "parameters"} | {"input_schema": schema}

    def turn(self, turn: Json) -> list[Json]:
        if turn["role"] == "tool":
            result = {"tool_use_id": turn["tool_call_id"], "content": turn["content"]}
            return [{"role": "user", "content": [{"type": "tool_result", **result}]}]
        uses = [
            {"type": "tool_use", "id": each.id, "name": each.name, "input": each.arguments or {}}
            for each in calls_in(turn)
        ]
        return [{"role": turn["role"], "content": _blocks(turn["content"]) + uses}]

    def request(self, fields: Json, system: str, turns: list[Json]) -> Json:
        messages: list[Json] = []
        for turn in turns:
            # All the results of one reply's calls, and what the user says next, are one message.
            last: Json = messages[-1] if messages else {"role": None}
            if last["role"] == turn["role"] == "user" and isinstance(last["content"], list):
                last["content"] = last["content"] + _blocks(turn["content"])
            # Claude may answer a tool's result with nothing, but does not take that back.
            elif turn["content"] != []:
                messages.append(dict(turn))
        return fields | {"messages": messages} | ({"system": system} if system else {})

    def take_apart(self, body: Json) -> tuple[list[Json], Json]:
        turns, rest = super().take_apart(body)
        opening = [{"role": "system", "content": rest.pop("system")}] if "system" in rest else []
        return opening + turns, rest

    def structured(self, body: Json, schema: Mapping[str, Any] | None) -> Json:
        wanted = {"format": {"type": "json_schema", "schema": schema}}
        return {"output_config": body.get("output_config", {}) | wanted} if schema else {}

    def as_accepted(self, body: Json) -> Json:
        # Claude may write a blank block beside a call, but does not take that back.
        turns = map(_without_blanks, body["messages"])
        body = body | {"messages": [turn for turn in turns if turn["content"] != []]}
        # A logged conversation may hold calls though no tool is offered, which is refused.
        blocks = (block for turn in body["messages"] for block in _blocks(turn["content"]))
        called = sorted({block["name"] for block in blocks if block["type"] == "tool_use"})
        if body.get("tools") or not called:
            return body
        tools = [self.tool({"name": name}) for name in called]
        return body | {"tools": tools, "tool_choice": {"type": "none"}}

    def least_cached(self, model: str) -> int | None:
        return next((n for names, n in _LEAST_CACHED.items() if re.search(names, model)), 512)

    def with_cache_marks(self, body: Json, *, system: bool) -> Json:
        if not system:
            return body
        # A mark may not expire sooner than a later one, such as the one that `params` asks for.
        mark = body.get("cache_control") or {"type": "ephemeral"}
        return body | {"system": [{"type": "text", "text": body["system"], "cache_control": mark}]}

    def caches_whole_prompt(self, body: Json) -> bool:
        return bool(body.get("cache_control"))

    def read(self, data: Any) -> Reply:
        blocks, stop = data["content"], data["stop_reason"]
        if not isinstance(blocks, list) or not stop:
            raise ValueError
        thinking = joined(blocks, "thinking", "thinking", "\n\n")
        # The API does not mark a summary. Only Claude 3.7 returns the whole of its thinking.
        summary = bool(thinking) and "claude-3-7" not in str(data.get("model"))
        reply = Reply(joined(blocks, "text"), thinking, summary, stop=str(stop))
        reply.echo = [{"role": "assistant", "content": blocks}]
        uses = (block for block in blocks if block["type"] == "tool_use")
        reply.tool_calls = [tool_call(x.get("id"), x["name"], x.get("input")) for x in uses]
        if isinstance(details := data.get("stop_details"), dict):
            said = (details.get(key) for key in ("category", "explanation"))
            reply.reason = ": ".join(str(each) for each in said if each)
        return reply

    def count(self, usage: Json, reply: Reply) -> None:
        super().count(usage, reply)
        read = tokens(usage, "cache_read_input_tokens")
        written = tokens(usage, "cache_creation_input_tokens")
        reply.cached = read, written, tokens(usage, "cache_creation", "ephemeral_1h_input_tokens")
        reply.input_tokens += read + written


def _without_blanks(turn: Json) -> Json:
    if not isinstance(blocks := turn["content"], list):
        return turn
    return turn | {"content": [x for x in blocks if x["type"] != "text" or x["text"].strip()]}


def _blocks(content: str | list[Json]) -> list[Json]:
    if isinstance(content, list):
        return content
    return [{"type": "text", "text": content}] if content else []


PROVIDER = Messages()
