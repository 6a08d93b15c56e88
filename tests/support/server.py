"""A scripted loopback server that speaks the three APIs. Its replies are written by the test."""

import json
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    number: int

    @property
    def api(self):
        route = self.path.partition("?")[0].rpartition("/")[2]
        return {"completions": "openai", "responses": "openai-responses"}.get(route, "anthropic")

    @property
    def items(self):
        return self.body.get("messages") or self.body["input"]

    @property
    def turns(self):
        return [turn for turn in self.items if turn.get("role") != "system"]

    @property
    def prompt(self):
        """The last thing that the user said."""
        said = [turn["content"] for turn in self.turns if turn.get("role") == "user"]
        blocks = [b for x in said for b in ([{"text": x}] if isinstance(x, str) else x)]
        return [block["text"] for block in blocks if "text" in block][-1]

    @property
    def results(self):
        """The results of the tools called since the user last spoke."""
        found = []
        for kind, _, text in _events(self):
            found = [] if kind == "user" else found + [text] * (kind == "result")
        return found

    @property
    def is_test_call(self):
        """Whether this is the harmless request by which the recorder tries a model's settings."""
        return self.prompt == 'Reply with the JSON {"ok": true}.'

    @property
    def system(self):
        first = self.items[0]
        return self.body.get("system") or (
            first["content"] if first.get("role") == "system" else ""
        )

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


def _events(request):
    """A conversation of any API as (kind, call id, text): "user", "said", "call" or "result"."""
    for item in request.turns:
        role, content = item.get("role"), item.get("content")
        if role == "tool":
            yield "result", item["tool_call_id"], content
        elif item.get("type") == "function_call_output":
            yield "result", item["call_id"], item["output"]
        elif item.get("type") == "function_call":
            yield "call", item["call_id"], None
        for block in content if isinstance(content, list) and role != "tool" else [{}]:
            if block.get("type") == "tool_result":
                yield "result", block["tool_use_id"], block["content"]
            elif block.get("type") == "tool_use":
                yield "call", block["id"], None
            elif role in ("user", "assistant"):
                yield "user" if role == "user" else "said", None, None
        yield from (("call", each["id"], None) for each in item.get("tool_calls") or ())


_TOOL_KEYS = {
    "openai": {"type", "function"},
    "openai-responses": {"type", "name", "parameters"},
    "anthropic": {"name", "input_schema"},
}
_FOREIGN_KEYS = {"openai": {"echo"}, "anthropic": {"echo", "tool_calls", "tool_call_id"}}


def _signed(api, body):
    """What of a reply with calls must come back unchanged, as items of a later request."""
    if api == "openai":
        return [{k: v for k, v in body["choices"][0]["message"].items() if v is not None}]
    return body.get("output") or [{"role": "assistant", "content": body["content"]}]


def objection(request, issued):
    """Why the real API would reject this request. `issued` is `_signed` by model and call id."""
    if any(_TOOL_KEYS[request.api] - tool.keys() for tool in request.body.get("tools", ())):
        return "A tool is not declared in this API's form."
    if any(
        _FOREIGN_KEYS.get(request.api, _FOREIGN_KEYS["anthropic"]) & x.keys() for x in request.items
    ):
        return "A message has an unknown field."
    if request.api == "anthropic":
        if "max_tokens" not in request.body or request.turns != request.items:
            return "max_tokens is required, and the system prompt is no message."
        if not all(turn["content"] for turn in request.turns):
            return "A message is empty."
    if request.api == "openai" and any(
        turn.get("content") is None and not turn.get("tool_calls") for turn in request.turns
    ):
        return "A message has neither content nor tool calls."
    waiting = set()
    for kind, id, _ in _events(request):
        if kind == "call":
            waiting.add(id)
            if any(item not in request.items for item in issued.get((request.model, id), ())):
                return f"The thinking behind {id} is missing or changed."
        elif kind == "result":
            if id not in waiting:
                return f"There is no call {id} for this result."
            waiting.remove(id)
        elif waiting:
            break
    if waiting:
        return f"These calls have no result: {sorted(waiting)}."
    for first, second in pairwise(request.turns if request.api == "anthropic" else ()):
        if first["role"] == second["role"] == "user" and "tool_result" in json.dumps(second):
            return "All results must be in the one message after the calls."
    return None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        with self.server.lock:
            request = Request(self.path, headers, body, len(self.server.requests))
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
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def url(self, api="openai"):
        return f"http://127.0.0.1:{self.server_port}" + ("" if api == "anthropic" else "/v1")

    def handle_error(self, request, client_address):
        """A client that hangs up is part of some tests."""

    def __exit__(self, *args):
        self.shutdown()
        self.server_close()
