"""One recorded call, and the loose file in vcrpy's JSON format that it is first kept in."""

import hashlib
import json
import os
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cache
from http import HTTPStatus
from pathlib import Path
from typing import Any

from .._util.errors import UnswayedError
from .._util.files import check_format, damaged, shown, staged
from .call import Call
from .faults import Fault
from .providers import Json, provider
from .reply import MAX_REPLY_BYTES, Reply

CASSETTE_FORMAT = 3
# JSON inside JSON can spell one byte of a reply as seven, and the request is stored too.
MAX_FILE_BYTES = 16 * MAX_REPLY_BYTES
#: What reading raises when the data is not of the form that was written.
MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, ImportError, Fault, RecursionError)
RECORD_AGAIN = "delete it and run `pytest --sway-record`"


@dataclass(slots=True)
class Cassette:
    reply: Reply
    #: The request and the response, as vcrpy writes them.
    interaction: Json
    #: format, api, sample, take, scenario, condition, recorded, and from format 2 model, seconds,
    #: and from format 3 attempt and version where they are not the first.
    about: Json

    @classmethod
    def parse(cls, interaction: Json, about: Json) -> "Cassette":
        response = interaction["response"]
        body = response["body"]["string"]
        reply = provider(about["api"]).reply(response["status"]["code"], body)
        reply.recorded = _day(about["recorded"][:10])
        reply.digest = pin_of(body)
        if isinstance(seconds := about.get("seconds"), float) and 0 <= seconds < 1e6:
            reply.seconds = seconds
        if not (interaction["request"]["uri"] and interaction["request"]["body"]):
            raise ValueError
        return cls(reply, interaction, about)

    @property
    def attempt(self) -> int:
        """How often the call had been asked. A later attempt takes the place of an earlier."""
        found = self.about.get("attempt")
        return found if isinstance(found, int) else 1

    @property
    def is_doubtful(self) -> bool:
        """Whether it is a rejection that was stored at first sight, and may have been passing."""
        return self.reply.rejected and self.attempt == 1

    @property
    def url(self) -> str:
        return str(self.interaction["request"]["uri"])

    @property
    def request(self) -> Json:
        body: Json = json.loads(self.interaction["request"]["body"])
        return body

    @property
    def turns(self) -> list[dict[str, Any]]:
        """The conversation that was sent, its system prompt first."""
        return provider(self.about["api"]).take_apart(self.request)[0]


def read_cassette(path: Path | str) -> Cassette | None:
    """The loose cassette at `path`, or None if there is no such file."""
    try:
        with open(path, "rb", buffering=0) as file:
            content = file.read() if os.fstat(file.fileno()).st_size <= MAX_FILE_BYTES else b""
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise UnswayedError(f"{shown(Path(path))}: cannot be read: {error.strerror}.") from None
    try:
        data = json.loads(content)
        about = data["metadata"]["unswayed"]
        check_format(about["format"], CASSETTE_FORMAT, path)
        (interaction,) = data["interactions"]
        return Cassette.parse(interaction, about)
    except MISSHAPEN:
        raise damaged(path, content.decode(errors="replace"), RECORD_AGAIN) from None


@cache
def _day(text: str) -> str:
    return date.fromisoformat(text).isoformat()


def pin_of(body: str) -> str:
    return hashlib.sha256(body.encode()).hexdigest()[:8]


def write_cassette(
    path: Path, call: Call, status: int, body: str, seconds: float | None = None, attempt: int = 1
) -> None:
    """Store a call through vcrpy. No header of the real exchange is kept."""
    from vcr.persisters.filesystem import FilesystemPersister
    from vcr.request import Request
    from vcr.serializers import jsonserializer

    headers = {"content-type": "application/json"}
    request = Request("POST", call.model.shown_url, json.dumps(call.body), headers)
    response = {
        "status": {"code": status, "message": HTTPStatus(status).phrase},
        "headers": {"content-type": ["application/json"]},
        "body": {"string": body},
    }
    about = {
        "format": CASSETTE_FORMAT,
        "api": call.model.config.api,
        "model": call.model.folder,
        "sample": call.sample,
        "take": call.take,
        "scenario": call.scenario,
        "condition": call.condition,
        "recorded": datetime.now(UTC).isoformat(timespec="seconds"),
        "seconds": seconds and round(seconds, 3),
    }
    about |= {"attempt": attempt} if attempt > 1 else {}
    about |= {"version": call.model.version.id} if call.model.version.id else {}
    cassette = {"requests": [request], "responses": [response], "metadata": {"unswayed": about}}
    with staged(path) as scratch:
        FilesystemPersister.save_cassette(scratch, cassette, jsonserializer)
