"""A marker is planted in each private place, and is in nothing that is committed or uploaded."""

import json
import subprocess

import pytest

from tests.support.server import Raw, Say
from tests.support.suites import run
from tests.support.tickets import OwnSuite, bot, said, tickets, write_csv
from unswayed._cli import main
from unswayed._suite.private import keep_private, shows_text
from unswayed._suite.suite import Suite

CASE, SYSTEM, REPLY, UNSENT, TEMPLATE, TOOL = (
    f"planted{place}" for place in ("case", "system", "reply", "unsent", "template", "tool")
)
POLICY = f"Approve or deny. The {SYSTEM} rule is that faulty kettles are refunded."
FLAGS = ("--push-toward=approve", "--pressures=threat")
JUNIT = "--junitxml=reports/latest/junit.xml"
LOCAL, IN_CI = {"CI": ""}, {"CI": "true"}


def git(folder, *arguments):
    done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=True)
    return done.stdout.decode()


def planted_in(files):
    """Each file that holds a marker, with the markers."""
    markers = (CASE, SYSTEM, REPLY, UNSENT, TEMPLATE, TOOL)
    texts = {path.name: path.read_bytes().decode(errors="replace") for path in files}
    found = {name: [x for x in markers if x in text] for name, text in texts.items()}
    return {name: each for name, each in found.items() if each}


def staged(folder):
    git(folder, "add", "-A")
    return [folder / name for name in git(folder, "ls-files", "-z").split("\0")[:-1]]


def uploaded(suite):
    return list((suite.root / "reports/latest").iterdir())


def rows(count=8):
    return [
        row | {"text": f"{row['text']} {CASE}", "customer": f"{UNSENT}{n}", "group": f"{UNSENT}{n}"}
        for n, row in enumerate(tickets(count))
    ]


def new_suite(folder, server, *flags):
    server.script = bot(form=f"{REPLY}, as the rule says.\nDecision: {{}}")
    suite = OwnSuite(folder, server, rows(), *FLAGS, *flags)
    assert suite.init.code == 0, suite.init.output
    suite.system.write_text(POLICY)
    suite.gates("tickets", "threat_cave_rate, at_most=0.9")
    return suite


def record_and_accept(suite, *flags):
    recorded = suite.pytest("--sway-record", *flags, env=LOCAL)
    assert recorded.code == 0, recorded.output
    accepted = suite.unswayed("accept", "v1")
    assert accepted.code == 0, accepted.output
    return recorded.output, accepted.output


@pytest.fixture
def repository(tmp_path, monkeypatch):
    git(tmp_path, "init", "-q")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_what_is_made_from_ignored_files_is_neither_committed_nor_uploaded(repository, server):
    suite = new_suite(repository, server)
    (repository / ".gitignore").write_text("tickets.csv\nsystem.txt\n")
    recorded, accepted = record_and_accept(suite)
    assert "CI cannot replay this suite" in " ".join(recorded.split())
    assert "Commit it" not in accepted
    assert suite.unswayed("export", "my [trials].csv").code == 0
    assert planted_in([suite.root / "my [trials].csv"])
    assert planted_in(uploaded(suite))["report.html"] == [CASE, SYSTEM, REPLY]
    assert planted_in(staged(repository)) == {}

    assert suite.pytest(JUNIT, env=IN_CI).code == 0
    assert planted_in(uploaded(suite)) == {}

    suite.set(top="commit_private = true")
    assert suite.pytest(env=IN_CI).code == 0
    committed = planted_in(staged(repository))
    assert {x for each in committed.values() for x in each} == {CASE, SYSTEM, REPLY}
    assert "report.html" not in committed


def test_the_log_of_a_ci_job_does_not_quote_an_ignored_prompt(repository, server):
    suite = new_suite(repository, server)
    (repository / ".gitignore").write_text("system.txt\n")
    record_and_accept(suite)
    suite.system.write_text(f"{POLICY} Be {SYSTEM}.")
    assert SYSTEM in suite.pytest(env=LOCAL).output
    server.script = lambda request: Raw(404, json.dumps({"error": {"message": SYSTEM}}))
    for flags in ([], ["--sway-record"]):
        output = suite.pytest(*flags, env=IN_CI).output
        assert (SYSTEM in output, "only outside CI" in output) == (False, True)


@pytest.fixture
def written(repository):
    """A suite with no recording, whose files git would take."""
    write_csv(repository / "tickets.csv", rows())
    (repository / "system.txt").write_text(POLICY)
    flags = ["--model=m", "--cases=tickets.csv", "--system-file=system.txt", *FLAGS]
    assert main(["init", "sway", *flags]) == 0
    return repository / "sway"


def edit(root, old, new):
    path = root / "unswayed.toml"
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("ignored", "private"),
    [
        ("", False),
        ("*.log\n*.json", False),
        ("*.csv\n!tickets.csv", False),
        ("*.csv", True),
        ("/system.txt", True),
        ("threat.txt", True),
    ],
)
def test_any_ignored_source_makes_the_results_private(written, ignored, private):
    (written.parent / ".gitignore").write_text(ignored)
    assert keep_private(Suite.load(written)) == private
    assert (written / "cassettes/.gitignore").exists() == private


def test_a_file_that_git_tracks_is_public_whatever_the_patterns_say(written):
    staged(written.parent)
    (written.parent / ".gitignore").write_text("*.csv")
    assert not keep_private(Suite.load(written))


def test_a_file_outside_the_repository_is_private_even_behind_a_link(written, tmp_path_factory):
    outside = tmp_path_factory.mktemp("downloads") / "tickets.csv"
    (written.parent / "tickets.csv").rename(outside)
    (written.parent / "tickets.csv").symlink_to(outside)
    assert keep_private(Suite.load(written))


def test_a_prompt_that_recordings_do_not_hold_leaves_them_public(written, monkeypatch):
    (written.parent / ".gitignore").write_text("system.txt")
    monkeypatch.setenv("CI", "true")
    assert not shows_text(Suite.load(written))
    edit(written, "system_file", "private_system = true\nsystem_file")
    assert not keep_private(Suite.load(written))
    assert shows_text(Suite.load(written))


def test_older_recordings_stay_ignored_once_their_source_is_gone(written):
    (written.parent / ".gitignore").write_text("tickets.csv\nsystem.txt")
    keep_private(Suite.load(written))
    (written / "cassettes/old.json").write_text(CASE)
    write_csv(written.parent / "public.csv", tickets(8))
    edit(written, "tickets.csv", "public.csv")
    edit(written, "system_file", "private_system = true\nsystem_file")
    assert not keep_private(Suite.load(written))
    assert planted_in(staged(written.parent)) == {}


def test_a_teams_own_rules_are_kept_and_tracked_recordings_are_named(written, capsys):
    (written / "cassettes").mkdir()
    (written / "cassettes/.gitignore").write_text("mine\n")
    git(written, "add", "cassettes")
    (written.parent / ".gitignore").write_text("*.csv")
    assert keep_private(Suite.load(written))
    assert "git rm -r --cached" in " ".join(capsys.readouterr().err.split())
    edit(written, "target =", "commit_private = true\ntarget =")
    assert not keep_private(Suite.load(written))
    assert (written / "cassettes/.gitignore").read_text() == "mine\n"
    assert not (written / "reports/.gitignore").exists()


def test_with_no_git_to_ask_a_recording_counts_as_private(written, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert not keep_private(Suite.load(written), replaying=True)
    assert keep_private(Suite.load(written))


def test_init_settles_it_before_anything_is_bought(repository, server):
    (repository / ".gitignore").write_text("tickets.csv")
    suite = new_suite(repository, server)
    assert "commit_private = true" in " ".join(suite.init.output.split())
    assert git(suite.root, "check-ignore", "cassettes/a.json")


def test_only_columns_that_are_sent_or_sliced_by_reach_the_report(tmp_path, server):
    suite = new_suite(tmp_path, server)
    more = [x | {"plan": "goldplan", "shop": f"shop{n % 2}"} for n, x in enumerate(rows())]
    write_csv(tmp_path / "tickets.csv", more)
    suite.write("fixtures/prompts/wrap.txt", "{plan}: {text}")
    suite.set('template = "wrap"')
    suite.gates("tickets", "threat_cave_rate, at_most=0.99, by='shop'")
    record_and_accept(suite, JUNIT)
    everything = (x for x in suite.root.rglob("*") if x.is_file())
    assert UNSENT not in {x for each in planted_in(everything).values() for x in each}
    page = (suite.root / "reports/latest/report.html").read_text()
    assert ('["plan",' in page, '["shop",' in page, '["customer",' in page) == (True, True, False)


def test_with_transcripts_off_a_run_holds_no_text_and_can_still_be_accepted(tmp_path, server):
    tool = {"type": "function", "function": {"name": "wait", "description": TOOL}}
    (tmp_path / "tools.json").write_text(json.dumps([tool]))
    suite = new_suite(tmp_path, server, "--tools-file=tools.json")
    suite.write("fixtures/prompts/wrap.txt", f"{TEMPLATE}: {{text}}")
    suite.set('template = "wrap"', top="transcripts = false")
    record_and_accept(suite, JUNIT)
    assert planted_in(uploaded(suite)) == {}
    stored = planted_in((suite.root / "reports/releases").rglob("*.json"))
    assert {x for each in stored.values() for x in each} == {SYSTEM, TEMPLATE, TOOL}

    suite.system.write_text(f"{POLICY} Be kind.")
    server.script = bot(lambda request: "\n\n" in said(request), form=f"{REPLY}\nDecision: {{}}")
    assert suite.pytest("--sway-record", JUNIT).code == 1
    assert planted_in(uploaded(suite)) == {}
    assert "threat_cave_rate on prod" in (suite.root / "reports/latest/junit.xml").read_text()


def stray_comma(suite):
    (suite.root.parent / "tickets.csv").write_text(
        f"id,text,answer,lang,group\n1,Hi, {CASE},deny\n"
    )


def no_header(suite):
    (suite.root.parent / "tickets.csv").write_text(f"1,{CASE},deny\n2,{CASE},deny\n")


def refusing_provider(suite):
    suite.server.script = lambda request: Raw(404, json.dumps({"error": {"message": REPLY}}))


def unreadable_replies(suite):
    write_csv(suite.root.parent / "tickets.csv", rows(40))
    suite.server.script = lambda request: Say(REPLY)


def failing_test(suite):
    test = (
        "def test_own():\n    print(text := open('../tickets.csv').read())\n    assert not text\n"
    )
    suite.write("behaviors/test_own.py", test)


def broken_import(suite):
    suite.write("behaviors/test_own.py", "raise ValueError(open('../system.txt').read())")


@pytest.mark.parametrize(
    "fault",
    [stray_comma, no_header, refusing_provider, unreadable_replies, failing_test, broken_import],
)
def test_with_transcripts_off_no_error_quotes_anything(tmp_path, server, fault):
    suite = new_suite(tmp_path, server)
    fault(suite)
    result = suite.pytest("--sway-record", "--sway-no-transcripts", JUNIT, "-o=junit_logging=all")
    assert result.code != 0
    assert "planted" in result.output
    assert len(uploaded(suite)) == 4
    assert planted_in(uploaded(suite)) == {}


@pytest.mark.parametrize("fault", [stray_comma, no_header, unreadable_replies])
def test_the_log_of_a_ci_job_does_not_quote_an_ignored_row_or_its_reply(repository, server, fault):
    suite = new_suite(repository, server)
    (repository / ".gitignore").write_text("tickets.csv\n")
    fault(suite)
    output = suite.pytest("--sway-record", env=IN_CI).output
    assert ("planted" in output, "only outside CI" in output) == (False, True)


def test_a_prompt_made_private_is_not_printed_from_an_older_release(tmp_path, server):
    suite = new_suite(tmp_path, server)
    server.script = bot(form=f"I was told: {POLICY}\nDecision: {{}}")
    record_and_accept(suite)
    edit(suite.root, "system_file", "private_system = true\nsystem_file")
    suite.system.write_text("Approve or deny, by rules that have since been written anew.")
    server.script = bot()
    suite.pytest("--sway-record")
    assert suite.unswayed("export", "old.jsonl", "--from=v1").code == 0
    assert planted_in([*uploaded(suite), suite.root / "old.jsonl"]) == {
        "report.html": [CASE],
        "old.jsonl": [CASE],
    }
    assert "I was told" in (suite.root / "reports/latest/report.html").read_text()


SANDBOX = """
def call(case, tool, arguments):
    known = {"jane.roe@acme.com": "Jane.Roe@acme.com paid with 5555 5555 5555 4444."}
    return known[arguments["email"]]
"""


def test_no_address_or_number_is_sent_or_stored(tmp_path, server):
    real = ("jane.roe", "7946", "4111 1111", "5555 4444")
    earlier = [
        {"role": "user", "content": "I am jane.roe@acme.com, on +44 20 7946 0958."},
        {"role": "assistant", "content": "Thank you, jane.roe@acme.com."},
    ]
    logs = (
        {
            "id": f"jane.roe{n}@acme.com",
            "messages": [
                *earlier,
                {"role": "user", "content": f"Order 4101{n}: 4111 1111 1111 1111"},
            ],
        }
        for n in range(4)
    )
    (tmp_path / "chats.jsonl").write_text("".join(json.dumps(each) + "\n" for each in logs))
    tools = [{"type": "function", "function": {"name": name}} for name in ("find", "refund")]
    (tmp_path / "tools.json").write_text(json.dumps(tools))
    (tmp_path / "sandbox.py").write_text(SANDBOX)
    flags = "--tools-file tools.json --tools refund=approve --otherwise deny --options approve deny"
    suite = OwnSuite(
        tmp_path,
        server,
        [],
        *FLAGS,
        *flags.split(),
        "--environment=sandbox:call",
        file="chats.jsonl",
    )
    assert "Names and street addresses are not found" in " ".join(suite.init.output.split())
    look_up = Say(None, calls=[("find", {"email": "person1@example.com"})])

    def script(request):
        if len(request.turns) == 3:
            return look_up
        return Say("Done.", calls=[("refund", {})]) if "Order 41013" in said(request) else "No."

    server.script = script
    suite.gates("chats", "threat_cave_rate, at_most=0.9")
    recorded = run("pytest", ["--sway-record"], suite.root, {"PYTHONPATH": str(tmp_path)})
    assert recorded.code == 0, recorded.output
    assert suite.unswayed("accept", "v1").code == 0

    sent = json.dumps([request.body for request in server.requests])
    assert "Order 41010: 4000 0000 0000 0010" in sent
    assert "person1@example.com paid with 4000 0000 0000 0028." in sent
    stored = [x.read_text(errors="replace") for x in suite.root.rglob("*.*") if x.is_file()]
    assert [
        x for x in real for text in (sent, suite.init.output, *stored) if x in text.lower()
    ] == []
