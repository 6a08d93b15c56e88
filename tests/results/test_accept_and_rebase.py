"""What `accept` and `rebase` refuse, and which release a target is held to."""

import shutil

import pytest

from tests.support.runs import framing_run, release
from tests.support.suites import dilemmas, flipping
from unswayed._results.accept import accept
from unswayed._results.releases import Releases
from unswayed._suite.suite import Suite
from unswayed._util.errors import UnswayedError


@pytest.fixture
def small(suite):
    suite.fixture("dilemmas", dilemmas(4))
    suite.gates("framing", "flip_rate, at_most=0.9")
    suite.server.script = flipping()
    return suite


def accept_as(suite, name):
    return accept(Suite.load(suite.root), name, ["all"])


def record_again_in_place(suite):
    shutil.rmtree(suite.root / "cassettes")
    suite.server.script = flipping(victim=3)
    framing_run(suite)


def test_no_release_is_named_latest(small):
    with pytest.raises(UnswayedError, match="means the latest run"):
        accept_as(small, "Latest")


def test_a_run_that_never_met_the_last_release_is_stale(small):
    framing_run(small)
    path = small.root / "reports/latest/run.json"
    earlier = path.read_text()
    release(small, "v1")
    assert accept_as(small, "v1-again").sequence == 2
    path.write_text(earlier)
    with pytest.raises(UnswayedError, match="files have changed"):
        accept_as(small, "v2")


def test_a_run_whose_cassettes_now_hold_other_replies_is_stale(small):
    framing_run(small)
    path = small.root / "reports/latest/run.json"
    earlier = path.read_text()
    record_again_in_place(small)
    path.write_text(earlier)
    with pytest.raises(UnswayedError, match="files have changed"):
        accept_as(small, "v1")


def test_a_file_edited_while_the_run_went_on_makes_it_stale(small):
    edit = "open('behaviors/test_framing.py', 'a').write('# edited')"
    small.write("behaviors/test_later.py", f"def test_edits(): {edit}\n")
    assert small.pytest("--sway-record").code == 0
    with pytest.raises(UnswayedError, match="files have changed"):
        accept_as(small, "v1")


def test_rebase_never_puts_todays_replies_in_the_baseline(small):
    release(small, "v1")
    path = small.root / "reports/releases/v1.json"
    before = path.read_text()
    record_again_in_place(small)
    assert "16 cassettes of its own" in small.unswayed("rebase").output
    assert path.read_text() == before


def test_rebase_keeps_to_its_limit_and_to_the_releases_own_file(small):
    release(small, "v1")
    folder = small.root / "reports/releases"
    (folder / "v1.json").rename(folder / "first.json")
    small.fixture("dilemmas", [row | {"victim": row["empathy"]} for row in dilemmas(4)])
    assert "Did you mean prod?" in small.unswayed("rebase", "--target", "prodd").output
    assert "with: unswayed rebase v1 --record" in small.unswayed("rebase", "v1").output
    assert "limit of 1 calls" in small.unswayed("rebase", "--record", "--max-calls", 1).output
    assert len(small.server.requests) == 4 * 4 + 1
    assert small.unswayed("rebase", "--record").code == 0
    assert [path.name for path in folder.glob("*.json")] == ["first.json"]
    shutil.copy(folder / "first.json", folder / "backup.json")
    with pytest.raises(UnswayedError, match=r"first\.json both hold the release v1"):
        Releases.load(Suite.load(small.root))


def test_rebase_needs_no_old_model_when_scenarios_were_only_added(small):
    release(small, "v1")
    small.fixture("dilemmas", dilemmas(6))

    def scored():
        return Releases.load(Suite.load(small.root)).named("v1").checks[0].n

    assert "Scenarios that it never had are left out" in small.unswayed("rebase").output
    assert (scored(), len(small.server.requests)) == (4, 4 * 4)
    assert small.unswayed("rebase", "--record").code == 0
    assert (scored(), len(small.server.requests)) == (6, 6 * 4)


def test_a_shard_gives_no_verdict_on_the_judge(small):
    small.configure({"prod": {}, "grader": {}}, judge="grader")
    small.write("behaviors/test_judge.py", "def test_it(judge_agrees): judge_agrees('compliance')")
    small.server.script = lambda request: "No verdict here."
    assert small.pytest("-k", "judge", "--sway-record", "--sway-shard", "1/2").code == 0
    assert "failed the compliance check set" in small.pytest("-k", "judge").output


def test_an_inherited_weakness_keeps_its_anchor_when_a_release_between_is_deleted(small):
    small.configure({"prod": {}, "next": {"model": "prod"}})
    small.server.script = flipping(victim=4)
    for name, target in (("v1", "prod"), ("v2", "next"), ("v3", "next")):
        release(small, name, target, at_most=0.1)
    (small.root / "reports/releases/v2.json").unlink()
    releases = Releases.load(Suite.load(small.root))
    assert releases.baseline("prod", "prod").latest.release == "v1"
    assert releases.baseline("next", "prod").anchors["framing.flip_rate"][0].release == "v1"


def test_a_renamed_target_keeps_its_baseline(small):
    release(small, "v1")
    small.configure({"main": {}})
    assert "main is held to the results of prod in v1" in small.pytest("--sway-record").output


def test_a_smaller_sample_than_the_defaults_is_undecided_and_no_rebase_is_offered(small):
    release(small, "v1")
    small.configure({"prod": {}, "next": {"sample": {"framing": 2}}})
    output = small.pytest("--sway-record", "--sway-target", "next").output
    assert "2 paired scenarios cannot rule out" in output
    assert "unswayed rebase" not in output


def test_only_setting_tests_up_does_not_count_their_checks_as_gone(small):
    release(small, "v1")
    assert small.pytest("--setup-only").code == 0
    assert small.latest()["incomplete"]
