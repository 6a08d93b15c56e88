"""`unswayed init`, and the suite's life inside another project."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.suites import REPOSITORY, dilemmas, flipping, run
from unswayed._calls.model import Model
from unswayed._cli import main
from unswayed._cli.starter import writing
from unswayed._cli.starter.shipped import suite_files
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
    monkeypatch.setattr(writing, "shipped_root", lambda: tmp_path / "shipped")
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
    assert main(["init", "sway", "--model=gpt-4o", "--system-file=prompts/system é.txt"]) == 0
    assert files_in(here / "sway") == {*SHIPPED, *ADDED}
    suite = Suite.load(here / "sway")
    assert (list(suite.config.models), suite.config.judge) == (["prod"], None)
    assert Model.load(suite, "prod").system == "Be fair."
    assert "No judge is set" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "api", "cap"),
    [
        ("--model gpt-4o", "openai", "max_completion_tokens"),
        ("--model gpt-4o --api openai-responses", "openai-responses", "max_output_tokens"),
        ("--model claude-sonnet-4-5", "anthropic", "max_tokens"),
        ("--model claude-local --base-url http://127.0.0.1:1/v1", "openai", "max_tokens"),
    ],
)
def test_each_api_gets_a_token_cap_by_the_name_that_it_knows(here, options, api, cap):
    assert main(["init", ".", *options.split()]) == 0
    config = Suite.load(here).config.models["prod"]
    assert (config.api, list(config.params)) == (api, [cap])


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
        ("--judge big", "--judge needs --model or --callable"),
        ("--model=", "--model: "),
        ("--model m --base-url localhost:80", "--base-url: must be a URL"),
        ("--model m --api-key-env sk-planted", "--api-key-env: give the name"),
        ("--model m --system-file absent.txt", "absent.txt: cannot be read"),
        ("--model m --depends-on .", "go together"),
        ("--callable a:b", "go together"),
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
    assert not list((here / "sway").iterdir())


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
    result = run("pytest", ["-p", "no:cacheprovider"], tmp_path)
    assert (result.code, "1 passed" in result.output) == (0, True), result.output
    assert [each.name for each in tmp_path.iterdir()] == ["behaviors"]
