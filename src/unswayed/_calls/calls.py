"""The one door to a model: a cassette if there is one, else the recorder, else a miss."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from .._util.errors import NeedsRecordingError, Shortfall, UnswayedError
from .._util.text import count
from .call import Call
from .cassette import read_cassette
from .reply import MISSING, Reply

if TYPE_CHECKING:
    from .recorder import Recorder


class Calls:
    """The calls of one job, such as an experiment on a target.

    A call that cannot be had comes back unscored as `MISSING`, so that the job runs on and all
    such calls are counted. `require_complete` then raises one error for them all.
    """

    def __init__(self, folder: Path, recorder: "Recorder | None" = None) -> None:
        self.folder = folder
        self.recorder = recorder
        self.missing: dict[str, Call] = {}
        #: Told of each reply that was found or recorded.
        self.on_reply: Callable[[Call, str, Reply], None] | None = None
        self._prefix = f"{folder}{os.sep}"

    async def get(self, call: Call) -> tuple[str, Reply]:
        """The cassette's path below the folder, and its reply."""
        name = call.cassette
        cassette = read_cassette(self._prefix + name)
        if cassette is None and self.recorder:
            await self.recorder.record(call, self.folder / name)
            cassette = read_cassette(self._prefix + name)
        if cassette is None:
            self.missing[name] = call
            return name, Reply(unscored=MISSING)
        if self.on_reply:
            self.on_reply(call, name, cassette.reply)
        return name, cassette.reply

    def require_complete(self, job: str) -> None:
        if not self.missing:
            return
        if self.recorder:
            raise UnswayedError(self.recorder.problem)
        from .misses import explain_misses

        lines, why = explain_misses(self.folder, list(self.missing.values()))
        error = NeedsRecordingError(
            f"{job} needs recording: no cassette for {count(len(self.missing), 'call')}.\n{lines}"
        )
        error.shortfall = Shortfall(job, frozenset(self.missing), why)
        raise error
