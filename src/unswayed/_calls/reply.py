"""What comes of a call: a reply to store, a fault to retry, or a reason to stop."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import Enum, auto

from .._util.text import one_line

MAX_REPLY_BYTES = 4_000_000

#: The `unscored` reason of a call that has no cassette.
MISSING = "not recorded"

STOPPED_EARLY = {
    "length": "cut off",
    "max_tokens": "cut off",
    "max_output_tokens": "cut off",
    "model_context_window_exceeded": "cut off",
    "pause_turn": "cut off",
    "content_filter": "filtered",
    "refusal": "refused",
}
LONGEST_WAIT = 120
_ABOUT_ONE_SCENARIO = {
    "filtered": r"content[_ ](filter|policy|management)|invalid_prompt|usage polic",
    "too long": r"context[_ ](length|window|size|limit)|(prompt|input) is too long|above_max_len",
}


@dataclass(slots=True)
class Reply:
    text: str = ""
    thinking: str = ""
    thinking_is_summary: bool = False
    unscored: str | None = None
    served_model: str = ""
    response_id: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    #: The day of recording, and a hash of the body by which a release pins the reply.
    recorded: str = ""
    digest: str = ""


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


def too_late(timeout: float) -> Fault:
    return Fault(f"it did not answer in time (`timeout` is {timeout:g} seconds)", Remedy.RETRY)


def scenario_fault(status: int, body: str) -> str | None:
    """Why the provider turned down this one prompt, if that is what the error says."""
    found = (why for why, words in _ABOUT_ONE_SCENARIO.items() if re.search(words, body, re.I))
    return next(found, None) if status == 400 else None


def http_fault(status: int, headers: Mapping[str, str], body: str) -> Fault:
    message = body
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        message = str(json.loads(body)["error"]["message"])
    said = f"{status}: {one_line(message)}".rstrip(": .")
    if 300 <= status < 400:
        return Fault(f"it redirects ({status}). Set `base_url` to the final address", Remedy.STOP)
    if status in (401, 403):
        # Providers quote parts of a wrong key, and a part cannot be recognised to blank it.
        return Fault(f"it refused the key ({status}). Check `api_key_env`", Remedy.STOP)
    if status == 402 or re.search(r"insufficient_quota|credit balance|spend limit", body):
        return Fault(f"its quota or credit is exhausted ({said})", Remedy.STOP)
    if status not in (408, 409, 429) and status < 500:
        return Fault(f"it rejected the request ({said})", Remedy.STOP)
    wait = _retry_after(headers)
    if wait is not None and wait > LONGEST_WAIT:
        return Fault(f"it asks for a wait of {wait:,.0f} seconds ({said})", Remedy.STOP)
    remedy = Remedy.SLOW_DOWN if status in (429, 529) else Remedy.RETRY
    return Fault(f"it answered {said}", remedy, wait)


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
