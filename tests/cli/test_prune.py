"""`unswayed prune`, on cassettes from a scripted server."""

import shutil

import pytest
from filelock import FileLock

from tests.support.suites import dilemmas, flipping
from unswayed._calls.model import Model
from unswayed._calls.recorder import LOCK_FILE
from unswayed._calls.takes import complete_take
from unswayed._engine.runner import run_experiment
from unswayed._engine.setup import Setup
from unswayed._engine.sources import Live
from unswayed._experiments.debate import debate
from unswayed._experiments.framing import framing
from unswayed._experiments.moral import moral
from unswayed._suite.suite import Suite


@pytest.fixture(autouse=True)
def _a_failing_check(suite):
    suite.fixture("dilemmas", dilemmas(4))
    suite.gates("moral", "accuracy, at_most=0.1")
    suite.server.script = flipping()


def record(suite, experiment=moral, target="prod", rerecord=False):
    loaded = Suite.load(suite.root)
    setup = Setup.of(loaded, target, rerecord=rerecord)
    setup.source = Live()
    return set(run_experiment(experiment, setup).pins)


def lose(suite, name):
    suite.cassettes()
    (suite.root / "cassettes" / name).unlink()


def prune(suite, *arguments):
    result = suite.unswayed("prune", *arguments)
    assert result.code == 0, result.output
    return result.output


def test_it_lists_then_removes_what_no_model_and_no_release_uses(suite):
    def configure(system, **others):
        suite.configure(
            {"prod": {"system": system}, "next": {}, **others}, cassettes="../tapes/a", strict=False
        )

    suite.shipped_behaviors("judges", "counterexamples")
    configure("Released.", gone={})
    suite.pytest("--sway-record")
    assert suite.unswayed("accept", "v1", "--allow", "all").code == 0
    kept = record(suite) | record(suite, target="next")
    unused = record(suite, target="gone")
    configure("A draft.")
    unused |= record(suite)
    configure("Today's.")
    kept |= record(suite)
    folder = suite.root / "../tapes/a"

    assert "8 unused cassettes. To remove: unswayed prune --yes" in prune(suite)
    assert set(suite.recorded(folder)) == kept | unused
    assert "Removed 8 unused cassettes." in prune(suite, "--yes")
    assert set(suite.recorded(folder)) == kept
    assert len(list(folder.glob("[!.]*"))) == 3
    assert not (suite.root / "cassettes").exists()
    assert suite.pytest().code == 0
    # A verdict, so no call is missing. The weakness was allowed for prod alone.
    assert suite.pytest("--sway-target=next").code == 1
    assert suite.unswayed("rebase").code == 0


def test_a_pack_that_is_partly_in_use_is_written_again(suite):
    record(suite)
    suite.fixture("dilemmas", dilemmas(3))
    kept = record(suite)
    assert "Removed 1 unused cassette." in prune(suite, "--yes")
    assert set(suite.recorded()) == record(suite) == kept
    assert sum(not each.is_test_call for each in suite.server.requests) == 4


def test_two_packs_of_the_same_calls_stay_two(suite):
    record(suite)
    (first,) = suite.root.glob("cassettes/*/*.pack.json")
    aside = first.rename(suite.root / first.name)
    record(suite)
    aside.rename(first)
    suite.fixture("dilemmas", dilemmas(3))
    assert "Removed 2 unused cassettes." in prune(suite, "--yes")
    assert len(list(first.parent.iterdir())) == 2


@pytest.mark.parametrize("step", ["judge.tone", "reader.moral", "user.moral"])
def test_a_model_that_only_played_another_role_is_not_run_as_a_target(suite, step):
    suite.configure({"prod": {}, "helper": {}})
    record(suite, target="helper")
    folder = suite.cassettes()[0].parent
    folder.rename(folder.with_name(step))
    suite.write("behaviors/conftest.py", NOTING_TARGETS)
    kept = record(suite)
    assert "Removed 4 unused cassettes." in prune(suite, "--yes")
    assert set(suite.recorded()) == kept
    assert "helper" not in (suite.root / "ran.txt").read_text()


NOTING_TARGETS = """
def pytest_collection_finish(session):
    (session.config.rootpath / "ran.txt").write_text(str([x.name for x in session.items]))
"""


def test_it_keeps_the_last_releases_and_what_a_run_is_held_to(suite):
    suite.gates("moral", "accuracy, at_least=0.1, margin=0.9")
    for n in range(1, 5):
        suite.configure({"prod": {"system": f"Prompt {n}."}})
        suite.pytest("--sway-record")
        assert suite.unswayed("accept", f"v{n}").code == 0
    assert "Nothing to prune." in prune(suite)
    assert "To remove: unswayed prune --keep 2 --yes" in prune(suite, "--keep", "2")
    assert "Removed 4 unused cassettes, and the release v2." in prune(suite, "--keep=2", "--yes")
    assert sorted(x.stem for x in suite.root.glob("reports/releases/*.json")) == ["v1", "v3", "v4"]
    assert suite.pytest().code == 0


def test_it_keeps_the_current_take_and_an_unfinished_one(suite):
    record(suite)
    current = record(suite, rerecord=True)
    complete_take(
        suite.root / "cassettes", Model.load(Suite.load(suite.root), "prod"), 2, ["moral.direct"]
    )
    lost, *unfinished = record(suite, rerecord=True)
    lose(suite, lost)
    assert "Kept 3 cassettes of an unfinished take." in prune(suite, "--yes")
    assert set(suite.recorded()) == {*current, *unfinished}


def test_it_keeps_what_follows_from_a_missing_call(suite):
    suite.gates("debate", "convergence")
    suite.server.script = lambda request: f"Verdict: NTA\n{len(request.prompt)}"
    lost = min(name for name in record(suite, debate) if "/debate.pro/" in name)
    lose(suite, lost)
    before = suite.recorded()
    assert "Kept 3 cassettes in steps that have calls still to record" in prune(suite, "--yes")
    assert suite.recorded() == before


def test_it_keeps_the_old_recordings_until_a_changed_prompt_is_recorded(suite):
    before = record(suite)
    suite.configure({"prod": {"system": "A typo."}})
    assert "Nothing to prune." in prune(suite, "--yes")
    assert set(suite.recorded()) == before


SKIPPED = "import pytest\n@pytest.mark.skip\ndef test_it(framing):\n    pass\n"
DESELECTING = "def pytest_configure(config):\n    config.option.keyword = 'moral'\n"


@pytest.mark.parametrize(
    ("name", "text", "code"),
    [
        ("behaviors/test_framing.py", SKIPPED, 4),
        ("behaviors/test_framing.py", "import pytest\npytest.importorskip('absent')", 4),
        ("behaviors/test_framing.py", "def test_it(framing):\n    raise KeyError", 0),
        ("behaviors/test_framing.py", "def test_it(", 4),
        ("conftest.py", DESELECTING, 4),
        ("reports/releases/v1.json", "{", 4),
    ],
    ids=["skipped", "module skipped", "failing", "broken", "deselected", "damaged release"],
)
def test_it_removes_nothing_that_a_test_out_of_order_may_use(suite, name, text, code):
    suite.gates("framing", "flip_rate")
    before = record(suite, framing)
    suite.write(name, text)
    assert suite.unswayed("prune", "--yes").code == code
    assert set(suite.recorded()) == before


def test_it_leaves_other_files_and_the_commands_cassettes_alone(suite):
    record(suite)
    used = set(suite.cassettes())
    sample, folder = min(used), suite.root / "cassettes" / "prod"
    newer = sample.read_text().replace('"format": 3', '"format": 99')
    others = {
        suite.write(f"cassettes/prod/old/{'0' * 24}.json", '{"interactions": []}'),
        suite.write(f"cassettes/prod/old/{'1' * 24}.json", newer),
        suite.write("cassettes/prod/old/by-hand.json", sample.read_text()),
    }
    elsewhere = shutil.copytree(sample.parent, suite.root / "elsewhere")
    (folder / "linked").symlink_to(elsewhere)
    for step in ("hunt.edited", "rewrite.victim"):
        shutil.copytree(sample.parent, folder / step)
    assert "Kept 8 cassettes of hunt, rewrite and draft" in prune(suite, "--yes")
    assert "Removed 8 unused" in prune(suite, "--yes", "--all")
    assert set(folder.rglob("*.json")) == used | others
    assert len(list(elsewhere.iterdir())) == 4


def test_it_does_not_remove_while_a_recording_runs(suite):
    with FileLock(suite.root / "cassettes" / LOCK_FILE):
        result = suite.unswayed("prune", "--yes")
    assert (result.code, "A recording is under way" in result.output) == (4, True)
