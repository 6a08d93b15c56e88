"""How many calls to one model are in flight."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Throttle:
    """Limits the calls in flight. A rate limit halves their number, and each success adds to it."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._limit = float(most)
        self._in_flight = 0
        self._paused_until = 0.0
        self._queue = asyncio.Lock()
        self._freed = asyncio.Event()
        self._slowed_at = 0.0
        #: The pauses since a call last got through.
        self.pauses_in_a_row = 0

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        async with self._queue:
            while True:
                if (pause := self._paused_until - time.monotonic()) > 0:
                    await asyncio.sleep(pause)
                elif self._in_flight >= int(self._limit):
                    self._freed.clear()
                    await self._freed.wait()
                else:
                    break
            self._in_flight += 1
        try:
            yield
        finally:
            self._in_flight -= 1
            self._freed.set()

    @asynccontextmanager
    async def alone(self) -> AsyncIterator["Throttle"]:
        """Wait until no call is in flight, and let none start but through what this gives."""
        async with self._queue:
            while self._in_flight:
                self._freed.clear()
                await self._freed.wait()
            yield Throttle(1)

    def succeeded(self) -> None:
        self.pauses_in_a_row = 0
        self._limit = min(self._most, self._limit + 1 / self._limit)

    def slow_down(self, wait: float, sent_at: float) -> None:
        """Pause every call, because the one sent at `sent_at` was turned away."""
        now = time.monotonic()
        # One burst of refusals is one signal, however many calls it hit.
        if sent_at >= self._slowed_at:
            self._limit, self._slowed_at = max(1.0, self._limit / 2), now
            self.pauses_in_a_row += 1
        self._paused_until = max(self._paused_until, now + wait)
