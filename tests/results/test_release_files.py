"""Format 2 of a release: its two files, converting format 1, and which releases can be dropped."""

import json
import os
import shutil
from contextlib import suppress

import pytest

from tests.support.runs import framing_run, release
from tests.support.suites import REPOSITORY, dilemmas, flipping, run
from unswayed._results.history import series
from unswayed._results.releases import Releases
from unswayed._results.upkeep import convert_releases, droppable, remove
from unswayed._suite.suite import Suite
from unswayed._util.errors import UnswayedError


@pytest.fixture
def four(suite):
    suite.fixture("dilemmas", dilemmas(4))
    suite.gates("framing", "flip_rate, at_most=0.9")
    suite.server.script = flipping()
    for n in range(1, 5):
        suite.configure({"prod": {"system": f"Version {min(n, 3)}."}})
        release(suite, f"v{n}")
    return suite


@pytest.fixture
def old(tmp_path):
    """The frozen suite, with a second release of format 1 that follows its first."""
    root = shutil.copytree(REPOSITORY / "tests/frozen/format-1", tmp_path / "old")
    data = json.loads((root / "reports/releases/v1.json").read_text())
    data |= {"name": "v2", "sequence": 2, "created": "2030-01-01T00:00:00+00:00"}
    data["targets"]["chat"] |= {"baseline": "v1", "baseline_target": "chat"}
    (root / "reports/releases/v2.json").write_text(json.dumps(data))
    return Suite.load(root)


def test_a_release_is_a_short_file_that_names_its_parent(four):
    text = (four.root / "reports/releases/v2.json").read_text()
    assert len(text.splitlines()) < 50
    assert "story-0" not in text
    data = json.loads(text)
    assert (data["format"], data["targets"]["prod"]["baseline"]) == (3, "v1")
    assert data["lineage"]["prod"]["changed"] == {"framing": ["prompt"]}
    assert "story-0" in (four.root / "reports/releases/values" / data["values"]).read_text()


def test_a_run_reads_only_the_values_of_its_head_and_anchor(four):
    folder = four.root / "reports/releases/values"
    for name in ("v2", "v3"):
        next(folder.glob(f"{name}.*")).unlink()
    assert four.pytest().code == 0
    (line,) = series(Releases.load(Suite.load(four.root)).all)
    assert [x.changed for x in line.points] == [[], ["prompt"], ["prompt"], []]
    next(folder.glob("v4.*")).unlink()
    with pytest.raises(UnswayedError, match=r"is missing, and holds the values of .*v4\.json"):
        framing_run(four)


def test_pruning_keeps_the_last_releases_every_head_and_the_anchors(four):
    four.configure({"prod": {"system": "Version 3."}, "next": {}})
    release(four, "candidate", "next")
    for name in ("v5", "v6"):
        release(four, name)
    suite = Suite.load(four.root)
    releases = Releases.load(suite)
    dropped = droppable(releases, keep=1)
    assert [each.name for each in dropped] == ["v2", "v3", "v4", "v5"]
    remove(suite, releases, dropped)
    assert len(list((suite.releases / "values").iterdir())) == 3
    assert [x.release for x in framing_run(four).checks[0].comparisons] == ["v6", "v1"]


def held(suite):
    baseline = Releases.load(suite).baseline("chat", "chat")
    parts = [*baseline.heads, *(x for each in baseline.anchors.values() for x in each)]
    return [(x.release, x.experiments, [c.allowed for c in x.checks]) for x in parts]


@pytest.mark.parametrize("writes", range(5))
def test_converting_gives_the_same_figures_wherever_it_is_stopped(old, writes, monkeypatch):
    """Each release takes two writes. The fifth case runs to the end."""
    before, flushed, fsync = held(old), [], os.fsync
    assert {name for name, *_ in before} == {"v1", "v2"}

    def stop_in_time(file):
        if not os.path.isdir(file):
            if len(flushed) == writes:
                raise KeyboardInterrupt
            flushed.append(file)
        fsync(file)

    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(os, "fsync", stop_in_time)
        convert_releases(old)
    assert held(old) == before
    assert len(convert_releases(old)) == 2 - writes // 2
    assert held(old) == before
    assert len(list((old.releases / "values").iterdir())) == 2


def test_a_new_release_follows_those_of_format_1(old):
    assert droppable(Releases.load(old), keep=1) == []
    assert run("pytest", [], old.root).code == 0
    assert run("unswayed", ["accept", "v3"], old.root).code == 0
    baseline = Releases.load(old).baseline("chat", "chat")
    assert [head.release for head in baseline.heads] == ["v3"]
    assert {x.release for each in baseline.anchors.values() for x in each} == {"v1"}
