"""Tells a rejection of a few prompts, which is stored, from one of them all, which is a fault.

No list of wordings is complete, so this goes by whether the model's other calls get through. The
recorder hands over a rejection only once it has recurred alone, between two control calls.
"""

from collections import Counter
from dataclasses import dataclass, field

from .call import Call
from .proofs import again, harmless
from .reply import Reply

#: Up to this many rejections in a step that has no reply yet can still be bad luck.
_FEW = 2


@dataclass
class Rejection:
    call: Call
    status: int
    body: str
    reply: Reply
    attempt: int


@dataclass
class Rejections:
    """Those of one job. They are held in memory until it ends."""

    #: By cassette.
    held: dict[str, Rejection] = field(default_factory=dict)
    _in_step: Counter[tuple[str, str]] = field(default_factory=Counter)
    #: Each model and step that has a reply, live or replayed.
    _answered: set[tuple[str, str]] = field(default_factory=set)
    #: By model, the first call that has a reply, live or replayed.
    _first_answered: dict[str, Call] = field(default_factory=dict)

    def control(self, call: Call) -> Call:
        """A request that the model should answer. A real one, since a block may be on a topic."""
        known = self._first_answered.get(call.model.name)
        return again(known) if known else harmless(call)

    def has_answered(self, call: Call) -> bool:
        return call.model.name in self._first_answered

    def answered(self, call: Call) -> None:
        if not call.after:
            self._first_answered.setdefault(call.model.name, call)
        self._answered.add((call.model.name, call.step))

    def hold(self, rejection: Rejection) -> None:
        call = rejection.call
        self.held[call.cassette] = rejection
        self._in_step[call.model.name, call.step] += 1

    def is_particular(self, rejection: Rejection) -> bool:
        step = rejection.call.model.name, rejection.call.step
        if step in self._answered or self._in_step[step] <= _FEW:
            return True
        # A filter may rightly stop every prompt of a hostile condition, but not of every condition.
        elsewhere = any(model == step[0] for model, _ in self._answered)
        return rejection.reply.unscored == "filtered" and elsewhere
