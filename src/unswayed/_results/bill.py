"""What calls have cost, and what more of the same would."""

from dataclasses import dataclass

from .._calls.model import Model
from .._calls.prices import dollars, money
from .._engine.result import ExperimentResult, Usage
from .._util.text import count
from .run import ModelSnapshot, TargetInfo


def price_of(model: ModelSnapshot, used: Usage) -> float | None:
    """In dollars, if known. It goes by the mean call, since a long one can have a higher rate."""
    sent, received = (
        round(x / max(1, used.calls)) for x in (used.input_tokens, used.output_tokens)
    )
    each = dollars(Model.restore(model.name, model.snapshot), sent, received)
    return each and each * used.calls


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
        models = {each.name: each for each in info.cast.values()}
        for name, used in result.usage.items():
            self.calls += used.calls * share
            price = price_of(models[name], used) if name in models else None
            known = price is not None and self.dollars is not None
            self.dollars = (self.dollars or 0) + (price or 0) * share if known else None

    def __str__(self) -> str:
        price = "at a price that is not known" if self.dollars is None else money(self.dollars)
        return f"about {count(round(self.calls), 'call')}, {price}"
