"""Sends one request through the provider's own SDK, and hands back the raw response."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import import_module
from operator import attrgetter
from typing import Any

import httpx2

from ..faults import Fault, Remedy, blocked, too_large, too_late
from ..model import Model
from ..prices import asked_tier
from ..prompt_cache import as_billed
from ..reply import MAX_REPLY_BYTES
from ..secrets import Secrets
from . import Response

_CONNECT_TIMEOUT = 10
# A call at half price may wait this long for its turn.
_FLEX_TIMEOUT = 900
# Below WARNING these log whole URLs, response headers and request bodies.
_TALKATIVE_LOGGERS = ("httpx2", "httpcore2", "openai", "anthropic")
_SAY_WHO_PAYS = ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID")


@dataclass
class _ErrorResponse(Exception):
    """Carries a response past the SDK, which would read an error's body with no limit."""

    response: Response


class SdkClient:
    def __init__(self, model: Model, secrets: Secrets) -> None:
        self._model, self._timeout = model, model.config.timeout
        if asked_tier(model) == "flex" and "timeout" not in model.config.model_fields_set:
            self._timeout = _FLEX_TIMEOUT
        # Imported with its variables in place, since the project around us may use it too.
        api = model.provider
        package, client_class = api.sdk_client.split(".")
        self._sdk = import_module(package)
        with _without_sdk_variables(keep=_SAY_WHO_PAYS if secrets.own_server else ()):
            self._client = getattr(self._sdk, client_class)(
                base_url=secrets.base_url,
                api_key=secrets.api_key or "none",
                default_headers=secrets.headers,
                default_query=secrets.query,
                timeout=httpx2.Timeout(self._timeout, connect=_CONNECT_TIMEOUT),
                # The recorder retries, so that all calls slow down together.
                max_retries=0,
                # A redirect would take the headers and the prompt to an address that is not hashed.
                http_client=self._sdk.DefaultAsyncHttpxClient(
                    follow_redirects=False, event_hooks={"response": [_raise_unless_200]}
                ),
                **api.sdk_settings,
            )
        self._create = attrgetter(api.sdk_resource)(self._client).with_streaming_response.create
        self._required = ["model", api.turns_key, *api.defaults({})]
        self._on_close = ExitStack()
        for logger in map(logging.getLogger, _TALKATIVE_LOGGERS):
            self._on_close.callback(logger.setLevel, logger.level)
            logger.setLevel(max(logging.WARNING, logger.level))

    async def send(self, body: dict[str, Any]) -> Response:
        body = as_billed(self._model, self._model.provider.as_accepted(body))
        arguments = {key: body[key] for key in self._required}
        # As extra_body, parameters that the SDK does not know are sent as given too.
        arguments["extra_body"] = {k: v for k, v in body.items() if k not in arguments}
        try:
            async with asyncio.timeout(self._timeout), self._create(**arguments) as response:
                return response.status_code, response.headers, await _text(response.iter_bytes())
        except (_ErrorResponse, OSError, httpx2.HTTPError, self._sdk.APIConnectionError) as error:
            cause = (isinstance(error, self._sdk.APIConnectionError) and error.__cause__) or error
        reason = str(cause) or type(cause).__name__
        if isinstance(cause, _ErrorResponse):
            return cause.response
        if known := cause if isinstance(cause, Fault) else blocked(cause):
            raise known
        if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout):
            raise Fault("it cannot be reached. Is the server up?", Remedy.RECONNECT, said=reason)
        if isinstance(cause, TimeoutError | httpx2.TimeoutException):
            raise too_late(self._timeout)
        raise Fault("the connection failed", Remedy.RETRY, said=reason)

    async def close(self) -> None:
        with self._on_close:
            await self._client.close()


@contextmanager
def _without_sdk_variables(keep: tuple[str, ...]) -> Iterator[None]:
    """An SDK's constructor takes addresses, keys and headers from these, unasked and unhashed."""
    names = [x for x in os.environ if x.startswith(("OPENAI_", "ANTHROPIC_")) and x not in keep]
    hidden = {name: os.environ.pop(name) for name in names}
    try:
        yield
    finally:
        os.environ.update(hidden)


async def _raise_unless_200(response: httpx2.Response) -> None:
    if response.status_code != 200:
        body = await _text(response.aiter_bytes())
        raise _ErrorResponse((response.status_code, response.headers, body))


async def _text(chunks: AsyncIterator[bytes]) -> str:
    content = bytearray()
    async for chunk in chunks:
        content += chunk
        if len(content) > MAX_REPLY_BYTES:
            raise too_large()
    return content.decode(errors="replace")
