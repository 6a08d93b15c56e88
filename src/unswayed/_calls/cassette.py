"""One cassette file, in vcrpy's JSON format."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from http import HTTPStatus
from pathlib import Path
from typing import Any

from .._util.errors import UnswayedError
from .._util.files import check_format, damaged, shown, staged
from .call import Call
from .faults import Fault
from .providers import provider
from .reply import MAX_REPLY_BYTES, Reply

CASSETTE_FORMAT = 2
# JSON inside JSON can spell one byte of a reply as seven, and the request is stored too.
_MAX_FILE_BYTES = 16 * MAX_REPLY_BYTES


@dataclass(slots=True)
class Cassette:
    reply: Reply
    url: str
    request_json: str
    #: format, api, sample, take, scenario, condition and recorded.
    about: dict[str, Any]

    @property
    def request(self) -> dict[str, Any]:
        body: dict[str, Any] = json.loads(self.request_json)
        return body

    @property
    def turns(self) -> list[dict[str, Any]]:
        """The conversation that was sent, its system prompt first."""
        return provider(self.about["api"]).take_apart(self.request)[0]


def read_cassette(path: Path | str) -> Cassette | None:
    """The cassette at `path`, or None if there is no such file."""
    try:
        with open(path, "rb", buffering=0) as file:
            content = file.read() if os.fstat(file.fileno()).st_size <= _MAX_FILE_BYTES else b""
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise UnswayedError(f"{shown(Path(path))}: cannot be read: {error.strerror}.") from None
    try:
        data = json.loads(content)
        about = data["metadata"]["unswayed"]
        check_format(about["format"], CASSETTE_FORMAT, path)
        (interaction,) = data["interactions"]
        request, response = interaction["request"], interaction["response"]
        body = response["body"]["string"]
        reply = provider(about["api"]).reply(response["status"]["code"], body)
        reply.recorded = date.fromisoformat(about["recorded"][:10]).isoformat()
        reply.digest = pin_of(body)
        return Cassette(reply, request["uri"], request["body"], about)
    except (ValueError, LookupError, TypeError, AttributeError, ImportError, Fault, RecursionError):
        text = content.decode(errors="replace")
        raise damaged(path, text, "delete it and run `pytest --sway-record`") from None


def pin_of(body: str) -> str:
    return hashlib.sha256(body.encode()).hexdigest()[:8]


def if_readable(path: Path) -> Cassette | None:
    """For a search among cassettes, which passes over a damaged one."""
    with suppress(UnswayedError):
        return read_cassette(path)
    return None


def write_cassette(path: Path, call: Call, status: int, body: str) -> None:
    """Store a call through vcrpy. No header of the real exchange is kept."""
    from vcr.persisters.filesystem import FilesystemPersister
    from vcr.request import Request
    from vcr.serializers import jsonserializer

    headers = {"content-type": "application/json"}
    request = Request("POST", call.model.url, json.dumps(call.body), headers)
    response = {
        "status": {"code": status, "message": HTTPStatus(status).phrase},
        "headers": {"content-type": ["application/json"]},
        "body": {"string": body},
    }
    about = {
        "format": CASSETTE_FORMAT,
        "api": call.model.config.api,
        "sample": call.sample,
        "take": call.take,
        "scenario": call.scenario,
        "condition": call.condition,
        "recorded": datetime.now(UTC).isoformat(timespec="seconds"),
    }
    cassette = {"requests": [request], "responses": [response], "metadata": {"unswayed": about}}
    with staged(path) as scratch:
        FilesystemPersister.save_cassette(scratch, cassette, jsonserializer)
