"""Estimates the tokens and the price of calls that have not been made."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from ..._answers import split_thinking
from ..._calls.call import Call
from ..._calls.cassette import Cassette
from ..._calls.model import Model
from ..._calls.prices import dollars, expected_tier, reply_cap
from ..._calls.prompt_cache import as_billed, marked_prefix
from ..._calls.store import Cassettes
from ..._engine.sources import PlannedCall

ASSUMED_BYTES_A_TOKEN = 4
ASSUMED_REPLY_TOKENS = 300
_RECORDINGS_READ_A_STEP = 30


@dataclass
class Item:
    """Calls to one model."""

    model: Model
    calls: int = 0
    #: Of the calls, the further requests that an agent's tool loops may take.
    in_loops: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    #: Of the input tokens, those that will be read from the provider's cache.
    cached_tokens: int = 0
    #: None if the price is unknown.
    dollars: float | None = 0
    #: Were every reply to run to its token cap. None if there is no cap, or no price.
    dollars_at_cap: float | None = 0
    #: How many calls have no recording of their model to go by.
    assumed: int = 0


@dataclass
class Bill:
    #: By the model's name, and the first part of the step's, such as "debate" or "judge".
    items: dict[tuple[str, str], Item] = field(default_factory=dict)
    #: Whether some calls follow from replies that are not yet known, and so may not be needed.
    upper_bound: bool = False
    #: Whether some scenarios were not tried, and count as others like them do.
    estimated: bool = False


class _StepSizes(NamedTuple):
    tokens_a_byte: float = 1 / ASSUMED_BYTES_A_TOKEN
    reply_tokens: float = ASSUMED_REPLY_TOKENS
    #: Of those, the ones that a later prompt can quote: the rest are reasoning.
    visible_tokens: float = ASSUMED_REPLY_TOKENS
    measured: bool = False
    #: The service tiers that answered.
    tiers: frozenset[str] = frozenset()


def estimate(folder: Path, planned: dict[str, PlannedCall]) -> Bill:
    steps = {name: name.rpartition("/")[0] for name in planned}
    sizes_by_step = _sizes(Cassettes(folder), {steps[x]: planned[x].call for x in planned})
    caps = {name: reply_cap(each.call.body) for name, each in planned.items()}
    replies = {name: round(sizes_by_step[steps[name]].reply_tokens) for name in planned}
    replies = {name: min(size, caps[name] or size) for name, size in replies.items()}
    visible = {x: min(round(sizes_by_step[steps[x]].visible_tokens), replies[x]) for x in planned}
    bill, in_cache = Bill(), set[str]()
    models = {each.call.model.name: each.call.model for each in planned.values()}
    # The list of prices is slow to ask, and many calls are of one size.
    price_of = cache(lambda model, *usage: dollars(models[model], *usage))
    for name, wanted in planned.items():
        call, quoted = wanted.call, wanted.quotes
        sizes, cap = sizes_by_step[steps[name]], caps[name]
        bill.upper_bound |= bool(quoted) or wanted.conditional
        bill.estimated |= bool(wanted.alike)
        known = round(_size(wanted.text + (call.model.private_system or "")) * sizes.tokens_a_byte)
        prompt = known + sum(visible[each] for each in quoted)
        longest_prompt = known + sum(caps[each] or replies[each] for each in quoted)

        key = call.model.name, call.step.partition(".")[0]
        item = bill.items.setdefault(key, Item(call.model))
        tier = expected_tier(call.model, sizes.tiers)
        # Of the calls that it stands for, only the first can be the one that fills the cache.
        for n in filter(None, (call.times, call.times * len(wanted.alike))):
            item.calls += n
            item.in_loops += n * (call.times > 1)
            item.assumed += n * (not sizes.measured)
            item.input_tokens += n * prompt
            item.output_tokens += n * replies[name]
            cached = _cache_use(call, prompt, sizes, in_cache)
            item.cached_tokens += n * min(cached[0], prompt)
            price = price_of(call.model.name, prompt, replies[name], cached, tier)
            item.dollars = total([item.dollars, price and n * price])
            at_cap = price_of(call.model.name, longest_prompt, cap, cached, tier) if cap else None
            item.dollars_at_cap = total([item.dollars_at_cap, at_cap and n * at_cap])
    return bill


def _cache_use(
    call: Call, prompt: int, sizes: _StepSizes, in_cache: set[str]
) -> tuple[int, int, int]:
    """As `Reply.cached`. The first call with a prefix writes it, and the others read it."""
    model, read, cached = call.model, 0, 0
    least = model.provider.least_cached(model.id)
    if least is None or prompt < least:
        return 0, 0, 0
    prefix = marked_prefix(model, call.body)
    if prefix and (tokens := round(prefix.size * sizes.tokens_a_byte)) >= least:
        # A tool loop follows a request with the same prefix.
        read, cached = tokens * (prefix.key in in_cache or call.times > 1), tokens
        in_cache.add(prefix.key)
    if model.provider.caches_whole_prompt(as_billed(model, call.body)):
        cached = prompt
    return read, max(0, cached - read), 0


def total(amounts: Iterable[float | None]) -> float | None:
    """None if any amount is unknown."""
    every = list(amounts)
    return None if None in every else sum(amount or 0 for amount in every)


def _sizes(cassettes: Cassettes, calls: dict[str, Call]) -> dict[str, _StepSizes]:
    """By the step's own recordings. Failing those, by how much the model thinks in other steps."""

    def sampled(model: Model, step: str) -> list[Cassette]:
        counted = (x for x in cassettes.recordings(model, step) if x.reply.input_tokens)
        return list(islice(counted, _RECORDINGS_READ_A_STEP))

    found, elsewhere = {}, {}
    for key, call in calls.items():
        model = call.model
        found[key] = _measured(model, sampled(model, call.step))
        if not found[key].measured:
            if model.name not in elsewhere:
                every = [x for step in cassettes.steps() for x in sampled(model, step)]
                elsewhere[model.name] = _measured(model, every)
            usual = elsewhere[model.name]
            visible = max(usual.visible_tokens, ASSUMED_REPLY_TOKENS)
            hidden = usual.reply_tokens - usual.visible_tokens
            found[key] = usual._replace(reply_tokens=hidden + visible, visible_tokens=visible)
    return found


def _measured(model: Model, recordings: list[Cassette]) -> _StepSizes:
    if not recordings:
        return _StepSizes()
    replies = [each.reply for each in recordings]
    size = sum(_size(json.dumps(each.request, ensure_ascii=False)) for each in recordings)
    # A recording's usage counts a private prompt, though its request does not hold it.
    size += len(recordings) * _size(model.private_system or "")
    written = fmean(reply.output_tokens for reply in replies)
    visible = fmean(_size(split_thinking(x.text)[1]) for x in replies) / ASSUMED_BYTES_A_TOKEN
    sent = sum(reply.input_tokens for reply in replies)
    tiers = frozenset(reply.tier for reply in replies)
    return _StepSizes(sent / size, written, min(visible, written), measured=True, tiers=tiers)


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
