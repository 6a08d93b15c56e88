"""The cassette folder: the one place that knows where a recording is kept."""

from pathlib import Path

from .call import Call
from .cassette import Cassette, read_cassette, write_cassette
from .faults import overflows_alone
from .prices import reply_cap


class Cassettes:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def find(self, call: Call) -> Cassette | None:
        found = self.read(call.cassette)
        # Format 1 stored this fault of the setup as if it were about the prompt.
        if found and found.reply.rejected and overflows_alone(reply_cap(call.body), found.reply):
            return None
        return found

    def read(self, name: str, pin: str | None = None) -> Cassette | None:
        """The cassette that a trial or a pin names. With `pin`, only if it holds that reply."""
        found = read_cassette(f"{self.folder}/{name}")
        return found if found and pin in (None, found.reply.digest) else None

    def add(self, call: Call, status: int, body: str) -> None:
        write_cassette(self.folder / call.cassette, call, status, body)
