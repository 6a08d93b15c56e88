"""Runs a coroutine from ordinary code."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

_Result = TypeVar("_Result")
_kept: list[asyncio.Runner] = []


def keep_a_loop() -> Callable[[], None]:
    """Make the event loop now, and return what closes it.

    A new loop opens a pair of sockets, which pytest-socket forbids once a test has begun.
    """
    _kept.append(made := asyncio.Runner(loop_factory=asyncio.new_event_loop))
    made.get_loop()
    return lambda: _kept.pop().close()


def run(coroutine: Coroutine[Any, Any, _Result]) -> _Result:
    """Like `asyncio.run`."""
    opened: AbstractContextManager[asyncio.Runner]
    opened = nullcontext(_kept[-1]) if _kept else asyncio.Runner()
    with opened as runner:
        try:
            return runner.run(coroutine)
        finally:
            if left := asyncio.all_tasks(loop := runner.get_loop()):
                for task in left:
                    task.cancel()
                loop.run_until_complete(asyncio.gather(*left, return_exceptions=True))
