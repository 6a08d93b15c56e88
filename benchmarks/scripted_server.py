"""A scripted loopback server for the chat completions API. No model is involved."""

import asyncio
import json
import threading
import time
from contextlib import suppress
from http import HTTPStatus
from typing import Self

from workload import scripted_completion


class ScriptedServer:
    """Answers after `delay` seconds. Past `per_second` requests a second, it answers 429."""

    def __init__(self, port: int = 0, delay: float = 0, per_second: float | None = None) -> None:
        self.port, self._delay, self._per_second = port, delay, per_second
        self.answered = self.refused = 0
        #: What was asked of it besides completions, as when it stands in for a proxy.
        self.strays: list[str] = []
        self.first_request = self.last_reply = 0.0
        self._tokens, self._refilled = per_second or 0.0, time.perf_counter()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/v1"

    def __enter__(self) -> Self:
        self._loop = asyncio.new_event_loop()
        opening = asyncio.start_server(self._serve, "127.0.0.1", self.port, backlog=512)
        self._server = self._loop.run_until_complete(opening)
        self.port = self._server.sockets[0].getsockname()[1]
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._server.close)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                start, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().lower().split("\r\n")
                headers = dict(line.split(": ", 1) for line in lines if ": " in line)
                request = await reader.readexactly(int(headers.get("content-length", 0)))
                status, extra, body = await self._answer(start, request)
                writer.write(
                    f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\n{extra}"
                    f"content-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n"
                    f"{body}".encode()
                )
        writer.close()

    async def _answer(self, start: str, request: bytes) -> tuple[int, str, str]:
        if not start.startswith("post /v1/chat/completions"):
            self.strays.append(start)
            return 403, "", "{}"
        self.first_request = self.first_request or time.perf_counter()
        if not self._admits():
            self.refused += 1
            return 429, "retry-after: 1\r\n", '{"error": {"message": "Rate limit reached."}}'
        await asyncio.sleep(self._delay)
        self.answered += 1
        self.last_reply = time.perf_counter()
        return 200, "", scripted_completion(json.loads(request))

    def _admits(self) -> bool:
        """A token bucket that holds one second's worth."""
        if self._per_second is None:
            return True
        now = time.perf_counter()
        earned = (now - self._refilled) * self._per_second
        self._tokens, self._refilled = min(self._per_second, self._tokens + earned), now
        admitted = self._tokens >= 1
        self._tokens -= admitted
        return admitted
