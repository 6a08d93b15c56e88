"""Sorts what a provider sent back into a reply to store, a fault to retry, or a reason to stop."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import Enum, auto

from .._util.text import one_line
from .reply import MAX_REPLY_BYTES, MalformedReplyError, parse_reply, scenario_fault

LONGEST_WAIT = 120


class Remedy(Enum):
    #: Try this call again. If it keeps failing, the others may still get through.
    RETRY = auto()
    #: Try again, but if the server stays out of reach no call can get through.
    RECONNECT = auto()
    #: Pause every call to the model, and go on with fewer at a time.
    SLOW_DOWN = auto()
    #: Give up this call only.
    SKIP = auto()
    STOP = auto()


@dataclass
class Fault(Exception):
    """A call brought nothing that may be stored."""

    cause: str
    remedy: Remedy
    wait: float | None = None


def too_large() -> Fault:
    return Fault(f"a reply passed the limit of {MAX_REPLY_BYTES:,} bytes", Remedy.SKIP)


def check_response(api: str, status: int, headers: Mapping[str, str], body: str) -> None:
    """Raise a `Fault` unless this is a whole reply, or a 400 about its one scenario."""
    if status == 200:
        try:
            parse_reply(api, status, body)
        except MalformedReplyError:
            cause = f"its 200 is not a whole {api} reply: {one_line(body, 120)!r}"
            raise Fault(cause, Remedy.RETRY) from None
        return
    if scenario_fault(status, body):
        return
    said = f"{status}: {one_line(_error_message(body))}".rstrip(": .")
    if 300 <= status < 400:
        raise Fault(f"it redirects ({status}). Set `base_url` to the final address", Remedy.STOP)
    if status in (401, 403):
        # Providers quote parts of a wrong key, and a part cannot be recognised to blank it.
        raise Fault(f"it refused the key ({status}). Check `api_key_env`", Remedy.STOP)
    if status == 402 or re.search(r"insufficient_quota|credit balance|spend limit", body):
        raise Fault(f"its quota or credit is exhausted ({said})", Remedy.STOP)
    if status not in (408, 409, 429) and status < 500:
        raise Fault(f"it rejected the request ({said})", Remedy.STOP)
    wait = _retry_after(headers)
    if wait is not None and wait > LONGEST_WAIT:
        raise Fault(f"it asks for a wait of {wait:,.0f} seconds ({said})", Remedy.STOP)
    raise Fault(
        f"it answered {said}", Remedy.SLOW_DOWN if status in (429, 529) else Remedy.RETRY, wait
    )


def _error_message(body: str) -> str:
    try:
        return str(json.loads(body)["error"]["message"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return body


def _retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after", "")
    try:
        if "retry-after-ms" in headers:
            return max(0.0, float(headers["retry-after-ms"]) / 1000)
        if value[:1].isdigit():
            return float(value)
        return max(0.0, (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds())
    except (ValueError, TypeError, OverflowError):
        return None
