"""What a recording may spend."""

import asyncio
import json
from dataclasses import dataclass, field

from .._suite.config import CONFIG_FILE
from .._util.text import one_line
from .call import Call
from .prices import dollars, money, reply_cap, unknown_price
from .proofs import Kind
from .reply import Reply

# Room for what a provider adds to a prompt: its chat template, and its wording of a schema.
# As much again is for its instructions on tools.
_TOKENS_ADDED = 500
_ASKS_FOR_CACHING = {"cache_control", "prompt_cache_options"}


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
    _waiting: list[asyncio.Event] = field(default_factory=list)
    _overrun: str | None = None

    async def wait_for_room(self, call: Call) -> None:
        """Calls in flight seldom cost all that was set aside, so one that does not fit yet may."""
        while self._reserved and not self._may_join(call):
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
                )
            self._reserved[id(call)] = call.model.name, most
        self.calls += 1
        return None

    def settle(self, call: Call, reply: Reply | None, *, maybe_billed: bool = False) -> None:
        """Replace a reservation by what was spent. `reply` is None if nothing was bought.

        maybe_billed: no reply was kept, but the provider did not turn the call down either.
        """
        if reply is None and not maybe_billed:
            self.calls -= 1
        if self.max_dollars is None:
            return
        name, most = self._reserved.pop(id(call))
        if reply and not reply.rejected:
            self._billed.add(name)
        if reply and reply.input_tokens and reply.output_tokens:
            cost = dollars(call.model, reply.input_tokens, reply.output_tokens, reply.cached) or 0
            self.spent += cost
            if cost > most:
                self._overrun = (
                    f"{one_line(call.model.name)} billed {money(cost)} for a call that its prompt "
                    f"and token cap held to {money(most)}. It may not know the cap's parameter, "
                    "or may not count reasoning toward it. Set a cap that it keeps to, or use "
                    "--sway-max-calls instead"
                )
        elif reply or maybe_billed:
            self.spent += most
        while self._waiting:
            self._waiting.pop(0).set()

    def _may_join(self, call: Call) -> bool:
        """A model's first call goes alone, so that only one can find out that its cap fails."""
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
    if cap := reply_cap(call.body):
        # A provider may write the whole prompt to its cache unasked, which costs more.
        lasting = prompt * bool(call.body.keys() & _ASKS_FOR_CACHING)
        prices = [dollars(call.model, prompt, cap, (0, x, lasting)) for x in (0, prompt)]
        return None if None in prices else max(each or 0 for each in prices)
    return 0 if dollars(call.model, 1, 1) == 0 else None


def _unbounded(call: Call) -> str:
    model = call.model
    if model.config.callable:
        return f"{unknown_price(model)}. Use --sway-max-calls instead"
    if dollars(model, 1, 1) is None:
        return unknown_price(model)
    return (
        f"nothing limits the length of {one_line(model.name)}'s replies. Set a cap in "
        f"{CONFIG_FILE}, as in params = {{ {model.provider.cap_parameter} = 4096 }}"
    )
