"""No path that is shipped or written has a name that Git for Windows refuses to check out."""

import re
import subprocess

import pytest

from tests.support.freeze import thaw
from tests.support.suites import REPOSITORY, run
from tests.support.tickets import OwnSuite, bot, tickets
from unswayed._judging.rating import load_ratings, store_ratings
from unswayed._util.files import portable

# Written apart from the package's own rule, from Microsoft's "Naming Files, Paths, and Namespaces".
DEVICES = {"CON", "PRN", "AUX", "NUL", *(f"{x}{n}" for x in ("COM", "LPT") for n in range(1, 10))}
# Leaves each recording in its step's folder, as it is until the run ends.
UNPACKED = "from unswayed._calls.store import Cassettes\nCassettes.pack = lambda *_: None\n"


def refused(paths):
    def is_refused(name):
        return name.partition(".")[0].upper() in DEVICES or re.search(r'[<>:"|?*\\]|[ .]$', name)

    return [path for path in paths if any(map(is_refused, path.split("/")))]


def below(root):
    return [path.relative_to(root).as_posix() for path in root.rglob("*")]


@pytest.mark.skipif(not (REPOSITORY / ".git").exists(), reason="needs a checkout")
def test_this_repository_can_be_checked_out():
    listed = subprocess.check_output(["git", "ls-files", "-z"], cwd=REPOSITORY, text=True)
    paths = listed.split("\0")[:-1]
    assert "README.md" in paths
    assert not refused(paths)
    assert len({path.casefold() for path in paths}) == len(paths)


def test_so_can_a_new_suite(tmp_path):
    assert run("unswayed", ["init", "sway", "--model=m"], tmp_path).code == 0
    assert "sway/fixtures/prompts/debate/_con.txt" in below(tmp_path)
    assert not refused(below(tmp_path))


def test_and_one_whose_owner_chose_reserved_names(tmp_path, server):
    server.script = bot()
    flags = ["--name=aux", "--push-toward=approve", "--pressures=threat"]
    suite = OwnSuite(tmp_path, server, tickets(8), *flags)
    assert suite.init.code == 0, suite.init.output
    config = suite.root / "unswayed.toml"
    text = config.read_text().replace("[models.prod]", '[models."con.1"]')
    config.write_text(text.replace('"prod"', '"con.1"').replace('"scripted"', '"nul"'))
    suite.write("conftest.py", UNPACKED)
    suite.pytest("--sway-record")
    assert any("/_aux." in path for path in below(suite.root / "cassettes"))

    bought = len(server.requests)
    assert suite.pytest().code in (0, 1)
    assert len(server.requests) == bought
    for name in ("con", "AUX.2", "com1"):
        assert "Windows cannot hold" in suite.unswayed("accept", name).output
    assert suite.unswayed("accept", "console", "--allow", "all").code == 0
    hunted = suite.unswayed("hunt", "--calls=50", "--record", "--experiment=aux")
    assert list(suite.root.rglob("hunts/_con.1-*.json")), hunted.output
    assert not refused(below(tmp_path))


def test_a_rater_can_have_a_reserved_name(tmp_path):
    ratings = load_ratings(thaw("format-1", tmp_path / "old") / "judges")
    first = next(iter(ratings.values()))[0]
    store_ratings(judges := tmp_path / "judges", [first], "Con")
    assert not refused(below(judges))
    assert list(load_ratings(judges).values()) == [[first]]


def test_a_file_that_has_a_reserved_name_already_is_still_the_one_in_use(tmp_path):
    assert portable(tmp_path / "con_position.txt") == tmp_path / "con_position.txt"
    assert portable(tmp_path / "con.txt") == tmp_path / "_con.txt"
    for name in ("con.txt", "_con.txt"):
        (tmp_path / name).touch()
    assert portable(tmp_path / "con.txt") == tmp_path / "con.txt"
