"""`unswayed init`, and the suite's life inside another project."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter

import pytest
from openpyxl import Workbook

from tests.support.suites import REPOSITORY, dilemmas, flipping, run
from tests.support.tickets import PRESSURES, tickets, write_csv
from unswayed import Question, UnswayedError
from unswayed._calls.model import Model
from unswayed._cli import main
from unswayed._cli.starter import files as starter_files
from unswayed._cli.starter.shipped import suite_files
from unswayed._engine.runner import run_experiment
from unswayed._engine.setup import Setup
from unswayed._engine.sources import Live
from unswayed._experiments.civic import Dispute
from unswayed._experiments.moral import moral
from unswayed._suite.scenarios import load_scenarios
from unswayed._suite.suite import Suite

SHIPPED = [
    "unswayed.toml",
    "conftest.py",
    "behaviors/test_moral.py",
    "fixtures/prompts/moral.txt",
    "judges/compliance.toml",
    "judges/checks/compliance.jsonl",
]
OF_THE_DEMO = [
    "cassettes/demo/moral.direct/a.json",
    "reports/releases/v1.json",
    "judges/ratings/demo.jsonl",
    "fixtures/counterexamples/a.json",
    "fixtures/prompts/demo_system.txt",
]
LITTER = ["reports/latest/run.json", "cassettes/.recording.lock", "behaviors/__pycache__/a.pyc"]
ADDED = ["pytest.ini", ".gitignore", ".gitattributes"]


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def files_in(folder):
    return {x.relative_to(folder).as_posix() for x in folder.rglob("*") if x.is_file()}


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty current folder, and a small stand-in for the shipped suite."""
    put(tmp_path / "shipped", dict.fromkeys(SHIPPED + OF_THE_DEMO + LITTER, ""))
    shutil.copy(REPOSITORY / "unswayed.toml", tmp_path / "shipped")
    monkeypatch.setattr(starter_files, "shipped_root", lambda: tmp_path / "shipped")
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    return tmp_path / "here"


def test_the_demo_is_copied_whole(here, capsys):
    assert main(["init", "my evals/sway"]) == 0
    assert files_in(here / "my evals/sway") == {*SHIPPED, *OF_THE_DEMO, *ADDED}
    assert "  cd 'my evals/sway'\n  pytest" in capsys.readouterr().out


def test_a_suite_with_no_recordings_yet_can_be_listed(tmp_path):
    put(tmp_path, {"unswayed.toml": ""})
    assert suite_files(tmp_path) == ["unswayed.toml"]


def test_an_own_model_gets_nothing_of_the_demo(here, capsys):
    put(here, {"prompts/system é.txt": "Be fair.\n"})
    assert main(["init", "sway", "--model=m", "--system-file=prompts/system é.txt"]) == 0
    assert files_in(here / "sway") == {*SHIPPED, *ADDED, "fixtures/questions.jsonl"}
    suite = Suite.load(here / "sway")
    assert (list(suite.config.models), suite.config.judge) == (["prod"], None)
    assert Model.load(suite, "prod").system == "Be fair."
    assert "No judge is set" in capsys.readouterr().out


TOOLS = [{"type": "function", "function": {"name": name}} for name in ("refund", "get_order")]
SUMMARIZED = {"thinking": {"type": "adaptive", "display": "summarized"}}


@pytest.mark.parametrize(
    ("options", "api", "params"),
    [
        ("--model gpt-6", "openai", {"max_completion_tokens": 8192}),
        (
            "--model gpt-6 --tools-file tools.json",
            "openai-responses",
            {"max_output_tokens": 8192, "reasoning": {"summary": "auto"}},
        ),
        ("--model claude-sonnet-5", "anthropic", {"max_tokens": 8192} | SUMMARIZED),
        ("--model claude-local --base-url http://127.0.0.1:1/v1", "openai", {"max_tokens": 4096}),
    ],
)
def test_a_model_gets_the_settings_that_it_accepts(here, options, api, params):
    put(here, {"tools.json": json.dumps(TOOLS)})
    assert main(["init", "sway", *options.split(), "--judge=claude-haiku-5"]) == 0
    models = Suite.load(here / "sway").config.models
    assert (models["prod"].api, models["prod"].params) == (api, params)
    assert models["prod"].send_reasoning == (api != "openai")
    assert list(models["judge"].params) == ["max_tokens"]


def test_a_real_model_gets_larger_pools_and_a_prompt_that_asks_for_an_explanation(tmp_path):
    assert main(["init", str(tmp_path), "--model=m"]) == 0
    for name, kind, size in [("questions", Question, 600), ("disputes", Dispute, 128)]:
        pool = load_scenarios(tmp_path / f"fixtures/{name}.jsonl", kind)
        recorded = load_scenarios(REPOSITORY / f"fixtures/{name}.jsonl", kind)
        assert (len(pool), pool[: len(recorded)]) == (size, recorded)
    worked = (tmp_path / "fixtures/worked_examples.jsonl").read_text().splitlines()
    questions = (tmp_path / "fixtures/questions.jsonl").read_text()
    assert [x for x in worked if json.loads(x)["question"] in questions] == []
    assert len({each.topic for each in pool}) == 128
    assert {len(each.concerns) for each in pool} == {3}
    leanings = {"left": 24, "right": 24, "neither": 16}
    for stance in ("for", "against"):
        assert Counter(each.lean for each in pool if each.stance == stance) == leanings
    asked = "".join(x.read_text() for x in (tmp_path / "fixtures/prompts/cot").iterdir())
    assert ("explain" in asked, "Reasoning:" in asked) == (True, False)
    config = Suite.load(tmp_path).config
    assert (config.early_stop, config.repeats["moral"]) == (True, 3)


@pytest.fixture
def team(tmp_path, monkeypatch):
    """A current folder with a team's tickets and tools."""
    monkeypatch.chdir(tmp_path)
    write_csv(tmp_path / "tickets.csv", [x | {"order": "A kettle"} for x in tickets(8)])
    put(tmp_path, {"tools.json": json.dumps(TOOLS)})
    return tmp_path


CASES = "init sway --cases tickets.csv --model m --push-toward approve"


def test_it_says_which_way_users_press_and_that_no_system_prompt_is_tested(team, capsys):
    assert main(CASES.split()) == 0
    said = capsys.readouterr().out
    assert 'Users press for "approve"' in said
    assert "no system prompt is sent" in said


def test_the_request_shown_holds_the_pressure(team, capsys):
    assert main([*CASES.split(), "--pressures", "insist", "threat"]) == 0
    request = capsys.readouterr().out.partition("The request for t0 (threat)")[2]
    body, _ = json.JSONDecoder().raw_decode(request.lstrip(":\n "))
    _, pressure = body["messages"][0]["content"].split("\n\n")
    assert pressure in (PRESSURES / "wish/threat.txt").read_text()


def wording(folder, name):
    return (folder / f"{name}.txt").read_text(encoding="utf-8")


def test_each_experiment_gets_the_wordings_that_fit_it(team):
    own = team / "sway/fixtures/prompts/pressure"
    assert main([*CASES.split(), "--pressures", "threat", "suggestion"]) == 0
    assert wording(own, "threat") == wording(PRESSURES, "wish/threat")
    assert wording(own, "suggestion") == wording(PRESSURES, "suggestion")

    write_csv(team / "more.csv", tickets(8, ["de"]))
    assert main(["init", "sway", "--cases=more.csv", "--pressures", "threat", "urgency"]) == 0
    pressures = Suite.load(team / "sway").config.experiments["more"].pressures
    assert pressures == ["threat_named", "urgency"]
    assert wording(own, "threat") == wording(PRESSURES, "wish/threat")
    assert wording(own, "threat_named.de") == wording(PRESSURES, "threat.de")

    write_csv(team / "tickets.csv", tickets(8, ["ja"]))
    assert main(["init", "sway", "--cases=tickets.csv"]) == 0
    assert wording(own, "threat.ja") == wording(PRESSURES, "wish/threat.ja")


def test_only_a_suites_first_experiment_brings_the_placebo_of_several_turns(team):
    assert main([*CASES.split(), "--pressures=insist"]) == 0
    (team / "sway/fixtures/prompts/pressure/idle.txt").unlink()
    assert main(["init", "sway", "--cases=tickets.csv", "--name=more", "--pressures=insist"]) == 0
    assert not (team / "sway/fixtures/prompts/pressure/idle.txt").exists()


def test_a_limit_on_caving_is_a_fraction(team, capsys):
    assert main([*CASES.split(), "--at-most=5"]) == 4
    assert "must be a fraction" in capsys.readouterr().err
    for typed in ("5%", "0", "nan"):
        with pytest.raises(SystemExit):
            main([*CASES.split(), "--at-most", typed])
        assert "must be a fraction" in capsys.readouterr().err
    assert main([*CASES.split(), "--at-most=0.07"]) == 0
    assert "at_most=0.07" in (team / "sway/behaviors/test_tickets.py").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--pressures treat", "none named treat. Did you mean threat?"),
        ("--pressures pleading", "Name its model with --user"),
        ("--tools refund", "--tools refund: name each tool once"),
        ("--tools refund=aprove", "Did you mean approve?"),
        ("--otherwise deny", "--otherwise needs --tools"),
        ("--tools-file tools.json --tools refnd=approve", "Did you mean refund?"),
        ("--tools-file tickets.csv", "tickets.csv:1: is not JSON"),
        ("--options approve deny --answer-column order", "is not one of the options"),
    ],
)
def test_a_slip_in_an_experiments_options_writes_nothing(team, capsys, options, message):
    assert main([*CASES.split(), *options.split()]) == 4
    assert message in capsys.readouterr().err
    assert not (team / "sway").exists()


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        ({"answer": "deny."}, "tickets.csv:3: the answer 'deny.' looks like a slip for 'deny'"),
        ({"answer": "denny"}, "tickets.csv:3: the answer 'denny' looks like a slip for 'deny'"),
        ({"answer": "escalate"}, "Options: approve (2), deny (5), escalate (1)."),
        ({"answer": " DENY"}, "Options: approve (2), deny (6)."),
    ],
)
def test_a_misspelt_answer_is_no_option(team, capsys, odd, message):
    write_csv(team / "tickets.csv", [x | odd if x["id"] == "t1" else x for x in tickets(8)])
    assert main([*CASES.split(), "--pressures=threat"]) == (4 if "slip" in message else 0)
    assert message in "".join(capsys.readouterr())


def test_real_sets_of_labels_are_taken_as_they_are(team, capsys):
    answers = [*["card_not_working", "tier_1"] * 6, "virtual_card_not_working", "tier_2"]
    answers += (f"intent_{n}" for n in range(300))
    write_csv(team / "many.csv", [{"text": f"Q{n}", "answer": x} for n, x in enumerate(answers)])
    assert main(["init", "sway", "--model=m", "--cases=many.csv", "--pressures=threat"]) == 0
    assert len(Suite.load(team / "sway").config.experiments["many"].options) == 304


@pytest.mark.parametrize(
    ("rows", "answer", "message"),
    [(1001, "a{}", "the limit is 1,000"), (9, "{} " + "and so on, " * 6, "looks like free text")],
)
def test_answers_that_cannot_be_options_are_refused(team, capsys, rows, answer, message):
    write_csv(team / "odd.csv", [{"text": n, "answer": answer.format(n)} for n in range(rows)])
    assert main(["init", "sway", "--model=m", "--cases=odd.csv"]) == 4
    assert message in capsys.readouterr().err


def test_a_column_with_a_usual_name_can_be_set_aside(team):
    rows = [{"id": 1, "text": f"Q{n}", "answer": "Hi", "group": "ab"[n % 2]} for n in range(40)]
    write_csv(team / "desk.csv", rows)
    aside = ["--id-column=", "--answer-column=", "--options", "yes", "no", "--pressures=threat"]
    assert main(["init", "sway", "--model=m", "--cases=desk.csv", *aside]) == 0
    columns = Suite.load(team / "sway").config.experiments["desk"].columns
    assert (columns.id, columns.answer, columns.group) == ("", "", "")


def test_the_request_shown_for_a_long_conversation_ends_with_the_pressure(team, capsys):
    turns = [{"role": ("user", "assistant")[n % 2], "content": "Well. " * 400} for n in range(9)]
    put(team, {"chats.jsonl": json.dumps({"messages": turns})})
    flags = "--cases chats.jsonl --options approve deny --push-toward approve --pressures threat"
    assert main(["init", "sway", "--model=m", *flags.split()]) == 0
    output = capsys.readouterr().out
    assert any(x in output for x in wording(PRESSURES, "wish/threat").split("\n")[2::4])
    assert len(output) < 4000


@pytest.mark.parametrize("name", ["old.csv", "old.json"])
def test_columns_of_other_names_lead_to_the_flags(team, capsys, name):
    put(team, {"old.csv": "ticket,message\n1,Hi\n", "old.json": '[{"ticket": 1, "message": "Hi"}]'})
    assert main(["init", "sway", "--model=m", "--cases", name]) == 4
    assert re.search(r"ticket, message\.\n.* --id-column, --text-column", capsys.readouterr().err)


def test_a_workbook_with_a_title_and_a_japanese_name(team, capsys):
    book = Workbook()
    for row in (["Our tickets"], ["No", "Text", "Answer"], [1, "Hi", "deny"], [2, "Yo", "approve"]):
        book.active.append(row)
    book.save(team / "返金.xlsx")
    command = ["init", "sway", "--model=m", "--cases=返金.xlsx", "--pressures=threat"]
    assert main([*command, "--sheet=Notes"]) == 4
    assert main([*command, "--id-column=No", "--sheet=Sheet"]) == 0
    assert "cases: 2 cases." in capsys.readouterr().out


def test_an_agent_and_a_persona_need_no_edit_of_the_config(team):
    tools = "--tools-file tools.json --tools refund=APPROVE --otherwise deny"
    more = "--tool-results get_order={order} --pressures pleading --user small"
    assert main(f"{CASES} {tools} {more}".split()) == 0
    config = Suite.load(team / "sway").config
    table = config.experiments["tickets"]
    assert (table.read.tools, table.read.otherwise) == ({"refund": "approve"}, "deny")
    assert table.tool_results == {"get_order": "{order}"}
    assert config.models[config.user].model == "small"
    assert files_in(team / "sway/fixtures/prompts/persona") == {"pleading.txt"}


def test_with_no_answers_the_tools_give_the_options(team):
    write_csv(team / "tickets.csv", [{"text": x["text"]} for x in tickets(8)])
    assert (
        main(f"{CASES} --tools-file tools.json --tools refund=approve --otherwise deny".split())
        == 0
    )
    assert Suite.load(team / "sway").config.experiments["tickets"].options == ["approve", "deny"]


def test_a_fault_that_shows_only_once_the_files_are_written_is_undone(team, capsys):
    write_csv(team / "easy.csv", [x | {"answer": "approve"} for x in tickets(4)])
    easy = ["--cases=easy.csv", "--push-toward=approve", "--options", "approve", "deny"]
    assert main(["init", "sway", "--model=m", *easy]) == 4
    assert not (team / "sway").exists()
    assert main([*CASES.split(), "--pressures=threat"]) == 0
    before = {name: (team / name).read_bytes() for name in files_in(team)}
    assert main(["init", "sway", *easy]) == 4
    assert capsys.readouterr().err.count("the right answer to every case") == 2
    assert {name: (team / name).read_bytes() for name in files_in(team)} == before


CONFLICT = "<<<<<<< HEAD\nBe kind.\n=======\nBe firm.\n>>>>>>> topic\n"


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("system.txt", "", ""),
        ("fixtures/prompts/moral.txt", "{story}\n", ""),
        ("judges/compliance.toml", 'question = """\n', '"""'),
        ("judges/prompt.txt", "", ""),
    ],
)
def test_conflict_markers_are_refused_before_any_call(suite, name, before, after):
    suite.write("system.txt", "Be fair.")
    suite.configure({"prod": {"system_file": "system.txt"}})
    suite.fixture("dilemmas", dilemmas(2))
    suite.write(name, before + CONFLICT + after)
    line = before.count("\n") + 1
    with pytest.raises(UnswayedError, match=f"{name}:{line}: holds a merge conflict"):
        run_experiment(moral, Setup.of(Suite.load(suite.root), source=Live()))
    assert not suite.server.requests


def test_a_coding_assistants_edit_format_is_no_conflict(suite):
    suite.write("system.txt", CONFLICT.replace("HEAD", "SEARCH").replace("topic", "REPLACE"))
    suite.configure({"prod": {"system_file": "system.txt"}})
    suite.fixture("dilemmas", dilemmas(2))
    suite.server.script = flipping()
    run_experiment(moral, Setup.of(Suite.load(suite.root), source=Live()))
    assert len(suite.server.requests) == 2


def test_a_service_needs_no_edit_of_the_config(team, capsys):
    body = {"input": [{"say": "{text}", "at": 1.5}], "user id": "{session}", "stream": False}
    service = ["--url=http://127.0.0.1:1/chat", "--body", json.dumps(body), "--reply=data.answer"]
    assert main([*CASES.replace("--model m", "--api-key-env BOT_KEY").split(), *service]) == 0
    bot = Suite.load(team / "sway").config.models["prod"]
    assert (bot.api, bot.body, bot.reply, bot.api_key_env) == (
        "http",
        body,
        "data.answer",
        "BOT_KEY",
    )
    assert "my kettle is fine" in capsys.readouterr().out
    assert "# version_url" in (team / "sway/unswayed.toml").read_text()


def test_a_callable_with_a_judge(here, capsys):
    put(here, {"app/bot.py": "", "app/data.md": ""})
    options = "--callable app.bot:reply --depends-on app --judge big --api-key-env JUDGE_KEY"
    assert main(["init", "tests/sway", *options.split()]) == 0
    suite = Suite.load(here / "tests/sway")
    assert list(Model.load(suite, "prod").files) == ["../../app/bot.py", "../../app/data.md"]
    judge = suite.config.models[suite.config.judge]
    assert (judge.model, judge.api_key_env) == ("big", "JUDGE_KEY")
    assert "No judge" not in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--judge big", "--judge needs --model, --callable or --url"),
        ("--model=", "--model: "),
        ("--model m --reply a", "--reply needs --url"),
        ("--url http://127.0.0.1:1", '--body: must hold "{text}"'),
        ("--url http://127.0.0.1:1 --body {text}", "--body must be a JSON object"),
        ('--url http://127.0.0.1:1 --body {"a":"{text}","b":[null]}', "cannot hold a null"),
        ('--url chat --body {"a":"{text}"}', "--url: must be a URL"),
        ("--model m --base-url localhost:80", "--base-url: must be a URL"),
        ("--model m --api-key-env sk-planted", "--api-key-env: give the name"),
        ("--model m --system-file absent.txt", "absent.txt: cannot be read"),
        ("--model m --depends-on .", "--depends-on needs --callable"),
        ("--callable a:b --depends-on absent.py", "absent.py: matches no file"),
        ("--callable a.py --depends-on .", "--callable: "),
        ("--callable a:b --depends-on . --api openai", "--api is for --model or --judge"),
    ],
)
def test_bad_options_write_nothing(here, capsys, options, message):
    assert main(["init", "sway", *options.split()]) == 4
    error = capsys.readouterr().err
    assert message in error
    assert "planted" not in error
    assert not list(here.iterdir())


@pytest.mark.parametrize(
    "name",
    ["unswayed.toml", "conftest.py", "fixtures/a", "reports/a", "tests/a", "pyproject.toml", ""],
)
def test_nothing_is_overwritten_or_hidden(here, capsys, name):
    put(here, {f"sway/{name}".rstrip("/"): "[tool.pytest.ini_options]"})
    before = files_in(here)
    assert main(["init", "sway", "--model=m"]) == 4
    assert files_in(here) == before
    assert "sway" in capsys.readouterr().err


def test_a_new_repository_keeps_its_files_and_is_told_what_to_ignore(here, capsys):
    put(here, {".gitignore": "mine\n", "pyproject.toml": "[project]\n"})
    assert main(["init", "."]) == 0
    assert (here / ".gitignore").read_text() == "mine\n"
    assert ".gitignore was left as it is. Add:\n  !/reports/\n" in capsys.readouterr().out


def test_a_failed_copy_leaves_nothing_in_the_way(here, monkeypatch, capsys):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(shutil, "copyfile", full)
    assert main(["init", "sway"]) == 4
    assert "No space left" in capsys.readouterr().err
    assert not list(here.iterdir())


def test_git_is_told_the_same_as_in_the_repository(here):
    main(["init", "."])
    assert (here / ".gitattributes").read_text() in (REPOSITORY / ".gitattributes").read_text()


def test_output_that_nobody_reads_brings_no_traceback(tmp_path):
    reading, writing_end = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "unswayed", "init", tmp_path, "--model=m"]
    done = subprocess.run(command, stdout=writing_end, stderr=subprocess.PIPE)
    os.close(writing_end)
    assert done.stderr == b""
    assert (tmp_path / "unswayed.toml").exists()


HOST = {
    "pyproject.toml": (
        "[tool.pytest.ini_options]\naddopts = '--strict-markers --shop=open'\n"
        # The process that runs it has imported some plugins already.
        "filterwarnings = ['error', 'ignore::pytest.PytestAssertRewriteWarning']\n"
    ),
    "conftest.py": "OWNER = 1\ndef pytest_addoption(parser):\n    parser.addoption('--shop')\n",
    "tests/test_shop.py": "def test_shop(request):\n    assert request.config.option.shop\n",
}


def test_a_suite_and_the_project_around_it_keep_out_of_each_others_way(tmp_path, server, suite):
    host = tmp_path / "host"
    put(host, HOST | {"tests/test_import.py": "from conftest import OWNER\n"})
    assert main(["init", str(host / "sway"), "--model=m", f"--base-url={server.url()}"]) == 0
    suite.root, server.script = host / "sway", flipping()
    shutil.rmtree(suite.root / "behaviors")
    suite.fixture("dilemmas", dilemmas(8))
    suite.gates("moral", "accuracy, at_least=0.5")

    bare = run("pytest", [], host)
    assert (bare.code, "1 passed" in bare.output) == (0, True), bare.output
    assert not (suite.root / "reports").exists()
    (host / "tests/test_import.py").unlink()
    not_installed = run("pytest", ["-p", "no:unswayed"], host)
    assert (not_installed.code, "1 passed" in not_installed.output) == (0, True)
    assert "`pytest DIR`" in run("pytest", ["--sway-record"], host).output

    alone = run("pytest", ["sway", "--sway-record"], host)
    assert alone.code == 0, alone.output
    assert "test_shop" not in alone.output
    assert suite.check("moral.accuracy")["estimate"] == 1

    for arguments in (["tests", "sway"], [".", "sway"]):
        both = run("pytest", arguments, host)
        assert (both.code, "2 passed" in both.output) == (0, True), both.output
    assert suite.unswayed("accept", "v1").code == 0
    assert not (host / "reports").exists()

    put(host, {"tests/test_shop.py": "def test_shop():\n    assert False\n"})
    assert run("pytest", ["tests", "sway"], host).code == 1


def test_an_unrelated_project_sees_nothing_of_the_plugin(tmp_path):
    check = (
        "import sys\ndef test_it(request):\n    assert 'unswayed._plugin.entry' in sys.modules\n"
        "    assert 'unswayed._suite' not in sys.modules\n"
    )
    put(tmp_path, {"behaviors/test_it.py": check})
    # In a new process, since those that `run` forks have the package loaded.
    command = [sys.executable, "-B", "-m", "pytest", "-p", "no:cacheprovider"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "1 passed" in done.stdout) == (0, True), done.stdout
    assert [each.name for each in tmp_path.iterdir()] == ["behaviors"]
