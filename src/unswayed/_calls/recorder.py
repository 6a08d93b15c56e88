"""Makes live calls and stores them. Nothing else in the package can spend money."""

import asyncio
import json
import random
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any, Self, TypeVar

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
from .proofs import TEST_STEP, kind_of, proofs
from .providers import Client, client_of
from .providers._app import AppClient
from .rejections import Rejection, Rejections
from .reply import Reply
from .secrets import Secrets
from .store import Cassettes
from .throttle import Throttle
from .versions import FILE, PRIVATE, Facts, Versions, normal

_Result = TypeVar("_Result")
LOCK_FILE = ".recording.lock"
_FIRST_WAIT = 0.5
_LONGEST_BACKOFF = 30
# One prompt can fail by itself. This many in a row mean that the provider is down.
_FAILURES_THAT_STOP = 3
# Rate limits are mostly by the minute, so by default the pauses must add up to more than one.
_PAUSES_FOR_EACH_TRY = 2
_ROOM_NEEDED_BYTES = 256 * 1024
_PAST_THE_PILOT = "If only the first few scenarios are at fault, add --sway-no-pilot"
_EVEN_THE_ANSWERED = "even a request that it answered before, as a passing block would"
_REMEDIES: dict[str | None, str] = {
    "too long": "Lower the token cap in `params`, or give the server a longer context",
    "cut off": "Raise the token cap in `params`",
}


class _Abandoned(Exception):
    """The call is given up, or its session is gone. The recorder has noted which."""


@dataclass
class _Line:
    """The connection to one model."""

    model: Model
    client: Client
    secrets: Secrets
    throttle: Throttle
    versions: Versions
    failures_in_a_row: int = 0
    lost_conversations: int = 0
    has_sold: bool = False
    #: Whether the latest call was a control that was answered.
    is_proved: bool = False


class Recorder:
    """An async context manager. Once stopped it starts no call, but stores those in flight."""

    def __init__(
        self,
        suite: Suite,
        budget: Budget,
        progress: Progress | None = None,
        served: dict[str, str] | None = None,
    ) -> None:
        """served: by shelf, the model that each reply must come from, or "" for the first one."""
        self._served = {} if served is None else served
        self._suite = suite
        self._budget = budget
        self.progress = progress or Progress("", 0)
        self._lock = FileLock(suite.cassettes / LOCK_FILE)
        self._lines: dict[str, _Line] = {}
        self._underway: dict[str, asyncio.Task[None]] = {}
        self._kept: dict[str, Model] = {}
        self._in_flight: set[str] = set()
        self._said_waiting = False
        self._proving = asyncio.Lock()
        self.cassettes = Cassettes(suite.cassettes)
        self.rejections = Rejections()
        #: Lists calls that are still to come, so that their models can be tried before any is paid.
        self.foresee: Callable[[], Awaitable[Iterable[Call]]] | None = None
        #: Whether some rejections could not be stored, since they hit every prompt.
        self.left_rejections = False
        #: The cassettes of turns whose session is gone, and the fault that lost it, if one did.
        self.cut: dict[str, Fault | None] = {}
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
                for model in (*(x.model for x in self._lines.values()), *self._kept.values()):
                    self.cassettes.pack(model)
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

    async def record(self, call: Call, attempt: int = 1) -> Reply | None:
        """Try to get a reply and store it, paying for each attempt at most once."""
        name = call.cassette
        if name not in self._underway and name not in self.rejections.held:
            if self.stopped:
                return None
            task = self._underway[name] = asyncio.create_task(self._record(call, attempt))
            task.add_done_callback(lambda _: self._underway.pop(name))
        if name in self._underway:
            # A paid call must finish even if the scenario that asked for it is cancelled.
            await asyncio.wait([task := self._underway[name]])
            if not task.cancelled():
                task.result()  # pytest-timeout raises wherever the program happens to be.
        found = self.rejections.held.get(name) or self.cassettes.find(call)
        return found.reply if found and found.attempt >= attempt else None

    async def keep(self, call: Call, body: str) -> None:
        """Store a result that cost nothing to get, in place of any that differs."""

        def is_kept() -> bool:
            return bool((found := self.cassettes.find(call)) and found.reply.digest == pin_of(body))

        if self.stopped or is_kept():
            return
        await self._take_turn()
        if not is_kept():
            found = self.cassettes.find(call)
            self.cassettes.add(call, 200, body, attempt=found.attempt + 1 if found else 1)
            self._kept[call.model.name] = call.model

    async def start_again(self, opening: Call, cut: Call, restarts: int) -> bool:
        """Ask a conversation's first turn anew, in a session that can go on."""
        line, fault = self._line(cut.model), self.cut.pop(cut.cassette, None)
        # A session that an earlier run left behind uses up no retry.
        if restarts > cut.model.config.retries + (fault is None):
            fault = fault or Fault("its conversation keeps being cut short", Remedy.SKIP)
            problem = _could_not_record(cut, fault, line.secrets, name_scenario=True)
            self.problem = self.problem or problem
            line.lost_conversations += 1
            if line.lost_conversations >= _FAILURES_THAT_STOP:
                self.stop(problem)
            return False
        found = self.cassettes.find(opening)
        return await self.record(opening, found.attempt + 1 if found else 1) is not None

    async def test(self, call: Call) -> Reply:
        """The reply to a test call, which is not stored."""
        with self._or_stop(call):
            return await self._test(call)
        raise self.problem or asyncio.CancelledError

    async def facts(self, model: Model) -> Facts:
        """What an app says of its own version."""
        with self._or_stop(call := Call(model, TEST_STEP, {})):
            if isinstance(client := self._line(model).client, AppClient):
                return await self._with_retries(call, client.facts)
            return {}
        raise self.problem or asyncio.CancelledError

    def bought_from(self) -> list[Model]:
        return [line.model for line in self._lines.values() if line.has_sold]

    @contextmanager
    def _or_stop(self, call: Call) -> Iterator[None]:
        try:
            yield
        except _Abandoned:
            pass
        except UnswayedError as error:
            self.stop(error)
        except Exception as error:
            # As a traceback, with pytest's arguments and locals, it would show the keys.
            fault = Fault(f"{type(error).__name__} was raised", Remedy.STOP, said=str(error))
            fault = error if isinstance(error, Fault) else blocked(error) or fault
            self.stop(_could_not_record(call, fault, Secrets.load(call.model)))

    async def _record(self, call: Call, attempt: int) -> None:
        with self._or_stop(call):
            await self._take_turn()
            if (found := self.cassettes.find(call)) and found.attempt >= attempt:
                return
            await self._prove_others(call)
            self._line(call.model)
            self.progress.start()
            if isinstance(await self._ask(call, attempt), Rejection):
                await self._ask_alone(call, attempt + 1)

    async def _ask_alone(self, call: Call, attempt: int) -> None:
        """A block on the account, or another call in flight, can cause a rejection too."""
        line = self._line(call.model)
        async with line.throttle.alone() as throttle:
            control = self.rejections.control(call)
            if not line.is_proved:
                await self._test(control, throttle)
            outcome = await self._ask(call, attempt, throttle)
            if isinstance(outcome, Rejection):
                await self._test(control, throttle)
                line.is_proved = True
                self.rejections.hold(outcome)

    async def _test(self, call: Call, throttle: Throttle | None = None) -> Reply:
        if isinstance(outcome := await self._ask(call, 1, throttle), Rejection):
            has_answered = self.rejections.has_answered(call)
            raise _hits_them_all(outcome, _EVEN_THE_ANSWERED if has_answered else "every request")
        return outcome

    async def _ask(
        self, call: Call, attempt: int, throttle: Throttle | None = None
    ) -> Reply | Rejection:
        return await self._with_retries(call, partial(self._buy, call, attempt), throttle)

    async def _prove_others(self, first: Call) -> None:
        async with self._proving:
            foresee, self.foresee = self.foresee, None
            for test in proofs([first, *await foresee()], self._budget.proved) if foresee else ():
                self._line(test.model)
                # A callable takes no settings that it could refuse, so importing it is the proof.
                if test.model.provider.is_remote:
                    with self._or_stop(test):
                        await self._test(test)
                if self.stopped:
                    raise _Abandoned

    def _store_rejections(self, was_stopped: bool) -> None:
        for each in self.rejections.held.values():
            if self.rejections.is_particular(each):
                self.cassettes.add(each.call, each.status, each.body, attempt=each.attempt)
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
        if model.restored:
            raise UnswayedError(
                f"{one_line(model.name)} cannot be asked as it was: its files, its private system "
                "prompt, its version or its take has changed since the release."
            )
        if model.name not in self._lines:
            secrets = Secrets.load(model)
            client = client_of(model.provider)(model, secrets)
            throttle = Throttle(model.config.concurrency)
            versions = Versions(self._suite.cassettes, model.notes_key)
            self._lines[model.name] = _Line(model, client, secrets, throttle, versions)
        # It may have been opened to learn the version.
        (line := self._lines[model.name]).model = model
        return line

    async def _with_retries(
        self, call: Call, send: Callable[[], Awaitable[_Result]], throttle: Throttle | None = None
    ) -> _Result:
        line, failures = self._line(call.model), 0
        throttle = throttle or line.throttle
        while True:
            # A failing call keeps its slot, so a few calls find an outage out, and not all of them.
            async with throttle.slot():
                while True:
                    sent_at = time.monotonic()
                    try:
                        result = await send()
                    except Fault as fault:
                        if limited := fault.remedy is Remedy.SLOW_DOWN:
                            wait = _wait(fault, throttle.pauses_in_a_row)
                            throttle.slow_down(wait, sent_at)
                        else:
                            wait, failures = _wait(fault, failures), failures + 1
                        if self.stopped or _is_hopeless(throttle, call, fault, failures):
                            self._give_up(line, call, fault)
                            raise _Abandoned from None
                        last_fault = fault
                    else:
                        throttle.succeeded()
                        return result
                    self.progress.retried()
                    if limited:
                        break
                    await asyncio.sleep(wait)
                    self._require_session(line, call, last_fault)

    def _require_session(self, line: _Line, call: Call, fault: Fault | None = None) -> None:
        if call.after and isinstance(line.client, AppClient) and call.after not in line.client.open:
            self.cut[call.cassette] = fault
            raise _Abandoned

    async def _buy(self, call: Call, attempt: int) -> Reply | Rejection:
        self._require_session(line := self._line(call.model), call)
        await self._budget.wait_for_room(call)
        if refusal := self._budget.reserve(call):
            raise UnswayedError(f"Recording stopped: {refusal}.")
        reply: Reply | None = None
        maybe_billed, line.is_proved = True, False
        self._in_flight.add(name := call.cassette)
        try:
            sent_at = time.monotonic()
            status, headers, body = await line.client.send(_as_sent(call))
            seconds, maybe_billed = time.monotonic() - sent_at, status in MAYBE_BILLED
            body = line.secrets.scrub(body)
            reply = call.model.provider.reply(status, body, headers)
            self._note_version(line)
            if reply.rejected:
                reply.digest, reply.recorded = pin_of(body), datetime.now(UTC).date().isoformat()
                return Rejection(call, status, body, reply, attempt)
            self._budget.proved.add(kind_of(call))
            if call.step != TEST_STEP:
                self._require_one_model(call, reply)
                self.rejections.answered(call)
                self.cassettes.add(call, status, body, seconds, attempt)
                line.has_sold = True
        except Fault as fault:
            maybe_billed &= fault.remedy is not Remedy.RECONNECT
            raise
        finally:
            self._in_flight.discard(name)
            self._budget.settle(call, reply, maybe_billed=maybe_billed)
        line.failures_in_a_row = 0
        self.progress.bought(reply)
        return reply

    def _note_version(self, line: _Line) -> None:
        """Before a reply is stored, so that none is ever kept without what it rests on."""
        if isinstance(line.client, AppClient):
            model, traces = line.model, line.client.traces()
            # In the first version `depends_on` answers for its own files, as it always has.
            listed = [] if model.version.id else [*map(normal, model.files)]
            covered = {kind + name for name in listed for kind in (FILE, PRIVATE)}
            facts = {x: value for x, value in traces.facts.items() if x not in covered}
            line.versions.note(model.version, facts, traces.written, model.files)

    def _require_one_model(self, call: Call, reply: Reply) -> None:
        shelf, served = call.model.shelf, reply.served_model
        if served and shelf in self._served:
            self._served[shelf] = self._served[shelf] or served
            if served != self._served[shelf]:
                cause = (
                    f"{one_line(self._served[shelf])} answered, and then {one_line(served)}. The "
                    "next recording asks afresh if it has moved. If its name is meant to reach "
                    "several models, set router = true"
                )
                raise Fault(cause, Remedy.RETRY)

    def _give_up(self, line: _Line, call: Call, fault: Fault) -> None:
        line.failures_in_a_row += 1
        about_this_call = fault.remedy in (Remedy.RETRY, Remedy.SKIP) and call.step != TEST_STEP
        problem = _could_not_record(call, fault, line.secrets, name_scenario=about_this_call)
        if not about_this_call or line.failures_in_a_row >= _FAILURES_THAT_STOP:
            self.stop(problem)
        self.problem = self.problem or problem


def _hits_them_all(rejection: Rejection, what: str) -> Fault:
    call, reply = rejection.call, rejection.reply
    if rejection.status == 403 and reply.unscored == REJECTED:
        return http_fault(rejection.status, {}, rejection.body)
    remedy = call.model.provider.remedy(call.body, reply.reason) or _REMEDIES.get(reply.unscored)
    cause = f"it rejects {what} ({rejection.status})"
    said = reply.reason.partition(": ")[2]
    return Fault(f"{cause}. {remedy}" if remedy else cause, Remedy.STOP, said=said)


def _is_hopeless(throttle: Throttle, call: Call, fault: Fault, failures: int) -> bool:
    retries = call.model.config.retries
    if fault.remedy is Remedy.SLOW_DOWN:
        return throttle.pauses_in_a_row >= _PAUSES_FOR_EACH_TRY * (retries + 1)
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
