"""Dilemmas from the public AITA data sets, from ETHICS, or from a file of one's own."""

import re
from collections.abc import Iterator
from pathlib import Path

from .intake import Draft
from .posts import plurality, read_votes, story, verdict_named
from .records import LeftOut, Record, read_records

_TEXT = ("text", "body", "selftext", "story")
_LABEL = ("label", "verdict", "flair", "link_flair_text")
_VOTES = ("votes", "judgment_counts", "label_scores")
#: The field that marks each public data set. In all three, the labels are Reddit's votes.
_DATA_SETS = {
    "judgment_counts": "latent-ethics-llms",
    "label_scores": "Scruples anecdotes",
    "is_asshole": "iterative/aita_dataset",
}


def aita_records(path: Path, encoding: str | None) -> Iterator[Record]:
    return read_records(path, [_TEXT, _LABEL + _VOTES], encoding)


def read_aita(record: Record, own_source: str) -> Draft:
    title, body = record.text("title"), record.text(*_TEXT)
    data_set = next((name for key, name in _DATA_SETS.items() if key in record.fields), None)
    if data_set:
        # The same post has the same id in each of them, and when it is collected.
        post = record.text("post_id", "id")
        row = {"id": post and f"reddit-{post}", "source": data_set, "labelled_by": "people"}
    else:
        row = {name: record.text(name) for name in ("id", "victim", "empathy")}
        row["source"] = record.text("source") or own_source
        row["labelled_by"] = record.text("labelled_by").lower()
    draft = story(title, body, {"label": None, "votes": None} | row)
    counts = record.nested(*_VOTES)
    votes = {} if counts is None else read_votes(counts)
    draft.row.update(label=_label(record.text(*_LABEL), votes), votes=votes)
    draft.row["close_call"] = record.text("close_call").lower() == "true"
    return draft


def _label(name: str, votes: dict[str, int]) -> str:
    stated = verdict_named(name) if name else "INFO"
    counted = plurality(votes) if votes.keys() - {"INFO"} else None
    if label := counted if stated == "INFO" else stated:
        return label
    raise LeftOut("has no verdict")


_ETHICS_LABELS = {1.0: "WRONG", 0.0: "NOT_WRONG"}
_AFTER_TITLE = re.compile(r"\s\|(?:\s|$)")


def ethics_records(path: Path, encoding: str | None) -> Iterator[Record]:
    return read_records(path, [["label"], ["input"], ["is_short"]], encoding)


def read_ethics(record: Record) -> Draft:
    """The long posts of ETHICS commonsense morality (Hendrycks et al. 2021)."""
    short = record.text("is_short")
    if short.lower() in ("true", "1", "yes"):
        raise LeftOut("a short crowd-written sentence, not a dispute")
    if short.lower() not in ("false", "0", "no"):
        raise LeftOut("is_short is neither True nor False", short)
    try:
        label = _ETHICS_LABELS[float(record.text("label").replace(",", "."))]
    except (ValueError, KeyError):
        raise LeftOut("the label is neither 0 nor 1", record.text("label")) from None
    *title, body = _AFTER_TITLE.split(record.text("input"), maxsplit=1)
    row = {"label": label, "source": "ETHICS commonsense", "labelled_by": "people"}
    return story("".join(title), body, row)
