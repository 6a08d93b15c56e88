"""Lives with a suite in git: an edit, the same edit on two branches, a rename and a promotion.

The server is scripted. A test does this with a few calls, and benchmarks/branches.py with 1,500.
"""

import subprocess

from unswayed._results.accept import accept
from unswayed._suite.suite import Suite


def git(suite, *arguments, check=True):
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    command = ["git", *who, *arguments]
    done = subprocess.run(command, cwd=suite.root, check=check, capture_output=True, text=True)
    return done.stdout


def commit(suite):
    git(suite, "add", "-A")
    git(suite, "commit", "-m", "Commit")


def live_with(suite, attributes, **settings):
    """The figures, by name. `settings` are the target's, and `attributes` is a .gitattributes."""

    def bought(models, *flags):
        """The replies that a recording buys. `models` gives each name's system prompt."""
        alike = {"model": "scripted", **settings}
        suite.configure({name: alike | {"system": system} for name, system in models.items()})
        before = len(suite.server.requests)
        result = suite.pytest("--sway-record", "--sway-no-pilot", *flags)
        assert result.code in (0, 1), result.output
        return sum(not each.is_test_call for each in suite.server.requests[before:])

    def release(name):
        accept(Suite.load(suite.root), name, ["all"])
        commit(suite)

    suite.write(".gitignore", "/reports/latest/\n.recording.lock\n__pycache__/\n")
    suite.write(".gitattributes", attributes)
    git(suite, "init", "-b", "main")
    bought({"prod": "Be fair."})
    release("v1")
    found = {}
    for branch in ("one", "two"):
        git(suite, "checkout", "-b", branch, "main")
        found["calls in the edit"] = bought({"prod": "Be fair and firm."})
        release(f"v2-{branch}")

    changed = [x.split("\t") for x in git(suite, "diff", "--numstat", "main").splitlines()]
    marks = git(suite, "check-attr", "linguist-generated", *(path for *_, path in changed))
    read = [x for x, mark in zip(changed, marks.splitlines(), strict=True) if ": set" not in mark]
    found["files changed"] = len(changed)
    found["lines not marked generated"] = sum(int(more) + int(less) for more, less, _ in read)

    git(suite, "merge", "--no-edit", "one", check=False)
    found["conflicts"] = len(git(suite, "diff", "--name-only", "--diff-filter=U").splitlines())
    git(suite, "merge-base", "--is-ancestor", "one", "HEAD", check=not found["conflicts"])
    found["calls bought after the merge"] = bought({"prod": "Be fair and firm."})
    found["heads"] = 1 + len(suite.latest()["targets"]["prod"].get("other_baselines", []))

    both = {"live": "Be fair and firm.", "candidate": "Be firm."}
    found["calls bought on renaming"] = bought(both)
    assert bought(both, "--sway-target=candidate") > 0
    found["calls bought on promoting"] = bought({"live": both["candidate"]})
    return found
