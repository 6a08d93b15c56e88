"""The one door to a model: a cassette if there is one, else the recorder, else a miss."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from .call import Call
from .reply import MISSING, UNKNOWN_STOP, Reply
from .store import Cassettes

if TYPE_CHECKING:
    from .recorder import Recorder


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
        #: Told of each reply that was found or recorded.
        self.on_reply: Callable[[Call, str, Reply], None] | None = None

    async def get(self, call: Call) -> tuple[str, Reply]:
        """The cassette's name, and its reply."""
        name = call.cassette
        reply = found.reply if (found := self.cassettes.find(call, self.pins.get(name))) else None
        if self.recorder:
            reply = reply or await self.recorder.record(call)
            if reply and not reply.rejected:
                self.recorder.rejections.answered(call)
        if reply is None:
            self.missing[name] = call
            return name, Reply(unscored=MISSING)
        if reply.unscored == UNKNOWN_STOP and reply.stop == call.model.config.good_stop:
            reply.count_as_whole()
        if self.on_reply:
            self.on_reply(call, name, reply)
        return name, reply

    def require_complete(self, job: str) -> None:
        recorder = self.recorder
        if recorder and recorder.problem and (self.missing or recorder.left_rejections):
            raise recorder.problem
        if self.missing:
            from .misses import needs_recording

            raise needs_recording(self.cassettes, job, self.missing)
