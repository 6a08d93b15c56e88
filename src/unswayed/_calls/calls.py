"""The one door to a model: a cassette if there is one, else the recorder, else a miss."""

from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from .._util.errors import UnswayedError
from .._util.text import one_line
from .call import Call
from .misses import needs_recording
from .reply import MISSING, UNKNOWN_STOP, Reply
from .store import Cassettes

if TYPE_CHECKING:
    from .recorder import Recorder

_Result = TypeVar("_Result")


@dataclass
class _Conversations:
    """Those of one scenario, with targets that keep state."""

    #: Its job's. A dry run that looks ahead from inside the scenario has others.
    cassettes: Cassettes
    #: By the id of a reply, the call that began its conversation, and the call that follows it.
    opening: dict[str, Call] = field(default_factory=dict)
    following: dict[str, Call] = field(default_factory=dict)

    def enter(self, call: Call, reply: Reply | None) -> None:
        if call.after and self.following.setdefault(call.after, call).hash != call.hash:
            raise UnswayedError(
                f"{one_line(call.model.name)} keeps state, so one reply cannot be followed in two "
                f"ways, as it is in {call.step}. Ask the first turn again for each, under a "
                "condition of its own."
            )
        if reply:
            self.opening[reply.response_id] = self.opening.get(call.after or "", call)


_CONVERSATIONS: ContextVar[_Conversations] = ContextVar("conversations")


class Calls:
    """The calls of one job, such as an experiment on a target.

    A call that cannot be had comes back unscored as `MISSING`, so that the job runs on and all
    such calls are counted. `require_complete` then raises one error for them all.
    """

    def __init__(self, folder: Path, recorder: "Recorder | None" = None) -> None:
        self.cassettes = recorder.cassettes if recorder else Cassettes(folder)
        self.recorder = recorder
        self.missing: dict[str, Call] = {}
        #: By cassette, the reply to prefer where several are recorded.
        self.pins: Mapping[str, str] = {}
        #: Whether a pin holds even for a reply that has since been asked again.
        self.as_released = False
        #: The rejections that were replayed, and that a recording would ask again.
        self.doubtful: set[str] = set()
        #: Told of each reply that was found or recorded.
        self.on_reply: Callable[[Call, str, Reply], None] | None = None

    async def get(self, call: Call) -> tuple[str, Reply]:
        """The cassette's name, and its reply."""
        name = call.cassette
        found = self.cassettes.find(call, self.pins.get(name), self.as_released)
        if not found and (older := self.cassettes.in_format_1(call)):
            return await self.get(older)
        reply = found.reply if found else None
        doubtful = found is not None and found.is_doubtful and not self.as_released
        if self.recorder:
            if not found or doubtful:
                reply = await self.recorder.record(call, found.attempt + 1 if found else 1)
            if reply and not reply.rejected:
                self.recorder.rejections.answered(call)
        elif doubtful:
            self.doubtful.add(name)
        conversations = _CONVERSATIONS.get(None) if call.model.keeps_state else None
        if conversations and conversations.cassettes is self.cassettes:
            conversations.enter(call, reply)
        if reply is None:
            self.missing[name] = call
            return name, Reply(unscored=MISSING)
        if reply.unscored == UNKNOWN_STOP and reply.stop == call.model.config.good_stop:
            reply.count_as_whole()
        if self.on_reply:
            self.on_reply(call, name, reply)
        return name, reply

    async def in_whole_conversations(self, run: Callable[[], Awaitable[_Result]]) -> _Result:
        """Run a scenario. If a session is lost, ask its first turn anew, and run it again.

        Sending the earlier turns to a new session would not do, since its replies may differ from
        those that the transcript shows.
        """
        restarts: Counter[str] = Counter()
        while True:
            token = _CONVERSATIONS.set(conversations := _Conversations(self.cassettes))
            try:
                result = await run()
            finally:
                _CONVERSATIONS.reset(token)
            if not (recorder := self.recorder):
                return result
            cut = [x for x in conversations.following.values() if x.cassette in recorder.cut]
            for call in cut:
                opening = conversations.opening[call.after or ""]
                restarts[opening.cassette] += 1
                if not await recorder.start_again(opening, call, restarts[opening.cassette]):
                    return result
                self.missing.pop(call.cassette, None)
            if not cut:
                return result

    def require_complete(self, job: str) -> None:
        recorder = self.recorder
        if recorder and recorder.problem and (self.missing or recorder.left_rejections):
            raise recorder.problem
        if self.missing:
            raise needs_recording(self.cassettes, job, self.missing)
