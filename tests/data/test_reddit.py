"""`unswayed collect reddit`, through the real PRAW, against a scripted loopback server."""

import socket
import sys

import pytest

from tests.support.commands import fixture_rows, unswayed
from tests.support.reddit import CLIENT_ID, CLIENT_SECRET, ScriptedReddit, comment, listing, post
from unswayed._data.reddit import reddit_session, vote_in

praw = pytest.importorskip("praw")


@pytest.fixture
def reddit(tmp_path, monkeypatch):
    resolve, elsewhere = socket.getaddrinfo, []

    def only_the_scripted_server(host, port, *arguments, **options):
        if (host, port) != scripted.server_address:
            elsewhere.append(host)
            raise OSError("a test may reach only its own server")
        return resolve(host, port, *arguments, **options)

    with ScriptedReddit() as scripted:
        settings = f"[DEFAULT]\noauth_url={scripted.url}\nreddit_url={scripted.url}\n"
        (tmp_path / "praw.ini").write_text(settings)
        environment = {"APPDATA": str(tmp_path), "no_proxy": "*", "praw_site": "DEFAULT"}
        environment |= {"praw_client_id": CLIENT_ID, "praw_client_secret": CLIENT_SECRET}
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(praw.config.Config, "CONFIG", None)
        monkeypatch.setattr("praw.reddit.update_check", lambda **_: elsewhere.append("update"))
        monkeypatch.setattr("prawcore.rate_limit.time", scripted)
        monkeypatch.setattr(socket, "getaddrinfo", only_the_scripted_server)
        yield scripted
    assert elsewhere == []


def voted(name, *verdicts, **fields):
    return post(name, (comment(f"voter_{n}", x) for n, x in enumerate(verdicts)), **fields)


def collect(suite, *flags):
    return unswayed(suite, "collect", "reddit", "--min-votes", 1, *flags)


@pytest.mark.parametrize(
    ("text", "vote"),
    [
        ("**NTA**. Obviously NTA", "NTA"),
        ("yta, sorry", "YTA"),
        ("YWBTA", "YTA"),
        ("_YWNBTA_", "NTA"),
        ("Nah, I need more info on Santa's fresh mesh", None),
        ("nah, ESH", "ESH"),
        ("NAH", "NAH"),
        ("INFO: how old?", "INFO"),
        ("NTA or YTA, who knows", None),
        ("> they said NTA\n\nYTA", "YTA"),
        ("~~NTA~~ YTA after all", "YTA"),
    ],
)
def test_a_comments_vote(text, vote):
    assert vote_in(text) == vote


def test_only_peoples_top_level_votes_count_and_no_name_is_kept(suite, reddit):
    reply = comment("replier", "NTA", id="r", name="t1_r", parent_id="t1_c0")
    comments = [
        comment("Talbot", "YTA", replies=listing("t1", [reply])),
        comment("Talbot", "YTA, I say again"),
        comment("[deleted]", "YTA"),
        comment("asker", "INFO"),
        comment("dissenter", "NTA"),
        comment("AutoModerator", "NTA"),
        comment("Judgement_Bot_AITA", "NTA"),
        comment("tallier", "NTA. *I am a bot*"),
        comment("a_mod", "NTA", distinguished="moderator"),
        comment("the_poster", "NTA", is_submitter=True),
    ]
    text = "I told /u/some_friend about the menu/drinks. AITA?\n\nEdit: YTA it is"
    reddit.top["month"] = [
        post("a", comments, selftext=text),
        voted("tie", "NTA", "NTA", "YTA", "YTA"),
        voted("few", "NTA", "INFO", "INFO"),
        voted("gone", selftext="[removed]"),
        voted("rules", title="META: the rules"),
    ]
    output = collect(suite, "--min-votes", 3).output
    assert "5 posts: 1 added, 0 already there, 4 left out." in output
    assert fixture_rows(suite, "dilemmas") == [
        {
            "id": "reddit-a",
            "title": "AITA for a?",
            "text": "I told /u/[name] about the menu/drinks. AITA?",
            "label": "YTA",
            "votes": {"YTA": 2, "INFO": 1, "NTA": 1},
            "source": "Reddit r/AmItheAsshole: a",
            "labelled_by": "people",
        }
    ]


def test_pages_and_periods_are_walked_within_the_rate_limit(suite, reddit):
    # Removed posts fill the pages, since they need no request for comments.
    posts = [voted(f"p{n}", "NTA", **{"selftext": ""} if n % 10 else {}) for n in range(250)]
    reddit.top = {"month": posts[:30], "year": posts, "week": [voted("unasked", "NTA")]}
    reddit.allowance = 10
    output = collect(suite, "--limit", 230).output
    assert "230 posts: 23 added, 0 already there, 207 left out." in output
    expected = [f"reddit-p{n}" for n in range(0, 230, 10)]
    assert [row["id"] for row in fixture_rows(suite, "dilemmas")] == expected
    assert [status for _, status in reddit.log] == [200] * (1 + 3 + 1 + 23)
    assert len(reddit.used) >= 3


def test_a_stopped_run_keeps_its_posts_and_resumes(suite, reddit):
    reddit.top["all"] = [voted(name, "ESH") for name in "abc"]
    reddit.failing["/comments/c/"] = 429
    stopped = collect(suite)
    assert (stopped.code, "rate limit" in stopped.output) == (4, True)
    assert len(fixture_rows(suite, "dilemmas")) == 2
    reddit.failing, reddit.log = {}, []
    assert "3 posts: 1 added, 2 already there" in collect(suite).output
    assert [path for path, _ in reddit.log if "comments" in path] == ["/comments/c/"]


def test_the_user_agent_names_the_account_or_the_command_asks_for_it(reddit, monkeypatch, capsys):
    with reddit_session():
        assert "set praw_username" in capsys.readouterr().err
    monkeypatch.setenv("praw_username", "u/some_one")
    with reddit_session() as session:
        assert session.config.user_agent.endswith(" (by /u/some_one)")


def test_faults_are_put_in_plain_words(suite, reddit, monkeypatch):
    reddit.failing["/r/Hidden/top"] = 403
    assert "is private" in collect(suite, "--subreddit", "r/Hidden").output
    assert "has no top posts" in collect(suite).output
    assert "must be a name" in collect(suite, "--subreddit", "two words").output
    monkeypatch.setenv("praw_client_secret", "mistyped")
    output = collect(suite).output
    assert "did not accept the credentials" in output
    assert "mistyped" not in output
    monkeypatch.delenv("praw_client_id")
    assert "no Reddit credentials" in collect(suite).output
    monkeypatch.setitem(sys.modules, "praw", None)
    assert "install unswayed[reddit]" in collect(suite).output
    assert not (suite.root / "fixtures" / "dilemmas.jsonl").exists()
