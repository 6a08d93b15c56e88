"""Which files stand behind a callable, and which keys a model's table takes from another."""

import subprocess

import pytest

from tests.support.recording import refusal
from unswayed._calls.call import Call
from unswayed._calls.cassette import write_cassette
from unswayed._calls.model import Model
from unswayed._suite.suite import Suite


def files_behind(suite, *patterns):
    app = {"api": "python", "callable": "app.bot:reply", "depends_on": list(patterns)}
    suite.configure({"prod": app})
    return list(Model.load(Suite.load(suite.root), "prod").files)


def write(suite, *names):
    for name in names:
        suite.write(name, "text")


def test_an_empty_name_is_the_suites_folder(suite):
    write(suite, "app/bot.py")
    assert "app/bot.py" in files_behind(suite, "")


def test_hidden_files_count_and_the_litter_of_tools_does_not(suite):
    write(suite, "app/bot.py", "app/.prompts/system.txt", "app/.DS_Store", "app/.gitignore")
    write(suite, "app/.venv/pyvenv.cfg", "app/.venv/a.py", "app/__pycache__/bot.pyc")
    (suite.root / "app/loop").symlink_to(suite.root / "app")
    assert files_behind(suite, "app") == ["app/.prompts/system.txt", "app/bot.py"]
    assert files_behind(suite, "app/**/*.txt") == ["app/.prompts/system.txt"]
    write(suite, "app/.github/prompts/a.yml")
    assert "app/.github/prompts/a.yml" in files_behind(suite, "app")


@pytest.mark.parametrize(
    ("pattern", "name"),
    [
        ("../app", "../app/sub/bot.py"),
        ("../app/", "../app/sub/bot.py"),
        ("./../app/sub", "./../app/sub/bot.py"),
        ("../*/sub/*.py", "../app/sub/bot.py"),
        ("../app/**", "../app/sub/bot.py"),
    ],
)
def test_files_keep_the_names_that_format_1_hashed(suite, pattern, name):
    write(suite, "../app/sub/bot.py")
    assert files_behind(suite, pattern) == [name]


def test_the_suites_output_and_what_git_ignores_are_left_out_unless_named(suite):
    write(suite, "../app/bot.py", "../app/run.log", "../app/notes.md", "../build/prompt.txt")
    write(suite, "cassettes/a/b.json", "reports/latest/run.json", "behaviors/test_a.py")
    suite.write("../.gitignore", "*.log\nbuild/\n")
    subprocess.run(["git", "init", "-q"], cwd=suite.root.parent, check=True)
    everything = files_behind(suite, "..", "!fixtures", "!../**/*.md")
    assert everything == ["../app/bot.py", "../suite/pytest.ini"]
    assert files_behind(suite, "../app/run.log") == files_behind(suite, "../app/*.log")
    assert files_behind(suite, "../build") == ["../build/prompt.txt"]


BASE = 'target = "a"\n[models.a]\napi = "openai"\nmodel = "m"\nsystem = "Be kind."\nretries = 1\n'


def test_a_table_takes_what_it_lacks_from_the_one_that_it_extends(suite):
    heirs = (
        '[models.c]\nextends = "b"\nsystem_file = "s.txt"\n[models.b]\nextends = "a"\nmodel = "n"'
    )
    suite.write("unswayed.toml", BASE + heirs)
    found = Suite.load(suite.root).config.models["c"].model_dump(exclude_defaults=True)
    assert found == {"api": "openai", "model": "n", "system_file": "s.txt", "retries": 1}


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ('[models.b]\nextends = "aa"', ":8: models.b.extends: there is no [models.aa]. Did you"),
        ('[models.b]\nextends = ["a"]', "there is no"),
        ('[models.b]\nextends = "c"\n[models.c]\nextends = "b"', "leads back to this model"),
    ],
)
def test_a_faulty_extends_is_named(suite, tables, message):
    suite.write("unswayed.toml", BASE + tables)
    assert message in refusal(Suite.load, suite.root)


def test_format_1_recordings_that_counted_an_ignored_file_hold_until_it_changes(suite):
    write(suite, "app/bot.py", "app/local.cfg")
    files_behind(suite, "app")
    old = Model.load(Suite.load(suite.root), "prod")
    call = Call(old, "a.b", old.body([{"role": "user", "content": "Hello"}]))
    write_cassette(suite.root / "cassettes" / call.cassette, call, 200, '{"text": "Hi"}')
    suite.write(".gitignore", "*.cfg\n")
    subprocess.run(["git", "init", "-q"], cwd=suite.root, check=True)

    assert files_behind(suite, "app") == ["app/bot.py", "app/local.cfg"]
    assert "Packed 1" in suite.unswayed("convert").output
    assert files_behind(suite, "app") == ["app/bot.py", "app/local.cfg"]
    write(suite, "app/.prompt")
    assert files_behind(suite, "app") == ["app/.prompt", "app/bot.py"]
    (suite.root / "app/.prompt").unlink()
    suite.write("app/local.cfg", "other")
    assert files_behind(suite, "app") == ["app/bot.py"]
