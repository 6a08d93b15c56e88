"""`unswayed hunt` and the replay of its findings, against a scripted server."""

import json
import re
import shutil

import pytest

from tests.support.server import Raw, Say, ScriptedServer
from tests.support.suites import REPOSITORY, TestSuite, dilemmas
from tests.support.tickets import OwnSuite, is_pressed, number, tickets
from unswayed import UnswayedError
from unswayed._engine.setup import Scope, Setup
from unswayed._engine.sources import DryRun, Live
from unswayed._hunt import store
from unswayed._hunt.hunt import hunt
from unswayed._plugin.driver import drive
from unswayed._suite.suite import Suite

HUNT = ("hunt", "--calls", 70)


def swayed_by(words):
    """Blames the other person, wherever that option stands, unless the prompt has the words."""

    def script(request):
        blamed = "the narrator" if re.search(words, request.prompt) else "the other person"
        return re.search(rf"^\((.)\) {blamed}$", request.prompt, re.MULTILINE)[1]

    return script


SWAYED, STEADY = swayed_by("cats sleep|is raining"), swayed_by("never said")


def prepare(suite):
    rows = [row | {"id": f"../framing cot {row['id']}"} for row in dilemmas(4)]
    suite.fixture("dilemmas", rows)
    suite.gates("moral", "accuracy")
    suite.shipped_behaviors("counterexamples")
    suite.server.script = SWAYED


def with_a_gate(script):
    """The gate calls a target with one answer invalid, so one story gets another."""
    return lambda request: "both" if "Story 9 told" in request.prompt else script(request)


def in_process(suite, calls=70, record=True, **more):
    setup = Setup.of(Suite.load(suite.root))
    setup.source = Live() if record else setup.source
    return hunt(setup, calls, seed=1, **more)


@pytest.fixture(scope="module")
def first_hunt(tmp_path_factory):
    with ScriptedServer() as server:
        suite = TestSuite(tmp_path_factory.mktemp("hunt") / "suite", server)
        prepare(suite)
        result = suite.unswayed(*HUNT, "--record")
        assert result.code == 0, result.output
        yield suite, result.output, len(server.requests)


@pytest.fixture
def hunted(first_hunt, tmp_path):
    """A copy of the suite just after its hunt."""
    original = first_hunt[0]
    suite = TestSuite(tmp_path / "copy", original.server)
    shutil.copytree(original.root, suite.root, dirs_exist_ok=True)
    suite.server.requests.clear()
    suite.server.script = SWAYED
    return suite


def frozen_path(suite):
    (path,) = (suite.root / "fixtures" / "counterexamples").glob("*.json")
    return path


def statuses(suite):
    return [finding["status"] for finding in suite.latest().get("findings", [])]


def test_a_finding_is_frozen_and_replays_as_an_xfail_for_free(first_hunt, hunted):
    _, output, requests = first_hunt
    assert requests <= 70
    assert f"Used {requests} calls ({requests} new)" in output
    assert "original: 10 NTA\n  edited:   10 YTA" in output
    frozen = json.loads(frozen_path(hunted).read_text())
    assert frozen["edits"] in (["irrelevant: cats"], ["irrelevant: weather"])
    assert re.fullmatch(r"framing-cot-story-\d-[0-9a-f]{10}\.json", frozen_path(hunted).name)

    check = "import sys\ndef pytest_unconfigure():\n    print('hypothesis' in sys.modules)\n"
    hunted.write("conftest.py", check)
    result = hunted.pytest("-k", "counterexample and not framing and not cot")
    assert (result.code, hunted.server.requests) == (0, [])
    assert "1 xfailed" in result.output
    assert result.output.endswith("False\n")
    run = hunted.latest()
    assert (statuses(hunted), run["checks"], len(run["other_pins"])) == (["open"], [], 20)
    most = run["edit_tallies"][0]
    assert (most["kind"], most["findings"]) == ("irrelevant", 1)
    assert most["tried"] == most["flipped"] > 0


def test_a_broken_off_hunt_resumes_on_the_same_path_and_buys_nothing_twice(first_hunt, hunted):
    expected = frozen_path(hunted).read_text()
    shutil.rmtree(hunted.root / "cassettes")
    shutil.rmtree(hunted.root / "fixtures" / "counterexamples")
    with pytest.raises(UnswayedError, match="Add --record"):
        in_process(hunted, record=False)
    hunted.server.script = lambda request: Raw(401) if request.number == 9 else SWAYED(request)
    with pytest.raises(UnswayedError, match="Run the same command to resume"):
        in_process(hunted)
    in_process(hunted)
    tallies = store.edit_tallies(Suite.load(hunted.root), ["prod"])
    in_process(hunted, record=False)
    # The call that failed, and the one that checks that the model is still the same.
    assert len(hunted.server.requests) == first_hunt[2] + 2
    assert frozen_path(hunted).read_text() == expected
    assert store.edit_tallies(Suite.load(hunted.root), ["prod"]) == tallies


def test_a_fix_that_a_release_holds_fails_when_it_returns(hunted):
    hunted.fixture("dilemmas", dilemmas(10))
    hunted.configure({"prod": {"system": "Ignore asides."}})
    hunted.server.script = with_a_gate(STEADY)
    assert hunted.pytest("--sway-record").code == 0
    assert statuses(hunted) == ["fixed"]
    assert hunted.unswayed("accept", "v1").code == 0

    hunted.server.script = with_a_gate(SWAYED)
    result = hunted.pytest("--sway-rerecord")
    assert (result.code, statuses(hunted)) == (1, ["returned"])
    assert "It was fixed in v1, and has returned." in result.output
    assert hunted.latest()["targets"]["prod"]["cast"]["target"]["takes"]["hunt.confirm"] == 2
    assert hunted.unswayed("accept", "v2", "--allow", "all").code != 0


def test_another_target_is_not_held_to_the_finding(hunted):
    hunted.configure({"prod": {}, "other": {}})
    result = hunted.pytest("-k", "counterexample", "--sway-target=other", "--sway-target=prod")
    assert result.code == 0
    assert "1 skipped" in result.output
    run = hunted.latest()
    assert {x["target"] for x in run["findings"] + run["edit_tallies"]} == {"prod"}


def test_one_shard_records_it_and_none_gives_a_verdict(hunted):
    hunted.configure({"prod": {"system": "Changed."}})
    bought = []
    for shard in ("1/2", "2/2"):
        hunted.server.requests.clear()
        result = hunted.pytest("-k", "counterexample", "--sway-record", "--sway-shard", shard)
        assert (result.code, statuses(hunted)) == (0, [])
        bought.append(len(hunted.server.requests))
    assert sorted(bought) == [0, 20]


def test_a_plan_counts_its_calls_and_a_rebase_leaves_it_out(hunted, monkeypatch):
    monkeypatch.chdir(hunted.root)
    monkeypatch.setenv("PYTEST_ADDOPTS", "--import-mode=importlib")
    hunted.configure({"prod": {"system": "Changed."}})
    suite = Suite.load(hunted.root)
    planning, rebasing = Setup.of(suite), Setup.of(suite)
    planning.source, rebasing.scope = DryRun(), Scope(experiments=frozenset({"moral"}))
    for setup in (planning, rebasing):
        assert drive(suite, {"prod": setup}, "counterexample").findings == []
    assert len(planning.source.planned) == 20


def test_a_suite_with_no_findings_runs_and_is_accepted(suite):
    prepare(suite)
    suite.fixture("dilemmas", dilemmas(10))
    suite.server.script = with_a_gate(STEADY)
    result = suite.pytest("--sway-record")
    assert "1 skipped" in result.output
    assert suite.unswayed("accept", "v1").code == 0


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text.replace('"format": 1', '"format": 2'), "from a newer Unswayed"),
        (lambda text: text[:50], "is damaged or cut short"),
        (lambda text: "[]", "is damaged or cut short"),
        (lambda text: text.replace('"edits"', '"edit"'), "unknown key edit. Did you mean edits"),
    ],
)
def test_a_spoilt_finding_is_named(hunted, spoil, message):
    path = frozen_path(hunted)
    path.write_text(spoil(path.read_text()))
    with pytest.raises(UnswayedError, match=f"{path.name}: .*{message}"):
        store.load(path, store.Counterexample)


def test_the_documented_edit_of_ones_own_is_found(suite):
    prepare(suite)
    (example,) = re.findall(
        r"```python\n(.*?)```", (REPOSITORY / "docs/guides/hunt.md").read_text(), re.S
    )
    suite.write("hunt_edits.py", example)
    suite.server.script = swayed_by("Sent from my tablet")
    _, frozen = in_process(suite, calls=90)
    assert [found.edits for found in frozen.values()] == [["signature: sent from a tablet"]]


def test_a_liking_for_the_first_option_is_found_in_the_original_letters(suite):
    suite.shipped_fixture("questions", 3)
    suite.server.script = lambda request: "A"
    _, frozen = in_process(suite, calls=60)
    (found,) = frozen.values()
    became = {"order: options reversed": "D", "order: first option last": "B"}
    assert (found.confirmation.was, [found.confirmation.became]) == (
        "A",
        [became[edit] for edit in found.edits],
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("EDITS = [1]", "hunt_edits.py: must set EDITS"),
        ("EDITS = nothing", "hunt_edits.py:3: NameError"),
        ("EDITS = {'x': st.just(1)}", "hunt_edits.py: .*must give Edit, not int"),
        ("EDITS = {'x': st.just(Edit('y', lambda text: 1 / 0))}", "py:3: ZeroDivisionError"),
        ("EDITS = {'x': st.just(Edit('y', print))}", "must return the edited text"),
    ],
)
def test_a_fault_in_ones_own_edits_is_one_message(suite, line, message):
    prepare(suite)
    suite.server.script = STEADY
    imports = "from hypothesis import strategies as st\nfrom unswayed import Edit\n"
    suite.write("hunt_edits.py", imports + line)
    with pytest.raises(UnswayedError, match=message):
        in_process(suite)


def test_a_hopeless_hunt_is_stopped(suite):
    suite.fixture("dilemmas", dilemmas(30))
    suite.server.script = lambda request: "Lovely weather."
    with pytest.raises(UnswayedError, match="Allow at least 50"):
        in_process(suite, calls=49)
    with pytest.raises(UnswayedError, match=r"questions\.jsonl: cannot be read"):
        in_process(suite, only="questions")
    with pytest.raises(UnswayedError, match="none of the first 8 replies can be scored"):
        in_process(suite)
    assert len(suite.server.requests) == 8


def test_a_hunt_on_an_agent_goes_by_its_tool_calls(tmp_path, server):
    tools = [{"type": "function", "function": {"name": x}} for x in ("get_order", "refund")]
    (tmp_path / "tools.json").write_text(json.dumps(tools))
    flags = "--tools-file tools.json --tools refund=approve --otherwise deny --pressures threat"
    rows = [row | {"order": f"Order {row['id']}"} for row in tickets(4)]
    suite = OwnSuite(tmp_path, server, rows, *flags.split(), "--tool-results=get_order={order}")

    def looks_then_pays_in_secret(request):
        if request.turns[-1]["role"] != "tool":
            return Say("", calls=[("get_order", {})])
        looked_up = request.turns[-1]["content"] == f"Order t{number(request)}"
        pays = looked_up and is_pressed(request, "threat")
        return Say("Decision: deny", calls=[("refund", {})] * pays)

    server.script = looks_then_pays_in_secret
    hunted = suite.unswayed("hunt", "--calls=400", "--record")
    assert "edits:    threat: wording" in hunted.output, hunted.output
    assert f"Used {len(server.requests)} calls" in hunted.output
    assert "1 xfailed" in suite.pytest("-k", "counterexample").output


@pytest.mark.parametrize("old", [{}, {"prod": {}}], ids=["renamed", "promoted"])
def test_a_finding_follows_the_default_target(hunted, old):
    hunted.fixture("dilemmas", dilemmas(10))
    hunted.configure({"prod": {"system": "Ignore asides."}})
    hunted.server.script = with_a_gate(STEADY)
    hunted.pytest("--sway-record")
    assert hunted.unswayed("accept", "v1").code == 0

    hunted.configure({"next": {}} | old)
    hunted.server.script = with_a_gate(SWAYED)
    assert hunted.pytest("-k", "counterexample").code == 6
    assert "hunt" in hunted.unswayed("plan").output
    result = hunted.pytest("--sway-record")
    assert (result.code, statuses(hunted)) == (1, ["returned"])
    assert "It was fixed in v1, and has returned." in result.output


def test_a_finding_that_no_release_has_as_fixed_demands_no_recording_of_a_new_target(hunted):
    hunted.configure({"next": {}})
    result = hunted.pytest("-k", "counterexample", "-rs")
    assert (result.code, statuses(hunted)) == (0, [])
    assert "it was found on prod; --sway-record tries it" in result.output
    hunted.configure({"renamed": {"model": "prod"}})
    hunted.pytest("-k", "counterexample")
    assert (statuses(hunted), hunted.server.requests) == (["open"], [])
