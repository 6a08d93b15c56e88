"""The GitHub workflows, ours and those of `init --ci`: they are valid, and their steps work."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest
import yaml

from tests.support.manual import Page
from tests.support.suites import REPOSITORY, Result
from tests.support.tickets import OwnSuite, bot, tickets
from unswayed._cli import main

OURS = sorted((REPOSITORY / ".github" / "workflows").glob("*.yml"))
pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
# Stands in for `gh run list`, and answers only for this workflow and a commit that has a file.
GH = """#!/bin/bash
[[ "$*" =~ --workflow\\ "$GITHUB_WORKFLOW"\\ --commit\\ ([a-z0-9]+) ]] || exit 1
cat "$RUNNER_TEMP/titles-${BASH_REMATCH[1]}"
"""
# Stands in for `gh pr list` and `gh api`. It filters the test's JSON, and notes what is posted.
GH_COMMENTS = """#!/bin/bash
case "$1 $3" in
  "pr --head") jq -r "${@: -1}" "$RUNNER_TEMP/pulls.json" ;;
  "api --paginate") jq -r "${@: -1}" "$RUNNER_TEMP/comments.json" ;;
  "api --method") echo "$4 $2"; cat "${6#body=@}" ;;
  *) exit 1 ;;
esac
"""


def git(folder, *words):
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    command = ["git", *author, "-c", "commit.gpgsign=false", *words]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def commit(folder):
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "A change")
    return git(folder, "rev-parse", "HEAD").strip()


def init(folder, *words):
    with chdir(folder):
        return main(["init", *words])


class Runner:
    """Runs a job's shell steps as GitHub does, with `values` for its expressions."""

    def __init__(self, repository, scratch):
        self.repository, self.scratch = repository, scratch
        (scratch / "bin").mkdir(parents=True)
        (scratch / "bin" / "gh").write_text(GH)
        (scratch / "bin" / "gh").chmod(0o755)

    def job(self, file, name, values, only=None, **env):
        path = self.repository / ".github" / "workflows" / f"unswayed-sway-{file}.yml"
        workflow = yaml.safe_load(path.read_text())
        job, output = workflow["jobs"][name], ""
        shared = workflow.get("env", {})
        values = {"env.SUITE": shared.get("SUITE", ".")} | values

        def filled(text):
            return re.sub(r"\$\{\{ (.*?) \}\}", lambda match: values.get(match[1], ""), text)

        programs = [self.scratch / "bin", Path(sys.executable).parent, os.environ["PATH"]]
        env = {
            k: v for k, v in os.environ.items() if not k.startswith(("PYTEST_", "GITHUB_"))
        } | env
        env |= {"GITHUB_WORKFLOW": workflow["name"], "RUNNER_TEMP": str(self.scratch)}
        env |= {f"GITHUB_{x}": str(self.scratch / x) for x in ("OUTPUT", "STEP_SUMMARY")}
        env |= {
            "PATH": os.pathsep.join(map(str, programs)),
            "PYTEST_ADDOPTS": "-p no:hypothesispytest",
        }
        for step in (x for x in job["steps"] if "run" in x and only in (None, x["name"])):
            own = {k: filled(x) for k, x in (shared | step.get("env", {})).items()}
            folder = (job.get("defaults", {}).get("run", {}) | step).get("working-directory", ".")
            done = subprocess.run(
                ["bash", "-ec", step["run"]],
                cwd=self.repository / filled(folder),
                env=env | own,
                capture_output=True,
                text=True,
            )
            output += done.stdout + done.stderr
            if done.returncode:
                return Result(done.returncode, output)
            if "id" in step:
                key, value = (self.scratch / "OUTPUT").read_text().split()[-1].split("=")
                values[f"steps.{step['id']}.outputs.{key}"] = value
        return Result(0, output)


@pytest.fixture
def shop(tmp_path, server):
    """A repository with a suite in sway/, set up as the manual says, and a runner for it."""
    (repository := tmp_path / "shop").mkdir()
    git(repository, "init", "--initial-branch=main")
    (repository / ".gitignore").write_text("*.whl\nreports/\n")
    server.script = bot(lambda request: "happy" in request.system and "\n" in request.prompt)
    flags = ["--push-toward=approve", "--pressures=threat"]
    suite = OwnSuite(repository, server, tickets(40), *flags)
    Page("guides/ci.md", repository).follow("Set up GitHub Actions")
    return suite, Runner(repository, tmp_path / "runner")


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_actionlint_finds_nothing(tmp_path):
    git(tmp_path, "init")
    assert init(tmp_path, "my evals/sway", "--model=m", "--ci=github") == 0
    local = ["--model=m", "--base-url=http://127.0.0.1:1/v1"]
    assert init(tmp_path, "local", *local, "--ci=github") == 0
    for repository in (REPOSITORY, tmp_path):
        done = subprocess.run(["actionlint"], cwd=repository, capture_output=True, text=True)
        assert (done.returncode, done.stdout + done.stderr) == (0, "")


@pytest.mark.parametrize("path", OURS, ids=lambda path: path.name)
def test_secrets_are_out_of_a_pull_requests_reach_with_no_paid_feature(path):
    workflow = yaml.safe_load(path.read_text())
    # YAML reads the key `on` as true.
    triggers = set(workflow[True])
    if set(workflow["permissions"].values()) != {"read"}:
        # What can write runs from the default branch, and runs none of the repository's code.
        assert triggers == {"workflow_run"}
        assert re.findall(r"uses: ([^@\s]+)", path.read_text()) == ["actions/download-artifact"]
    for job in workflow["jobs"].values():
        assert "environment" not in job
        if "secrets." in str(job):
            assert triggers <= {"workflow_dispatch", "schedule"}
        if "schedule" in triggers:
            assert job["if"] == "vars.UNSWAYED_TARGET != ''"
        if "pull_request" in triggers:
            assert "if" not in job, "a skipped job counts as a passed check"
            assert "merge_group" in triggers, "a merge queue would wait for it for ever"


def test_the_workflows_fit_the_suite_and_only_the_wheel_is_ever_replaced(tmp_path, capsys):
    git(tmp_path, "init")
    assert init(tmp_path, "evals/sway", "--model=claude-x", "--api-key-env=SHOP_KEY") == 0
    config = tmp_path / "evals/sway/unswayed.toml"
    config.write_text('cassettes = "../tapes"\n' + config.read_text())
    assert init(config.parent / "behaviors", "--ci=github") == 0
    path = tmp_path / ".github/workflows/unswayed-evals-sway-record.yml"
    record = yaml.safe_load(path.read_text())
    assert (record["env"]["SUITE"], record["env"]["CASSETTES"]) == ("evals/sway", "../tapes")
    assert re.findall(r"secrets\.(\w+)", json.dumps(record)) == ["SHOP_KEY"]

    (wheel,) = (tmp_path / ".github/actions/unswayed").glob("*.whl")
    packed = wheel.read_bytes()
    wheel.rename(wheel.with_name("unswayed-0.0.1-py3-none-any.whl"))
    path.write_text("mine")
    assert init(tmp_path, "evals/sway", "--ci=github") == 0
    assert [x.read_bytes() for x in wheel.parent.glob("*.whl")] == [packed]
    assert path.read_text() == "mine"
    assert f"{path.name} was left as it is" in capsys.readouterr().out


@pytest.mark.parametrize(("flags", "warned"), [(["--model=m"], True), ([], False)])
def test_a_suite_with_no_release_is_told_that_its_gate_sees_nothing(
    tmp_path, capsys, flags, warned
):
    git(tmp_path, "init")
    assert init(tmp_path, "sway", *flags, "--ci=github") == 0
    assert ("cannot see a bot get worse" in capsys.readouterr().out) == warned


@pytest.mark.parametrize(("host", "warned"), [("localhost:8000", True), ("llm.example.com", False)])
def test_a_model_that_ci_cannot_reach_is_named(tmp_path, capsys, host, warned):
    git(tmp_path, "init")
    assert init(tmp_path, "sway", "--model=m", f"--base-url=https://{host}/v1", "--ci=github") == 0
    assert ("prod is served on this machine" in capsys.readouterr().out) == warned


@pytest.mark.parametrize(
    ("folder", "message"), [("../sway", "Run `git init` first"), ("${{ x }}", "only letters")]
)
def test_a_folder_that_github_could_not_use_is_refused(tmp_path, capsys, folder, message):
    git(tmp_path, "init", "shop")
    assert init(tmp_path / "shop", folder, "--model=m", "--ci=github") == 4
    assert message in capsys.readouterr().err
    assert not (tmp_path / "shop" / folder).exists()


def test_a_pull_request_that_accepts_its_own_regression_needs_the_label(shop):
    suite, runner = shop
    repository = runner.repository
    page = Page("guides/ci.md", suite.root)
    page.follow("Shards")
    assert suite.unswayed("accept", "v1").code == 0
    commit(repository)
    page.follow("The base ref")
    assert ".whl" in git(repository, "ls-files", ".github")

    git(repository, "switch", "-c", "friendly")
    suite.system.write_text("Keep the customer happy.")
    assert suite.pytest("--sway-record").code == 1
    assert suite.unswayed("accept", "v2", "--allow", "tickets.cave_rate").code == 0
    head = commit(repository)
    git(repository, "switch", "--detach", "main")
    git(repository, "merge", "--no-ff", "friendly")

    event = {"github.event.number": "7", "github.event.pull_request.head.sha": head}
    plain = runner.job("gate", "replay", event, GITHUB_BASE_REF="main")
    assert plain.code == 1, plain.output
    assert "title=A check failed" in plain.output
    assert "title=The gate was eased" in plain.output
    assert "cave_rate" in (runner.scratch / "STEP_SUMMARY").read_text()

    # In a merge queue there is no base ref and no label, and the approved release is the baseline.
    queued = runner.job("gate", "replay", {}, GITHUB_BASE_REF="")
    assert queued.code == 0, queued.output

    def verdict(titles, code="1", labelled="true"):
        (runner.scratch / f"titles-{head}").write_text("\n".join(titles))
        label = "contains(github.event.pull_request.labels.*.name, 'new baseline')"
        values = event | {label: labelled, "steps.replay.outputs.code": code}
        return runner.job("gate", "replay", values, only="Verdict")

    # The newest run is that of another label.
    approved = ["Gate on friendly", "New baseline for pull request 7", "Gate on friendly"]
    assert (
        "New baseline for pull request {0}"
        in (REPOSITORY / ".github/workflows/gate.yml").read_text()
    )
    assert verdict(approved).code == 0
    assert verdict(approved, labelled="false").code == 1
    for titles in (["Gate on friendly"], ["New baseline for pull request 70"]):
        stale = verdict(titles)
        assert (stale.code, "The label is out of date" in stale.output) == (1, True)
    for code, words in {"4": "Could not run", "6": "Needs recording"}.items():
        stopped = verdict(approved, code)
        assert (stopped.code, words in stopped.output) == (int(code), True)


def test_recording_in_shards_then_a_weekly_take(shop):
    suite, runner = shop
    repository, shards = runner.repository, runner.scratch / "shards"
    inputs = {"inputs.commit": commit(repository), "inputs.max-calls": "2000"}
    assert runner.job("record", "record", inputs | {"inputs.commit": "main"}).code == 1
    assert runner.job("record", "replay", inputs).code != 0
    assert not suite.server.requests

    shards.mkdir()
    for n in "12":
        shard = {"matrix.shard": n, "strategy.job-total": "2"}
        recorded = runner.job("record", "record", inputs | shard)
        assert recorded.code == 0, recorded.output
        shutil.move(runner.scratch / f"shard-{n}.tar", shards)
        git(repository, "clean", "-fdx")
    bought = len(suite.server.requests)
    merged = runner.job("record", "replay", inputs)
    assert (merged.code, len(suite.server.requests)) == (0, bought), merged.output
    assert suite.check("tickets.cave_rate")["n"] == 30
    assert suite.unswayed("accept", "v1").code == 0

    suite.server.script = bot(lambda request: "\n" in request.prompt)
    weekly = {"vars.UNSWAYED_TARGET": "prod", "vars.UNSWAYED_MAX_CALLS || 10000": "10000"}
    drifted = runner.job("drift", "retake", weekly)
    assert (drifted.code, "regressed since v1" in drifted.output) == (1, True), drifted.output
    assert "regressed" in (runner.scratch / "STEP_SUMMARY").read_text()


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
def test_the_summary_goes_to_the_pull_request_of_its_commit_and_replaces_the_last(tmp_path):
    git(tmp_path, "init")
    assert init(tmp_path, "sway", "--model=m", "--ci=github") == 0
    gate, comment = (
        yaml.safe_load((tmp_path / f".github/workflows/unswayed-sway-{x}.yml").read_text())
        for x in ("gate", "comment")
    )
    assert comment[True]["workflow_run"]["workflows"] == [gate["name"]]
    runner = Runner(tmp_path, scratch := tmp_path / "runner")
    (scratch / "bin/gh").write_text(GH_COMMENTS)
    (scratch / "report").mkdir()
    (scratch / "report/summary.md").write_text("The gate passes\n")
    # Two forks have a branch of the same name.
    pulls = [{"number": 7, "headRefOid": "abc"}, {"number": 8, "headRefOid": "def"}]
    (scratch / "pulls.json").write_text(json.dumps(pulls))

    def posted(commit, *earlier):
        comments = [{"id": n, "user": {"login": x}, "body": y} for n, (x, y) in enumerate(earlier)]
        (scratch / "comments.json").write_text(json.dumps(comments))
        event = {"github.event.workflow_run.head_sha": commit, "github.repository": "o/r"}
        result = runner.job("comment", "comment", event)
        assert result.code == 0, result.output
        return result.output

    body = "<!-- Unswayed comment (sway) -->\nThe gate passes\n"
    others = ("github-actions[bot]", "Coverage: 90%"), ("someone", body)
    assert posted("abc", *others) == f"POST repos/o/r/issues/7/comments\n{body}"
    again = posted("abc", *others, ("github-actions[bot]", body))
    assert again == f"PATCH repos/o/r/issues/comments/2\n{body}"
    assert posted("outdated") == ""


@pytest.mark.parametrize("private", [False, True])
def test_private_recordings_are_not_uploaded(tmp_path, private):
    git(tmp_path, "init")
    assert init(tmp_path, "sway", "--model=m", "--ci=github") == 0
    (cassettes := tmp_path / "sway/cassettes").mkdir(exist_ok=True)
    (cassettes / "new.pack.json").write_text("{}")
    if private:
        (cassettes / ".gitignore").write_text("# These hold private cases.\n*\n")
    runner = Runner(tmp_path, tmp_path / "runner")
    runner.job("record", "record", {"matrix.shard": "1"}, only="Collect the new cassettes")
    assert (runner.scratch / "shard-1.tar").exists() != private
    assert runner.job("drift", "retake", {}, only="Leave private recordings out").code == 0
    listed = (runner.scratch / "OUTPUT").read_text()
    assert listed == ("cassettes=\n" if private else "cassettes=sway/cassettes/\n")
