"""Posts a turn to a team's own service, and finds the reply in its JSON or its stream of events."""

import asyncio
import json
import logging
import re
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import islice, pairwise
from typing import Any
from urllib.parse import quote, urlsplit

import httpx2

from ..._suite.models import PLACEHOLDER
from ..._util.files import digest, load_json
from ..._util.text import one_line
from ..faults import Fault, Remedy, blocked, http_fault, too_large, too_late
from ..model import Model
from ..reply import MAX_REPLY_BYTES
from ..secrets import Secrets, variable
from ..versions import STATED, UNKNOWN, Facts
from . import Json
from ._app import AppClient, ErrorResponse, Session

_CONNECT_TIMEOUT = 10
_MOST_PATHS_SHOWN = 12
_WHOLE = "."
_EVENTS = "text/event-stream"
# The pieces "1" and "1" are eleven, and not one said twice.
_LONGEST_REPEATED_PIECE = 3
#: What a path leads to where there is nothing, as against null.
_NOTHING: Any = object()


class ServiceClient(AppClient):
    def __init__(self, model: Model, secrets: Secrets) -> None:
        super().__init__()
        self._model, self._config, self._secrets = model, model.config, secrets
        key = {"authorization": f"Bearer {secrets.api_key}"} if secrets.api_key else {}
        self._headers = key | {name.lower(): value for name, value in secrets.headers.items()}
        limits = httpx2.Limits(max_connections=None)
        timeout = httpx2.Timeout(model.config.timeout, connect=_CONNECT_TIMEOUT)
        self._client = httpx2.AsyncClient(timeout=timeout, limits=limits)
        self._has_replied = False
        self._on_close = ExitStack()
        # Below WARNING these log whole URLs and headers.
        for logger in map(logging.getLogger, ("httpx2", "httpcore2")):
            self._on_close.callback(logger.setLevel, logger.level)
            logger.setLevel(max(logging.WARNING, logger.level))

    async def close(self) -> None:
        with self._on_close:
            await self._client.aclose()

    async def facts(self) -> Facts:
        config = self._config
        if config.version_env:
            return {STATED: digest(variable(self._model, config.version_env))}
        if not config.version_url:
            return {STATED: UNKNOWN}
        # The service's credentials go to no other server.
        same_server = urlsplit(config.version_url)[:2] == urlsplit(self._secrets.base_url)[:2]
        headers = {"cache-control": "no-cache"} | (self._headers if same_server else {})
        response, text = await self._fetch(_request("GET", config.version_url, headers))
        if not response.is_success:
            fault = http_fault(response.status_code, response.headers, text)
            cause = f"its version_url answered {response.status_code}"
            raise Fault(cause, fault.remedy, fault.wait, fault.said)
        stated = _at(_parsed(text), config.version) if config.version else text.strip()
        if stated in (_NOTHING, None, "") or _media_type(response) == "text/html":
            raise Fault("its version_url states no version", Remedy.STOP, said=text)
        return {STATED: digest(stated)}

    async def answer(self, messages: list[Json], session: Session) -> object:
        config, secrets = self._config, self._secrets
        url = secrets.base_url.replace("{session}", quote(str(session.id), safe=""))
        body = _filled(config.body, self._values(messages, session))
        # The client's own jar would carry one conversation's cookie into all the others.
        session.cookies = session.cookies or httpx2.Cookies()
        extras = {"params": secrets.query or None, "json": body, "cookies": session.cookies}
        response, text = await self._fetch(_request("POST", url, self._headers, **extras))
        if not response.is_success:
            raise ErrorResponse((response.status_code, response.headers, text))
        session.cookies.extract_cookies(response)
        parts = _parts(response, text)
        reply = self._reply_in(parts)
        if config.session:
            ids = [x for part in parts if (x := _at(part, config.session)) not in (_NOTHING, None)]
            if session.is_new and not ids:
                raise self._lacks("session", config.session, parts)
            session.id = ids[-1] if ids else session.id
        self._has_replied = True
        return reply

    def _values(self, messages: list[Json], session: Session) -> dict[str, Any]:
        """Of the placeholders. Nothing of a conversation is dropped for want of a place."""
        asked = self._config.placeholders
        system = "\n\n".join(x["content"] for x in messages if x["role"] == "system")
        turns = [x for x in messages if x["role"] != "system"]
        unsendable = {
            "a system prompt": system and "system" not in asked,
            "a tool's result": turns[-1]["role"] != "user",
            "turns that the service did not take part in": turns[1:] and session.is_new,
        }
        for what in filter(unsendable.get, unsendable) if "messages" not in asked else ():
            remedy = '"{messages}"' + (
                ', or "{session}" if it keeps state' if "session" not in asked and turns[1:] else ""
            )
            raise Fault(f"its `body` has no place for {what}. Give it {remedy}", Remedy.STOP)
        unmade = self._config.session and session.is_new
        values = {"text": turns[-1]["content"], "messages": messages, "system": system}
        return values | {"session": _NOTHING if unmade else session.id}

    async def _fetch(self, request: httpx2.Request) -> tuple[httpx2.Response, str]:
        content = bytearray()
        try:
            async with asyncio.timeout(self._config.timeout):
                response = await self._client.send(request, stream=True)
                try:
                    async for chunk in response.aiter_bytes():
                        content += chunk
                        if len(content) > MAX_REPLY_BYTES:
                            raise too_large()
                finally:
                    await response.aclose()
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            what = "its version_url" if request.method == "GET" else "it"
            cause = f"{what} cannot be reached. Is the server up?"
            raise blocked(error) or Fault(cause, Remedy.RECONNECT, said=str(error)) from None
        except (TimeoutError, httpx2.TimeoutException):
            raise too_late(self._config.timeout) from None
        except (OSError, httpx2.HTTPError) as error:
            raise Fault("the connection failed", Remedy.RETRY, said=str(error)) from None
        return response, content.decode(response.encoding or "utf-8", errors="replace")

    def _reply_in(self, parts: list[Any]) -> object:
        path = self._config.reply
        found = [_at(x, path) if path else x if isinstance(x, str) else _NOTHING for x in parts]
        if not (found := [x for x in found if x is not _NOTHING]):
            raise self._lacks("reply", path, parts)
        if all(isinstance(x, str | None) for x in found):
            return _joined([x for x in found if x])
        last = next(x for x in reversed(found) if x is not None)
        first = last[0] if isinstance(last, list) and last else last
        is_message = isinstance(first, dict) and first.keys() & {"role", "tool_calls"}
        return last if is_message else json.dumps(last, ensure_ascii=False)

    def _lacks(self, key: str, path: str | None, parts: list[Any]) -> Fault:
        """Once the path has worked, the fault is this response's, and not the config's."""
        paths = dict.fromkeys(islice((x for part in parts for x in _paths(part)), 1000))
        cause = f"its response has nothing at {one_line(path)}" if path else "its response is JSON"
        remedy = Remedy.RETRY if self._has_replied else Remedy.STOP
        said = f"fields: {', '.join([*paths][:_MOST_PATHS_SHOWN]) or 'none'}"
        return Fault(f"{cause}. Set `{key}` to the path of the {key}", remedy, said=said)


def _request(method: str, url: str, headers: dict[str, str], **extras: Any) -> httpx2.Request:
    usual = {"user-agent": "unswayed", "accept": "application/json, text/event-stream, */*"}
    return httpx2.Request(method, url, headers=usual | headers, **extras)


def _filled(template: Any, values: dict[str, Any]) -> Any:
    """A string that is one placeholder becomes its value. A key whose value is unmade goes."""
    if isinstance(template, dict):
        pairs = ((key, _filled(each, values)) for key, each in template.items())
        return {key: value for key, value in pairs if value is not _NOTHING}
    if isinstance(template, list):
        return [x for each in template if (x := _filled(each, values)) is not _NOTHING]
    if not isinstance(template, str):
        return template
    if alone := PLACEHOLDER.fullmatch(template):
        return values[alone[1]]

    def spelled(placeholder: re.Match[str]) -> str:
        value = "" if values[placeholder[1]] is _NOTHING else values[placeholder[1]]
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    return PLACEHOLDER.sub(spelled, template)


def _media_type(response: httpx2.Response) -> str:
    return str(response.headers.get("content-type", "")).partition(";")[0].strip().lower()


def _parts(response: httpx2.Response, text: str) -> list[Any]:
    """The JSON of a response, or of each of its events. What is not JSON stays text."""
    if (media_type := _media_type(response)) == "text/html":
        raise Fault("it sent a web page. Check `url`, and its login", Remedy.STOP, said=text[:400])
    if media_type == _EVENTS:
        pieces = [*_events(response, text)]
    else:
        by_line = media_type.endswith(("ndjson", "jsonl", "jsonlines"))
        pieces = [x for x in text.split("\n") if x.strip()] if by_line else [text]
    parts = [*map(_parsed, pieces)]
    is_json = "json" in media_type or any(isinstance(x, dict) for x in parts)
    if is_json and pieces and parts[-1] is pieces[-1] and pieces[-1].lstrip().startswith("{"):
        raise Fault("its response is cut short", Remedy.RETRY, said=pieces[-1][-400:])
    for part in parts:
        if isinstance(part, dict) and part.get("error"):
            raise Fault("its response reports an error", Remedy.RETRY, said=str(part["error"]))
    return parts


def _events(response: httpx2.Response, stream: str) -> Iterator[str]:
    # The last event counts even if no blank line ends it.
    whole = httpx2.Response(200, headers={"content-type": _EVENTS}, text=f"{stream}\n\n")
    whole.request = response.request
    for event in httpx2.EventSource(whole, max_event_size=None):
        if event.event == "error":
            raise Fault("its stream reports an error", Remedy.RETRY, said=event.data)
        if event.data not in ("", "[DONE]"):
            yield event.data


def _parsed(text: str) -> Any:
    """A bare number or word is as likely to be a piece of the reply, so it stays text."""
    with suppress(ValueError, RecursionError):
        if isinstance(value := load_json(text), dict | list | str):
            return value
    return text


def _joined(pieces: list[str]) -> str:
    """Events hold what is new, or all so far. The last may hold the whole again."""
    *earlier, last = pieces or [""]
    grows = all(later.startswith(each) for each, later in pairwise(pieces))
    is_whole = len(last) > _LONGEST_REPEATED_PIECE and (grows or "".join(earlier) == last)
    return last if is_whole else "".join(pieces)


def _at(value: Any, path: str) -> Any:
    for key in path.split(".") if path != _WHOLE else ():
        try:
            value = value[int(key) if isinstance(value, list) else key]
        except (LookupError, TypeError, ValueError):
            return _NOTHING
    return value


def _paths(value: Any, above: str = "") -> Iterator[str]:
    if isinstance(value, dict | list) and above.count(".") < _MOST_PATHS_SHOWN:
        for key, each in value.items() if isinstance(value, dict) else enumerate(value[:1]):
            yield from _paths(each, f"{above}.{key}")
    elif above:
        yield above[1:]
