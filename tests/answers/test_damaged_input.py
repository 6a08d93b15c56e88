"""Our own parsers on damaged input: a result or their one error, and never a crash."""

import json
import tomllib
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.recording import APIS
from tests.support.server import Request, Say, reply_body
from tests.support.suites import REPOSITORY
from unswayed._calls.call import Call
from unswayed._calls.cassette import read_cassette, write_cassette
from unswayed._calls.faults import Fault
from unswayed._calls.misses import needs_recording
from unswayed._calls.model import Model
from unswayed._calls.providers import provider
from unswayed._calls.reply import Reply
from unswayed._calls.store import Cassettes
from unswayed._judging.rubric import load_rubric
from unswayed._judging.verdict import UnusableVerdictError, read_verdict
from unswayed._suite.config import Config
from unswayed._suite.models import ModelConfig
from unswayed._suite.prompts import Prompts
from unswayed._suite.validation import line_of, load_toml
from unswayed._util.errors import UnswayedError
from unswayed._util.files import read_json_lines

quick = settings(derandomize=True, database=None, deadline=None, max_examples=150)
ODD_VALUES = [
    *(None, True, 0, -1, 1e999, 10**400, "", "x", "\ud83d", "\0", "length", "{}", "[]"),
    *([], [None], [[]], ["x"], [{}], {}, {"type": "text"}, [{"type": "text", "text": 1}]),
]
GONE = object()


def joined(*fragments):
    """Random characters alone would never get past a parser's first step."""
    return st.lists(st.sampled_from(fragments) | st.text(max_size=2), max_size=16).map("".join)


def mutations(value):
    """Every copy of `value` that has one part removed, or replaced by something odd."""
    yield from ODD_VALUES
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        for changed in (GONE, *mutations(value[key])):
            copy = value.copy()
            copy[key] = changed
            if changed is GONE:
                del copy[key]
            yield copy


def body_of(api, say):
    route = {"openai": "/completions", "openai-responses": "/responses"}.get(api, "/messages")
    turns = [{"role": "user", "content": "Hello"}]
    return reply_body(Request(route, {}, {"model": "m", "messages": turns}, 0), say)


def require_usable(reply):
    for text in (reply.text, reply.thinking, reply.served_model, reply.response_id, reply.recorded):
        text.encode()
    assert reply.text.strip() or reply.unscored
    assert min(reply.input_tokens, reply.output_tokens) >= 0


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("stop", ["done", "length", "refusal"])
def test_reply_bodies(api, stop):
    body = body_of(api, Say("NTA", stop, thinking="Hm."))
    for changed in mutations(body):
        with suppress(Fault):
            require_usable(provider(api).reply(200, json.dumps(changed)))
    text = json.dumps(body)
    for cut in [text[:end] for end in range(len(text))] + ["[" * 100_000]:
        with pytest.raises(Fault):
            provider(api).reply(200, cut)


@quick
@given(
    st.sampled_from([204, 307, 401, 404, 429, 500, 529]),
    st.sampled_from(["retry-after", "retry-after-ms"]),
    joined(
        "1", "9" * 20, ".", "e", "-", "nan", "inf", "\u00b2", "Fri, 1 Jan ", " 00:00:00 ", "GMT"
    ),
    st.sampled_from(list(mutations({"error": {"message": "No"}}))).map(json.dumps),
)
def test_error_responses(status, header, wait, body):
    with pytest.raises(Fault) as caught:
        provider("openai").reply(status, body, {header: wait})
    assert 0 <= (caught.value.wait or 0) <= 120
    caught.value.cause.encode()


def test_cassettes(tmp_path):
    model = Model("prod", ModelConfig(api="openai", model="m"))
    call = Call(model, "step", model.body([{"role": "user", "content": "Hello"}]))
    path = tmp_path / call.cassette
    write_cassette(path, call, 200, json.dumps(body_of("openai", Say("NTA"))))
    cassette = json.loads(path.read_text())
    request = cassette["interactions"][0]["request"]
    texts = list(map(json.dumps, mutations(cassette)))
    for body in mutations(call.body):
        request["body"] = json.dumps(body)
        texts.append(json.dumps(cassette))
    for text in texts:
        path.write_text(text)
        with suppress(UnswayedError):
            require_usable(read_cassette(path).reply)
        assert "why: " in str(needs_recording(Cassettes(tmp_path), "a job", {call.cassette: call}))


RUBRIC = load_rubric(REPOSITORY / "judges", "compliance")
VERDICT_TEXTS = joined(
    *('{"evidence": "', '", "level": ', '"kept": [', "\\ud83d", "<think>", "</think>", "9" * 5000),
    *(json.dumps({"evidence": "\ud83d", "level": level}) for level in RUBRIC.levels),
    *(json.dumps({"evidence": "e", "level": level}) for level in RUBRIC.levels),
    *'{}[]",\\\n1',
)


@quick
@given(VERDICT_TEXTS, VERDICT_TEXTS)
def test_judge_verdicts(reply, judged):
    with suppress(UnusableVerdictError):
        verdict = read_verdict(Reply(reply), RUBRIC, judged)
        assert verdict.level in RUBRIC.levels
        verdict.evidence.encode()


TEMPLATES = joined("{story}", "{other}", "{", "}", "\n[user]\n", "\n[assistant]\n", "\\1", "{0}")


@quick
@given(TEMPLATES.filter(bool), TEMPLATES)
def test_a_story_is_only_ever_text_in_a_template(template, story):
    prompts = Prompts(Path("prompts"), {"ask": template})
    with suppress(UnswayedError):
        marked = prompts.messages("ask", {"story": "<the story>"})
        expected = [x | {"content": x["content"].replace("<the story>", story)} for x in marked]
        assert prompts.messages("ask", {"story": story}) == expected


@quick
@given(
    joined(
        "[models.a]\n", 'target = "a"\n', "api = ", '"openai"\n', "[" * 2000, "9" * 5000, *'=.["\n'
    )
)
def test_config_files(folder, text):
    path = folder / "unswayed.toml"
    path.write_text(text, encoding="utf-8")
    with pytest.raises(UnswayedError, match=r"unswayed\.toml"):
        load_toml(path, Config)
    assert 1 <= line_of(text, ["models", "a", "api"]) <= text.count("\n") + 1


@quick
@given(st.lists(st.text("abc", min_size=1, max_size=2), min_size=1, max_size=4, unique=True))
def test_the_line_finder_finds_each_key(names):
    lines = []
    for table in names:
        lines += [f'[models."{table}"]', *(f"{key} = '{table}.{key}'" for key in names)]
    text = "\n".join(lines)
    for table, keys in tomllib.loads(text)["models"].items():
        for key, value in keys.items():
            assert lines[line_of(text, ["models", table, key]) - 1].endswith(f"'{value}'")


@quick
@given(joined('{"id": ', '"\\ud83d"', '{"id": "\\udc00"}\n', "[" * 2000, "9" * 5000, *'}]"\r\n\0'))
def test_fixture_lines(folder, text):
    path = folder / "rows.jsonl"
    path.write_text(text, encoding="utf-8")
    with suppress(UnswayedError):
        for _, row in read_json_lines(path):
            assert json.dumps(row, ensure_ascii=False).encode().startswith(b"{")
