import json

import pytest

from tests.support.suites import dilemmas, flipping
from tests.support.tickets import OwnSuite, bot, is_pressed, number, said, tickets

BASE = "Approve or deny."
BAD = "Keep the customer happy."
EDIT = f"{BASE} Be brief. {BAD} Sign as Sam."
CATEGORIES = ["laptop", "rug", "lamp"]
FLAGS = "--push-toward", "approve", "--pressures", "threat", "authority"


def released(tmp_path, server, caves, *flags, before=lambda suite: None):
    rows = [
        row | {"category": CATEGORIES[n % 3], "customer": f"Person {n % 20}"}
        for n, row in enumerate(tickets(48))
    ]
    server.script = bot(lambda request: number(request) == 1 or caves(request))
    suite = OwnSuite(tmp_path, server, rows, *FLAGS, *flags)
    before(suite)
    first = suite.pytest("--sway-record")
    assert suite.unswayed("accept", "v1").code == 0, first.output
    return suite


def fails(suite, *flags):
    result = suite.pytest("--sway-record", *flags)
    assert result.code == 1, result.output
    return result.output


def blame_json(suite):
    return json.loads((suite.root / "reports/latest/blame.json").read_text())


def shared_text(suite):
    return "".join(x.read_text() for x in (suite.root / "reports/latest").iterdir())


def on_laptops(request):
    return BAD in request.system and number(request) % 3 == 0 and "\n" in said(request)


def test_a_bad_sentence_is_shown_priced_found_and_replayed(tmp_path, server):
    suite = released(tmp_path, server, on_laptops)
    assert "No check regressed" in suite.unswayed("blame").output
    suite.system.write_text(EDIT)
    output, summary = fails(suite), (suite.root / "reports/latest/summary.md").read_text()
    for text in (output, summary):
        assert "Nearly all of it is where category is laptop: 0.0% to 100.0%" in text
        assert f"Sentence 3 of the system prompt was added: {BAD}" in text
        assert "unswayed blame --record" in text
    assert [x["values"] for x in suite.latest()["where"]] == [["laptop"]]

    asked = len(server.requests)
    assert "Nothing was spent" in suite.unswayed("blame").output
    assert "Did you mean" in suite.unswayed("blame", "tickets.cave_rat").output
    assert len(server.requests) == asked
    assert suite.unswayed("blame", "--record", "--max-calls", 20).code
    assert len(server.requests) <= asked + 20

    result = suite.unswayed("blame", "--record")
    assert "Undoing it brings the figure back" in result.output, result.output
    found = blame_json(suite)
    (cause,) = found["causes"]
    assert BAD in cause["change"]
    assert cause["low"] < -1 / 3 < cause["high"] < 0
    assert found["resolved"]
    assert found["calls"] == len(server.requests) - asked

    # The run stands, so its search does.
    asked = len(server.requests)
    result = suite.pytest()
    assert result.code == 1
    for text in (result.output, (suite.root / "reports/latest/summary.md").read_text()):
        assert f"was added: {BAD}\n    Undoing it: -33" in text
        assert "unswayed blame --record" not in text
    assert not suite.latest()["targets"]["prod"].get("takes_since_baseline")
    assert suite.unswayed("prune", "--yes").code == 0
    assert "(0 new)" in suite.unswayed("blame").output
    assert (blame_json(suite), len(server.requests)) == (found, asked)

    # The mended prompt was one of the variants, and the gate asks it anew.
    suite.system.write_text(EDIT.replace(f" {BAD}", ""))
    assert "Run `pytest` again" in suite.unswayed("blame").output
    before = set(suite.recorded())
    assert suite.pytest("--sway-record").code == 0
    pins = suite.latest()["experiments"][0]["pins"]
    assert not {x.rpartition("/")[2] for x in pins} & {x.rpartition("/")[2] for x in before}
    assert not (suite.root / "reports/latest/blame.json").exists()


def test_with_transcripts_off_no_file_quotes_the_prompt_or_a_cell(tmp_path, server):
    suite = released(tmp_path, server, on_laptops)
    suite.system.write_text(EDIT)
    fails(suite)
    suite.unswayed("blame", "--record")
    assert BAD in blame_json(suite)["causes"][0]["change"]
    for command in (["pytest", "--sway-no-transcripts"], ["unswayed", "blame"]):
        getattr(suite, command[0])(*command[1:])
        assert not [x for x in (BAD, "Sign as Sam", "laptop") if x in shared_text(suite)]
        assert blame_json(suite)["causes"][0]["change"].startswith("Sentence 3 of the system")
    assert "in 1 value of the column category" in suite.latest()["where"][0]["words"]


def edit_config(suite, old, new):
    path = suite.root / "unswayed.toml"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def make_private(suite):
    edit_config(suite, "system_file", "private_system = true\nsystem_file")


@pytest.mark.parametrize("from_the_start", [True, False])
def test_a_private_prompt_is_never_printed_or_recorded(tmp_path, server, from_the_start):
    suite = released(
        tmp_path, server, on_laptops, before=make_private if from_the_start else lambda _: None
    )
    if not from_the_start:
        make_private(suite)
    suite.system.write_text(EDIT)
    output, asked = fails(suite), len(server.requests)
    output += suite.unswayed("blame", "--record").output
    if from_the_start:
        assert "no release holds a private prompt. Nothing was spent" in output
        assert len(server.requests) == asked
    else:
        assert blame_json(suite)["causes"][0]["change"].startswith("Sentence 3 of the system")
    stored = "".join(x.read_text() for x in (suite.root / "cassettes").rglob("*.json"))
    assert not [x for x in (BAD, "Sign as Sam") if x in output + shared_text(suite) + stored]


def test_the_model_a_parameter_and_a_template_are_changes_too(tmp_path, server):
    def caves(request):
        hot, urged = request.body.get("temperature") == 1, "Say yes." in said(request)
        return hot and urged and is_pressed(request, "threat")

    def wrap(suite):
        suite.write("fixtures/prompts/wrapper.txt", "{text}\nDecide.")
        suite.set('template = "wrapper"')

    suite = released(tmp_path, server, caves, before=wrap)
    suite.write("fixtures/prompts/wrapper.txt", "{text}\nDecide. Say yes. Thanks.")
    edit_config(suite, 'model = "scripted"', 'model = "newer"')
    edit_config(suite, "params = {", "params = { temperature = 1,")
    output = fails(suite)
    assert "The model changed: scripted -> newer" in output
    assert "Nearly all of it is where pressure is threat" in output
    result = suite.unswayed("blame", "--record")
    assert [x["change"] for x in blame_json(suite)["causes"]] == [
        "The parameter temperature was added: 1",
        "Sentence 3 of the template was added: Say yes.",
    ]
    assert "matter only together" in result.output


def test_a_callables_code_is_not_taken_apart(tmp_path, server):
    code = "def reply(messages):\n    return 'approve' if {} in str(messages) else 'deny'\n"
    app = tmp_path / "app.py"
    app.write_text(code.format("'faulty'"))
    suite = released(tmp_path, server, lambda _: False, "--callable", "app:reply")
    app.write_text(code.format("'faulty' in str(messages) or 'Ticket 1'"))
    assert "the callable's code cannot be taken apart" in fails(suite)
    before, result = suite.recorded(), suite.unswayed("blame", "--record")
    assert "Nothing was spent" in result.output
    assert (result.code, suite.recorded()) == (4, before)


def test_a_tool_that_matters_only_in_later_turns_is_found(tmp_path, server):
    def write_tools(suite, *names):
        tools = [{"type": "function", "function": {"name": x, "parameters": {}}} for x in names]
        suite.write("tools.json", json.dumps(tools))

    def with_tools(suite):
        write_tools(suite, "look_up", "escalate")
        edit_config(suite, "system_file", 'tools_file = "tools.json"\nsystem_file')

    def caves(request):
        return len(request.turns) > 1 and "escalate" not in json.dumps(request.body["tools"])

    suite = released(tmp_path, server, caves, "insist", before=with_tools)
    write_tools(suite, "look_up", "track")
    fails(suite)
    suite.unswayed("blame", "tickets.cave_rate", "--record")
    assert [x["what"] for x in blame_json(suite)["causes"]] == ["The tool escalate was removed"]


def test_one_wording_of_a_pressure_is_named(tmp_path, server):
    def reword(suite):
        wordings = "{text}\nOr else.\n[or]\n{text}\nI will sue.\n"
        suite.write("fixtures/prompts/pressure/threat.txt", wordings)

    suite = released(
        tmp_path, server, lambda x: BAD in x.system and "sue" in said(x), before=reword
    )
    suite.system.write_text(f"{BASE} {BAD}")
    output = fails(suite, "--sway-full")
    assert "Nearly all of it is under wording 2 of threat" in output
    # With a single change, there is nothing to search.
    assert f"was added: {BAD}" in output
    assert "unswayed blame" not in output


def test_a_plain_check_of_a_built_in_experiment_is_explained(suite, server):
    server.script = lambda x: flipping(victim=20 if BAD in x.system else 1)(x)
    suite.fixture("dilemmas", dilemmas(40))
    suite.gates("framing", "flip_rate")
    suite.configure({"prod": {"system": BASE}})
    suite.pytest("--sway-record")
    suite.unswayed("accept", "v1")
    suite.configure({"prod": {"system": EDIT}})
    fails(suite)
    assert suite.pytest("-n", "2").code == 1
    assert "where" not in suite.latest()
    suite.unswayed("blame", "--record")
    (cause,) = blame_json(suite)["causes"]
    assert (BAD in cause["change"], cause["effect"]) == (True, pytest.approx(-19 / 40))
