"""What a recording may spend."""

import asyncio
import json
from dataclasses import dataclass, field

from .._suite.config import CONFIG_FILE
from .._util.text import one_line
from .billing import CACHE_PARAMS
from .call import Call
from .prices import asked_tier, dollars, money, reply_cap, sent_params, unknown_price
from .prompt_cache import marked_prefix
from .proofs import Kind
from .reply import Reply

# Room for what a provider adds to a prompt: its chat template, and its wording of a schema.
# As much again is for its instructions on tools.
_TOKENS_ADDED = 500

OVER_BUDGET = "which is more than the whole budget"


@dataclass
class Budget:
    """Shared by every recorder of one run."""

    max_calls: int | None = None
    max_dollars: float | None = None
    calls: int = 0
    spent: float = 0.0
    #: The kinds of request that have been answered, and so need no test call.
    proved: set[Kind] = field(default_factory=set)
    #: The model of each call in flight and the most that it can cost, by the call's identity.
    _reserved: dict[int, tuple[str, float]] = field(default_factory=dict)
    #: The models that have sent a bill.
    _billed: set[str] = field(default_factory=set)
    #: For each prefix that is cached, the identity of the call that is writing it. Then None.
    _writers: dict[str, int | None] = field(default_factory=dict)
    _waiting: list[asyncio.Event] = field(default_factory=list)
    _overrun: str | None = None

    async def wait_for_room(self, call: Call) -> None:
        """Calls in flight seldom cost all that was set aside, so one that does not fit yet may.

        It also waits for a call that is caching its system prompt, or both would pay to write it.
        """
        prefix = marked_prefix(call.model, call.body)
        while (prefix and self._writers.get(prefix.key)) or not self._may_join(call):
            self._waiting.append(settled := asyncio.Event())
            await settled.wait()

    def reserve(self, call: Call) -> str | None:
        """Set aside the most that `call` can cost, or say why it must not be made."""
        if self.max_calls is not None and self.calls >= self.max_calls:
            return f"the limit of {self.max_calls:,} calls is reached"
        if self.max_dollars is not None:
            most = _most_dollars(call)
            if most is None or self._overrun:
                return f"the budget cannot be kept, because {self._overrun or _unbounded(call)}"
            if not self._fits(most):
                return (
                    f"{money(self.spent)} of the budget of {money(self.max_dollars)} is spent, "
                    f"and the next call could cost {money(most)}"
                    + f", {OVER_BUDGET}"
                    * (most > self.max_dollars)
                )
            self._reserved[id(call)] = call.model.name, most
        if prefix := marked_prefix(call.model, call.body):
            self._writers.setdefault(prefix.key, id(call))
        self.calls += 1
        return None

    def settle(self, call: Call, reply: Reply | None, *, maybe_billed: bool = False) -> None:
        """Replace a reservation by what was spent. `reply` is None if nothing was bought.

        maybe_billed: no reply was kept, but the provider did not turn the call down either.
        """
        if reply is None and not maybe_billed:
            self.calls -= 1
        if self.max_dollars is not None:
            self._charge(call, reply, maybe_billed)
        self._writers |= {key: None for key, writer in self._writers.items() if writer == id(call)}
        while self._waiting:
            self._waiting.pop(0).set()

    def _charge(self, call: Call, reply: Reply | None, maybe_billed: bool) -> None:
        name, most = self._reserved.pop(id(call))
        if reply and not reply.rejected:
            self._billed.add(name)
        if not (reply and reply.input_tokens and reply.output_tokens):
            self.spent += most if reply or maybe_billed else 0
            return
        used = reply.input_tokens, reply.output_tokens, reply.cached
        cost = dollars(call.model, *used, reply.tier)
        self.spent += most if cost is None else cost
        if cost is None:
            self._overrun = f"the {reply.tier} tier answered, and there {unknown_price(call.model)}"
        elif cost > most:
            self._overrun = (
                f"{one_line(name)} billed {money(cost)} for a call that its prompt and token cap "
                f"held to {money(most)}. It may not know the cap's parameter, or may not count "
                "reasoning toward it. Set a cap that it keeps to, or use --sway-max-calls instead"
            )

    def _may_join(self, call: Call) -> bool:
        """A model's first call goes alone, so that only one can find out that its cap fails."""
        if not self._reserved:
            return True
        most, name = _most_dollars(call) or 0, call.model.name
        tried = name in self._billed or all(name != x for x, _ in self._reserved.values())
        return self._fits(most) and (tried or not most)

    def _fits(self, amount: float) -> bool:
        committed = self.spent + sum(most for _, most in self._reserved.values())
        return self.max_dollars is None or committed + amount <= self.max_dollars


def _most_dollars(call: Call) -> float | None:
    # No tokenizer makes more than one token of a byte.
    text = json.dumps(call.body, ensure_ascii=False) + (call.model.private_system or "")
    prompt = len(text.encode(errors="replace")) + _TOKENS_ADDED * (1 + ("tools" in call.body))
    model, cap = call.model, reply_cap(call.body)
    if not cap or dollars(model, 1, 1) is None:
        return 0 if dollars(model, 1, 1) == 0 else None
    # A provider may write the whole prompt to its cache unasked, which costs more.
    lasting = prompt * bool(sent_params(model).keys() & CACHE_PARAMS)
    # The standard tier may answer in place of any other, and with none asked, so may a dearer one.
    asked = asked_tier(model)
    tiers = "default", *([asked] if asked else model.provider.unasked_tiers)
    prices = (dollars(model, prompt, cap, (0, x, lasting), y) for x in (0, prompt) for y in tiers)
    return max(each or 0 for each in prices)


def _unbounded(call: Call) -> str:
    model = call.model
    if not model.provider.is_model:
        return f"{unknown_price(model)}. Use --sway-max-calls instead"
    if dollars(model, 1, 1) is None:
        return unknown_price(model)
    return (
        f"nothing limits the length of {one_line(model.name)}'s replies. Set a cap in "
        f"{CONFIG_FILE}, as in params = {{ {model.provider.cap_parameter} = 4096 }}"
    )
