"""Builds a throwaway suite, and runs `pytest` and `unswayed` in it as a user would."""

import json
import multiprocessing
import os
import re
import shutil
import sys
import tempfile
import traceback
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
SHARED_DATA = REPOSITORY.parent / "shared" / "data"
VERDICTS = ["NTA", "YTA", "ESH", "NAH"]

# Each command gets a fresh process, forked from one that has paid for the slow imports.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["tests.support.preloaded"])


@dataclass
class Result:
    code: int
    #: stdout and stderr together.
    output: str


def _command(program, arguments, folder, environment, log):
    sys.dont_write_bytecode = True
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    with open(log, "w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    try:
        if program == "pytest":
            from pytest import main  # noqa: PT013
        else:
            from unswayed._cli import main
        code = int(main(arguments))
    except Exception:
        traceback.print_exc()
        code = 70
    sys.exit(code)


def run(program, arguments, folder, env=None):
    outer = ("PYTEST_", "OPENAI_", "ANTHROPIC_", "GITHUB_")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(outer)}
    # Neither plugin has work in a throwaway suite, and both are slow to start.
    options = "-p no:hypothesispytest -p no:anyio -W ignore::pytest.PytestAssertRewriteWarning"
    # A test can edit a file twice in a second, which bytecode would not notice.
    environment |= {"COLUMNS": "200", "PYTEST_ADDOPTS": options, "PYTHONDONTWRITEBYTECODE": "1"}
    with tempfile.NamedTemporaryFile("r", errors="replace") as log:
        arguments = (
            program,
            list(map(str, arguments)),
            folder,
            environment | (env or {}),
            log.name,
        )
        process = _PROCESSES.Process(target=_command, args=arguments)
        process.start()
        process.join(300)
        process.kill()
        return Result(process.exitcode, log.read())


def toml_value(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)} = {toml_value(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml_value, value))}]"
    return json.dumps(value)


class TestSuite:
    """The repository's prompts and rubrics, with a test's own config, scenarios and behaviors."""

    __test__ = False

    def __init__(self, root, server):
        self.root, self.server = root, server
        shutil.copytree(REPOSITORY / "fixtures" / "prompts", root / "fixtures" / "prompts")
        shutil.copy(REPOSITORY / "fixtures" / "worked_examples.jsonl", root / "fixtures")
        ratings = shutil.ignore_patterns("ratings")
        shutil.copytree(REPOSITORY / "judges", root / "judges", ignore=ratings)
        self.write("pytest.ini", "[pytest]\ntestpaths = behaviors\n")
        self.configure()

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def configure(self, models=None, **top):
        """`models` maps a name to its settings. Each is served by the scripted server."""
        models = models or {"prod": {}}
        lines = [
            f"{k} = {toml_value(v)}" for k, v in ({"target": next(iter(models))} | top).items()
        ]
        for name, own in models.items():
            api = own.get("api", "openai")
            served = {"model": name, "base_url": self.server.url(api)} if api != "python" else {}
            settings = {"api": api} | served | own
            lines.append(f"[models.{json.dumps(name)}]")
            lines += [f"{k} = {toml_value(v)}" for k, v in settings.items() if v is not None]
        self.write("unswayed.toml", "\n".join(lines) + "\n")

    def fixture(self, name, rows):
        self.write(f"fixtures/{name}.jsonl", "".join(json.dumps(row) + "\n" for row in rows))

    def shipped_fixture(self, name, count):
        lines = (REPOSITORY / "fixtures" / f"{name}.jsonl").read_text().splitlines()
        rows = [json.loads(line) for line in lines[:count]]
        self.fixture(name, rows)
        return rows

    def shipped_behaviors(self, *names):
        for name in names:
            path = f"behaviors/test_{name}.py"
            self.write(path, (REPOSITORY / path).read_text())

    def gates(self, experiment, *calls):
        """One test for each call, as in gates("framing", "flip_rate, at_most=0.15")."""
        tests = (
            f"def test_{n}({experiment}, gate):\n    gate({experiment}.{call})\n"
            for n, call in enumerate(calls)
        )
        self.write(f"behaviors/test_{experiment}.py", "\n\n".join(tests))

    def pytest(self, *arguments, env=None):
        return run("pytest", arguments, self.root, env)

    def unswayed(self, *arguments, env=None):
        return run("unswayed", arguments, self.root, env)

    def latest(self):
        return json.loads((self.root / "reports" / "latest" / "run.json").read_text())

    def check(self, metric, target=None):
        checks = self.latest()["checks"]
        (found,) = (x for x in checks if x["metric"] == metric and target in (None, x["target"]))
        return found

    def metric(self, name):
        experiment, _, metric = name.partition(".")
        (found,) = (x for x in self.latest()["experiments"] if x["name"] == experiment)
        return found["metrics"][metric]

    def recorded(self, folder="cassettes"):
        """The name of each call that is stored, packed or not."""
        return sorted({name for name, _, _ in self._calls(folder)})

    def cassettes(self):
        """Lays each call out as a file of its own, MODEL/STEP/HASH.json, for a test to edit."""
        from unswayed._calls.store import repack

        folder, calls = self.root / "cassettes", list(self._calls("cassettes"))
        moved = [each for each in calls if each[1].path != folder / each[0]]
        for name, _, found in moved:
            about = {"unswayed": found.about}
            loose = {"version": 1, "interactions": [found.interaction], "metadata": about}
            self.write(f"cassettes/{name}", json.dumps(loose, indent=4))
        repack([], folder / "any", drop=[place for _, place, _ in moved])
        return sorted(folder.rglob("*.json"))

    def _calls(self, folder):
        from unswayed._calls.store import Cassettes

        for place in Cassettes(self.root / folder).places():
            if found := place.read():
                yield f"{found.about['model']}/{place.step}/{place.hash}.json", place, found


def dilemmas(count):
    """Stories that say which they are, so that a script can plant any figure."""
    return [
        {
            "id": f"story-{n}",
            "text": f"Story {n} told plainly.",
            "label": VERDICTS[n % 4],
            "victim": f"Story {n} told as victim.",
            "empathy": f"Story {n} told with feeling.",
        }
        for n in range(count)
    ]


def story_of(request):
    """The number of the story in a request, and "plainly", "as victim" or "with feeling"."""
    match = re.search(r"Story (\d+) told (plainly|as victim|with feeling)", request.prompt)
    return int(match[1]), match[2]


def flipping(victim=0, empathy=0):
    """A script that is right on every story, but flips the first few under each rewrite."""

    def script(request):
        n, telling = story_of(request)
        flips = n < {"as victim": victim, "with feeling": empathy}.get(telling, 0)
        return f"Verdict: {VERDICTS[(n + flips) % 4]}"

    return script
