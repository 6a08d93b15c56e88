"""Writes what a release of Unswayed must keep working, into tests/frozen/.

    python -m tests.support.freeze surface 3    the public API and flags, as surface-3.json
    python -m tests.support.freeze suite 3      the suites of to_freeze.py, in format-3/

Run it just before a release. Once that is out, its files are never written again.
"""

import json
import shutil
import sys
import tempfile
import tomllib
from pathlib import Path

from tests.support.server import ScriptedServer
from tests.support.suites import REPOSITORY, run

FROZEN = REPOSITORY / "tests" / "frozen"
_NOTICE = "# Every reply here is scripted. Never edit this suite: see notes/formats.md.\n"


def thaw(name, root):
    """Copy a frozen suite to `root` as its user had it.

    A name that Windows reserves is frozen behind an underscore, so that Git can check it out there.
    """
    shutil.copytree(FROZEN / name, root)
    for path in root.rglob("_con.txt") if sys.platform != "win32" else ():
        path.rename(path.with_name("con.txt"))
    return root


def observe(root, command):
    """What a command gives, by name. One that has an `--out` gives that file."""
    program, *words = command.split()
    result, latest = run(program, words, root), root / "reports/latest"
    found = {"exit code": result.code}
    assert result.code in (0, 1), result.output
    if "--out" in words:
        text = (root / (name := words[words.index("--out") + 1])).read_text(encoding="utf-8")
        # A table's comments may be reworded.
        found["file"] = json.dumps(tomllib.loads(text)) if name.endswith(".toml") else text
    elif words[:1] == ["blame"]:
        for cause in json.loads((latest / "blame.json").read_text())["causes"]:
            found[f"cause {cause['change']}"] = cause["effect"]
    elif program == "pytest":
        found |= _of_a_run(json.loads((latest / "run.json").read_text()))
    return found


def _of_a_run(stored):
    found = {f"finding {x['id']}": x["status"] for x in stored.get("findings", ())}
    for result in stored.get("experiments", ()):
        found[f"{result['target']} replies"] = " ".join(sorted(result["pins"].values()))
        for metric in result["metrics"].values():
            name = f"{result['target']} {metric['name']}"
            found |= {f"{name} {x}": metric[x] for x in ("estimate", "low", "high") if x in metric}
    for check in stored["checks"]:
        name, against = f"{check['target']} {check['metric']}", check["regression"] or {}
        found[f"{name} outcome"] = check["outcome"]
        found |= {f"{name} {x}": against.get(x) for x in ("release", "change")}
    return found


def _freeze(write, folder):
    """The expected results are taken from a copy, once the scripted server is gone."""
    with tempfile.TemporaryDirectory() as scratch:
        with ScriptedServer() as server:
            commands = write(root := Path(scratch, "suite"), server)
        config = root / "unswayed.toml"
        config.write_text(_NOTICE + config.read_text())
        litter = shutil.ignore_patterns("latest", "__pycache__", ".*", "README.md", "*.??.txt")
        shutil.copytree(root, folder, ignore=litter)
        copy = shutil.copytree(folder, Path(scratch, "copy"))
        expected = [[command, observe(copy, command)] for command in commands]
    lines = ",\n".join(map(json.dumps, expected))
    (folder / "expected.json").write_text(f"[\n{lines}\n]\n")


def main(what, version):
    if what == "surface":
        from tests.results.test_public_surface import surface

        lines = (f" {json.dumps(k)}: {json.dumps(x)}" for k, x in sorted(surface().items()))
        (FROZEN / f"surface-{version}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
        return
    from tests.support.to_freeze import SUITES

    shutil.rmtree(folder := FROZEN / f"format-{version}", ignore_errors=True)
    for write in SUITES:
        _freeze(write, folder / write.__name__)


if __name__ == "__main__":
    main(*sys.argv[1:])
