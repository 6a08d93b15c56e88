"""Sorts an error from a provider: perhaps about one prompt, worth a retry, or a reason to stop."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import Any

from .._util.files import load_json
from .._util.text import one_line
from .reply import MAX_REPLY_BYTES, Reply

LONGEST_WAIT = 120
#: The reason for a rejection in words that are not known here.
REJECTED = "rejected"
#: A request or its reply may have been lost on the way back, after the work was done.
MAYBE_BILLED = (200, 408, 502, 504, 524)
_MAYBE_ABOUT_ONE_PROMPT = (400, 403, 413, 422, 451)
# These only name a rejection. Whether it is stored depends on the other calls: see rejections.py.
_KINDS = {
    "filtered": r"content[_ ](filter|policy|management|exists risk)|invalid_prompt|usage polic"
    r"|flagged|(bio|cyber)_policy|policy_violation",
    "cut off": r"output limit was reached",
    "too long": r"context[_ ](length|window|size|limit)|is too long|above_max_len"
    r"|tokens(, which)? exceeds? the",
}
# No wait mends these, and they are about no one prompt, whatever their status.
_NO_MONEY = {
    "its spending limit is reached": r"spend(ing)?[_ ]limit|specified (workspace )?API usage limit"
    r"|billing[_ ]hard[_ ]limit",
    "its quota or credit is exhausted": r"insufficient_quota|credit balance",
}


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
    #: The provider's or the callable's own words. They may hold a prompt or a secret.
    said: str = ""


def too_large() -> Fault:
    return Fault(f"a reply passed the limit of {MAX_REPLY_BYTES:,} bytes", Remedy.SKIP)


def too_late(timeout: float) -> Fault:
    return Fault(f"it did not answer in time (`timeout` is {timeout:g} seconds)", Remedy.RETRY)


def rejection(status: int, body: str) -> Reply | None:
    """An unscored reply, if this error could be about the one prompt."""
    error = _error_in(body)
    # Only the error's own words, since the rest of the body may repeat the prompt.
    words = " ".join(str(error.get(key) or "") for key in ("message", "code", "type"))
    kind = _named(_KINDS, words)
    # A gateway passes on the status of the server behind it as a code.
    code = error.get("code") if status == 200 else status
    about_one_prompt = code in _MAYBE_ABOUT_ONE_PROMPT or (kind and status == 200)
    if about_one_prompt and not _named(_NO_MONEY, words):
        reason = one_line(f"{status}: {error.get('message') or error.get('code') or ''}", 400)
        return Reply(unscored=kind or REJECTED, reason=reason.rstrip(": "), rejected=True)
    return None


def overflows_alone(cap: int | None, reply: Reply) -> bool:
    """Whether a rejection shows that the token cap leaves no room for any prompt."""
    size = re.search(r"context length is (?:only )?(\d{1,9}) ", reply.reason)
    return bool(cap and size and cap >= int(size[1]))


def http_fault(status: int, headers: Mapping[str, str], body: str) -> Fault:
    if status == 200:
        return Fault("its 200 is not a whole reply", Remedy.RETRY, said=body[:400])
    if 300 <= status < 400:
        return Fault(f"it redirects ({status}). Give its final address", Remedy.STOP)
    if status in (401, 403):
        # Providers quote parts of a wrong key, and a part cannot be recognised to blank it.
        cause = f"it refused the key ({status}). Check `api_key_env` or `headers_env`"
        return Fault(cause, Remedy.STOP)
    said, wait = str(_error_in(body).get("message") or ""), _retry_after(headers)
    if no_money := _named(_NO_MONEY, body):
        cause = no_money
    elif status == 402:
        cause = "its quota or credit is exhausted"
    elif status not in (408, 409, 429) and status < 500:
        cause = "it rejected the request"
    elif wait is not None and wait > LONGEST_WAIT:
        cause = f"it asks for a wait of {wait:,.0f} seconds"
    else:
        remedy = Remedy.SLOW_DOWN if status in (429, 529) else Remedy.RETRY
        return Fault(f"it answered {status}", remedy, wait, said)
    return Fault(f"{cause} ({status})", Remedy.STOP, said=said)


def blocked(error: BaseException | None) -> Fault | None:
    """If the error is, or wraps, what a pytest plugin raises to keep tests off the network."""
    if error is None:
        return None
    if re.search(r"^Socket\w*BlockedError|Network is disabled", f"{type(error).__name__} {error}"):
        cause = "a pytest plugin blocks the network. Record without --block-network, or with "
        return Fault(cause + "--force-enable-socket if it is pytest-socket", Remedy.STOP)
    inner = error.exceptions if isinstance(error, BaseExceptionGroup) else [error.__cause__]
    return next(filter(None, map(blocked, inner)), None)


def _named(wordings: Mapping[str, str], words: str) -> str | None:
    return next((x for x, wording in wordings.items() if re.search(wording, words, re.I)), None)


def _error_in(body: str) -> dict[str, Any]:
    """The error's fields. Servers nest them in several ways, or send plain text."""
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        data = load_json(body)
        data = data[0] if isinstance(data, list) else data
        error = data.get("error") or (data.get("choices") or [{}])[0].get("error") or data
        if isinstance(error, str):
            return {"message": error}
        if isinstance(error.get("detail"), list):  # FastAPI's, which repeats the input.
            return {"message": "; ".join(each["msg"] for each in error["detail"])}
        return {"message": error.get("detail"), **error}
    return {"message": "" if body.lstrip().startswith("{") else body}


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
