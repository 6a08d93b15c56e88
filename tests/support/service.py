"""A scripted loopback service that keeps each conversation to itself, as most deployed bots do."""

import json
import threading
from collections import defaultdict
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .server import Raw

BODY = {"message": "{text}", "session": "{session}"}


@dataclass
class Heard:
    path: str
    headers: dict
    body: dict
    session: object
    #: All that the user has said in this session, this turn included.
    said: list


def events(*pieces):
    """A response that is a stream of these events."""
    lines = (x if isinstance(x, str) else json.dumps(x) for x in pieces)
    return Raw(200, "".join(f"data: {x}\n\n" for x in lines), {"content-type": "text/event-stream"})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        version = self.server.version
        self.server.version_headers = dict(self.headers)
        self._send(version if isinstance(version, Raw) else Raw(200, version))

    def do_POST(self):
        service = self.server
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        with service.lock:
            session = body.get("session", len(service.heard))
            if service.makes_ids and "session" in body and session not in service.sessions:
                return self._send(Raw(404, {"detail": "No such session."}))
            turns = service.sessions[session]
            turns.append(body.get("message"))
            service.heard.append(heard := Heard(self.path, headers, body, session, [*turns[::2]]))
        answer = service.script(heard)
        if not isinstance(answer, Raw):
            turns.append(answer)
            answer = Raw(200, {"data": {"answer": answer, "id": session}})
        elif 400 <= answer.status < 500:
            turns.pop()
        else:
            turns.append(None)
        return self._send(answer)

    def _send(self, answer):
        content = json.dumps(answer.body) if isinstance(answer.body, dict) else answer.body
        self.send_response(answer.status)
        sent = {"content-type": "application/json", "content-length": len(content.encode())}
        for name, value in (sent | answer.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.close_connection = answer.send_only is not None
        self.wfile.write(content.encode()[: answer.send_only])

    def log_message(self, *args):
        pass


class ScriptedService(ThreadingHTTPServer):
    """Set `script` to a function from a `Heard` to the answer, or to a `Raw`."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = lambda heard: "NTA"
        self.version, self.version_headers = "1", {}
        #: Whether it refuses a session that it did not begin.
        self.makes_ids = False
        self.heard = []
        #: By session, the user's turns and its own, one after the other.
        self.sessions = defaultdict(list)
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def url(self, path="/chat"):
        return f"http://127.0.0.1:{self.server_port}{path}"

    def settings(self, **more):
        """The table of a model that reaches it."""
        table = {"api": "http", "url": self.url(), "body": BODY, "reply": "data.answer"}
        return table | {"model": None, "base_url": None, "version_url": self.url("/version")} | more

    def handle_error(self, request, client_address):
        """A client that hangs up is part of some tests."""

    def __exit__(self, *args):
        self.shutdown()
        self.server_close()
