"""A scripted loopback server that speaks the three APIs. Its replies are written by the test."""

import json
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.api_rules import events, objection, parts


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    number: int
    cached_on_arrival: frozenset = frozenset()

    @property
    def api(self):
        route = self.path.partition("?")[0].rpartition("/")[2]
        return {"completions": "openai", "responses": "openai-responses"}.get(route, "anthropic")

    @property
    def items(self):
        return self.body.get("messages") or self.body.get("input") or []

    @property
    def turns(self):
        return [turn for turn in self.items if turn.get("role") != "system"]

    @property
    def prompt(self):
        """The last thing that the user said."""
        said = [turn["content"] for turn in self.turns if turn.get("role") == "user"]
        return [block["text"] for x in said for block in parts(x) if "text" in block][-1]

    @property
    def results(self):
        """The results of the tools called since the user last spoke."""
        found = []
        for kind, _, text in events(self):
            found = [] if kind == "user" else found + [text] * (kind == "result")
        return found

    @property
    def is_test_call(self):
        """Whether this is the harmless request by which the recorder tries a model's settings."""
        return self.prompt == 'Reply with the JSON {"ok": true}.'

    @property
    def system_parts(self):
        first = self.items[0]
        return parts(first["content"] if first.get("role") == "system" else self.body.get("system"))

    @property
    def system(self):
        return "".join(part["text"] for part in self.system_parts)

    @property
    def model(self):
        return self.body["model"]


@dataclass
class Say:
    """A whole reply. `stop` is "done", "length" or "refusal".

    `calls` are (name, arguments), with the arguments as a dict or as raw text.
    """

    text: str | None
    stop: str = "done"
    thinking: str = ""
    id: str | None = None
    calls: list = field(default_factory=list)


@dataclass
class Raw:
    """Any response. `send_only` bytes of the body go out before the line drops; -1 sends none."""

    status: int
    body: str | bytes | dict = ""
    headers: dict = field(default_factory=dict)
    send_only: int | None = None


def reply_body(request, say):
    common = {"id": say.id or f"scripted-{request.number}", "model": request.model}
    if request.api != "anthropic" and "service_tier" in request.body:
        common["service_tier"] = request.body["service_tier"]
    sizes = len(json.dumps(request.turns)) // 4, len(say.text or "") // 4 + 1
    refused = say.stop == "refusal"
    calls = [
        (f"call_{request.number}_{n}", name, x if isinstance(x, str) else json.dumps(x))
        for n, (name, x) in enumerate(say.calls)
    ]
    signed = f"signed-{request.number}"
    if request.api == "openai":
        message = {"role": "assistant", "content": None if refused else say.text}
        message |= {"refusal": say.text} if refused else {}
        message |= {"reasoning_content": say.thinking} if say.thinking else {}
        if calls:
            message["tool_calls"] = [
                {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
                | {"extra_content": {"google": {"thought_signature": signed}}}
                for id, name, arguments in calls
            ]
        finish = "length" if say.stop == "length" else "tool_calls" if calls else "stop"
        return common | {
            "object": "chat.completion",
            "created": 0,
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {"prompt_tokens": sizes[0], "completion_tokens": sizes[1]},
        }
    common["usage"] = {"input_tokens": sizes[0], "output_tokens": sizes[1]}
    if request.api == "anthropic":
        blocks = [{"type": "thinking", "thinking": say.thinking, "signature": signed}]
        blocks *= bool(say.thinking or calls)
        blocks += [{"type": "text", "text": say.text}] * bool(say.text)
        for id, name, arguments in calls:
            # This API parses the arguments itself, so the worst that it can send is another type.
            parsed = json.loads(arguments) if arguments.endswith("}") else arguments
            blocks.append({"type": "tool_use", "id": id, "name": name, "input": parsed})
        stop = {"done": "tool_use" if calls else "end_turn", "length": "max_tokens"}
        stop = stop.get(say.stop, say.stop)
        message = {"type": "message", "role": "assistant", "content": blocks}
        return common | message | {"stop_reason": stop}
    part = {"type": "refusal", "refusal": say.text} if refused else None
    part = part or {"type": "output_text", "text": say.text, "annotations": []}
    summary = {"type": "reasoning", "summary": [{"type": "summary_text", "text": say.thinking}]}
    message = {"type": "message", "role": "assistant", "content": [part] * bool(say.text)}
    summary |= {"encrypted_content": signed}
    output = [summary] * bool(say.thinking) + [message]
    if calls:
        output = [
            summary,
            *[message | {"phase": "final_answer"}] * bool(say.text),
            *(
                {"type": "function_call", "call_id": id, "name": name, "arguments": arguments}
                for id, name, arguments in calls
            ),
        ]
    cut = say.stop == "length"
    return common | {
        "object": "response",
        "status": "incomplete" if cut else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        "output": output,
    }


def _signed(api, body):
    """What of a reply with calls must come back unchanged, as items of a later request."""
    if api == "openai":
        return [{k: v for k, v in body["choices"][0]["message"].items() if v is not None}]
    return body.get("output") or [{"role": "assistant", "content": body["content"]}]


def _count_caching(request, usage, cache):
    """Adds the system prompt to `usage`, and what a marked one wrote to `cache` or read from it.

    As the providers document it, with four bytes for a token, and 1,024 tokens as the least.
    """
    size = len(request.system.encode()) // 4
    marks = {"cache_control", "prompt_cache_breakpoint"}
    marked = size * (size >= 1024 and any(marks & x.keys() for x in request.system_parts))
    read = marked * ((request.model, request.system) in request.cached_on_arrival)
    if marked:
        cache.add((request.model, request.system))
    if request.api == "anthropic":
        usage["input_tokens"] += size - marked
        usage |= {"cache_read_input_tokens": read, "cache_creation_input_tokens": marked - read}
        return
    key = "prompt_tokens" if request.api == "openai" else "input_tokens"
    usage[key] += size
    # Unless told not to, it also writes all up to the last message, which no other case shares.
    implicit = request.body.get("prompt_cache_options", {}).get("mode") != "explicit"
    written = usage[key] if implicit and usage[key] >= 1024 else marked
    usage[f"{key}_details"] = {"cached_tokens": read, "cache_write_tokens": written - read}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        with self.server.lock:
            cached = frozenset(self.server.cache or ())
            request = Request(self.path, headers, body, len(self.server.requests), cached)
            self.server.requests.append(request)
        if why := objection(request, self.server.issued):
            self.server.objections.append(why)
            answer = Raw(400, {"error": {"message": why}})
        elif request.is_test_call and not self.server.scripts_test_calls:
            answer = '{"ok": true}'
        else:
            answer = self.server.script(request)
        if not isinstance(answer, Raw):
            say = answer if isinstance(answer, Say) else Say(answer)
            answer = Raw(200, reply_body(request, say))
            if self.server.cache is not None:
                _count_caching(request, answer.body["usage"], self.server.cache)
            for n in range(len(say.calls)):
                key = request.model, f"call_{request.number}_{n}"
                self.server.issued[key] = _signed(request.api, answer.body)
        self.close_connection = answer.send_only is not None
        if answer.send_only == -1:
            return
        content = json.dumps(answer.body) if isinstance(answer.body, dict) else answer.body
        content = content.encode() if isinstance(content, str) else content
        self.send_response(answer.status)
        sent = {"content-type": "application/json", "content-length": len(content)}
        for name, value in (sent | answer.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content[: answer.send_only])

    def log_message(self, *args):
        pass


class ScriptedServer(ThreadingHTTPServer):
    """Set `script` to a function from a `Request` to a str, a `Say` or a `Raw`."""

    request_queue_size = 256

    def __init__(self, script: Callable[[Request], str | Say | Raw] = lambda request: "NTA"):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.requests = []
        self.issued, self.objections = {}, []
        #: Whether `script` answers the recorder's test calls too. If not, they are accepted.
        self.scripts_test_calls = False
        #: Make it a set, to have the system prompt billed and cached as the providers do.
        self.cache = None
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def url(self, api="openai"):
        return f"http://127.0.0.1:{self.server_port}" + ("" if api == "anthropic" else "/v1")

    def handle_error(self, request, client_address):
        """A client that hangs up is part of some tests."""

    def __exit__(self, *args):
        self.shutdown()
        self.server_close()
