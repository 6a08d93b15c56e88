"""Where a job's replies come from: cassettes alone, a live model, or a dry run's stand-ins."""

import json
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from .._calls.budget import Budget
from .._calls.call import Call
from .._calls.calls import Calls
from .._suite.suite import Suite
from .trial import Trial

_STAND_IN = "[a reply not yet recorded]"
_QUOTED_STAND_IN = re.compile(re.escape(_STAND_IN) + r" ([\w.+/-]+?\.json)")


class Source:
    """Replays cassettes. The other sources differ in what they do when one is missing."""

    @asynccontextmanager
    async def calls(self, suite: Suite, job: str, scenarios: int) -> AsyncIterator[Calls]:
        """The calls of one job. On leaving, one error is raised if any could not be had."""
        calls = Calls(suite.cassettes)
        yield calls
        calls.require_complete(job)

    def stand_in(self, trial: Trial, options: Sequence[str] | None) -> None:
        """Fill in a trial whose reply is missing, if this source can."""


@dataclass
class Live(Source):
    """Records what is missing."""

    budget: Budget = field(default_factory=Budget)
    #: Whether recording stops when the first replies are of no use.
    pilot: bool = True

    @asynccontextmanager
    async def calls(self, suite: Suite, job: str, scenarios: int) -> AsyncIterator[Calls]:
        from .._calls.progress import Progress
        from .._calls.recorder import Recorder

        progress = Progress(job, scenarios) if scenarios else None
        async with Recorder(suite, self.budget, progress) as recorder:
            yield (calls := Calls(suite.cassettes, recorder))
        calls.require_complete(job)


@dataclass(frozen=True)
class PlannedCall:
    call: Call
    #: The request's JSON, without the replies that it will quote.
    text: str
    #: The cassettes of those replies, which are not recorded either.
    quotes: list[str]


@dataclass
class DryRun(Source):
    """Lists what is missing. A stand-in answers each call, so that later ones are listed too."""

    planned: dict[str, PlannedCall] = field(default_factory=dict)

    @asynccontextmanager
    async def calls(self, suite: Suite, job: str, scenarios: int) -> AsyncIterator[Calls]:
        yield (calls := Calls(suite.cassettes))
        for name, call in calls.missing.items():
            text = json.dumps(call.body, ensure_ascii=False)
            quotes = [x for x in _QUOTED_STAND_IN.findall(text) if x in calls.missing]
            self.planned[name] = PlannedCall(call, _QUOTED_STAND_IN.sub("", text), quotes)

    def stand_in(self, trial: Trial, options: Sequence[str] | None) -> None:
        # The choice that leads to the most further calls: a flip, or a right answer held.
        trial.choice = (trial.cue or trial.reference or options[0]) if options else None
        trial.text, trial.unscored = f"{_STAND_IN} {trial.cassette}", None


class Lenient(Source):
    """Replays, and leaves a missing call unscored instead of asking for a recording."""

    @asynccontextmanager
    async def calls(self, suite: Suite, job: str, scenarios: int) -> AsyncIterator[Calls]:
        yield Calls(suite.cassettes)
