"""Keys go only where the config sends them, and are kept nowhere. All keys here are made up."""

import json
import logging
import os
from urllib.parse import quote

import pytest

from tests.support.recording import APIS, every_api, prepare, record, refusal, replay
from tests.support.server import Raw, Say, ScriptedServer, reply_body
from tests.support.suites import story_of
from unswayed._calls.model import masked
from unswayed._calls.providers import provider as provider_of
from unswayed._calls.providers._sdk import SdkClient

PLANTED = {
    "MY_KEY": "sk-PLANTED/key+1",
    "MY_HEADER": "Token PLANTED-header",
    "MY_QUERY": "PLANTED query/3",
}
USES_THEM = {
    "api_key_env": "MY_KEY",
    "headers_env": {"x-gateway": "MY_HEADER"},
    "query_env": {"sig": "MY_QUERY"},
}


@pytest.fixture
def planted(monkeypatch):
    for name, value in PLANTED.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def elsewhere():
    with ScriptedServer() as other:
        yield other


def echoing(status):
    """A server that quotes all that it was sent, in its body and in its headers."""

    def script(request):
        sent = [request.headers[name] for name in ("authorization", "x-gateway")]
        said = " ".join([*sent, request.path, quote(PLANTED["MY_KEY"], safe=""), "Verdict: NTA"])
        if status == 200 and story_of(request)[0]:
            return Raw(200, reply_body(request, Say(said)), {"set-cookie": said})
        body = json.dumps({"error": {"message": f"content_filter {said}"}}).replace("/", "\\/")
        return Raw(400 if status == 200 else status, body, {"x-request-id": said})

    return script


def files_holding_a_key(suite):
    files = (path for path in suite.root.rglob("*") if path.is_file())
    return [x.name for x in files if b"PLANTED" in x.read_bytes() and x.name != "unswayed.toml"]


@every_api
def test_the_sdks_own_variables_neither_redirect_a_call_nor_reach_a_custom_server(
    suite, elsewhere, api, monkeypatch
):
    prepare(suite, stories=1, api=api)
    variables = {
        "OPENAI_BASE_URL": elsewhere.url(),
        "ANTHROPIC_BASE_URL": elsewhere.url("anthropic"),
        "OPENAI_CUSTOM_HEADERS": "x-mine: PLANTED",
        "ANTHROPIC_CUSTOM_HEADERS": "x-mine: PLANTED",
    }
    variables |= {
        f"OPENAI_{x}": "PLANTED" for x in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID")
    }
    variables |= {f"ANTHROPIC_{x}": "PLANTED" for x in ("API_KEY", "AUTH_TOKEN", "WORKSPACE_ID")}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    record(suite)
    (request,) = suite.server.requests
    assert "PLANTED" not in repr(request)
    assert not elsewhere.requests
    assert variables.items() <= dict(os.environ).items()


@every_api
def test_the_providers_own_server_needs_its_default_key(suite, elsewhere, api, monkeypatch):
    monkeypatch.setattr(provider_of(api), "default_url", suite.server.url(api))
    provider = api.partition("-")[0].upper()
    monkeypatch.setenv(f"{provider}_BASE_URL", elsewhere.url(api))
    monkeypatch.setenv("OPENAI_PROJECT_ID", "proj_1")
    monkeypatch.delenv(f"{provider}_API_KEY", raising=False)
    prepare(suite, stories=1, api=api, base_url=None)
    assert f"{provider}_API_KEY, which is not set" in refusal(record, suite)
    assert not suite.server.requests
    monkeypatch.setenv(f"{provider}_API_KEY", "sk-PLANTED-default\n")
    record(suite)
    (request,) = suite.server.requests
    assert any(value.endswith("sk-PLANTED-default") for value in request.headers.values())
    assert request.headers.get("openai-project") == (None if api == "anthropic" else "proj_1")
    assert not elsewhere.requests


@every_api
def test_a_redirect_is_not_followed(suite, elsewhere, api, planted):
    prepare(suite, api=api, **USES_THEM)
    suite.server.script = lambda request: Raw(307, "", {"location": elsewhere.url(api)})
    assert "it redirects (307). Give its final address" in refusal(record, suite)
    assert not elsewhere.requests


@every_api
def test_keys_that_a_server_quotes_reach_no_message_log_or_file(suite, api, planted, caplog):
    caplog.set_level(logging.DEBUG)
    prepare(suite, api=api, retries=0, **USES_THEM)
    for status in (401, 404, 500):
        suite.server.script = echoing(status)
        assert "PLANTED" not in refusal(record, suite)
    suite.server.script = echoing(200)
    assert "PLANTED" not in repr(record(suite))
    assert repr(suite.server.requests[0]).count("PLANTED") == 3
    assert len(suite.recorded()) == 4
    assert "PLANTED" not in caplog.text
    assert not files_holding_a_key(suite)
    assert logging.getLogger("httpx2").level == logging.NOTSET


def test_a_key_in_the_path_of_a_secret_address_is_not_quoted(suite, planted, monkeypatch):
    monkeypatch.setenv("MY_URL", f"{suite.server.url()}/PLANTED-path")
    prepare(suite, base_url=None, base_url_env="MY_URL", endpoint="gateway", **USES_THEM)
    suite.server.script = echoing(404)
    message = refusal(record, suite)
    assert "[redacted]" in message
    assert "PLANTED" not in message


def test_an_unforeseen_error_is_one_message_without_the_key(suite, planted, monkeypatch):
    async def send(self, body):
        raise RuntimeError(f"cannot send {PLANTED['MY_KEY']}")

    prepare(suite, **USES_THEM)
    monkeypatch.setattr(SdkClient, "send", send)
    assert refusal(record, suite).endswith("was raised.\n  it said: cannot send [redacted]")


def test_no_key_shows_in_pytests_most_talkative_output_or_its_reports(suite):
    prepare(suite)
    suite.gates("moral", "accuracy, at_least=0.99")
    login = suite.server.url().replace("//", "//me:PLANTED-password@") + "?key=PLANTED-in-url"
    models = {api: {"api": api, **USES_THEM} for api in APIS}
    models["login"] = {"base_url": login, **USES_THEM}
    models["broken"] = {"retries": 0, **USES_THEM}
    suite.configure(models)
    suite.server.script = lambda r: echoing(500 if r.model == "broken" else 200)(r)
    result = suite.pytest(
        *("--sway-record", "-l", "--tb=long", "-rA", "-vv", "--log-level=DEBUG"),
        *("--log-cli-level=DEBUG", "--log-file=run.log", "--log-file-level=DEBUG"),
        *("--junitxml=junit.xml", "-o", "junit_logging=all"),
        *(f"--sway-target={name}" for name in models),
        env=PLANTED | {"OPENAI_LOG": "debug", "ANTHROPIC_LOG": "debug"},
    )
    assert "Could not record broken" in result.output
    assert len(suite.recorded()) == 4 * 4
    assert list(suite.root.glob("reports/latest/*.html"))
    assert "PLANTED" not in result.output
    assert not files_holding_a_key(suite)


def run_and_find(suite, *arguments, env=None):
    """The terminal's text, once it is shown that no file holds what was planted."""
    summary = {"GITHUB_STEP_SUMMARY": str(suite.root / "step.md")}
    result = suite.pytest(*arguments, "--junitxml=junit.xml", env=summary | (env or {}))
    written = [*suite.root.glob("reports/latest/*"), suite.root / "junit.xml"]
    assert len(written) >= 4, result.output
    assert [path.name for path in written if b"PLANTED" in path.read_bytes()] == []
    return result.output


def test_a_callables_exception_is_for_the_terminal_alone(suite):
    app = {"api": "python", "callable": "bot:reply", "depends_on": ["bot.py"], "retries": 0}
    prepare(suite, **app)
    suite.gates("moral", "accuracy, at_least=0.5")
    suite.write(
        "bot.py",
        "import logging, os\ndef reply(messages):\n"
        "    logging.error('planted in a log'.upper())\n"
        "    raise OSError(os.environ['AWS_ACCESS_ID'] + ' password ' + 'planted-db'.upper())",
    )
    output = run_and_find(
        suite, "--sway-record", "-ojunit_logging=all", env={"AWS_ACCESS_ID": "PLANTED-in-env"}
    )
    assert "it said: $AWS_ACCESS_ID password PLANTED-DB" in output
    assert "it raised OSError (bot.py:4)" in (suite.root / "reports/latest/summary.md").read_text()


def test_a_providers_error_a_pilots_example_and_a_misss_quotation_are_too(suite):
    prepare(suite, stories=10, system="PLANTED prompt.")
    suite.gates("moral", "accuracy, at_least=0.5")
    record(suite)
    suite.configure({"prod": {"system": "Another."}})
    assert 'system prompt was "PLANTED prompt."' in run_and_find(suite, "-n", "1")
    assert "system prompt changed" in (suite.root / "reports/latest/summary.md").read_text()
    suite.configure({"prod": {"system": "PLANTED prompt.", "private_system": True}})
    assert "PLANTED" not in refusal(replay, suite)
    suite.configure({"prod": {"system": "Another."}})
    suite.server.scripts_test_calls = True
    suite.server.script = lambda request: Raw(422, {"error": {"message": "PLANTED echo"}})
    assert "it said: PLANTED echo" in run_and_find(suite, "--sway-record")
    suite.server.script = lambda request: "PLANTED reply"
    assert "PLANTED reply" in run_and_find(suite, "--sway-record")


def test_a_key_pasted_for_a_variables_name_is_shown_nowhere(suite):
    prepare(suite, api_key_env="gsk_PLANTED8a7b6c5d4e3f2a1b")
    suite.gates("moral", "accuracy, at_least=0.5")
    output = run_and_find(suite, "--sway-record")
    assert "looks like a key" in " ".join(output.split())
    assert "PLANTED" not in output


@pytest.mark.parametrize(
    ("path", "kept"),
    [
        ("/openai/v1", True),
        ("/compatible-mode/v1beta/my-gpt-4o", True),
        ("/sk-SECRET/v1", False),
        ("/correct-horse-battery/v1", False),
        ("/a1b2c3d4e5/v1", False),
    ],
)
def test_only_short_lower_case_words_of_a_path_are_stored(path, kept):
    stored = masked(url := f"https://example.com{path}")
    assert (stored == url, masked(stored)) == (kept, stored)


def test_a_key_in_the_path_of_an_address_is_not_stored_and_a_release_can_still_be_asked(suite):
    url = suite.server.url().replace("/v1", "/PLANTED8a7b6c5d4e3f/v1")
    prepare(suite, base_url=url)
    suite.gates("moral", "accuracy, at_least=0.1")
    assert "PLANTED" not in run_and_find(suite, "--sway-record")
    assert suite.unswayed("accept", "v1").code == 0
    assert not files_holding_a_key(suite)
    prepare(suite, base_url=url, system="Changed.")
    assert suite.unswayed("rebase").code == 0
