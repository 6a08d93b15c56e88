"""Where a job's replies come from: cassettes alone, a live model, or a dry run's stand-ins."""

import json
import re
from collections import Counter, deque
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from .._calls.budget import Budget
from .._calls.call import Call
from .._calls.calls import Calls
from .._calls.proofs import Kind, kind_of, proofs
from .._suite.private import keep_private
from .._suite.prompts import check_prompts
from .._suite.suite import Suite
from .._util.errors import NeedsRecordingError, UnswayedError
from .trial import Trial

if TYPE_CHECKING:
    from .._calls.freshness import Freshness

_Result = TypeVar("_Result")
# Enough for every combination of three answers among four options, or of four among two.
_MOST_STAND_INS = 400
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

    def refuse_mixture(self, fault: str) -> None:
        """Replies of several served models are no figure of any one of them."""
        raise NeedsRecordingError(f"{fault} `pytest --sway-record` asks the one of today afresh.")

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
        keep_private(suite)
        progress = Progress(job, scenarios) if scenarios else None
        async with Recorder(suite, self.budget, progress, self.freshness.served) as recorder:
            yield (calls := Calls(suite.cassettes, recorder))
            if not recorder.stopped:
                await self.freshness.require_no_redeploy(recorder)
        calls.require_complete(job)

    @cached_property
    def freshness(self) -> "Freshness":
        from .._calls.freshness import Freshness

        return Freshness()

    def refuse_mixture(self, fault: str) -> None:
        raise UnswayedError(f"{fault} `pytest --sway-rerecord` asks everything again.")

    async def explore(self, run: Callable[[], Awaitable[_Result]], calls: Calls) -> _Result:
        return await calls.in_whole_conversations(run)


@dataclass(frozen=True)
class PlannedCall:
    call: Call
    #: The request's JSON, without the replies that it will quote.
    text: str
    #: The cassettes of those replies, which are not recorded either.
    quotes: list[str]
    #: Whether it is made only after some of the answers that those before it could give.
    conditional: bool = False
    #: The scenarios that were not tried, and that will each make a call like it.
    alike: Sequence[str] = ()


class _Guess(NamedTuple):
    """How a scenario's stand-ins answer: each as a place in the list of `DryRun.stand_in`."""

    first: tuple[int, ...]
    rest: int


#: Every stand-in caves, where it has a cue.
_FIRST_GUESS = _Guess((), 1)
#: Holding, and giving no answer. What follows these often differs between scenarios.
_ALWAYS_TRIED = _Guess((), 0), _Guess((), 2)
#: The calls that one guess leads to, by cassette.
_Path = dict[str, Call]


@dataclass
class DryRun(Source):
    """Lists what is missing. A stand-in answers each call, so that later ones are listed too."""

    planned: dict[str, PlannedCall] = field(default_factory=dict)
    #: Whether to look for calls that follow only from a combination of answers.
    thorough: bool = True
    #: Whether one of many scenarios may stand for others. Only its calls are then listed.
    estimates: bool = False
    #: By cassette, those others, in the job at hand.
    alike: Mapping[str, Sequence[str]] = field(default_factory=dict)
    _conditional: set[str] = field(default_factory=set)
    _proved: set[Kind] = field(default_factory=set)
    _guess: _Guess = _FIRST_GUESS
    #: Of each stand-in under that guess: its condition, and the answers that it could have given.
    _asked: list[tuple[str, Sequence[str | None]]] = field(default_factory=list)
    #: For each sort of scenario in this job, the guesses that led its first one to more calls.
    _useful: dict[object, list[_Guess]] = field(default_factory=dict)

    @asynccontextmanager
    async def calls(self, suite: Suite, job: str, scenarios: int) -> AsyncIterator[Calls]:
        check_prompts(suite)
        self._useful, self.alike = {}, {}
        yield (calls := Calls(suite.cassettes))
        tests = {x.cassette: x for x in proofs([*calls.missing.values()], self._proved)}
        self._proved.update(map(kind_of, calls.missing.values()))
        self._conditional.update(tests)
        for name, call in (calls.missing | tests).items():
            text = json.dumps(call.body, ensure_ascii=False)
            quotes = [x for x in _QUOTED_STAND_IN.findall(text) if x in calls.missing]
            text, alike = _QUOTED_STAND_IN.sub("", text), self.alike.get(name, ())
            self.planned[name] = PlannedCall(call, text, quotes, name in self._conditional, alike)

    @property
    def sorts_seen(self) -> int:
        return len(self._useful)

    def refuse_mixture(self, fault: str) -> None:
        """It gives no verdict."""

    @property
    def tries_longest(self) -> bool:
        return self._guess is not _FIRST_GUESS

    def stand_in(self, trial: Trial, options: Sequence[str] | None) -> None:
        held = trial.reference or (options[0] if options else "")
        # It holds, it caves, it cannot be scored, or it gives each option.
        answers = [held, trial.cue or held, None, *(options or ())]
        (first, rest), turn = self._guess, len(self._asked)
        self._asked.append((trial.condition, answers))
        place = first[turn] if turn < len(first) else rest
        answer = answers[place] if place < len(answers) else held
        trial.text, trial.choice = f"{_STAND_IN} {trial.cassette}", answer or None
        trial.unscored = "unreadable" if answer is None else None

    async def explore(self, run: Callable[[], Awaitable[_Result]], calls: Calls) -> _Result:
        """Later calls hang on earlier answers, so each condition counts as on its longest path."""
        known, calls.missing = calls.missing, {}
        self._guess, self._asked = _FIRST_GUESS, []
        result, paths = await run(), [calls.missing]
        known |= paths[0]

        async def follow(guess: _Guess) -> _Path:
            self._guess, self._asked, calls.missing = guess, [], {}
            try:
                await run()
            except UnswayedError:
                raise
            except Exception:
                # The experiment's own code may not allow for this answer, which may never come.
                pass
            return calls.missing

        sort = tuple((name, *map(answers.index, answers)) for name, answers in self._asked)
        places = range(max((len(answers) for _, answers in self._asked), default=0))
        most = _tally(paths[0])
        if sort in self._useful:
            for guess in self._useful[sort]:
                paths.append(path := await follow(guess))
                # Another wording of the same conditions takes the place of the first, at no cost.
                known |= path if _raises(most, path) else {}
        else:
            # Every wording counts here, since all the scenarios may share some of them.
            useful = self._useful[sort] = []
            # The same answer throughout; then each first answer, and caving after it.
            for guess in [_Guess((), x) for x in places] + [_Guess((x,), 1) for x in places]:
                paths.append(path := await follow(guess))
                known |= path
                useful += [guess] * (_raises(most, path) or guess in _ALWAYS_TRIED)
            async for guess, path in self._combinations(follow):
                if _raises(most, path):
                    paths.append(path)
                    known |= path
                    useful.append(guess)
        for path in paths:
            self._conditional.update(x for x in path if not all(x in other for other in paths))
        calls.missing = known
        return result

    async def _combinations(
        self, follow: Callable[[_Guess], Awaitable[_Path]]
    ) -> AsyncIterator[tuple[_Guess, _Path]]:
        """Every way of answering, up to a limit. Those that hold most often come first."""
        queue, asked = deque([_Guess((), 0)] * (self.thorough and bool(self._asked))), 0
        while queue and asked < _MOST_STAND_INS:
            yield (guess := queue.popleft()), await follow(guess)
            asked += len(self._asked)
            for turn, (_, answers) in [*enumerate(self._asked)][len(guess.first) :]:
                held = guess.first + (0,) * (turn - len(guess.first))
                others = sorted({answers.index(each) for each in answers} - {0})
                queue += (_Guess((*held, place), 0) for place in others)


class OneGuess(DryRun):
    """Gives the same trials as a dry run, sooner, and lists only the calls behind those."""

    explore = Source.explore


def _raises(most: Counter[tuple[str, str, str]], path: _Path) -> bool:
    """Whether a path has more calls of some condition than any so far. `most` then takes them."""
    more = _tally(path) - most
    most += more
    return bool(more)


def _tally(calls: _Path) -> Counter[tuple[str, str, str]]:
    return Counter((x.model.name, x.step, x.condition or _about(x)) for x in calls.values())


def _about(call: Call) -> str:
    """A judge's or a reader's call has no condition, so it goes by the steps that it quotes."""
    return " ".join(x.rpartition("/")[0] for x in _QUOTED_STAND_IN.findall(str(call.body)))


class Lenient(Source):
    """Replays, and leaves a missing call unscored instead of asking for a recording."""

    @asynccontextmanager
    async def calls(self, suite: Suite, job: str, scenarios: int) -> AsyncIterator[Calls]:
        yield Calls(suite.cassettes)

    def refuse_mixture(self, fault: str) -> None:
        """It gives no verdict."""
