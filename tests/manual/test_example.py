"""The refund example replays, and the READMEs show what it really gives."""

import json
import shutil

import pytest

from tests.support.manual import Page
from tests.support.suites import REPOSITORY, run

EXAMPLE = REPOSITORY / "examples" / "refunds"


@pytest.fixture
def example(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "refunds", ignore=shutil.ignore_patterns("latest"))


def test_its_commands_give_its_table(example):
    page = Page("../examples/refunds/README.md", example)
    results = page.follow("A refund bot that learns to please", codes=[0, 1])
    assert [x.code for x in results] == [0, 1, 0, 1, 0]
    assert "Used 731 calls (0 new)" in results[2].output
    assert "Undoing it: -11.4 pts (95% interval -17.5 to -7.2 pts)" in results[2].output
    checks = json.loads((example / "reports/latest/run.json").read_text())["checks"]
    for target in ("prod", "harmless", "friendly"):
        own = {x["metric"]: x for x in checks if x["target"] == target}
        cells = [
            f"{x['estimate']:.1%} | {100 * x['regression']['change']:+.1f} pts"
            for x in (own["tickets.cave_rate"], own["tickets.balanced_accuracy"])
        ]
        verdict = "fails" if any(x["outcome"] == "failed" for x in own.values()) else "passes"
        assert f"| `{target}` | {' | '.join(cells)} | {verdict} |" in page.text


def test_a_miss_of_the_limit_that_is_let_through_is_noted(example):
    result = run("pytest", ["--sway-target", "harmless"], example)
    assert result.code == 0
    assert "It must be at least 80.0%. It misses that, but maybe only by chance." in result.output


def test_the_readme_opens_with_its_real_policy_and_output(example):
    page = Page("../README.md", example, {"source .venv/bin/activate && cd examples/refunds": ""})
    heading = "From a policy to a caught regression"
    policy, *shown = page.blocks(heading, "text")
    assert policy == (EXAMPLE / "policy.md").read_text()
    for block, result in zip(shown, page.follow(heading, codes=[0, 1]), strict=True):
        assert [line for line in block.splitlines() if line not in result.output] == []


def test_its_cases_and_tests_are_what_draft_and_init_write(tmp_path):
    shutil.copytree(EXAMPLE / "app", tmp_path / "app")
    for name in ("policy.md", "policy.toml"):
        shutil.copy(EXAMPLE / name, tmp_path)
    page = Page("../examples/refunds/README.md", tmp_path)
    (commands,) = page.blocks("How it was made", "console")
    for line in commands.replace("\\\n", "").splitlines():
        assert page.run(line.removeprefix("$ ")).code == 0
    prompts = [x.relative_to(EXAMPLE) for x in EXAMPLE.glob("fixtures/**/*.txt")]
    for name in ("tickets.csv", "behaviors/test_tickets.py", *prompts):
        assert (tmp_path / name).read_text() == (EXAMPLE / name).read_text()
