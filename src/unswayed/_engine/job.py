"""A job: some scenarios, worked through by a pool of workers, with replies from one source."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any, Self, TypeVar

from .._calls.calls import Calls
from .._judging.judge import Judge
from .._judging.panel import Panel
from .._suite.prompts import Prompts
from .ledger import Ledger
from .setup import Setup
from .sources import Live

PILOT_SIZE = 8
_SCENARIOS_BETWEEN_PAUSES = 20
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Job:
    def __init__(self, setup: Setup, name: str, calls: Calls) -> None:
        self.setup, self.name, self.calls = setup, name, calls
        self.ledger = Ledger()
        calls.on_reply = self.ledger.enter
        self.prompts = Prompts(setup.suite.prompts, setup.prompts)
        folder, judges = setup.suite.judges, map(setup.actor, ("judge", "second_judge"))
        self.panel = Panel(
            folder, *(Judge(x.model, x.takes, calls, folder) if x else None for x in judges)
        )
        #: The files that its scenarios have loaded, by name and kind.
        self.fixtures: dict[tuple[str, type], list[Any]] = {}

    @classmethod
    @asynccontextmanager
    async def open(cls, setup: Setup, name: str, scenarios: int = 1) -> AsyncIterator[Self]:
        async with setup.source.calls(setup.suite, name, scenarios) as calls:
            yield cls(setup, name, calls)

    async def run(
        self,
        items: Sequence[_Item],
        work: Callable[[_Item], Awaitable[_Result]],
        pilot: Callable[[list[_Result]], str | None] = lambda results: None,
        role: str = "target",
    ) -> list[_Result]:
        """The result of `work` on each item, with as many workers as the role's model allows.

        `pilot` sees the first few results, and says why recording should stop, if it should.
        """
        first = await self._pool(items[:PILOT_SIZE], work, role)
        self.stop_for(pilot(first))
        return first + await self._pool(items[PILOT_SIZE:], work, role)

    def stop_for(self, problem: str | None) -> None:
        """Buy nothing more, if a pilot found a problem."""
        source = self.setup.source
        if problem and self.calls.recorder and isinstance(source, Live) and source.pilot:
            self.calls.recorder.stop(problem)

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
