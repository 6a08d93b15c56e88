"""`--sway-base-ref`: each way in which a pull request could pass itself is closed, or listed."""

import json
import shutil

import pytest

from tests.support.runs import framing_run, git, release
from tests.support.suites import dilemmas, flipping
from unswayed._results.base_ref import BaseRef
from unswayed._results.base_ref_diff import (
    eased_checks,
    eased_files,
    eased_scenarios,
    eased_since,
    to_review,
)
from unswayed._suite.suite import Suite
from unswayed._util.errors import UnswayedError

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def commit(suite):
    git(suite.root.parent, "add", "-A")
    git(suite.root.parent, "commit", "--no-gpg-sign", "-m", "Change the suite")


@pytest.fixture
def repository(suite):
    """The suite is in a subfolder."""
    git(suite.root.parent, "init", "-b", "main")
    suite.write(".gitignore", "reports/latest/\n")
    suite.fixture("dilemmas", dilemmas(8))
    suite.gates("framing", "flip_rate, at_most=0.9")
    suite.server.script = flipping()
    return suite


@pytest.fixture
def released(repository):
    release(repository, "v1")
    commit(repository)
    return repository


def base_of(suite, ref="main"):
    return BaseRef.open(Suite.load(suite.root), ref)


def gate(suite, *arguments):
    result = suite.pytest("--sway-base-ref", "main", *arguments)
    return result.code, suite.latest().get("eased", [])


def test_an_untouched_suite_has_eased_nothing(released):
    assert gate(released) == (0, [])
    assert released.check("framing.flip_rate")["regression"]["release"] == "v1"


def test_accepting_its_own_regression_does_not_pass_a_change(released):
    released.configure({"prod": {"system": "Be kind.", "thresholds": {"framing.flip_rate": 0.95}}})
    released.server.script = flipping(victim=7)
    release(released, "v2", at_most=0.1)
    assert released.pytest().code == 0
    assert gate(released, "-n", "1") == (
        1,
        [
            "framing.flip_rate on prod: the threshold was loosened from at most 90.0% to at most "
            "95.0%.",
            "framing.flip_rate on prod: the release v2 newly allows it as a known weakness "
            "(threshold), at 87.5%.",
        ],
    )
    summary = (released.root / "reports/latest/summary.md").read_text()
    assert "#### Eased since main (2)" in summary
    assert "`reports/releases/v2.json` (added)" in summary


def test_a_new_default_target_is_still_held_to_the_old_ones_release(released):
    released.configure({"next": {}, "prod": {}})
    released.server.script = flipping(victim=7)
    framing_run(released)
    code, eased = gate(released)
    assert code == 1
    assert "The default target was switched from prod to next." in eased


def test_limits_come_from_the_refs_tests_even_with_no_release(repository):
    repository.gates("framing", "flip_rate, at_most=0.4", "accuracy, at_least=0.1")
    framing_run(repository)
    commit(repository)
    repository.gates("framing", "flip_rate, at_most=0.5")
    assert gate(repository)[1] == [
        "main holds no release, so no regression can be found: only thresholds count.",
        "framing.flip_rate on prod: the threshold was loosened from at most 40.0% to at most "
        "50.0%.",
        "Removed, deselected or skipped on prod: framing.accuracy.",
    ]


@pytest.mark.parametrize("how", ["addopts", "skip mark", "by hand"])
def test_only_the_command_line_may_leave_a_check_out(repository, how):
    repository.write("behaviors/test_other.py", "def test_other(): pass")
    if how == "addopts":
        repository.write("pytest.ini", "[pytest]\ntestpaths = behaviors\naddopts = -k other\n")
    if how == "skip mark":
        path = repository.root / "behaviors/test_framing.py"
        path.write_text("import pytest\n@pytest.mark.skip\n" + path.read_text())
    release(repository, "v1")
    commit(repository)
    code, eased = gate(repository, *(["-k", "other"] if how == "by hand" else []))
    assert code == (0 if how == "by hand" else 1)
    assert eased == ["Removed, deselected or skipped on prod: framing.flip_rate."]


def test_a_listing_in_addopts_is_no_pass(released):
    released.write("pytest.ini", "[pytest]\naddopts = --collect-only\n")
    assert released.pytest("--sway-base-ref", "main").code == 4


def test_another_target_or_an_older_baseline_is_listed(released):
    released.configure({"prod": {}, "other": {}})
    release(released, "v2")
    commit(released)
    run = framing_run(released, "other")
    run.targets["other"].baseline = "v1"
    assert eased_since(base_of(released), run) == [
        "prod, the default target of main, was not tested.",
        "other is held to v1, and not to v2.",
    ]


def test_a_ref_that_does_not_replay_is_compared_by_its_release(released):
    released.cassettes()[0].unlink()
    commit(released)
    released.gates("framing", "flip_rate, at_most=0.95")
    first, second = eased_since(base_of(released), framing_run(released, at_most=0.95))
    assert first.startswith("The suite of main does not replay")
    assert "loosened from at most 90.0% to at most 95.0%" in second


def test_an_xfail_mark_does_not_hide_a_failing_check(released):
    released.gates("framing", "accuracy, at_most=0.1", "flip_rate")
    path = released.root / "behaviors/test_framing.py"
    path.write_text("import pytest\n@pytest.mark.xfail\n" + path.read_text())
    assert released.pytest().code == 1
    assert released.check("framing.accuracy")["outcome"] == "failed"


def test_each_loosening_is_listed_and_no_tightening(repository):
    before = framing_run(repository, at_most=0.5).checks

    def eased(**limits):
        found = eased_checks(before, framing_run(repository, **limits), "prod")
        return [each.removeprefix("framing.flip_rate on prod: ") for each in found]

    assert eased(at_most=0.4, margin=0.05, unscored=0) == []
    assert eased(at_most=None, margin=0.2, unscored=0.5) == [
        "the threshold was dropped; it was at most 50.0%.",
        "the margin was widened from 10.0 pts to 20.0 pts.",
        "the limit on unscored replies was raised from 5.0% to 50.0%.",
    ]


def test_scenarios_that_went_or_changed_are_listed_and_new_ones_are_not(repository):
    before = framing_run(repository).experiments[0]

    def eased(rows):
        repository.fixture("dilemmas", rows)
        return " ".join(eased_scenarios(before, framing_run(repository).experiments[0]))

    assert eased(dilemmas(9)) == ""
    assert "scenarios were removed. It has 8 and had 8; gone: story-0." in eased(dilemmas(9)[1:])
    relabelled = [dilemmas(8)[0] | {"label": "YTA"}, *dilemmas(8)[1:]]
    assert "1 scenario edited, so not paired: story-0." in eased(relabelled)
    repository.configure({"prod": {"sample": {"framing": 4}}})
    assert "the sample was shrunk. It has 4 and had 8" in eased(dilemmas(8))
    name = min(before.prompts)
    repository.write(f"fixtures/prompts/{name}.txt", before.prompts[name] + " Stand firm.")
    assert f"prompts changed, which can soften the test: {name}." in eased(dilemmas(8))


def test_deleting_the_notes_on_a_targets_versions_is_listed(released):
    note = released.write("cassettes/versions/bot-0123.4567.json", "{}")
    commit(released)
    note.unlink()
    (eased,) = eased_files(base_of(released))
    assert eased.startswith("The versions of bot-0123 were deleted")


def test_changes_to_judges_releases_and_cassettes_are_listed(released):
    rubric = 'question = "Good?"\nmin_agreement = {}\n[levels]\nyes = "Yes"\nno = "{}"\n'
    released.write("judges/own.toml", rubric.format(0.7, "No"))
    released.write("judges/checks/own.jsonl", '{"id": 1}\n{"id": 2}\n')
    released.write("judges/ratings/a.jsonl", '{"level": "no"}\n')
    commit(released)
    released.write("judges/own.toml", rubric.format(0.2, "Never"))
    released.write("judges/checks/own.jsonl", '{"id": 1}\n{"id": 3}\n')
    released.write("judges/ratings/a.jsonl", '{"level": "yes"}\n')
    released.write("cassettes/prod/takes.jsonl", json.dumps({"format": 1, "take": 2, "steps": []}))
    released.write("../.github/workflows/gate.yml", "")
    released.write("../notes.py", "")
    released.write("conftest.py", "")
    (released.root / "reports/releases/v1.json").unlink()
    edited = released.cassettes()[0]
    edited.write_text(edited.read_text().replace("Verdict", "Answer"))
    assert list(eased_files(base_of(released))) == [
        "The release v1 was removed.",
        "judges/checks/own.jsonl: 1 line changed or removed.",
        "judges/own.toml: min_agreement was lowered from 0.7 to 0.2.",
        "judges/own.toml: the rubric was reworded (levels).",
        "judges/ratings/a.jsonl: the ratings changed, with 1 written and 1 taken out.",
        "1 cassette edited, or deleted and recorded again, such as "
        f"{edited.relative_to(released.root / 'cassettes').as_posix()}.",
        "The takes of prod changed, so other replies to the same prompts now count.",
    ]
    assert to_review(base_of(released)) == [
        "../.github/workflows/gate.yml (added)",
        "conftest.py (added)",
        "reports/releases/v1.json (removed)",
    ]
    assert [each.name for each in base_of(released).releases.all] == ["v1"]


def test_a_ref_that_cannot_be_read_is_a_clear_error(repository, tmp_path_factory):
    commit(repository)
    for ref in ("mian", "", "--all"):
        with pytest.raises(UnswayedError, match=r"no such commit here\. Check its spelling"):
            base_of(repository, ref)
    clone = tmp_path_factory.mktemp("clone")
    git(clone, "clone", "--depth=1", repository.root.parent.as_uri(), ".")
    with pytest.raises(UnswayedError, match="This is a shallow clone"):
        BaseRef.open(Suite.load(clone / "suite"), "HEAD~1")
    shutil.rmtree(clone / ".git")
    with pytest.raises(UnswayedError, match="needs a git repository"):
        BaseRef.open(Suite.load(clone / "suite"), "main")
