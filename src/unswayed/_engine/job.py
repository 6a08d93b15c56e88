"""A job: some scenarios, worked through by a pool of workers, with replies from one source."""

import asyncio
from array import array
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence, Sized
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any, Self, TypeVar

from .._calls.call import LOOK_UP_STEP, Call
from .._calls.calls import Calls
from .._calls.reply import Reply
from .._judging.judge import Judge
from .._judging.panel import Panel
from .._suite.prompts import Prompts
from .._util.errors import UnswayedError
from .._util.text import count, one_line
from .result import Usage
from .setup import Setup
from .sources import Lenient, Live

PILOT_SIZE = 8
_SCENARIOS_BETWEEN_PAUSES = 200
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Job:
    def __init__(self, setup: Setup, name: str, calls: Calls) -> None:
        self.setup, self.name, self.calls = setup, name, calls
        self.receipts = Receipts(calls.doubtful)
        calls.on_reply = self.receipts.enter
        #: If set, says by scenario id and condition whether an optional call is made.
        self.wanted: Callable[[str, str], bool] | None = None
        self._replay = Calls(setup.suite.cassettes)
        self._replay.cassettes, self._replay.on_reply = calls.cassettes, self.receipts.enter
        for each in (calls, self._replay):
            each.pins, each.as_released = setup.pins, not setup.actors["target"].is_current
        #: The suite's templates as they are today, even when a release is scored again.
        self.scoring_prompts = Prompts(setup.suite.prompts)
        self.prompts = Prompts(setup.suite.prompts, setup.prompts)
        folder, judges = setup.suite.judges, map(setup.actor, ("judge", "second_judge"))
        self.panel = Panel(
            folder, *(Judge(x.model, x.takes, calls, folder) if x else None for x in judges)
        )
        #: The files that its scenarios have loaded, by name and kind.
        self.fixtures: dict[tuple[str, type], Sequence[Any]] = {}

    @classmethod
    @asynccontextmanager
    async def open(
        cls, setup: Setup, name: str, scenarios: int = 1, role: str = "target"
    ) -> AsyncIterator[Self]:
        """role: whose replies the job is about."""
        async with setup.source.calls(setup.suite, name, scenarios) as calls:
            if role == "target":
                await _look_at_target(setup, calls)
            yield (job := cls(setup, name, calls))
        target = setup.actors["target"]
        served = job.receipts.usage.get(target.model.name, Usage()).served_models
        if served[1:] and target.is_current and not target.model.config.router:
            names = one_line(" and ".join(served))
            setup.source.refuse_mixture(f"The replies of {name} came from {names}.")

    async def run(
        self,
        items: Sequence[_Item],
        work: Callable[[_Item], Awaitable[_Result]],
        pilot: Callable[[list[_Result]], UnswayedError | str | None] = lambda results: None,
        role: str = "target",
    ) -> list[_Result]:
        """The result of `work` on each item, with as many workers as the role's model allows.

        `pilot` sees the first few results, and says why recording should stop, if it should.
        """
        first = await self._pool(items[:PILOT_SIZE], work, role)
        self.stop_for(pilot(first))
        return first + await self._pool(items[PILOT_SIZE:], work, role)

    async def run_if_recorded(
        self,
        items: Sequence[_Item],
        work: Callable[[_Item], Awaitable[_Result]],
        lacks: Callable[[_Result], bool],
    ) -> list[_Result] | None:
        """Like `run`, but it buys nothing. At the first gap it gives None, leaving no trace."""
        calls, used = self.calls, dict(self.prompts.used)
        before = self.setup, calls.recorder, calls.missing
        self.setup, calls.recorder, calls.missing = replace(self.setup, source=Lenient()), None, {}
        found: list[tuple[Call, str, Reply]] = []
        calls.on_reply = self._replay.on_reply = lambda *entry: found.append(entry)
        try:
            results = []
            for place, item in enumerate(items):
                results.append(await work(item))
                if calls.missing or lacks(results[-1]):
                    self.prompts.used = used
                    return None
                if place % _SCENARIOS_BETWEEN_PAUSES == 0:
                    await asyncio.sleep(0)
        finally:
            self.setup, calls.recorder, calls.missing = before
            calls.on_reply = self._replay.on_reply = self.receipts.enter
        for entry in found:
            self.receipts.enter(*entry)
        return results

    def calls_for(self, scenario: str, condition: str, optional: bool) -> Calls:
        """A call that nothing needs is used if it is recorded, and is otherwise not missed."""
        unwanted = optional and self.wanted is not None and not self.wanted(scenario, condition)
        return self._replay if unwanted else self.calls

    def stop_for(self, problem: UnswayedError | str | None) -> None:
        """Buy nothing more, if a pilot found a problem."""
        source = self.setup.source
        if problem and self.calls.recorder and isinstance(source, Live) and source.pilot:
            self.calls.recorder.stop(
                UnswayedError(problem) if isinstance(problem, str) else problem
            )

    async def _pool(
        self, items: Sequence[_Item], work: Callable[[_Item], Awaitable[_Result]], role: str
    ) -> list[_Result]:
        queue, recorder = enumerate(items), self.calls.recorder
        results: dict[int, _Result] = {}

        async def worker() -> None:
            for place, item in queue:
                results[place] = await work(item)
                if recorder:
                    recorder.scenario_done()
                # A replay may never wait, and Ctrl-C is heard only when it does.
                if recorder or place % _SCENARIOS_BETWEEN_PAUSES == 0:
                    await asyncio.sleep(0)

        workers = self.setup.actors[role].model.config.concurrency if recorder else 1
        await asyncio.gather(*(worker() for _ in range(workers)))
        return [results[place] for place in range(len(items))]


async def _look_at_target(setup: Setup, calls: Calls) -> None:
    """A record flag asks for the target as it is now, which may not be as it was recorded."""
    source, recorder, target = setup.source, calls.recorder, setup.actors["target"]
    if not (isinstance(source, Live) and recorder) or target.model.restored:
        return
    if not target.is_current:
        if not await source.freshness.still_is(target.model, recorder):
            target.model = replace(target.model, restored=True)
        return
    today = await source.freshness.today(target.model, target.takes, recorder)
    for actor in setup.actors.values():
        if actor.model.notes_key == today.notes_key and actor.model.version != today.version:
            actor.become(replace(actor.model, version=today.version), setup.suite)
            if actor is target and today.version.why:
                recorder.progress.tell(
                    f"{one_line(today.name)} must be recorded as it is now: {today.version.why}."
                )


# Some local servers draw ids from only a thousand values, so a rare match is chance.
_SHARED_IDS_BY_CHANCE = 0.05


class Receipts:
    """Which replies a job used, and what they cost."""

    def __init__(self, doubtful: Sized) -> None:
        self._doubtful = doubtful
        self.pins: dict[str, str] = {}
        self.usage: defaultdict[str, Usage] = defaultdict(Usage)
        #: A hash of each first ask with its response id, and of each further ask as if it were one.
        self._firsts, self._repeats = array("q"), array("q")

    def enter(self, call: Call, cassette: str, reply: Reply) -> None:
        # A conversation that started again has a new reply under the old name.
        is_counted, self.pins[cassette] = cassette in self.pins, reply.digest
        if is_counted or call.step.startswith(LOOK_UP_STEP):
            return
        usage = self.usage[call.model.name]
        usage.add(reply)
        if reply.seconds is not None:
            usage.seconds = round(usage.seconds + reply.seconds, 3)
            usage.timed_calls += 1
        usage.takes[call.step] = call.take
        if reply.recorded != usage.last_recorded:
            usage.first_recorded = min(usage.first_recorded or reply.recorded, reply.recorded)
            usage.last_recorded = max(usage.last_recorded, reply.recorded)
        if reply.served_model and reply.served_model not in usage.served_models:
            usage.served_models = sorted([*usage.served_models, reply.served_model])
        if reply.response_id and call.sample == 1:
            self._firsts.append(hash((call.hash, reply.response_id)))
        elif reply.response_id:
            self._repeats.append(hash((replace(call, sample=1).hash, reply.response_id)))

    def warnings(self) -> list[str]:
        found = [
            f"{one_line(name)} was served by several models: "
            f"{one_line(', '.join(usage.served_models))}. `pytest --sway-rerecord` asks afresh."
            for name, usage in self.usage.items()
            if len(usage.served_models) > 1
        ]
        if self._doubtful:
            found.append(
                f"{count(len(self._doubtful), 'rejection')} may have come from a passing fault. "
                "`pytest --sway-record` asks those again, and nothing else."
            )
        shared = set(self._repeats).intersection(self._firsts)
        cached = sum(each in shared for each in self._repeats)
        if cached > _SHARED_IDS_BY_CHANCE * len(self._repeats):
            found.append(
                f"{cached:,} of {len(self._repeats):,} repeated asks came back with the same "
                "response id. A gateway's cache would do that, and fakes a noise floor of zero: "
                "turn it off, then run `pytest --sway-rerecord`."
            )
        return found
