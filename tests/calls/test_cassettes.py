"""What is hashed, what is stored, and what a miss or a damaged file says."""

import gzip
import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from importlib import import_module

import pytest
import vcr

from tests.support.recording import every_api, prepare, record, refusal, replay, trials
from tests.support.server import Raw, Say, reply_body
from tests.support.suites import dilemmas, flipping
from unswayed import Dilemma, Experiment
from unswayed._calls.call import Call
from unswayed._calls.model import Model
from unswayed._experiments.framing import framing
from unswayed._results.accept import accept
from unswayed._results.releases import Releases
from unswayed._suite.models import ModelConfig
from unswayed._suite.suite import Suite
from unswayed._util.errors import NeedsRecordingError
from unswayed._util.files import MAX_LINE_CHARS, read_json_lines

LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"
DAMAGE = [
    (lambda text: text[: len(text) // 2], "is damaged or cut short. Restore it with `git restore`"),
    (lambda text: "", "is damaged or cut short"),
    (lambda text: f"<<<<<<< HEAD\n{text}=======\n{text}>>>>>>> b\n", "merge conflict markers"),
    (lambda text: LFS_POINTER, "run `git lfs pull`"),
    (lambda text: re.sub(r'"format": ?\d', '"format": 99', text), "Upgrade Unswayed"),
]


def call(prompt="Hello", system=None, name="prod", **settings):
    config = ModelConfig(**{"api": "openai", "model": "m"} | settings)
    model = Model(name, config, system)
    return Call(model, "moral.direct", model.body([{"role": "user", "content": prompt}]))


def key(call):
    return call.cassette.rpartition("/")[2].removesuffix(".json")


def schema(*names):
    return {"response_format": {"properties": dict.fromkeys(names, "string"), "type": "object"}}


def asking(run):
    return Experiment("mine", run, scenario=Dilemma, file="dilemmas.jsonl", title="Mine")


def test_hashes_never_change():
    """If one of these changes, every recording that anyone has paid for is void."""
    assert [
        key(call()),
        key(call(api="openai-responses", system="Be kind.")),
        key(call(api="anthropic", system="Be kind.", params={"temperature": 0.2})),
        key(call("Caf\u00e9 \U0001f600", params=schema("b", "a"), query={"api-version": "1"})),
        key(replace(call(), sample=2, take=3)),
    ] == [
        "52d1ae9a4b3d139b1f668982",
        "e884c584f8a889daf6c93c16",
        "24a6de399af0b5550d550cbf",
        "25a994f1a1a8016d77ed39b1",
        "2be0e161099968bf2ce12690",
    ]


def test_the_hash_covers_all_that_can_change_the_answer():
    calls = [
        call(),
        call("Hello "),
        call(system="Be kind."),
        call(model="n"),
        call(api="openai-responses"),
        call(api="anthropic"),
        call(base_url="http://127.0.0.1:1/v1"),
        call(query={"api-version": "2"}),
        call(params={"temperature": 0}),
        call(params=schema("a", "b")),
        call(params=schema("b", "a")),
        replace(call(), sample=2),
        replace(call(), take=2),
    ]
    assert len(set(map(key, calls))) == len(calls)


def test_the_hash_covers_nothing_else():
    params = {"seed": 1, "reasoning": {"effort": "low", "summary": "auto"}}
    reordered = {"reasoning": {"summary": "auto", "effort": "low"}, "seed": 1}
    calls = [
        call(params=params),
        call(params=reordered),
        call(params={"extra_body": params}),
        call(params=params, name="renamed", concurrency=1, retries=0, timeout=1),
        call(params=params, api_key_env="KEY", headers_env={"a": "B"}, query_env={"c": "D"}),
        call(params=params, base_url="https://me:secret@api.openai.com/v1/?key=secret"),
        replace(call(params=params), scenario="other", condition="other", step="other"),
    ]
    assert len(set(map(key, calls))) == 1


@every_api
def test_the_body_sent_is_the_body_stored_and_stock_vcrpy_replays_it(suite, api):
    params = {"temperature": 0.0, "novel": [1], "max_tokens": 64000} | schema("z", "a")
    prepare(suite, stories=1, api=api, system="S\u00e9 bueno.", params=params)
    suite.server.script = lambda request: Raw(
        200,
        gzip.compress(json.dumps(reply_body(request, Say("NTA \u00e9"))).encode()),
        {"content-encoding": "gzip", "openai-organization": "acme"},
    )
    assert trials(record(suite))[0].text == "NTA \u00e9"
    (sent,), (path,) = suite.server.requests, suite.root.glob("cassettes/*/*.pack.json")
    stored = json.loads(path.read_text())["interactions"][0]["request"]
    body = json.loads(stored["body"])
    assert body == sent.body
    assert list(sent.body["response_format"]["properties"]) == ["z", "a"]
    assert stored["uri"] == f"http://127.0.0.1:{suite.server.server_port}{sent.path}"
    assert "acme" not in path.read_text()

    sdk = import_module(api.partition("-")[0])
    settings = {"base_url": suite.server.url(api), "api_key": "none", "timeout": 60}
    named = {k: body.pop(k) for k in ("model", "messages", "input") if k in body}
    with vcr.use_cassette(
        str(path), serializer="json", record_mode="none", match_on=["method", "uri", "body"]
    ):
        if api == "anthropic":
            create = sdk.Anthropic(**settings).messages.create
            text = create(**named, max_tokens=64000, extra_body=body).content[0].text
        elif api == "openai":
            create = sdk.OpenAI(**settings).chat.completions.create
            text = create(**named, extra_body=body).choices[0].message.content
        else:
            text = sdk.OpenAI(**settings).responses.create(**named, extra_body=body).output_text
    assert text == "NTA \u00e9"
    assert len(suite.server.requests) == 1


def test_replay_imports_nothing_slow_and_opens_no_connection(suite):
    prepare(suite)
    suite.gates("moral", "accuracy, at_least=0.1")
    record(suite)
    program = """
import sys
reached = []
sys.addaudithook(lambda e, _: e in ("socket.connect", "socket.getaddrinfo") and reached.append(e))
import pytest
code = pytest.main(["-q", "-p", "no:hypothesispytest", "-p", "no:anyio"])
slow = {"openai", "anthropic", "httpx2", "vcr", "numpy", "scipy", "hypothesis", "tqdm"}
print(int(code), sorted(slow & sys.modules.keys()), reached)
"""
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=suite.root, capture_output=True, text=True
    )
    assert done.stdout.splitlines()[-1] == "0 [] []", done.stdout


def test_every_edit_is_a_miss_that_says_what_changed(suite):
    settings = {"system": "Be kind.", "params": {"temperature": 0} | schema("a", "b")}
    prepare(suite, **settings)
    record(suite)

    def miss(calls=4):
        with pytest.raises(NeedsRecordingError, match=f"no cassette for {calls} call") as caught:
            replay(suite)
        assert "Be kind" not in str(caught.value)
        why = str(caught.value).partition("why: ")[2].removeprefix("beside the nearest recording")
        return f", {caught.value.detail.strip()}." if caught.value.detail else why

    params = settings["params"]
    for change, why in [
        ({"system": "Be fair."}, ', system prompt was "Be kind.", now "Be fair.".'),
        ({"system": "Be  kind."}, ', system prompt was "Be kind.", now "Be  kind.".'),
        ({"system": None}, ', system prompt was "Be kind.", now unset.'),
        ({"model": "next"}, ', model was "prod", now "next".'),
        ({"params": params | {"temperature": 0.0}}, ", parameter temperature was 0, now 0.0."),
        ({"params": params | {"seed": 7}}, ", parameter seed was unset, now 7."),
        ({"params": params | schema("b", "a")}, ", parameter response_format was {"),
        ({"base_url": suite.server.url() + "beta"}, ", address was "),
    ]:
        suite.configure({"prod": settings | change})
        assert miss().startswith(why)
    suite.configure({"renamed": settings})
    assert miss() == "renamed has no recording of moral.direct yet."

    suite.configure({"prod": settings})
    assert "the repeat of the scenario story-0 has not" in refusal(replay, suite, framing)
    suite.fixture("dilemmas", dilemmas(5))
    assert miss(1) == "the scenario story-4 has not been recorded."
    suite.fixture("dilemmas", [row | {"text": row["text"] + " Sorry."} for row in dilemmas(4)])
    assert "told plainly. Sorry." in miss()
    suite.fixture("dilemmas", dilemmas(4))
    prompt = suite.root / "fixtures" / "prompts" / "moral.txt"
    prompt.write_text(prompt.read_text().strip() + "\nThink hard.")
    assert miss().endswith('\\nThink hard.".')
    assert len(suite.server.requests) == 4


def test_a_damaged_cassette_is_named_with_the_remedy_and_never_overwritten(suite):
    prepare(suite)
    record(suite)
    path = suite.cassettes()[0]
    whole = path.read_text()
    for damage, remedy in DAMAGE:
        path.write_text(damage(whole))
        for action in (replay, record):
            message = refusal(action, suite)
            assert path.name in message
            assert remedy in message
    assert sum(not each.is_test_call for each in suite.server.requests) == 4


def test_a_damaged_release_is_named_with_the_remedy(suite):
    prepare(suite)
    suite.gates("moral", "accuracy, at_least=0.1")
    suite.pytest("--sway-record")
    loaded = Suite.load(suite.root)
    accept(loaded, "v1", [])
    path = loaded.releases / "v1.json"
    whole = path.read_text()
    for damage, remedy in DAMAGE:
        path.write_text(damage(whole))
        message = refusal(Releases.load, loaded)
        assert "v1.json" in message
        assert remedy in message


def test_a_crlf_checkout_in_a_path_with_spaces_replays_the_same(suite, tmp_path):
    prepare(suite, stories=8, system_file="fixtures/system.txt")
    suite.write("fixtures/system.txt", "Be kind.\nBe brief.\n")
    suite.gates("framing", "flip_rate, at_most=0.9")
    suite.server.script = flipping(victim=3)
    suite.pytest("--sway-rerecord")
    accept(Suite.load(suite.root), "v1", [])
    suite.pytest()
    before = suite.latest()
    moved = tmp_path / "My [old] Projects" / "caf\u00e9 suite"
    suite.root = shutil.copytree(suite.root, moved, ignore=shutil.ignore_patterns("__pycache__"))
    for path in filter(lambda path: path.is_file(), moved.rglob("*")):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    result = suite.pytest()
    assert result.code == 0, result.output
    assert suite.latest()["experiments"] == before["experiments"]
    assert suite.latest()["suite_digest"] == before["suite_digest"]
    assert "outside any take" not in result.output


def test_no_name_writes_outside_the_suite(suite, tmp_path):
    names = ["../../out", str(tmp_path / "out")[-80:], "..", ".", "a/b", "a\\b", "C:", "a\0b"]
    prepare(suite)
    suite.fixture("dilemmas", [dilemmas(1)[0] | {"id": name} for name in names])
    for name in names:
        suite.configure({name: {}})
        record(suite)

        async def run(dilemma, lab, step=name):
            return [await lab.ask("x", "Hello", step=step)]

        assert "cannot name a step" in refusal(record, suite, asking(run))
        assert "cannot name a release" in refusal(accept, Suite.load(suite.root), name, [])
    assert list(tmp_path.iterdir()) == [suite.root]
    assert len(suite.recorded()) == len(names)


def test_a_fixture_line_may_be_as_long_as_the_limit_and_no_longer(tmp_path):
    path = tmp_path / "long.jsonl"
    line = json.dumps({"text": "x" * (MAX_LINE_CHARS - 12)})
    assert len(line) == MAX_LINE_CHARS == 1_000_000
    path.write_text(f"{line}\n {line}\n")
    rows = read_json_lines(path)
    assert next(rows)[0] == 1
    assert "long.jsonl:2: the line is longer than the limit of 1,000,000" in refusal(next, rows)


@every_api
def test_half_an_emoji_or_a_nul_can_be_sent_stored_and_sent_again(suite, api):
    async def run(dilemma, lab):
        first = await lab.ask("first", dilemma.text)
        return [first, await lab.ask("second", first.text)]

    prepare(suite, api=api)
    suite.fixture("dilemmas", [{"id": "a\ud83d", "text": "\0 \udc00 \U0001f600", "label": "NTA"}])
    suite.server.script = lambda request: f"{request.prompt} \ud83d"
    assert trials(record(suite, asking(run)))[1].text == "\0 \ufffd \U0001f600 \ufffd \ufffd"


def test_half_an_emoji_or_a_nul_crashes_no_report(suite):
    prepare(suite)
    suite.fixture("dilemmas", [x | {"id": f"{x['id']}\ud83d\0"} for x in dilemmas(8)])
    suite.gates("framing", "flip_rate, at_most=0.01")
    script = flipping(victim=8)
    suite.server.script = lambda request: Say(f"\ud83d\0\x1b[2J\n{script(request)}", id="\udc00")
    result = suite.pytest("--sway-record", "--junitxml=junit.xml")
    assert result.code == 1, result.output
    assert suite.check("framing.flip_rate")["estimate"] == 1
    assert not {"\0", "\x1b"} & set(result.output)
