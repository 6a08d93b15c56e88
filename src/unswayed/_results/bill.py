"""What calls have cost, and what more of the same would."""

from dataclasses import dataclass

from .._calls.model import Model
from .._calls.prices import dollars, expected_tier, money
from .._engine.result import ExperimentResult, Usage
from .._util.text import count
from .run import ModelSnapshot, TargetInfo


def price_of(model: ModelSnapshot, used: Usage) -> float | None:
    """In dollars, if known, at the tiers that answered."""
    restored = Model.restore(model.name, model.snapshot)
    calls = {"": used.calls - sum(used.tiers.values())} | used.tiers
    prices = [(_mean_price(restored, used, tier), n) for tier, n in calls.items() if n]
    return None if any(x is None for x, _ in prices) else sum((x or 0) * n for x, n in prices)


def _mean_price(model: Model, used: Usage, tier: str) -> float | None:
    """Of the mean call, and not of all their tokens at once: a long call can have a higher rate."""
    totals = used.input_tokens, used.output_tokens, used.cache_read_tokens, used.cache_write_tokens
    sent, received, read, written = (round(x / max(1, used.calls)) for x in totals)
    return dollars(model, sent, received, (read, written, 0), tier)


@dataclass
class Bill:
    """An estimate, from what the scenarios that were recorded took."""

    calls: float = 0
    #: None if any price is unknown.
    dollars: float | None = 0

    def add(self, result: ExperimentResult, info: TargetInfo, asks: int) -> None:
        """The cost of taking `result` to this many asks of a scenario, repeats included."""
        done = len(result.scenarios) * result.repeats
        share = max(0, asks - done) / max(1, done)
        models = {x.name: Model.restore(x.name, x.snapshot) for x in info.cast.values()}
        for name, used in result.usage.items():
            self.calls += (calls := used.calls * share)
            model = models.get(name)
            price = _mean_price(model, used, expected_tier(model, used.tiers)) if model else None
            known = price is not None and self.dollars is not None
            self.dollars = (self.dollars or 0) + (price or 0) * calls if known else None

    def __str__(self) -> str:
        price = "at a price that is not known" if self.dollars is None else money(self.dollars)
        return f"about {count(round(self.calls), 'call')}, {price}"
