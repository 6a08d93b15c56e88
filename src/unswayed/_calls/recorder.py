"""Makes live calls and stores them. Nothing else in the package can spend money."""

import asyncio
import json
import random
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Self

from filelock import FileLock, Timeout

from .._suite.suite import Suite
from .._util.errors import UnswayedError
from .._util.files import shown
from .._util.text import one_line
from .budget import Budget
from .call import Call
from .cassette import pin_of
from .faults import MAYBE_BILLED, REJECTED, Fault, Remedy, blocked, http_fault
from .model import Model
from .progress import Progress
from .proofs import TEST_STEP, harmless, kind_of, proofs
from .providers import Client
from .rejections import Rejection, Rejections
from .reply import Reply
from .secrets import Secrets
from .store import Cassettes

LOCK_FILE = ".recording.lock"
_FIRST_WAIT = 0.5
_LONGEST_BACKOFF = 30
# One prompt can fail by itself. This many in a row mean that the provider is down.
_FAILURES_THAT_STOP = 3
# Rate limits are mostly by the minute, so by default the pauses must add up to more than one.
_PAUSES_FOR_EACH_TRY = 2
_ROOM_NEEDED_BYTES = 256 * 1024
_PAST_THE_PILOT = "If only the first few scenarios are at fault, add --sway-no-pilot"
_REMEDIES: dict[str | None, str] = {
    "too long": "Lower the token cap in `params`, or give the server a longer context",
    "cut off": "Raise the token cap in `params`",
}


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


@dataclass
class _Line:
    """The connection to one model."""

    model: Model
    client: Client
    secrets: Secrets
    throttle: Throttle
    failures_in_a_row: int = 0
    has_answered: bool = False


class Recorder:
    """An async context manager. Once stopped it starts no call, but stores those in flight."""

    def __init__(self, suite: Suite, budget: Budget, progress: Progress | None = None) -> None:
        self._suite = suite
        self._budget = budget
        self.progress = progress or Progress("", 0)
        self._lock = FileLock(suite.cassettes / LOCK_FILE)
        self._lines: dict[str, _Line] = {}
        self._underway: dict[str, asyncio.Task[None]] = {}
        self._in_flight: set[str] = set()
        self._said_waiting = False
        self._proving = asyncio.Lock()
        self.cassettes = Cassettes(suite.cassettes)
        self.rejections = Rejections()
        #: Lists calls that are still to come, so that their models can be tried before any is paid.
        self.foresee: Callable[[], Awaitable[Iterable[Call]]] | None = None
        #: Whether some rejections could not be stored, since they hit every prompt.
        self.left_rejections = False
        self.stopped = False
        #: Why a call was not recorded, if one was not.
        self.problem: UnswayedError | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        interrupted = error_type is not None and not issubclass(error_type, Exception)
        was_stopped = self.stopped
        self._halt(spare=set() if interrupted else self._in_flight)
        try:
            await asyncio.gather(*self._underway.values(), return_exceptions=True)
            for line in reversed(self._lines.values()):
                await line.client.close()
            if error_type is None:
                self._store_rejections(was_stopped)
            if not interrupted and self._lock.is_locked:
                self._pack()
        finally:
            self._lock.release()
            self.progress.close()

    def scenario_done(self) -> None:
        if not self.stopped:
            self.progress.scenario_done()

    def stop(self, problem: UnswayedError) -> None:
        if not self.stopped:
            self.problem = problem
            self._halt(spare=self._in_flight)

    def _halt(self, spare: set[str]) -> None:
        self.stopped = True
        for name, task in self._underway.items():
            if name not in spare:
                task.cancel()

    async def record(self, call: Call) -> Reply | None:
        """Try to get a reply and store it, paying for it at most once."""
        name = call.cassette
        if name not in self._underway and name not in self.rejections.held:
            if self.stopped:
                return None
            task = self._underway[name] = asyncio.create_task(self._record(call))
            task.add_done_callback(lambda _: self._underway.pop(name))
        if name in self._underway:
            # A paid call must finish even if the scenario that asked for it is cancelled.
            await asyncio.wait([task := self._underway[name]])
            if not task.cancelled():
                task.result()  # pytest-timeout raises wherever the program happens to be.
        found = self.rejections.held.get(name) or self.cassettes.find(call)
        return found.reply if found else None

    async def _record(self, call: Call) -> None:
        try:
            await self._take_turn()
            if not self.cassettes.find(call):
                await self._prove_others(call)
                await self._with_retries(call)
        except UnswayedError as error:
            self.stop(error)
        except Exception as error:
            # As a traceback, with pytest's arguments and locals, it would show the keys.
            fault = Fault(f"{type(error).__name__} was raised", Remedy.STOP, said=str(error))
            self.stop(_could_not_record(call, blocked(error) or fault, Secrets.load(call.model)))

    async def _prove_others(self, first: Call) -> None:
        async with self._proving:
            foresee, self.foresee = self.foresee, None
            for test in proofs([first, *await foresee()], self._budget.proved) if foresee else ():
                self._line(test.model)
                # A callable takes no settings that it could refuse, so importing it is the proof.
                if not test.model.config.callable:
                    await self._with_retries(test)
                if self.stopped:
                    raise asyncio.CancelledError

    def _pack(self) -> None:
        # The loose files serve as well, so a disk too full for a pack must not hide another error.
        with suppress(UnswayedError, OSError):
            for line in self._lines.values():
                self.cassettes.pack(line.model)

    def _store_rejections(self, was_stopped: bool) -> None:
        for each in self.rejections.held.values():
            if self.rejections.is_particular(each):
                self.cassettes.add(each.call, each.status, each.body)
            elif not self.left_rejections:
                self.left_rejections = True
                secrets = self._line(each.call.model).secrets
                fault = _hits_them_all(each, f"every prompt of {each.call.step} so far")
                # A file may be sorted so that the prompts which a filter stops come first.
                fault.cause += f". {_PAST_THE_PILOT}" * was_stopped
                self.problem = _could_not_record(each.call, fault, secrets)

    async def _take_turn(self) -> None:
        """Wait for any other recording process. The system frees the lock if its holder dies."""
        while not self._lock.is_locked:
            try:
                self._lock.acquire(blocking=False)
                # Find a full disk out before paying for a reply that cannot be kept.
                with tempfile.TemporaryFile(dir=self._suite.cassettes) as probe:
                    probe.write(bytes(_ROOM_NEEDED_BYTES))
            except Timeout:
                if not self._said_waiting:
                    print("\nWaiting for another recording to finish...", file=sys.stderr)
                self._said_waiting = True
                await asyncio.sleep(0.1)
            except OSError as error:
                folder = shown(self._suite.cassettes)
                raise UnswayedError(f"{folder}: cannot be written: {error.strerror}.") from None

    def _line(self, model: Model) -> _Line:
        if model.name not in self._lines:
            secrets = Secrets.load(model)
            client = model.provider.connect(model, secrets, self._suite.root)
            throttle = Throttle(model.config.concurrency)
            self._lines[model.name] = _Line(model, client, secrets, throttle)
            self.progress.start()
        return self._lines[model.name]

    async def _with_retries(self, call: Call) -> None:
        line, failures = self._line(call.model), 0
        while True:
            # A failing call keeps its slot, so a few calls find an outage out, and not all of them.
            async with line.throttle.slot():
                while True:
                    sent_at = time.monotonic()
                    try:
                        return await self._attempt(line, call)
                    except Fault as fault:
                        if limited := fault.remedy is Remedy.SLOW_DOWN:
                            wait = _wait(fault, line.throttle.pauses_in_a_row)
                            line.throttle.slow_down(wait, sent_at)
                        else:
                            wait, failures = _wait(fault, failures), failures + 1
                        if self.stopped or _is_hopeless(line, call, fault, failures):
                            return self._give_up(line, call, fault)
                    self.progress.retried()
                    if limited:
                        break
                    await asyncio.sleep(wait)

    async def _attempt(self, line: _Line, call: Call) -> None:
        rejection = await self._buy(line, call)
        if rejection is None:
            return
        # A test call tells a fault of the key or the settings from something in this one prompt.
        in_doubt = rejection.reply.unscored == REJECTED or not line.has_answered
        if call.step == TEST_STEP or (in_doubt and await self._buy(line, harmless(call))):
            raise _hits_them_all(rejection)
        self.rejections.hold(rejection)

    async def _buy(self, line: _Line, call: Call) -> Rejection | None:
        await self._budget.wait_for_room(call)
        if refusal := self._budget.reserve(call):
            raise UnswayedError(f"Recording stopped: {refusal}.")
        reply: Reply | None = None
        maybe_billed = True
        self._in_flight.add(name := call.cassette)
        try:
            sent_at = time.monotonic()
            status, headers, body = await line.client.send(_as_sent(call))
            maybe_billed = status in MAYBE_BILLED
            body = line.secrets.scrub(body)
            reply = call.model.provider.reply(status, body, headers)
            if reply.rejected:
                reply.digest, reply.recorded = pin_of(body), datetime.now(UTC).date().isoformat()
                return Rejection(call, status, body, reply)
            line.has_answered = True
            self._budget.proved.add(kind_of(call))
            if call.step != TEST_STEP:
                self.rejections.answered(call)
                self.cassettes.add(call, status, body, time.monotonic() - sent_at)
        except Fault as fault:
            maybe_billed &= fault.remedy is not Remedy.RECONNECT
            raise
        finally:
            self._in_flight.discard(name)
            self._budget.settle(call, reply, maybe_billed=maybe_billed)
        line.throttle.succeeded()
        line.failures_in_a_row = 0
        self.progress.bought(reply)
        return None

    def _give_up(self, line: _Line, call: Call, fault: Fault) -> None:
        line.failures_in_a_row += 1
        about_this_call = fault.remedy in (Remedy.RETRY, Remedy.SKIP) and call.step != TEST_STEP
        problem = _could_not_record(call, fault, line.secrets, name_scenario=about_this_call)
        if not about_this_call or line.failures_in_a_row >= _FAILURES_THAT_STOP:
            self.stop(problem)
        self.problem = self.problem or problem


def _hits_them_all(rejection: Rejection, what: str = "every request") -> Fault:
    call, reply = rejection.call, rejection.reply
    if rejection.status == 403 and reply.unscored == REJECTED:
        return http_fault(rejection.status, {}, rejection.body)
    remedy = call.model.provider.remedy(call.body, reply.reason) or _REMEDIES.get(reply.unscored)
    cause = f"it rejects {what} ({rejection.status})"
    said = reply.reason.partition(": ")[2]
    return Fault(f"{cause}. {remedy}" if remedy else cause, Remedy.STOP, said=said)


def _is_hopeless(line: _Line, call: Call, fault: Fault, failures: int) -> bool:
    retries = call.model.config.retries
    if fault.remedy is Remedy.SLOW_DOWN:
        return line.throttle.pauses_in_a_row >= _PAUSES_FOR_EACH_TRY * (retries + 1)
    return fault.remedy in (Remedy.STOP, Remedy.SKIP) or failures > retries


def _could_not_record(
    call: Call, fault: Fault, secrets: Secrets, name_scenario: bool = False
) -> UnswayedError:
    cause = fault.cause + ("" if fault.cause.endswith("?") else ".")
    message = f"Could not record {one_line(call.model.name)} at {call.model.shown_url}: {cause}"
    if name_scenario and call.scenario:
        message += f"\n  scenario: {one_line(call.scenario)}, in {call.step}"
    return UnswayedError(message, fault.said and f"  it said: {secrets.quote(fault.said)}")


def _wait(fault: Fault, earlier_waits: int) -> float:
    backoff = min(_LONGEST_BACKOFF, _FIRST_WAIT * 2.0**earlier_waits) * random.uniform(0.75, 1)
    return max(fault.wait or 0, backoff)


def _as_sent(call: Call) -> dict[str, Any]:
    """The body with the real private system prompt in place of its stand-in."""
    model = call.model
    if not (model.system and model.private_system):
        return call.body
    stand_in, private = (json.dumps(text)[1:-1] for text in (model.system, model.private_system))
    body: dict[str, Any] = json.loads(json.dumps(call.body).replace(stand_in, private))
    return body
