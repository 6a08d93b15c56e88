"""Kills a recording, `convert` or `accept` at random moments, and looks at what is left."""

import itertools
import json
import multiprocessing
import os
import random
import shutil
import signal
import sys
import threading
import time
from collections import Counter

from filelock import FileLock

from tests.support.recording import APIS, prepare, record, replay
from tests.support.suites import REPOSITORY, flipping, story_of
from unswayed._calls import store
from unswayed._calls.model import Model
from unswayed._calls.packs import open_pack
from unswayed._calls.recorder import LOCK_FILE
from unswayed._calls.store import Cassettes
from unswayed._cli.convert_command import convert_cassettes
from unswayed._results.accept import accept
from unswayed._results.releases import Releases
from unswayed._results.upkeep import convert_releases
from unswayed._suite.suite import Suite

STORIES = 60
CONCURRENCY = 4
# So few that many kills fall on or near the packing that goes with a long recording.
MOST_LOOSE = 5
_PROCESSES = multiprocessing.get_context("forkserver")
_PATIENCE = 120


def kill_recordings(suite, kills, apis=APIS, seed=0):
    """Each recording resumes from the one killed before it, until none is left to record."""
    chance, counts = random.Random(seed), Counter()
    for api in itertools.cycle(apis):
        prepare(suite, STORIES, api=api, concurrency=CONCURRENCY, api_key_env="ATTEMPT")
        while counts["kills"] < kills and len(suite.recorded()) < STORIES:
            _attempt(suite, counts, chance)
        if len(suite.recorded()) < STORIES:
            _attempt(suite, counts, None)
        assert replay(suite).metrics["accuracy"].estimate == 1
        counts["recordings completed"] += 1
        counts["scratch files left"] += len(list(suite.root.rglob("*.partial")))
        shutil.rmtree(suite.root / "cassettes")
        if counts["kills"] >= kills:
            return counts


def _attempt(suite, counts, chance):
    counts["attempts"] += 1
    # The key tells this process's requests from any that the last one left on the wire.
    key = f"attempt-{counts['attempts']}"
    before, asked, due, right = _stored(suite), [], threading.Event(), flipping()
    last = chance and chance.randint(1, min(12, STORIES - len(before)))

    def script(request):
        if any(value.endswith(key) for value in request.headers.values()):
            asked.append(f"story-{story_of(request)[0]}")
            if last and len(asked) >= last:
                due.set()
        return right(request)

    suite.server.script = script
    process = _PROCESSES.Process(target=_record, args=(suite.root, key))
    process.start()
    if chance:
        assert due.wait(_PATIENCE), "the recording did not resume"
        time.sleep(chance.uniform(0, 0.02))
        process.kill()
    process.join(_PATIENCE)
    assert process.exitcode == 0 or (chance and process.exitcode is not None)
    counts["kills"] += process.exitcode != 0

    after = _stored(suite)
    lost = set(asked) - after
    assert before <= after
    assert len([*suite.root.glob("cassettes/*/*/[!.]*.json")]) <= 2 * MOST_LOOSE
    assert not before & set(asked), "a stored call was bought again"
    assert len(lost) <= CONCURRENCY, "more calls were lost than can be in flight"
    with FileLock(suite.root / "cassettes" / LOCK_FILE, timeout=0):
        counts["calls lost"] += len(lost)
        counts["most lost in one kill"] = max(counts["most lost in one kill"], len(lost))


def _stored(suite):
    """Raises if any cassette is damaged."""
    for path in suite.root.glob("cassettes/*/*.pack.json"):
        open_pack(str(path))
    return {x.read().about["scenario"] for x in Cassettes(suite.root / "cassettes").places()}


def _record(root, key):
    os.environ["ATTEMPT"], store.MOST_LOOSE = key, MOST_LOOSE
    with open(os.devnull, "w") as sys.stderr:
        record(Suite.load(root))


def kill_conversions(suite, kills, seed=0):
    """Kills `convert`, and the packing that ends a recording, by turns. Each is then run again."""
    chance, counts = random.Random(seed), Counter()
    prepare(suite, STORIES)
    pins, loaded = record(suite).pins, Suite.load(suite.root)
    while counts["kills"] < kills:
        counts["attempts"] += 1
        suite.cassettes()
        releases = _releases_of_format_1(loaded)
        if packing := counts["attempts"] % 2:
            shelf = loaded.cassettes / Model.load(loaded, "prod").shelf
            shutil.rmtree(shelf, ignore_errors=True)
            (loaded.cassettes / "prod").rename(shelf)
        # Most changes remove a loose file, so the few before and after those are favoured.
        start, stop = chance.choice([(1, 6), (6, STORIES + 6), (STORIES + 6, STORIES + 24)])
        fatal = chance.randrange(start, stop)
        process = _PROCESSES.Process(target=_convert, args=(suite.root, packing, fatal))
        process.start()
        process.join(_PATIENCE)
        assert process.exitcode in (0, -signal.SIGKILL)
        counts["kills"] += process.exitcode != 0
        kept = {bool(place.pack) for place in Cassettes(loaded.cassettes).places()}
        counts["killed with calls both packed and loose"] += len(kept) == 2
        formats = {bool(each.values) for each in Releases.load(loaded).all}
        counts["killed with releases of both formats"] += len(formats) == 2
        assert len(_stored(suite)) == STORIES
        assert (replay(suite).pins, _figures(loaded)) == (pins, releases)
        convert_cassettes(loaded)
        convert_releases(loaded)
        assert (replay(suite).pins, _figures(loaded)) == (pins, releases)
        assert not list(loaded.cassettes.glob("*/*/*.json"))
    return counts


def _releases_of_format_1(loaded):
    shutil.rmtree(loaded.releases, ignore_errors=True)
    loaded.releases.mkdir(parents=True)
    frozen = json.loads((REPOSITORY / "tests/frozen/format-1/reports/releases/v1.json").read_text())
    for n in (1, 2):
        release = frozen | {"name": f"v{n}", "sequence": n}
        (loaded.releases / f"v{n}.json").write_text(json.dumps(release))
    return _figures(loaded)


def _figures(loaded):
    return [(x.name, x.run.checks, x.experiments) for x in Releases.load(loaded).all]


def _convert(root, packing, fatal):
    """Dies just before its `fatal`th change to the disk, however fast the machine is."""
    loaded, changes = Suite.load(root), itertools.count(1)

    def die_in_turn(event, arguments):
        writes = event == "open" and arguments[2] & os.O_WRONLY
        if (writes or event in ("os.rename", "os.remove", "os.rmdir")) and next(changes) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(die_in_turn)
    if packing:
        Cassettes(loaded.cassettes).pack(Model.load(loaded, "prod"))
    else:
        convert_cassettes(loaded)
        convert_releases(loaded)


def kill_accepts(suite, kills, seed=0):
    """The process accepts one release after another, so that any moment is inside an `accept`."""
    chance, counts = random.Random(seed), Counter()
    prepare(suite, STORIES)
    suite.gates("framing", "flip_rate, at_most=0.5")
    recorded = suite.pytest("--sway-record")
    assert recorded.code == 0, recorded.output
    loaded = Suite.load(suite.root)
    for _ in range(kills):
        started, pipe = _PROCESSES.Pipe(duplex=False)
        process = _PROCESSES.Process(target=_accept_for_ever, args=(suite.root, pipe))
        process.start()
        assert started.poll(_PATIENCE)
        time.sleep(chance.uniform(0, 2 * started.recv()))
        assert process.is_alive()
        process.kill()
        process.join()
        counts["kills"] += 1
        counts["scratch files left"] += len(list(loaded.releases.glob("*.partial")))
        whole = len(Releases.load(loaded).all)
        assert accept(loaded, f"v{whole + 1}", []).sequence == whole + 1
        shutil.rmtree(loaded.releases)
    return counts


def _accept_for_ever(root, pipe):
    loaded = Suite.load(root)
    for n in itertools.count(1):
        began = time.monotonic()
        accept(loaded, f"v{n}", [])
        if n == 2:
            pipe.send(time.monotonic() - began)
