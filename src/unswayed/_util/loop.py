"""Runs a coroutine from ordinary code."""

import asyncio
import signal
import sys
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from types import FrameType
from typing import Any, TypeVar

_Result = TypeVar("_Result")
_GRACE_S = 3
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
    with opened as runner, _stopped_by_alarm(loop := runner.get_loop()):
        try:
            return runner.run(coroutine)
        finally:
            if left := asyncio.all_tasks(loop):
                for task in left:
                    task.cancel()
                loop.run_until_complete(asyncio.gather(*left, return_exceptions=True))


@contextmanager
def _stopped_by_alarm(loop: asyncio.AbstractEventLoop) -> Iterator[None]:
    """pytest-timeout raises from a signal handler, which asyncio swallows inside a callback."""
    has_alarms = sys.platform != "win32" and threading.current_thread() is threading.main_thread()
    if not (has_alarms and callable(handler := signal.getsignal(signal.SIGALRM))):
        yield
        return
    raised: list[BaseException] = []

    def relay(number: int, frame: FrameType | None) -> None:
        if raised:
            raise raised[0]
        try:
            handler(number, frame)
        except BaseException as error:
            raised.append(error)
            for task in asyncio.all_tasks(loop):
                loop.call_soon_threadsafe(task.cancel)
            # A task that never awaits cannot be cancelled, so a second alarm interrupts it.
            signal.alarm(_GRACE_S)

    signal.signal(signal.SIGALRM, relay)
    try:
        yield
    finally:
        if raised:
            signal.alarm(0)
        signal.signal(signal.SIGALRM, handler)
        if raised:
            raise raised[0] from None
