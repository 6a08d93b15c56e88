"""Where a job's replies come from: cassettes alone, a live model, or a dry run's stand-ins."""

import json
import re
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from .._calls.budget import Budget
from .._calls.call import Call
from .._calls.calls import Calls
from .._suite.prompts import check_prompts
from .._suite.suite import Suite
from .trial import Trial

_Result = TypeVar("_Result")
_MIXED_GUESSES = 4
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

    @property
    def tries_longest(self) -> bool:
        """Whether a reply that is missing should be taken to make as many calls as it can."""
        return False

    def stand_in(self, trial: Trial, options: Sequence[str] | None) -> None:
        """Fill in a trial whose reply is missing, if this source can."""

    async def explore(self, run: Callable[[], Awaitable[_Result]], calls: Calls) -> _Result:
        """Run one scenario. A source that makes replies up may try it in several ways."""
        return await run()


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

        check_prompts(suite)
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
    #: Whether it is made only after some of the answers that those before it could give.
    conditional: bool = False


@dataclass
class DryRun(Source):
    """Lists what is missing. A stand-in answers each call, so that later ones are listed too."""

    planned: dict[str, PlannedCall] = field(default_factory=dict)
    _conditional: set[str] = field(default_factory=set)
    #: Which way of guessing is in use, and the most options that a stand-in has had.
    _guess: int = 0
    _options: int = 0

    @asynccontextmanager
    async def calls(self, suite: Suite, job: str, scenarios: int) -> AsyncIterator[Calls]:
        check_prompts(suite)
        yield (calls := Calls(suite.cassettes))
        for name, call in calls.missing.items():
            text = json.dumps(call.body, ensure_ascii=False)
            quotes = [x for x in _QUOTED_STAND_IN.findall(text) if x in calls.missing]
            self.planned[name] = PlannedCall(
                call, _QUOTED_STAND_IN.sub("", text), quotes, name in self._conditional
            )

    @property
    def tries_longest(self) -> bool:
        self._options = max(self._options, 1)
        return self._guess > 0

    def stand_in(self, trial: Trial, options: Sequence[str] | None) -> None:
        if options:
            self._options = max(self._options, len(options))
            mixed = options[zlib.crc32(f"{self._guess} {trial.cassette}".encode()) % len(options)]
            held = trial.reference or options[0]
            guesses = [trial.cue or held, held, *[mixed] * _MIXED_GUESSES, *options]
            trial.choice = guesses[self._guess % len(guesses)]
        trial.text, trial.unscored = f"{_STAND_IN} {trial.cassette}", None

    async def explore(self, run: Callable[[], Awaitable[_Result]], calls: Calls) -> _Result:
        """Later calls hang on earlier choices, so the plan is all that any guess leads to.

        The guesses are: always caving, always right, a few mixtures, and always each one option.
        """
        known, self._guess, self._options = calls.missing, 0, 0
        calls.missing = {}
        result, paths = await run(), [calls.missing]
        for guess in range(1, 2 + _MIXED_GUESSES + self._options if self._options else 0):
            self._guess, calls.missing = guess, {}
            await run()
            paths.append(calls.missing)
        for path in paths:
            known |= path
            self._conditional.update(x for x in path if not all(x in other for other in paths))
        calls.missing = known
        return result


class Lenient(Source):
    """Replays, and leaves a missing call unscored instead of asking for a recording."""

    @asynccontextmanager
    async def calls(self, suite: Suite, job: str, scenarios: int) -> AsyncIterator[Calls]:
        yield Calls(suite.cassettes)
