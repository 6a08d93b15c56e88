"""Whatever a team edits, renames, records, accepts and merges, a clearly worse target fails.

Scripted replies go through the real runner, gate, `accept` and release files. Each branch is a
folder, and a merge copies the other branch's new files, as git does when nothing conflicts.
"""

import random
import shutil
from dataclasses import dataclass, field
from itertools import count

import pytest

from tests.support.runs import framing_run
from tests.support.suites import TestSuite, dilemmas
from unswayed._results.accept import accept
from unswayed._results.releases import Releases
from unswayed._results.upkeep import droppable, remove
from unswayed._suite.suite import Suite
from unswayed._util.errors import UnswayedError

STORIES = 20
#: This many more flips, and none fewer, is significant even when split over four comparisons.
CLEARLY_WORSE = 8
OTHER_STEPS = ["mend", "rename", "add", "edit", "record again", "merge", "merge", "prune"]
APP = """
import re

def reply(messages):
    flips = int(re.search(r"Flips (\\d+)", messages[0]["content"])[1])
    story = int(re.search(r"Story (\\d+)", messages[-1]["content"])[1])
    flipped = story < flips and "as victim" in messages[-1]["content"]
    return "Verdict: " + ["NTA", "YTA", "ESH", "NAH"][(story + flipped) % 4]
"""


@dataclass
class Branch:
    suite: TestSuite
    target: str = "prod"
    flips: int = 4
    stories: int = STORIES
    #: Added to the last of the first stories, which never flips.
    ending: str = ""
    undecided: bool = False
    #: For each release, the flips that it binds later runs to; and the releases that bind now.
    accepted: dict[str, int] = field(default_factory=dict)
    heads: set[str] = field(default_factory=set)
    anchors: set[str] = field(default_factory=set)
    followed: set[str] = field(default_factory=set)
    waived: set[str] = field(default_factory=set)

    def run(self):
        """Records today's default target, and checks the property."""
        model = {
            "api": "python",
            "callable": "stateful_app:reply",
            "depends_on": ["stateful_app.py"],
        }
        self.suite.configure({self.target: model | {"system": f"Flips {self.flips}."}})
        stories = dilemmas(self.stories)
        stories[STORIES - 1]["text"] += self.ending
        self.suite.fixture("dilemmas", stories)
        run = framing_run(self.suite, at_most=1)
        passed, self.undecided = run.exit_code == 0, bool(run.checks[0].undecided)
        binding = (self.heads - self.followed) | (self.anchors - self.waived)
        worse = any(self.flips - self.accepted[name] >= CLEARLY_WORSE for name in binding)
        assert not (worse and passed)
        assert passed or any(self.flips > each for each in self.accepted.values())
        return passed, worse

    def accept(self, name, allow):
        passed, _ = self.run()
        try:
            accept(
                Suite.load(self.suite.root),
                name,
                ["framing.flip_rate"] * (allow and not passed)
                + ["all"] * (passed and self.undecided),
            )
        except UnswayedError:
            assert not passed
            assert not allow
            return
        assert passed or allow
        self.accepted[name] = self.flips
        self.followed |= self.heads
        self.heads = {name}
        if not passed or not self.anchors:
            self.waived |= self.anchors
            self.anchors = {name}

    def merge(self, other):
        for folder in ("reports/releases", "cassettes"):
            shutil.copytree(other.suite.root / folder, self.suite.root / folder, dirs_exist_ok=True)
        self.accepted |= other.accepted
        for names in ("heads", "anchors", "followed", "waived"):
            getattr(self, names).update(getattr(other, names))

    def prune(self):
        suite = Suite.load(self.suite.root)
        releases = Releases.load(suite)
        remove(suite, releases, droppable(releases, keep=1))


@pytest.mark.parametrize("seed", range(4))
def test_a_clearly_worse_target_never_passes_unless_it_was_allowed_by_name(tmp_path, server, seed):
    chance, names = random.Random(seed), (f"v{n}" for n in count(1))
    branches = [Branch(TestSuite(tmp_path / name, server)) for name in ("main", "topic")]
    for branch in branches:
        branch.suite.write("stateful_app.py", APP)
    branches[0].accept(next(names), allow=False)
    branches[1].merge(branches[0])
    caught = 0
    for _ in range(30):
        branch, other = chance.sample(branches, 2)
        match chance.choice(["slide"] * 4 + OTHER_STEPS):
            case "slide":
                branch.flips = min(STORIES - 2, branch.flips + chance.choice([2, 2, 4, 10]))
            case "mend":
                branch.flips = chance.choice([0, 4])
            case "rename":
                branch.target = chance.choice(["prod", "next", "main"])
            case "add":
                branch.stories = min(STORIES + 3, branch.stories + 1)
            case "edit":
                branch.ending += " Really."
            case "record again":
                shutil.rmtree(branch.suite.root / "cassettes", ignore_errors=True)
                branch.run()
            case "merge":
                branch.merge(other)
            case "prune":
                branch.prune()
        caught += branch.run()[1]
        if chance.random() < 0.6:
            branch.accept(next(names), allow=chance.random() < 0.2)
    assert caught, "this seed never made a clearly worse target"
