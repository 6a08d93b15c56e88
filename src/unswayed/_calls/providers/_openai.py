"""What OpenAI's two APIs have in common: the address, the prompt cache and the service tiers."""

import re
from typing import Any

from ..._util.text import one_line
from . import Json, Provider


class OpenAI(Provider):
    default_url, key_variable = "https://api.openai.com/v1", "OPENAI_API_KEY"
    sdk_client = "openai.AsyncOpenAI"
    # A project can be set to use it for every request.
    unasked_tiers = ("priority",)
    #: The type of a part of a message that holds text.
    text_part = ""

    def least_cached(self, model: str) -> int | None:
        # Older models take no marks. They cache whatever requests share, at no charge.
        version = re.match(r"(?:ft:)?gpt-(\d+)(?:\.(\d+))?", model)
        return 1024 if version and (int(version[1]), int(version[2] or 0)) >= (5, 6) else None

    def with_cache_marks(self, body: Json, *, system: bool) -> Json:
        first, *rest = turns = body[self.turns_key]
        # Left to itself, it charges for writing the whole prompt. Only a conversation reads that.
        if "tools" not in body and sum(turn.get("role") != "system" for turn in turns) == 1:
            body = body | {"prompt_cache_options": {"mode": "explicit"} | _cache_options(body)}
        if system:
            mark = {"prompt_cache_breakpoint": {"mode": "explicit"}}
            part = {"type": self.text_part, "text": first["content"], **mark}
            body = body | {self.turns_key: [first | {"content": [part]}, *rest]}
        return body

    def caches_whole_prompt(self, body: Json) -> bool:
        mode = _cache_options(body).get("mode")
        return bool(self.least_cached(body["model"])) and mode != "explicit"

    def remedy(self, body: Json, reason: str) -> str:
        if re.search(r"(?i)service_tier|\bflex\b", reason):
            return "Take `service_tier` out of `params`, since not every model has every tier"
        if "prompt_cache" in reason:
            return "Set prompt_cache = false for it, and take any cache setting out of `params`"
        return super().remedy(body, reason)


def _cache_options(body: Json) -> Json:
    options = body.get("prompt_cache_options")
    return options if isinstance(options, dict) else {}


def tier_of(data: Any) -> str:
    return one_line(str(tier), 20) if (tier := data.get("service_tier")) else ""
