"""Packs, finding recordings by settings, and `unswayed convert`. The server is scripted."""

import json
import os
import re
import shutil
from pathlib import Path

import openai
import pytest
import vcr

from tests.support.branches import commit, git, live_with
from tests.support.kills import kill_conversions
from tests.support.recording import prepare, record, refusal, replay, trials
from tests.support.suites import REPOSITORY, flipping, run
from unswayed._calls import packs, store
from unswayed._calls.call import Call
from unswayed._calls.model import Model
from unswayed._calls.store import Cassettes
from unswayed._calls.takes import complete_take
from unswayed._cli.convert_command import convert_cassettes
from unswayed._engine.runner import Demand, run_experiment
from unswayed._engine.setup import Setup
from unswayed._engine.sources import Live
from unswayed._experiments.framing import framing
from unswayed._experiments.moral import moral
from unswayed._results.accept import accept
from unswayed._results.releases import Releases
from unswayed._results.upkeep import droppable
from unswayed._suite.suite import Suite


def files(root):
    every = (root / "cassettes").rglob("[!.]*")
    return sorted(path for path in every if path.is_file())


def bought(suite):
    return sum(not each.is_test_call for each in suite.server.requests)


def choices(result):
    return [trial.choice for trial in trials(result)]


def test_a_recording_ends_as_one_file_and_a_run_opens_no_other_prompts_pack(suite, monkeypatch):
    for system in ("Old.", "New."):
        prepare(suite, stories=10, system=system)
        before = files(suite.root)
        pins = record(suite, framing).pins
    (new,) = set(files(suite.root)) - set(before)
    assert len(json.loads(new.read_text())["interactions"]) == len(pins) == 40
    opened, real = [], packs._opened
    monkeypatch.setattr(packs, "_opened", lambda *key: opened.append(key[0]) or real(*key))
    assert replay(suite, framing).pins == pins
    assert set(opened) == {str(new)}


def test_stock_vcrpy_answers_each_request_of_a_pack_in_any_order(suite):
    prepare(suite)
    record(suite)
    (path,), sent = files(suite.root), list(suite.server.requests)
    client = openai.OpenAI(base_url=suite.server.url(), api_key="none")
    match_on = ["method", "uri", "body"]
    with vcr.use_cassette(str(path), serializer="json", record_mode="none", match_on=match_on):
        for request in reversed(sent):
            reply = client.chat.completions.create(**request.body)
            assert reply.choices[0].message.content == flipping()(request)
    assert len(suite.server.requests) == 4


def test_a_full_pack_starts_another(suite, monkeypatch):
    monkeypatch.setattr(packs, "_FULL_AT_BYTES", 3000)
    prepare(suite, stories=10)
    assert record(suite).pins == replay(suite).pins
    assert 1 < len(files(suite.root)) < 10


def test_a_long_recording_packs_as_it_goes_and_counts_what_a_kill_left(suite, monkeypatch):
    prepare(suite, stories=3)
    with monkeypatch.context() as killed:
        killed.setattr(Cassettes, "pack", lambda *_: None)
        record(suite)
    prepare(suite, stories=14, concurrency=1)
    monkeypatch.setattr(store, "MOST_LOOSE", 4)
    loose, right = [], flipping()

    def script(request):
        loose.extend([len([*suite.root.glob("cassettes/*/*/*.json")])] * (not request.is_test_call))
        return right(request)

    suite.server.script = script
    assert record(suite).pins == replay(suite).pins
    assert loose == [3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1]
    assert (bought(suite), len(files(suite.root))) == (14, 4)


def test_a_later_attempt_counts_though_each_was_packed_on_the_way(suite, monkeypatch):
    monkeypatch.setattr(store, "MOST_LOOSE", 2)
    cassettes, model = (
        Cassettes(suite.root / "cassettes"),
        Model.load(Suite.load(suite.root), "prod"),
    )
    calls = [Call(model, "a.b", model.body([{"role": "user", "content": x}])) for x in "ab"]
    for attempt in (1, 2, 3):
        for call in calls:
            reply = {"message": {"content": f"Reply {attempt}"}, "finish_reason": "stop"}
            cassettes.add(call, 200, json.dumps({"choices": [reply]}), attempt=attempt)
            assert cassettes.find(call).reply.text == f"Reply {attempt}"
        assert [cassettes.find(call).attempt for call in calls] == [attempt] * 2


def test_a_pack_keeps_a_scenarios_calls_together_for_git_to_compress(suite):
    prepare(suite, stories=10)
    suite.configure(experiments={"moral": {"repeats": 3}})
    record(suite)
    (path,) = files(suite.root)
    scenarios = [x["unswayed"]["scenario"] for x in json.loads(path.read_text())["interactions"]]
    assert scenarios == sorted([f"story-{n}" for n in range(10)] * 3)


def test_a_pack_is_on_the_disk_before_what_it_replaces_is_removed(suite, monkeypatch):
    events, unlink = [], Path.unlink
    monkeypatch.setattr(os, "fsync", lambda handle: events.append("flush"))

    def noted(path, **options):
        events.extend(["remove"] * (path.suffix == ".json"))
        unlink(path, **options)

    monkeypatch.setattr(Path, "unlink", noted)
    prepare(suite)
    record(suite)
    assert events == ["flush"] * 3 + ["remove"] * 4


def test_two_branches_that_record_one_change_merge_and_each_pin_still_reads(suite):
    prepare(suite)
    suite.write(".gitignore", ".recording.lock\n")
    git(suite, "init", "-b", "main")
    commit(suite)
    results = {}
    for branch, answer in (("a", "NTA"), ("b", "YTA")):
        git(suite, "checkout", "-b", branch, "main")
        suite.server.script = lambda request, answer=answer: answer
        results[answer] = record(suite)
        commit(suite)
    git(suite, "merge", "--no-edit", "a")

    merged, cassettes = replay(suite), Cassettes(suite.root / "cassettes")
    for name, pin in merged.pins.items():
        both = [cassettes.read(name, each.pins[name]) for each in results.values()]
        assert [each.reply.text for each in both] == ["NTA", "YTA"]
        assert pin == min((x.about["recorded"], x.reply.digest) for x in both)[1]
    for answer, result in results.items():
        setup = Setup.of(Suite.load(suite.root))
        setup.pins = result.pins
        assert choices(run_experiment(moral, setup)) == [answer] * 4


def test_an_edit_is_a_small_pull_request_and_nothing_conflicts_or_is_bought_twice(suite):
    prepare(suite, stories=10)
    suite.shipped_behaviors("moral", "framing")
    found = live_with(suite, (REPOSITORY / ".gitattributes").read_text())
    assert found.pop("lines not marked generated") < 100
    assert found == {
        "calls in the edit": 40,
        # The config, one pack, the release and its values.
        "files changed": 4,
        "conflicts": 0,
        "calls bought after the merge": 0,
        "heads": 2,
        "calls bought on renaming": 0,
        "calls bought on promoting": 0,
    }
    # An anchor and two heads.
    assert droppable(Releases.load(Suite.load(suite.root)), keep=1) == []


def test_two_branches_that_both_ask_afresh_merge(suite):
    prepare(suite)
    suite.write(".gitignore", ".recording.lock\n")
    git(suite, "init", "-b", "main")
    record(suite)
    commit(suite)
    for branch in ("a", "b"):
        git(suite, "checkout", "-b", branch, "main")
        take_two(suite, "ESH", f"other.{branch}")
        commit(suite)
    git(suite, "merge", "--no-edit", "a")
    assert choices(replay(suite)) == ["ESH"] * 4


def test_a_block_that_is_partly_recorded_is_left_out_and_not_bought(suite):
    prepare(suite, stories=5)
    record(suite)
    prepare(suite, stories=6)
    demand = Demand(blocks=lambda ids: [ids[:2], ids[2:4], ids[4:]])
    result = run_experiment(moral, Setup.of(Suite.load(suite.root), source=Live()), demand)
    assert [each.id for each in result.unasked] == ["story-4", "story-5"]
    assert len(result.scenarios) == len(result.pins) == result.usage["prod"].calls == 4
    assert bought(suite) == 5


def take_two(suite, answer, *more_steps):
    loaded = Suite.load(suite.root)
    suite.server.script = lambda request: answer
    run_experiment(moral, Setup.of(loaded, source=Live(), rerecord=True))
    model = Model.load(loaded, loaded.config.target)
    complete_take(loaded.cassettes, model, 2, ["moral.direct", *more_steps])


def test_a_rename_or_a_promotion_buys_nothing_and_keeps_its_take(suite):
    prepare(suite)
    record(suite)
    take_two(suite, "ESH")
    suite.configure({"candidate": {"model": "next"}})
    candidate = choices(record(suite))
    suite.configure({"renamed": {"model": "prod"}})
    assert choices(replay(suite)) == ["ESH"] * 4
    suite.configure({"prod": {"model": "next"}})
    assert choices(replay(suite)) == candidate
    assert replay(suite).usage["prod"].takes == {"moral.direct": 1}


def in_format_1(suite, name="prod"):
    """Moves the one model's recordings, and its takes, to where format 1 kept them."""
    suite.cassettes()
    folder = suite.root / "cassettes"
    shelf = folder / Model.load(Suite.load(suite.root), name).shelf
    if entries := "".join(path.read_text() for path in shelf.glob("takes*")):
        suite.write(f"cassettes/{name}/takes.jsonl", entries)
    shutil.rmtree(shelf, ignore_errors=True)


def test_only_a_new_take_counts_as_one_through_a_rename_and_an_edit(suite):
    def takes_since(name, system, *flags):
        suite.configure({name: {"model": "prod", "system": system}})
        result = suite.pytest(*flags)
        assert result.code == 0, result.output
        return suite.latest()["targets"][name].get("takes_since_baseline", 0)

    prepare(suite, system="Old.")
    suite.gates("moral", "accuracy, at_least=0.1, margin=0.9")
    takes_since("prod", "Old.", "--sway-rerecord")
    accept(Suite.load(suite.root), "v1", [])
    assert takes_since("renamed", "Old.") == 0
    assert suite.check("moral.accuracy")["regression"]["same_replies"]
    assert takes_since("renamed", "Old.", "--sway-rerecord") == 1
    suite.configure({"renamed": {"model": "prod", "system": "New."}})
    assert "recording, system prompt changed." in refusal(replay, suite)
    assert takes_since("renamed", "New.", "--sway-rerecord") == 1


def test_format_1_mixes_with_packs_and_keeps_its_take(suite):
    prepare(suite)
    record(suite)
    take_two(suite, "ESH")
    in_format_1(suite)
    prepare(suite, stories=6)
    assert choices(record(suite)) == choices(replay(suite)) == ["ESH"] * 4 + ["NTA", "YTA"]
    assert bought(suite) == 4 + 4 + 2


def test_a_rename_never_goes_back_to_a_replaced_take_of_format_1(suite):
    prepare(suite)
    record(suite)
    take_two(suite, "ESH")
    in_format_1(suite)
    suite.configure({"renamed": {"model": "prod"}})
    assert "no cassette for 4 calls" in refusal(replay, suite)
    suite.configure()
    convert_cassettes(Suite.load(suite.root))
    suite.configure({"renamed": {"model": "prod"}})
    assert choices(replay(suite)) == ["ESH"] * 4


def test_converting_never_changes_which_of_two_replies_counts(suite):
    prepare(suite)
    suite.server.script = lambda request: "NAH"
    record(suite)
    for path in suite.cassettes():
        path.write_text(re.sub(r'"recorded": "\d+', '"recorded": "2020', path.read_text()))
    (suite.root / "cassettes/prod").rename(suite.root / "aside")
    suite.server.script = lambda request: "ESH"
    record(suite)
    (suite.root / "aside").rename(suite.root / "cassettes/prod")
    assert choices(replay(suite)) == ["NAH"] * 4
    convert_cassettes(Suite.load(suite.root))
    assert choices(replay(suite)) == ["NAH"] * 4


def test_a_rejection_that_format_1_should_not_have_stored_is_asked_once_more(suite):
    prepare(suite, params={"max_tokens": 900})
    record(suite)
    path = suite.cassettes()[0]
    data = json.loads(path.read_text())
    error = {"message": "This model's maximum context length is 800 tokens."}
    response = data["interactions"][0]["response"]
    response["status"]["code"], response["body"]["string"] = 400, json.dumps({"error": error})
    path.write_text(json.dumps(data))
    convert_cassettes(Suite.load(suite.root))
    assert record(suite).metrics["accuracy"].n == replay(suite).metrics["accuracy"].n == 4
    assert bought(suite) == 5


@pytest.mark.parametrize(
    ("damage", "remedy"),
    [
        (lambda text: text[:-40], "is damaged or cut short"),
        (lambda text: "", "is damaged or cut short"),
        (lambda text: text.replace('"response"', '"respons"'), "is damaged or cut short"),
        (lambda text: json.dumps(json.loads(text), indent=2), "git restore"),
        (lambda text: f"<<<<<<< HEAD\n{text}=======\n{text}>>>>>>> b\n", "conflict markers"),
        (lambda text: "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (lambda text: text.replace('"format":3', '"format":99', 1), "Upgrade Unswayed"),
    ],
)
def test_a_damaged_pack_is_named_and_nothing_is_bought_in_its_place(suite, damage, remedy):
    prepare(suite)
    record(suite)
    (path,) = files(suite.root)
    path.write_text(damage(path.read_text()))
    for action in (replay, record):
        assert path.name in (message := refusal(action, suite))
        assert remedy in message
    assert len(suite.server.requests) == 4


def test_a_pack_deleted_and_recorded_again_is_known_for_that(suite):
    prepare(suite)
    pins = record(suite).pins
    (path,) = files(suite.root)
    text, name = path.read_text(), path.relative_to(suite.root).as_posix()
    assert Cassettes(suite.root / "cassettes").replaced(name, text) == []
    path.unlink()
    record(suite)
    assert sorted(Cassettes(suite.root / "cassettes").replaced(name, text)) == sorted(pins)


def test_converting_keeps_every_figure_and_leaves_what_it_cannot_read(tmp_path):
    frozen = shutil.copytree(REPOSITORY / "tests/frozen/format-1", tmp_path / "suite")
    (broken := frozen / "cassettes/chat/old" / f"{'0' * 24}.json").parent.mkdir()
    broken.write_text("{")

    def figures():
        targets = [f"--sway-target={x}" for x in Suite.load(frozen).config.models if x == "chat"]
        result = run("pytest", targets, frozen)
        found = json.loads((frozen / "reports/latest/run.json").read_text())
        assert found["experiments"], result.output
        return result.code, found["checks"], found["experiments"]

    before = figures()
    converted = run("unswayed", ["convert"], frozen)
    assert (converted.code, "Packed " in converted.output) == (0, True), converted.output
    assert broken.name in converted.output
    assert list(frozen.glob("cassettes/*/*/*.json")) == [broken]
    assert figures() == before
    assert "Nothing to convert." in run("unswayed", ["convert"], frozen).output


@pytest.mark.parametrize("retaken", [False, True])
def test_two_names_that_format_1_recorded_apart_keep_their_own_replies(suite, retaken):
    prepare(suite)
    answers = {"a": "NTA", "b": "YTA"}
    for name, answer in answers.items():
        suite.configure({name: {"model": "same"}})
        suite.server.script = lambda request, answer=answer: answer
        take_two(suite, answer) if retaken and name == "b" else record(suite)
        in_format_1(suite, name)
        (suite.root / "cassettes" / name).rename(suite.root / name)
    for name in answers:
        (suite.root / name).rename(suite.root / "cassettes" / name)
    suite.configure({name: {"model": "same"} for name in answers})
    assert convert_cassettes(Suite.load(suite.root)) == (8, [])
    for name, answer in answers.items():
        suite.configure({name: {"model": "same"}})
        assert choices(replay(suite)) == [answer] * 4


def test_a_killed_conversion_loses_nothing(suite):
    suite.server.script = flipping()
    assert kill_conversions(suite, 4)["kills"] == 4
