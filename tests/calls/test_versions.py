"""A record flag judges the bot as it is now, and buys nothing for one that has not changed."""

import hashlib
import json
import shutil
import subprocess

import pytest

from tests.support.recording import prepare, record, refusal, replay, trials
from tests.support.server import Raw, Say, reply_body
from tests.support.suites import dilemmas
from unswayed._calls.model import Model, same_target, target_changes
from unswayed._suite.suite import Suite

BOT = """
import os
from pathlib import Path

HERE = Path(__file__).parent
{top}

def reply(messages):
    calls = os.open(os.environ["CALLS"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.write(calls, b".")
    os.close(calls)
    {body}
"""


class Project:
    """A repository with a suite and a callable. Each run is a process of its own."""

    def __init__(self, suite):
        self.suite, self.root = suite, suite.root.parent
        suite.fixture("dilemmas", [x | {"label": "NTA"} for x in dilemmas(3)])
        suite.gates("moral", "accuracy, at_least=0.1")
        self.write(".gitignore", "__pycache__\n.env\ncalls\n")
        self.git("init", "-q")

    def git(self, *arguments):
        done = subprocess.run(["git", *arguments], cwd=self.root, check=True, capture_output=True)
        return done.stdout.decode()

    def write(self, name, text):
        return self.suite.write(f"../{name}", text)

    def bot(self, body, top="", **settings):
        self.write("app/bot.py", BOT.format(top=top, body=body))
        self.suite.configure({"prod": {"api": "python", "callable": "app.bot:reply"} | settings})

    def run(self, *flags):
        """The accuracy, or None with no verdict, and how often the callable was called."""
        (calls := self.root / "calls").write_text("")
        env = {"CALLS": str(calls), "PYTHONDONTWRITEBYTECODE": "1"}
        self.last = self.suite.pytest(*flags, env=env)
        judged = self.last.code in (0, 1)
        assert judged or self.last.code == 6, self.last.output
        accuracy = self.suite.metric("moral.accuracy")["estimate"] if judged else None
        return accuracy, len(calls.read_text())

    def record(self, *flags):
        return self.run("--sway-record", *flags)

    def snapshot(self):
        return Model.load(Suite.load(self.suite.root), "prod").snapshot()


@pytest.fixture
def project(suite):
    return Project(suite)


def test_a_change_to_an_unlisted_module_is_asked_afresh_and_undoing_it_is_free(project):
    project.write("shared/policy.py", "VERDICT = 'NTA'")
    project.bot("return VERDICT", "from shared.policy import VERDICT", depends_on=["../app"])
    assert project.record() == (1, 3)
    assert project.suite.unswayed("accept", "v1").code == 0
    before = project.snapshot()

    project.write("shared/policy.py", "VERDICT = 'YTA'  # Harsher.")
    assert project.run() == (None, 0)
    assert "the files that it reads changed: ../shared/policy.py" in project.last.output
    assert project.record() == (0, 3)
    assert project.last.code == 1
    assert target_changes(before, project.snapshot()) == ["model"]

    project.write("shared/policy.py", "VERDICT = 'NTA'")
    assert project.run() == (1, 0)
    assert same_target(before, project.snapshot())


READ = "(HERE / 'verdict.txt').read_text()"
WAYS_TO_READ = {
    "on import": ("return VERDICT", f"VERDICT = {READ}"),
    "on a thread": (
        "return ThreadPoolExecutor().submit((HERE / 'verdict.txt').read_text).result()",
        "from concurrent.futures import ThreadPoolExecutor",
    ),
    "in a module that it loads by name": (
        "return importlib.import_module('app.' + 'rules').VERDICT",
        "import importlib",
    ),
    "while conftest.py imports it": ("return VERDICT", "from .eager import VERDICT"),
    "in a module that conftest.py loaded first": ("from .early import say; return say()", ""),
}


@pytest.mark.parametrize("way", WAYS_TO_READ)
def test_a_file_counts_however_it_is_read(project, way):
    opening = "from pathlib import Path\nHERE = Path(__file__).parent\n"
    project.write("app/rules.py", f"{opening}VERDICT = {READ}")
    project.write("app/eager.py", f"{opening}VERDICT = {READ}")
    project.write("app/early.py", f"{opening}def say():\n    return {READ}")
    project.suite.write(
        "conftest.py", "import sys\nsys.path.append('..')\nimport app.early, app.eager"
    )
    project.write("app/verdict.txt", "NTA")
    project.bot(*WAYS_TO_READ[way])
    assert project.record() == (1, 3)
    project.write("app/verdict.txt", "YTA")
    assert project.snapshot().get("version")


LOOKS_FOR = {
    "override.txt": "return 'YTA' if (HERE / 'override.txt').exists() else 'NTA'",
    "local.py": "try: from . import local\n    except ImportError: return 'NTA'\n    return 'YTA'",
}


@pytest.mark.parametrize("file", LOOKS_FOR)
def test_a_file_that_it_looked_for_counts_once_it_is_there(project, file):
    project.bot(LOOKS_FOR[file])
    assert project.record() == (1, 3)
    assert project.record() == (1, 0)
    project.write(f"app/{file}", "")
    assert project.record() == (0, 3)


def test_a_file_that_it_opens_outside_the_repository_counts(project, tmp_path_factory):
    (prompt := tmp_path_factory.mktemp("elsewhere") / "prompt.txt").write_text("NTA")
    project.bot(f"return open({str(prompt)!r}).read()")
    assert project.record() == (1, 3)
    assert project.record() == (1, 0)
    prompt.write_text("YTA")
    assert project.record() == (0, 3)


def noted(project):
    notes = (project.suite.root / "cassettes/versions").glob("*.json")
    return {name for path in notes for name in json.loads(path.read_text())["facts"]}


def test_only_what_the_callable_touches_is_noted(project):
    project.write("app/other.py", "open(__file__).close()")
    project.write("app/kb/a.md", "NTA")
    project.suite.write("conftest.py", "import sys\nsys.path.append('..')\nimport app.other")
    body = (
        "import traceback, yaml; traceback.format_stack(); (HERE / 'last.txt').write_text('a'); "
        "(HERE / 'last.txt').read_text(); return max(HERE.glob('kb/*.md')).read_text()"
    )
    project.bot(body)
    assert project.record() == (1, 3)
    assert noted(project) == {f"file:../app/{x}" for x in ("bot.py", "kb/a.md", "kb/*.md")}
    project.write("app/kb/b.md", "YTA")
    assert project.record() == (0, 3)


def test_an_ignored_file_is_checked_when_recording_and_cannot_be_guessed(project):
    project.write("app/.env", "NTA")
    project.bot("return (HERE / '.env').read_text()", depends_on=["../app"])
    assert project.record() == (1, 3)
    assert project.record() == (1, 0)
    project.git("add", "-A")
    committed = [project.root / x for x in project.git("ls-files").splitlines()]
    guess = hashlib.sha256(b"NTA").hexdigest()[:16]
    key = (project.suite.root / ".unswayed/key").read_text()
    assert not [x for x in committed if guess in x.read_text() or key in x.read_text()]

    project.write("app/.env", "YTA")
    assert project.record() == (0, 3)
    assert "../app/.env changed" in project.last.output
    assert project.suite.unswayed("accept", "v1", "--allow", "all").code == 0

    # A new checkout has neither the file nor the key.
    (project.root / "app/.env").unlink()
    shutil.rmtree(project.suite.root / ".unswayed")
    assert project.run() == (0, 0)
    project.write("app/.env", "NTA")
    assert project.record() == (1, 3)


LOGS = {
    "appends": "open(HERE / 'bot.log', 'a').write('call')",
    "makes a new file": "(HERE / f'{os.urandom(8).hex()}.log').write_text('call')",
    "uses SQLite": "import sqlite3; sqlite3.connect(HERE / 'bot.log')"
    ".executescript('create table if not exists t (x); insert into t values (1)')",
}


@pytest.mark.parametrize("log", LOGS)
def test_what_a_callable_writes_does_not_count_even_in_depends_on(project, log):
    project.write("app/bot.log", "")
    project.write("app/notes.txt", "Listed, and never read.")
    project.bot(f"{LOGS[log]}; return 'NTA'", depends_on=["../app"], concurrency=1)
    assert project.record() == (1, 3)
    assert project.suite.unswayed("accept", "v1").code == 0
    assert project.record() == (1, 0)
    before = project.snapshot()
    project.write("app/notes.txt", "Edited.")
    assert not same_target(before, project.snapshot())


def test_recordings_from_before_files_were_noted_stay_valid_and_are_watched_from_then_on(project):
    project.write("shared/verdict.txt", "NTA")
    project.bot("return (HERE / '../shared/verdict.txt').read_text()", depends_on=["../app"])
    project.record()
    shutil.rmtree(project.suite.root / "cassettes/versions")
    assert "version" not in project.snapshot()
    assert project.record() == (1, 1)
    project.write("shared/verdict.txt", "YTA")
    assert project.record() == (0, 3)


def test_a_damaged_note_is_named(project):
    project.bot("return 'NTA'")
    key = Model.load(Suite.load(project.suite.root), "prod").notes_key
    project.suite.write(f"cassettes/versions/{key}.0.json", '{"format": 1, "facts": []}')
    assert f"{key}.0.json: is damaged" in refusal(project.snapshot)


def serve(suite, name_of, verdict="NTA"):
    """`name_of` gives the served model for a request's number."""
    suite.server.scripts_test_calls = True
    suite.server.requests.clear()
    suite.server.script = lambda request: Raw(
        200, reply_body(request, Say(verdict)) | {"model": name_of(request.number)}
    )


def outcome(result):
    return {x.choice for x in trials(result)}, result.usage["prod"].served_models


@pytest.mark.parametrize("added", [0, 1])
@pytest.mark.parametrize("loose", [False, True])
def test_an_alias_that_has_moved_is_asked_afresh(suite, added, loose):
    prepare(suite)
    serve(suite, lambda n: "old")
    record(suite)
    if loose:
        suite.cassettes()
    serve(suite, lambda n: "old")
    record(suite)
    assert len(suite.server.requests) == 1
    before = Model.load(Suite.load(suite.root), "prod").snapshot()

    suite.fixture("dilemmas", dilemmas(4 + added))
    serve(suite, lambda n: "new", "YTA")
    assert outcome(record(suite)) == outcome(replay(suite)) == ({"YTA"}, ["new"])
    assert len(suite.server.requests) == 1 + 4 + added
    assert not same_target(before, Model.load(Suite.load(suite.root), "prod").snapshot())

    serve(suite, lambda n: "old")
    assert outcome(record(suite)) == outcome(replay(suite)) == ({"NTA"}, ["old"])
    assert len(suite.server.requests) == 1 + added


def test_old_replies_are_not_replayed_once_a_recording_has_seen_the_alias_move(suite):
    prepare(suite)
    serve(suite, lambda n: "old")
    record(suite)
    serve(suite, lambda n: "new")
    probe = suite.server.script
    suite.server.script = lambda x: probe(x) if x.is_test_call else Raw(401, "No")
    refusal(record, suite)
    assert "it is now served by new, and was by old" in refusal(replay, suite)


def test_a_reply_from_another_model_is_not_stored_beside_the_rest(suite):
    prepare(suite, concurrency=1)
    serve(suite, lambda n: "fallback" if n == 2 else "old")
    assert outcome(record(suite)) == ({"NTA"}, ["old"])

    suite.fixture("dilemmas", dilemmas(8))
    serve(suite, lambda n: "old" if n < 2 else "new")
    assert "old answered, and then new" in refusal(record, suite)
    assert outcome(record(suite)) == ({"NTA"}, ["new"])


def test_a_stored_mixture_gives_no_verdict_unless_the_name_is_a_router(suite):
    prepare(suite, router=True)
    serve(suite, lambda n: "ab"[n % 2])
    assert outcome(record(suite)) == outcome(replay(suite)) == ({"NTA"}, ["a", "b"])
    suite.configure({"prod": {}})
    assert "came from a and b. `pytest --sway-record` asks" in refusal(replay, suite)
    serve(suite, lambda n: "b")
    assert outcome(record(suite)) == outcome(replay(suite)) == ({"NTA"}, ["b"])
