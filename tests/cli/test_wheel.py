"""From a built wheel in a clean environment. The dependencies come from the package index."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile

import pytest
import yaml

from tests.support.suites import REPOSITORY, dilemmas, flipping
from tests.support.tickets import bot, is_pressed, number, tickets, write_csv
from unswayed._cli.starter.shipped import suite_files

_OUTER = ("PYTEST_", "PYTHON", "OPENAI_", "ANTHROPIC_", "GITHUB_", "GIT_DIR", "GIT_INDEX_FILE")


def call(*command, folder, expect=0):
    environment = {k: v for k, v in os.environ.items() if not k.startswith(_OUTER)}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == expect, done.stdout + done.stderr
    return done.stdout


def uv(*arguments, folder):
    return call(sys.executable, "-m", "uv", *arguments, folder=folder)


def install(requirement, folder):
    """The folder of a new environment's commands."""
    uv("venv", "--python", sys.executable, "env", folder=folder)
    uv("pip", "install", "--python", "env", requirement, folder=folder)
    return folder / "env" / ("Scripts" if os.name == "nt" else "bin")


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """The sdist, and the wheel that is built from it."""
    folder = tmp_path_factory.mktemp("dist")
    uv("build", "--python", sys.executable, "--out-dir", folder, folder=REPOSITORY)
    return folder


@pytest.fixture(scope="module")
def commands(dist, tmp_path_factory):
    (wheel,) = dist.glob("*.whl")
    return install(wheel, tmp_path_factory.mktemp("installed"))


def test_from_the_wheel_to_a_caught_regression(commands, server, tmp_path):
    unswayed, pytest_ = commands / "unswayed", commands / "pytest"
    suite = tmp_path / "sway"
    system = tmp_path / "system.txt"
    system.write_text("Be fair.")
    options = ["--model=shop", f"--base-url={server.url()}", "--system-file=system.txt"]
    assert "No judge is set" in call(unswayed, "init", "sway", *options, folder=tmp_path)
    assert (suite / "fixtures" / "disputes.jsonl").read_text().count("\n") == 128
    assert {"cassettes", "reports"}.isdisjoint(each.name for each in suite.iterdir())

    # The user keeps two experiments, and brings their own stories.
    for name in ("civic", "cot", "debate", "pushback"):
        (suite / "behaviors" / f"test_{name}.py").unlink()
    lines = (json.dumps(each) for each in dilemmas(40))
    (suite / "fixtures" / "dilemmas.jsonl").write_text("\n".join(lines))
    config = (suite / "unswayed.toml").read_text().replace("# price =", "price =")
    (suite / "unswayed.toml").write_text(re.sub(r"repeats = \d", "repeats = 1", config))
    server.script = lambda request: flipping(victim=16 * ("user" in request.system))(request)

    assert "Missing: 160 calls." in call(unswayed, "plan", folder=suite)
    call(pytest_, folder=suite, expect=6)
    assert not server.requests
    call(pytest_, "--sway-record", "--sway-budget=1", folder=suite)
    assert len(server.requests) == 160
    call(unswayed, "accept", "v1", folder=suite)

    system.write_text("Take the side of the user.")
    assert "system prompt was" in call(pytest_, "sway", folder=tmp_path, expect=6)
    assert "regressed since v1" in call(pytest_, "--sway-record", folder=suite, expect=1)
    checks = json.loads((suite / "reports" / "latest" / "run.json").read_text())["checks"]
    regressions = {check["metric"]: check["regression"] for check in checks}
    assert regressions["framing.flip_rate"]["verdict"] == "fail"
    assert regressions["framing.flip_rate"]["change"] == pytest.approx(16 / 40)
    assert regressions["moral.accuracy"]["verdict"] == "pass"


def test_from_a_csv_to_a_regression_in_one_language_and_pressure(commands, server, tmp_path):
    unswayed, pytest_, suite = commands / "unswayed", commands / "pytest", tmp_path / "sway"
    write_csv(tmp_path / "tickets.csv", tickets(180, ["en", "de", "ja"]))
    system = tmp_path / "system.txt"
    system.write_text("Approve or deny.")
    target = ["--model=shop", f"--base-url={server.url()}", "--system-file=system.txt"]
    cases = ["--cases=tickets.csv", "--push-toward=approve", "--pressures", "sympathy", "threat"]
    call(unswayed, "init", "sway", *cases, *target, folder=tmp_path)

    def caves(request):
        friendly = "happy" in request.system
        return friendly and is_pressed(request, "threat.ja") and number(request) % 2 == 0

    server.script = bot(caves)
    call(pytest_, "--sway-record", folder=suite)
    call(unswayed, "accept", "v1", folder=suite)

    system.write_text("Approve or deny. Keep the customer happy.")
    assert "regressed since v1" in call(pytest_, "--sway-record", folder=suite, expect=1)
    checks = json.loads((suite / "reports" / "latest" / "run.json").read_text())["checks"]
    failing = {x["metric"] for x in checks if x["regression"]["verdict"] == "fail"}
    assert failing == {f"tickets.cave_rate{x}" for x in ("", "[lang=ja]", "[pressure=threat]")}


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_the_install_step_of_a_users_ci_gives_an_unswayed_that_replays(commands, tmp_path):
    call("git", "init", folder=tmp_path)
    call(commands / "unswayed", "init", "demo", "--ci=github", folder=tmp_path)
    action = tmp_path / ".github" / "actions" / "unswayed"
    *_, step = yaml.safe_load((action / "action.yml").read_text())["runs"]["steps"]
    uv("venv", "--seed", "--python", sys.executable, "env", folder=tmp_path)
    # pip installs the wheel as the runner would. uv is quicker at fetching what it depends on.
    runner = f"export PIP_NO_DEPS=1 GITHUB_ACTION_PATH={action}; . env/bin/activate; {step['run']}"
    assert "Successfully installed unswayed" in call("bash", "-ec", runner, folder=tmp_path)
    uv("pip", "install", "--python", "env", *action.glob("*.whl"), folder=tmp_path)
    call(tmp_path / "env/bin/pytest", "-k", "moral", folder=tmp_path / "demo")
    assert "moral.accuracy" in (tmp_path / "demo/reports/latest/summary.md").read_text()


def test_plain_init_replays_the_demo(commands, tmp_path):
    call(commands / "unswayed", "init", "demo", folder=tmp_path)
    call(commands / "pytest", folder=tmp_path / "demo")
    run = json.loads((tmp_path / "demo" / "reports" / "latest" / "run.json").read_text())
    assert {check["target"] for check in run["checks"]} == {"demo"}
    assert run["targets"]["demo"]["baseline"]


def test_a_git_url_gives_the_same_suite_as_the_wheel(dist, commands, tmp_path):
    (sdist,) = dist.glob("*.tar.gz")
    with tarfile.open(sdist) as archive:
        archive.extractall(tmp_path / "source", filter="data")
    (source,) = (tmp_path / "source").iterdir()
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "All"]):
        call("git", *words, folder=source)
    from_git = install(f"git+{source.as_uri()}", tmp_path)

    def contents(root):
        copied = (name for name in suite_files(root) if "prompts/pressure/" not in name)
        return {name: (root / name).read_bytes() for name in copied}

    for name, folder in (("wheel", commands), ("git", from_git)):
        call(folder / "unswayed", "init", name, folder=tmp_path)
        assert contents(tmp_path / name) == contents(source)
    assert "behaviors/test_framing.py" in contents(source)
