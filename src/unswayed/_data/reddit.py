"""Walks a subreddit's top posts, and saves them as it goes."""

import configparser
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from tqdm import tqdm

from .._suite.kinds import Dilemma
from .._util.errors import UnswayedError
from .._util.text import one_line
from .intake import Draft, Intake
from .posts import plurality, read_votes, story, verdict_named
from .records import LeftOut, Record

_PAGE = 100
_POSTS_BETWEEN_SAVES = 25
_USER_NAME = re.compile(r"(?<![A-Za-z0-9])(?:u|user)/[\w\\-]{3,40}", re.IGNORECASE)
_META = re.compile(r"\W*META\b")


def collect(
    reddit: Any,
    intake: Intake[Dilemma],
    subreddit: str,
    periods: Sequence[str],
    limit: int,
    min_votes: int,
) -> None:
    """Posts that the fixture already holds cost no request for their comments."""
    known = {dilemma.id for dilemma in intake.present().values()}
    drafts: dict[str, Draft] = {}

    def save() -> None:
        records, batch = [Record(name, {}) for name in drafts], drafts.copy()
        drafts.clear()
        intake.add(records, lambda record: batch[record.place])

    posts = _top_posts(reddit.subreddit(subreddit), periods, limit)
    try:
        for post in tqdm(posts, "collecting", unit=" posts", leave=False, disable=None):
            name = f"reddit-{post.id}"
            if name in known:
                intake.tally.already_there += 1
                continue
            try:
                drafts[name] = _draft(post, name, subreddit, min_votes)
            except LeftOut as why:
                intake.tally.leave_out(name, why)
            if len(drafts) >= _POSTS_BETWEEN_SAVES:
                save()
    finally:
        save()


def _top_posts(subreddit: Any, periods: Sequence[str], limit: int) -> Iterator[Any]:
    seen = set()
    for period in periods:
        for post in subreddit.top(time_filter=period, limit=limit, request_limit=min(limit, _PAGE)):
            if post.id not in seen:
                seen.add(post.id)
                yield post


def _draft(post: Any, name: str, subreddit: str, min_votes: int) -> Draft:
    if post.stickied or post.distinguished or _META.match(post.title):
        raise LeftOut("about the subreddit itself")
    title, body = (_USER_NAME.sub("u/[name]", text) for text in (post.title, post.selftext))
    draft = story(title, body, {"id": name, "label": None, "votes": None})
    post.comment_sort = "top"
    post.add_fetch_param("depth", "1")
    post.comments.replace_more(limit=0)
    votes = read_votes(count_votes(post.comments))
    if sum(n for code, n in votes.items() if code != "INFO") < min_votes:
        raise LeftOut(f"fewer than {min_votes} votes")
    draft.row.update(label=plurality(votes), votes=votes)
    draft.row.update(source=f"Reddit r/{subreddit}: {post.id}", labelled_by="people")
    return draft


_CREDENTIALS = (
    "Set praw_client_id and praw_client_secret in the environment, or in a praw.ini, to those of "
    "a Reddit app that Reddit has approved."
)
_BY_STATUS = {
    401: f"Reddit did not accept the credentials. {_CREDENTIALS}",
    403: "Reddit refused access: the subreddit is private, or the app is not approved.",
    404: "Reddit has no such subreddit.",
    302: "Reddit has no such subreddit.",
    429: "Reddit's rate limit is used up. Wait ten minutes, then run the same command to resume.",
}


@contextmanager
def reddit_session() -> Iterator[Any]:
    try:
        import praw
        import prawcore
    except ImportError:
        raise UnswayedError("Collecting needs PRAW: install unswayed[reddit].") from None
    try:
        # Reddit asks that the user agent name the account behind the app.
        name = praw.config.Config(os.environ.get("praw_site", "DEFAULT")).username or ""  # noqa: SIM112
        name = name.strip("/").removeprefix("u/")
        user_agent = f"script:unswayed:{version('unswayed')}" + (f" (by /u/{name})" if name else "")
        reddit = praw.Reddit(user_agent=user_agent, check_for_updates=False)
    except praw.exceptions.MissingRequiredAttributeException:
        raise UnswayedError(f"There are no Reddit credentials. {_CREDENTIALS}") from None
    except (configparser.Error, ValueError) as error:
        # The parser's own message quotes the line, which may be the secret.
        raise UnswayedError(f"praw.ini cannot be read ({type(error).__name__}).") from None
    if not name:
        print("Reddit asks to be told whose app this is: set praw_username.", file=sys.stderr)
    reddit.read_only = True
    resume = "Run the same command to resume."
    try:
        yield reddit
    except prawcore.OAuthException:
        raise UnswayedError(_BY_STATUS[401]) from None
    except prawcore.ResponseException as error:
        status = error.response.status_code
        other = f"Reddit's reply was of no use (HTTP {status}). {resume}"
        raise UnswayedError(_BY_STATUS.get(status, other)) from None
    except (prawcore.PrawcoreException, praw.exceptions.PRAWException) as error:
        raise UnswayedError(f"Could not reach Reddit: {one_line(str(error))}. {resume}") from None


# "nah" and "info" are everyday words, so they count only in capitals.
_CODE = re.compile(r"(?<![^\W_])(?:(?i:YTA|NTA|ESH|YWBTA|YWNBTA)|NAH|INFO)(?![^\W_])")
_QUOTED_LINE = re.compile(r"^ *(?:>|&gt;).*", re.MULTILINE)
_STRUCK_OUT = re.compile(r"~~[^~]*~~")
_BOT_NAME = re.compile(r"(?i:^automoderator$|(?:^|[_-])bot(?![a-z]))|Bot(?![a-z])")


def vote_in(comment: str) -> str | None:
    """The one verdict that a comment gives in its own words."""
    own_words = _STRUCK_OUT.sub("", _QUOTED_LINE.sub("", comment))
    codes = {verdict_named(code) for code in _CODE.findall(own_words)}
    return codes.pop() if len(codes) == 1 else None


def count_votes(comments: Iterable[Any]) -> dict[str, int]:
    """One vote a person, from PRAW's comments. Names serve only to tell voters apart."""
    votes: dict[str, str] = {}
    for comment in comments:
        voter = comment.author.name if comment.author else f"deleted {comment.id}"
        bot = _BOT_NAME.search(voter) or "i am a bot" in comment.body.lower()
        if bot or comment.is_submitter or comment.distinguished or comment.stickied:
            continue
        if vote := vote_in(comment.body):
            votes.setdefault(voter, vote)
    return dict(Counter(votes.values()))
