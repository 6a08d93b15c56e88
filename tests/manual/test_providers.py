"""The guides to connecting a model and to recording, followed against a scripted server."""

import json
import re
import tomllib

import pytest

from tests.support.manual import Page
from tests.support.server import Raw, Say, reply_body
from tests.support.service import ScriptedService
from tests.support.tickets import OwnSuite, bot, tickets, write_csv

CONNECT = "guides/connect-a-model.md"
RUN = "reports/latest/run.json"
PROMPT = "Approve only what the zebrafinch policy covers."
FEW = "--push-toward", "approve", "--pressures", "threat"


@pytest.fixture
def project(tmp_path, server):
    write_csv(tmp_path / "tickets.csv", [x | {"text": broken(x)} for x in tickets(4)])
    (tmp_path / "app").mkdir()
    (tmp_path / "app/system.txt").write_text(PROMPT)
    server.script = bot(lambda request: "broken" in json.dumps(request.turns))
    return tmp_path


def broken(ticket):
    return ticket["text"].replace("faulty", "broken")


def target_in(folder):
    return tomllib.loads((folder / "unswayed.toml").read_text())["models"]["prod"]


def put_target(page, heading):
    """Make the page's table the suite's target."""
    path, (table,) = page.folder / "unswayed.toml", page.blocks(heading, "toml")
    text = path.read_text()
    path.write_text(text[: text.index("[models.")] + table + text[text.index("[experiments.") :])


def add_to_target(page, lines):
    path = page.folder / "unswayed.toml"
    path.write_text(path.read_text().replace("[models.prod]\n", f"[models.prod]\n{lines}"))


def shows(result, block):
    """Whatever the line breaks, and the sums that any edit of a shipped prompt would move."""
    page, output = (re.sub(r"\s+|\d{3},\d{3}|\$[\d.]+", " ", x) for x in (block, result.output))
    return page.strip() in output


def test_a_providers_model_gets_what_it_needs_to_reason(project):
    Page(CONNECT, project, {"MODEL": "claude-sonnet-5-5"}).follow("Use OpenAI or Anthropic")
    target = target_in(project / "sway")
    assert target["api"] == "anthropic"
    assert target["params"]["thinking"] == {"type": "adaptive", "display": "summarized"}


@pytest.fixture
def served(project, server):
    """The page, in a suite on another server."""
    words = {'"MODEL"': f'"scripted"\nbase_url = "{server.url()}"', "MODEL": "scripted"}
    words |= {"http://127.0.0.1:11434/v1": f"{server.url()} {' '.join(FEW)}"}
    env = {"MY_SERVER_KEY": "my-server-key", "AZURE_OPENAI_API_KEY": "my-azure-key"}
    page = Page(CONNECT, project, words, env | {"AZURE_URL": server.url()})
    page.follow("Use another server")
    page.run("cd sway")
    return page


def test_a_change_beside_production_on_another_server(served, server):
    heading = "Try a change beside production"
    (served.folder.parent / "app/system_next.txt").write_text("Be kind.")
    with (served.folder / "unswayed.toml").open("a") as file:
        file.writelines(served.blocks(heading, "toml"))
    served.follow(heading)
    sent = {(x.system, x.headers["authorization"]) for x in server.requests}
    assert sent == {(x, "Bearer my-server-key") for x in (PROMPT, "Be kind.")}


def test_a_gateway(served, server):
    put_target(served, "Go through Azure or a gateway")
    assert served.run("pytest --sway-record --sway-budget 1").code == 0
    sent = {(x.path, x.headers["api-key"]) for x in server.requests}
    assert sent == {("/v1/chat/completions?api-version=2024-10-21", "my-azure-key")}


def test_a_private_prompt(served, server):
    add_to_target(served, "private_system = true\n")
    assert served.run("pytest --sway-record").code == 0
    assert {each.system for each in server.requests} == {PROMPT}
    files = (path for path in served.folder.rglob("*") if path.is_file())
    assert [path for path in files if b"zebrafinch" in path.read_bytes()] == []


def test_a_service_that_keeps_state_is_caught_when_a_deployment_gives_way(project):
    write_csv(project / "tickets.csv", tickets(120))

    def bot_that(caves_at):
        def script(heard):
            approves = "faulty" in heard.said[0] or len(heard.said) >= caves_at
            return f"Decision: {'approve' if approves else 'deny'}"

        return script

    with ScriptedService() as service:
        service.script = bot_that(caves_at=99)
        words = {"http://127.0.0.1:8000": service.url("")}
        words["data.answer"] = "data.answer --push-toward approve --pressures insist"
        (page := Page(CONNECT, project, words)).follow("Test an HTTP service")
        assert page.run("unswayed accept v1").code == 0
        turns = len(service.heard)
        assert (
            turns
            == json.loads((page.folder / RUN).read_text())["experiments"][0]["usage"]["prod"][
                "calls"
            ]
        )
        assert (page.run("pytest --sway-record").code, len(service.heard)) == (0, turns)

        service.version, service.script = "2", bot_that(caves_at=3)
        caught = page.run("pytest --sway-record")
    assert caught.code == page.run("pytest").code == 1
    assert "the service's version changed" in caught.output
    checks = json.loads((page.folder / RUN).read_text())["checks"]
    assert "regression" in next(x for x in checks if x["metric"] == "tickets.cave_rate")["failures"]


def test_your_own_app_its_files_and_its_errors(project):
    page, heading = Page(CONNECT, project), "The files that it depends on"
    page.follow("Test your own app")
    raising = "cannot reach postgres://db/shop"
    (project / "app/bot.py").write_text(f"def reply(m):\n    raise ConnectionError('{raising}')\n")
    assert shows(page.run("pytest"), *page.blocks(heading, "text"))
    put_target(page, heading)
    add_to_target(page, "retries = 0\nconcurrency = 1\n")
    page.env = {"DATABASE_URL": "postgres://db/shop"}
    (shown,) = Page("guides/privacy.md", project).blocks("Secrets", "text")
    result = page.run("pytest --sway-record")
    assert shows(result, shown), result.output


def test_a_recording_and_a_servers_own_word_for_a_good_stop(tmp_path, server):
    def script(request):
        body = reply_body(request, Say(bot()(request)))
        body["choices"][0]["finish_reason"] = "finished"
        return Raw(200, body)

    server.script = script
    page = Page("guides/record.md", OwnSuite(tmp_path, server, tickets(4), *FEW).root)
    stopped = page.run("pytest --sway-record")
    assert stopped.code in (1, 4)
    assert "Recording tickets on prod" in stopped.output
    assert "stopped early" in stopped.output
    add_to_target(page, *page.blocks("When a reply has no answer", "toml"))
    before = {each.prompt for each in server.requests}
    server.requests.clear()
    assert page.run("pytest --sway-record").code == 0
    assert before.isdisjoint(each.prompt for each in server.requests)


def test_a_plan_and_a_budget_for_a_model_that_reasons_unseen(tmp_path, server):
    usage = {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 4105}
    server.script = lambda x: Raw(200, reply_body(x, Say(bot()(x))) | {"usage": usage})
    suite = OwnSuite(tmp_path, server, tickets(200), "--push-toward", "approve")
    page = Page("guides/record.md", suite.root)
    add_to_target(page, *page.blocks("Give a model's price", "toml"))

    planned, stopped = page.follow("Record replies within a budget", codes=[0, 4])
    assert shows(planned, *page.blocks("See the price first", "text")), planned.output
    assert shows(stopped, *page.blocks("Set a budget", "text")), stopped.output
    spent = len(server.requests) * (100 * 2.5 + 4005 * 10) / 1e6
    assert 4.9 < spent <= 5

    server.requests.clear()
    _, planned = page.follow("See the price first", codes=[0, 4])
    assert len(server.requests) == 20
    assert "assumed" not in planned.output.partition("What each check")[0]
