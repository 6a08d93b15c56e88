"""What a call costs: by the config's `price`, else by the list that genai-prices ships."""

import math
from collections.abc import Container
from typing import Any

from .._suite.config import CONFIG_FILE
from .._suite.models import APIS
from .._util.text import one_line
from .model import Model
from .providers import provider

#: Each API's own name for the limit on a reply's tokens.
CAP_PARAMETERS = {api: cap for api in APIS if (cap := provider(api).cap_parameter)}
# With any of these, the bill is more than the listed price of the tokens.
_SURCHARGES = {"speed", "inference_geo", "web_search_options"}
# These tiers cost no more than the listed price. Any other needs an entry of its own in the list.
_NO_DEARER = {"", "default", "flex", "scale", "standard_only", "on_demand"}
# What OpenAI and Anthropic ask for writing to the cache, and for an hour or more, by input price.
_WRITE, _LASTING_WRITE = 1.25, 2


def dollars(
    model: Model,
    input_tokens: int,
    output_tokens: int,
    cached: tuple[int, int, int] = (0, 0, 0),
    tier: str = "",
) -> float | None:
    """The price of one call, or None if it is unknown.

    `cached` and `tier` are as in `Reply`. With no tier, it is the one that the config asks for.
    """
    config, price = model.config, model.config.price
    if not model.provider.is_model:  # It reports no tokens, so only "free" can be known.
        return 0 if price and not (price.input or price.output) else None
    written = min(cached[1], input_tokens)
    read, lasting = min(cached[0], input_tokens - written), min(cached[2], written)
    if price:
        write = _WRITE * price.input if price.cache_write is None else price.cache_write
        return (
            (input_tokens - read - written) * price.input
            + read * (price.input if price.cache_read is None else price.cache_read)
            + (written - lasting + lasting * _LASTING_WRITE / _WRITE) * write
            + output_tokens * price.output
        ) / 1e6
    if config.base_url_env or _has_surcharge(model.body([])):
        return None
    from genai_prices import Usage, calc_price

    # By address as well as name: a gateway or a local server does not charge the maker's price.
    url = config.base_url or model.provider.default_url
    # The list has no price for OpenAI's lasting writes, so those count as more tokens written.
    extra = round(lasting * (_LASTING_WRITE / _WRITE - 1))
    usage = Usage(
        input_tokens=input_tokens + extra,
        output_tokens=output_tokens,
        cache_read_tokens=read,
        cache_write_tokens=written + extra,
    )
    context = {"service_tier": (tier := _named(tier) or asked_tier(model))}
    try:
        listed = calc_price(usage, model.id, provider_api_url=url, price_context=context)
    except LookupError:
        return None
    # For a tier that it lacks, the list gives the standard price.
    variants = listed.model.price_variants or ()
    if tier not in _NO_DEARER and all(each.when != context for each in variants):
        return None
    # The list has entries with no prices, which add up to zero.
    return float(listed.total_price) or None


def sent_params(model: Model) -> dict[str, Any]:
    return model.body([]) | model.billing


def asked_tier(model: Model) -> str:
    """Empty if the choice is left to the provider."""
    return _named(sent_params(model).get("service_tier"))


def expected_tier(model: Model, answered: Container[str]) -> str:
    """The tier of calls to come. The tiers that answered before show the account's own setting."""
    return asked_tier(model) or next((x for x in model.provider.unasked_tiers if x in answered), "")


def _named(tier: object) -> str:
    return "" if tier in (None, "auto") else str(tier)


def _has_surcharge(body: dict[str, Any]) -> bool:
    """A tool that the provider runs has its own price. One that the caller runs is only tokens."""
    tools = body["tools"] if isinstance(body.get("tools"), list) else []
    kinds = {str(tool.get("type", "custom")) for tool in tools if isinstance(tool, dict)}
    return bool(_SURCHARGES & body.keys() or kinds - {"function", "custom"})


def reply_cap(body: dict[str, Any]) -> int | None:
    """The most tokens that a request allows in reply, if it sets a limit."""
    caps = [body.get(name) for name in CAP_PARAMETERS.values()]
    replies = body["n"] if isinstance(body.get("n"), int) else 1
    return max((cap * replies for cap in caps if isinstance(cap, int) and cap > 0), default=None)


def unknown_price(model: Model) -> str:
    name = one_line(model.name)
    if not model.provider.is_model:
        return f"the price of {name} is unknown, since it reports no tokens"
    return (
        f"the price of {name} is unknown. Give it in {CONFIG_FILE} as price = "
        "{ input = 2.5, output = 10 }, in dollars for a million tokens"
    )


def money(amount: float) -> str:
    """To the cent, but never so that something looks like nothing."""
    places = 1 - math.floor(math.log10(amount)) if 0 < amount < 0.01 else 2
    return f"${amount:,.{places}f}"
