"""Ways in which a worse target once exited 0."""

import shutil

import pytest

from tests.support.runs import framing_run, git, release
from tests.support.suites import dilemmas, flipping
from unswayed import UnswayedError
from unswayed._results.accept import accept
from unswayed._results.releases import Releases
from unswayed._suite.suite import Suite


@pytest.fixture
def steady(suite):
    suite.fixture("dilemmas", dilemmas(30))
    suite.gates("framing", "flip_rate, at_most=0.9")
    suite.server.script = flipping()
    return suite


def flips(suite, n, name="prod", **others):
    """From now on, the default target is a new version that flips on `n` stories."""
    suite.configure({name: {"system": f"Version {n}."}} | others)
    suite.server.script = flipping(victim=n)


def test_small_steps_cannot_add_up_to_a_regression(steady):
    for n in (0, 3):
        flips(steady, n)
        assert framing_run(steady).exit_code == 0
        accept(Suite.load(steady.root), f"v{n}", ["all"])
    flips(steady, 6)
    (check,) = framing_run(steady).checks
    assert check.regression.verdict != "fail"
    assert "regressed since v0" in check.failures["regression"]

    accept(Suite.load(steady.root), "v6", ["framing.flip_rate"])
    flips(steady, 7)
    (check,) = framing_run(steady).checks
    assert (check.outcome, [x.release for x in check.comparisons]) == ("passed", ["v6"])


def test_an_undecided_check_gets_a_new_anchor_only_by_name(steady):
    release(steady, "v1")
    for name, allow, held_to in (("v2", "all", ["v2", "v1"]), ("v3", "framing.flip_rate", ["v3"])):
        flips(steady, int(name[1]))
        assert framing_run(steady).checks[0].undecided
        with pytest.raises(UnswayedError, match="not green"):
            accept(Suite.load(steady.root), name, [])
        accept(Suite.load(steady.root), name, [allow])
        assert [x.release for x in framing_run(steady).checks[0].comparisons] == held_to


def test_a_strict_gate_needs_the_anchor_settled_too(steady):
    """Or else steps that each pass could add up unseen, which is what the anchor is for."""
    steady.gates("framing", "flip_rate, at_most=0.9, margin=0.2")
    release(steady, "v1")
    flips(steady, 4)
    release(steady, "v2")
    assert steady.pytest().code == 0
    steady.configure({"prod": {"system": "Another version."}})
    assert steady.pytest("--sway-record").code == 1
    check = steady.check("framing.flip_rate")
    assert (check["regression"]["verdict"], list(check["failures"])) == ("pass", ["undecided"])
    assert steady.unswayed("accept", "v3", "--allow", "framing.flip_rate").code == 0
    assert steady.pytest("--sway-strict").code == 0


def test_an_anchor_whose_scenarios_are_all_gone_hands_over_to_a_later_release(steady):
    """Or else nothing would stop small steps from adding up again."""
    steady.fixture("dilemmas", dilemmas(5))
    release(steady, "v1")
    steady.fixture("dilemmas", dilemmas(30))
    release(steady, "v2")
    steady.fixture("dilemmas", dilemmas(30)[5:])
    release(steady, "v3")
    assert [x.release for x in framing_run(steady).checks[0].comparisons] == ["v3", "v2"]


def test_deleting_an_anchor_fails_and_deleting_any_other_release_changes_nothing(steady):
    for name in ("v1", "v2", "v3"):
        release(steady, name)
    (steady.root / "reports/releases/v2.json").unlink()
    assert [x.release for x in framing_run(steady).checks[0].comparisons] == ["v3", "v1"]
    (steady.root / "reports/releases/v1.json").unlink()
    assert "v1" in framing_run(steady).checks[0].failures["comparison"]


@pytest.mark.parametrize("released_together", [False, True])
def test_a_candidate_that_fails_still_fails_as_the_default_target(steady, released_together):
    steady.configure({"prod": {}, "next": {}})
    steady.server.script = lambda request: flipping(victim=9 * (request.model == "next"))(request)
    release(steady, "v1", "prod", *["next"] * released_together)
    steady.configure({"next": {}})
    result = steady.pytest("--sway-record")
    assert result.code == 1
    assert "next is held to the results of prod in v1" in result.output
    assert steady.unswayed("accept", "v2", "--allow", "framing.flip_rate").code == 0
    assert framing_run(steady).exit_code == 0


def test_a_weakness_follows_a_renamed_model_and_no_other(steady):
    steady.server.script = flipping(victim=15)
    release(steady, "v1", at_most=0.1)
    steady.configure({"main": {"model": "prod"}, "other": {}})
    checks = framing_run(steady, "main", "other", at_most=0.1).checks
    assert [check.outcome for check in checks] == ["xfailed", "failed"]


@pytest.mark.parametrize("accepts", [["topic"], ["topic", "topic-2"], ["main-1", "topic"]])
def test_after_a_merge_a_run_is_held_to_both_heads(steady, accepts, tmp_path):
    """In the last case the branches used one name, and the merge kept main's file."""
    folder = steady.root / "reports/releases"
    flips(steady, 12)
    release(steady, "v1")
    shutil.copytree(folder, tmp_path / "fork")
    flips(steady, 0)
    release(steady, "main-1")
    shutil.move(folder, tmp_path / "main")
    shutil.move(tmp_path / "fork", folder)
    flips(steady, 12)
    for name in accepts:
        release(steady, name)
    shutil.copytree(tmp_path / "main", folder, dirs_exist_ok=True)

    result = steady.pytest()
    assert result.code == 1
    assert "regressed since main-1" in result.output
    assert "The next `unswayed accept` joins them" in result.output
    flips(steady, 0)
    release(steady, "v2")
    assert Releases.load(Suite.load(steady.root)).heads("prod", "prod") == [("v2", "prod")]


def test_accepting_against_an_older_baseline_does_not_displace_the_head(steady):
    flips(steady, 12)
    release(steady, "v1")
    flips(steady, 0)
    release(steady, "v2")
    flips(steady, 12)
    assert steady.pytest("--sway-baseline", "v1").code == 0
    assert steady.unswayed("accept", "v3").code == 0
    assert framing_run(steady).exit_code == 1


@pytest.fixture
def two_files(suite):
    """The baseline gated framing.flip_rate, and another file holds two plain tests."""
    suite.fixture("dilemmas", dilemmas(4))
    suite.gates("framing", "flip_rate, at_most=0.9")
    suite.write("behaviors/test_other.py", "def test_a(): pass\ndef test_b(): pass\n")
    suite.server.script = flipping()
    release(suite, "v1")
    return suite


@pytest.mark.parametrize(
    "options",
    [["-m", "not slow", "-n", "1"], ["--ignore=x", "--lf"], ["--sw", "behaviors/test_other.py"]],
)
def test_an_option_that_leaves_nothing_out_excuses_no_deleted_test(two_files, options):
    (two_files.root / "behaviors/test_framing.py").unlink()
    result = two_files.pytest(*options)
    assert result.code == 1
    assert "v1 gated it, and no test does now" in result.output


@pytest.mark.parametrize(
    "options",
    [["--ignore=behaviors/test_framing.py", "-n", "1"], ["behaviors/test_other.py::test_a"]],
)
def test_a_test_that_was_really_left_out_is_excused(two_files, options):
    assert two_files.pytest(*options).code == 0
    assert two_files.latest()["incomplete"] == ["some tests were deselected"]


def test_running_only_the_last_failure_is_not_a_whole_run(two_files):
    flaky = "def test_b(): assert not __import__('os').path.exists('broken')\n"
    path = two_files.root / "behaviors/test_framing.py"
    path.write_text(path.read_text() + flaky)
    (two_files.root / "behaviors/test_other.py").unlink()
    broken = two_files.write("broken", "")
    assert two_files.pytest().code == 1
    broken.unlink()
    assert two_files.pytest("--lf").code == 0
    assert two_files.latest()["incomplete"] == ["some tests were deselected"]


def test_a_new_take_that_fails_counts_although_the_run_stopped_there(steady):
    steady.write("behaviors/test_later.py", "def test_later(): pass\n")
    release(steady, "v1")
    steady.server.script = flipping(victim=17)
    assert steady.pytest("-x", "--sway-rerecord").code == 1
    bought = len(steady.server.requests)
    result = steady.pytest()
    assert result.code == 1
    assert "prod has had 1 new take since v1" in result.output
    assert steady.pytest("--sway-rerecord").code == 1
    # One call, to see that the model is still the same.
    assert len(steady.server.requests) == bought + 1


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_accept_warns_where_git_would_leave_the_release_out(two_files):
    git(two_files.root.parent, "init")
    two_files.write("../.gitignore", "reports/\n")
    framing_run(two_files)
    warning = "git ignores reports/releases/v2.json (.gitignore:1:reports/)"
    assert warning in two_files.unswayed("accept", "v2").output
    two_files.write(".gitignore", "!/reports/\n!/cassettes/\n/reports/latest/\n")
    assert "git ignores" not in two_files.unswayed("accept", "v3").output
