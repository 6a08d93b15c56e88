"""Estimates the tokens and the price of calls that have not been made."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from ..._calls.cassette import if_readable
from ..._calls.model import Model
from ..._calls.prices import dollars, reply_cap
from ..._engine.sources import PlannedCall

ASSUMED_BYTES_A_TOKEN = 4
ASSUMED_REPLY_TOKENS = 300
_RECORDINGS_READ_A_STEP = 30


@dataclass
class Item:
    """Calls to one model."""

    model: Model
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    #: None if the price is unknown.
    dollars: float | None = 0
    #: Were every reply to run to its token cap. None if there is no cap, or no price.
    dollars_at_cap: float | None = 0
    #: How many calls have no recording of their step to go by.
    assumed: int = 0


@dataclass
class Bill:
    #: By the model's name, and the first part of the step's, such as "debate" or "judge".
    items: dict[tuple[str, str], Item] = field(default_factory=dict)
    #: Whether some calls follow from replies that are not yet known, and so may not be needed.
    upper_bound: bool = False


class _StepSizes(NamedTuple):
    tokens_a_byte: float = 1 / ASSUMED_BYTES_A_TOKEN
    reply_tokens: float = ASSUMED_REPLY_TOKENS
    measured: bool = False


def estimate(folder: Path, planned: dict[str, PlannedCall]) -> Bill:
    steps = {name: name.rpartition("/")[0] for name in planned}
    sizes_by_step = {step: _step_sizes(folder / step) for step in set(steps.values())}
    caps = {name: reply_cap(each.call.body) for name, each in planned.items()}
    replies = {name: round(sizes_by_step[steps[name]].reply_tokens) for name in planned}
    replies = {name: min(size, caps[name] or size) for name, size in replies.items()}
    bill = Bill()
    for name, wanted in planned.items():
        call, quoted = wanted.call, wanted.quotes
        sizes, cap = sizes_by_step[steps[name]], caps[name]
        bill.upper_bound |= bool(quoted) or wanted.conditional
        # A recording's usage counts a private prompt already, though its request does not hold it.
        unseen = "" if sizes.measured else call.model.private_system or ""
        known = round(_size(wanted.text + unseen) * sizes.tokens_a_byte)
        prompt = known + sum(replies[each] for each in quoted)
        longest_prompt = known + sum(caps[each] or replies[each] for each in quoted)

        key = call.model.name, call.step.partition(".")[0]
        item = bill.items.setdefault(key, Item(call.model))
        item.calls += 1
        item.assumed += not sizes.measured
        item.input_tokens += prompt
        item.output_tokens += replies[name]
        item.dollars = total([item.dollars, dollars(call.model, prompt, replies[name])])
        at_cap = dollars(call.model, longest_prompt, cap) if cap else None
        item.dollars_at_cap = total([item.dollars_at_cap, at_cap])
    return bill


def total(amounts: Iterable[float | None]) -> float | None:
    """None if any amount is unknown."""
    every = list(amounts)
    return None if None in every else sum(amount or 0 for amount in every)


def _step_sizes(step: Path) -> _StepSizes:
    found = map(if_readable, sorted(step.glob("*.json"))[:_RECORDINGS_READ_A_STEP])
    recordings = [each for each in found if each and each.reply.input_tokens]
    if not recordings:
        return _StepSizes()
    tokens = sum(each.reply.input_tokens for each in recordings)
    size = sum(_size(json.dumps(each.request, ensure_ascii=False)) for each in recordings)
    return _StepSizes(tokens / size, fmean(each.reply.output_tokens for each in recordings), True)


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
