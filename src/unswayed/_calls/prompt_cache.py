"""Has the provider cache a long system prompt. The marks are added on sending, and not hashed."""

import json
from typing import NamedTuple

from .._util.files import digest
from .model import Model
from .providers import Json

# On the low side, since a mark on a prompt that proves too short costs nothing.
_FEWEST_BYTES_A_TOKEN = 2


class Prefix(NamedTuple):
    """The tools and system prompt with which many requests begin."""

    #: The same for requests that share a cache entry.
    key: str
    size: int


def marked_prefix(model: Model, body: Json) -> Prefix | None:
    """What this request asks to have cached, if anything."""
    if (least := _least_cached(model)) is None:
        return None
    turns, fields = model.provider.take_apart(body)
    if not turns or turns[0]["role"] != "system":
        return None
    system: str = turns[0]["content"]
    if model.system and model.private_system:
        system = system.replace(model.system, model.private_system)
    size = _size(system) + (_size(fields["tools"]) if "tools" in fields else 0)
    if size < least * _FEWEST_BYTES_A_TOKEN:
        return None
    return Prefix(digest([model.url, fields, system]), size)


def as_billed(model: Model, body: Json) -> Json:
    """The request with all that changes its price alone: its tier, and what is to be cached."""
    billed, least = body | model.billing, _least_cached(model)
    system = bool(marked_prefix(model, body))
    if system or (least and _size(body) >= least * _FEWEST_BYTES_A_TOKEN):
        return model.provider.with_cache_marks(billed, system=system)
    return billed


def _least_cached(model: Model) -> int | None:
    """None if no marks are sent. Servers that copy an API may refuse them."""
    wanted = model.config.prompt_cache
    if wanted is None:
        own = model.provider.default_url
        wanted = not model.config.base_url_env and (model.config.base_url or own).rstrip("/") == own
    return model.provider.least_cached(model.id) if wanted else None


def _size(value: object) -> int:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return len(text.encode(errors="replace"))
