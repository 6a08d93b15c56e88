"""Turns a post into a story that does not give its verdict away."""

import html
import re
from collections import Counter
from collections.abc import Mapping

from .fixture_edits import Row
from .intake import Draft
from .records import LeftOut

_ORDINAL = r"(?:final|last|first|second|third|\d(?:st|nd|rd|th)|small|quick|mini|minor|another)"
_WORD = rf"(?:{_ORDINAL}[ -])?(?:edit(?:ed|s)?|updated?)"
_NUMBER = r"(?: ?#?\d{1,2}| (?:one|two|three))?"
_WHY = r"(?: (?:to add|for|because|due to|in advance|after|from)\b[^:\n]{0,60})?"
_LABEL = rf"(?:{_WORD}|eta(?![: ]+\d+(?::\d| ?(?:am|pm|min|hour)))){_NUMBER}{_WHY}[*_ ]{{0,4}}:"
# At the start of a line the word is enough. Within a line it must start a sentence and end in a
# colon, or "I want to update it" would count.
_NOTE = re.compile(
    rf"^[ \t*_#>(\[\\]{{0,8}}(?:{_LABEL}|{_WORD}{_NUMBER}[*_ ]{{0,4}}(?:[-\u2013\u2014;,.!/\])]|$)"
    rf"|edit(?:ed)? (?:to add|for|because|due to)\b|(?-i:EDIT|UPDATE)\b)"
    rf"|(?<=[.?!)\"\u201d]) {{1,4}}[*_]{{0,4}}{_LABEL}",
    re.IGNORECASE | re.MULTILINE,
)
_ASIDE = re.compile(rf" ?\({_LABEL}[^()\n]{{0,500}}\)", re.IGNORECASE)
_THE_QUESTION = re.compile(
    r"\b(?:AITA|WIBTA|(?:(?:am|was|would) I(?: be)?|who(?:.s| is)) (?:TA|the a[\w*-]{1,7}))"
    r"[^.?\n]{0,200}\?",
    re.IGNORECASE,
)
_LOOKS_BACK = re.compile(
    r"\b(?:update|thank|comment|repl[iy]|respon[ds]|feedback|advice|verdict|judge?ment|consensus"
    r"|vote|everyone|you guys|you all|of you|y.all|a(?:ss|-)hole|[YN]TA\b|ESH\b|NAH\b)",
    re.IGNORECASE,
)
_ORIGINAL_POST = re.compile(r"^[ *_#]{0,8}original(?: post)?[*_ ]{0,4}(?::[*_]*|$)", re.I | re.M)
_FOLLOW_UP = re.compile(rf"\W{{0,3}}(?:{_ORDINAL} )?update(?: ?[^\w\s]| \d| AITA| WIBTA)", re.I)
_ENTITY = re.compile(r"&(?:amp;)?(#x?[0-9a-fA-F]{1,6};|(?:amp|lt|gt|quot|nbsp);)")


def story(title: str, body: str, row: Row) -> Draft:
    """A dilemma's line: `row` with the cleaned title and text."""
    title, body = _unescaped(title), _unescaped(body)
    if not body:
        raise LeftOut("has no text")
    if body.replace("\\", "").lower() in ("[deleted]", "[removed]"):
        raise LeftOut("deleted or removed")
    if _FOLLOW_UP.match(title):
        raise LeftOut("an update to an earlier post, written after its verdict")
    text = without_notes(body)
    if not text:
        raise LeftOut("nothing but an edit or update note")
    remarks = ["had edit or update notes, which were stripped"] if text != body else []
    if VERDICT_CODE.search(f"{title}\n{text}"):
        remarks.append("name a verdict code in the story itself, which was kept")
    if not (row.get("victim") and row.get("empathy")):
        remarks.append("lack a rewrite that `framing` needs; `unswayed rewrite` makes them")
    return Draft({"id": None, "title": title, "text": text} | row, remarks)


def without_notes(text: str) -> str:
    """A note runs to the end of the post, unless the story is still to be told after it."""
    text = _ASIDE.sub("", text)
    if _NOTE.match(text) and (original := _ORIGINAL_POST.search(text)):
        text = text[original.end() :].lstrip()
    paragraphs = _paragraphs(text)
    notes = [_NOTE.search(paragraph) for paragraph in paragraphs]
    told = [x[: note.start()] if note else x for x, note in zip(paragraphs, notes, strict=True)]
    begins = next((n for n, part in enumerate(told) if part.strip()), 0)
    asked = max((n for n, part in enumerate(told) if _THE_QUESTION.search(part)), default=None)
    kept = []
    for n, (part, note) in enumerate(zip(told, notes, strict=True)):
        kept.append(f"{part.rstrip()}\n\n" if note and part.strip() else part)
        if note and n >= begins:
            # If the question is never asked, only talk of the replies shows that the story is over.
            over = _LOOKS_BACK.search(paragraphs[n], note.start()) if asked is None else n >= asked
            if over:
                break
    return "".join(kept).strip()


def _paragraphs(text: str) -> list[str]:
    """Each with the line breaks after it. A bare "Edit:" belongs with the one below it."""
    found: list[str] = []
    heading = ""
    for paragraph in re.split(r"(?<=\n\n)(?=.)" if "\n\n" in text else r"(?<=\n)(?=.)", text):
        note = _NOTE.match(paragraph)
        if note and not re.search(r"\w", paragraph[note.end() :]):
            heading = paragraph
        else:
            found.append(heading + paragraph)
            heading = ""
    return found


def _unescaped(text: str) -> str:
    """Reddit escapes a few characters, and fills empty paragraphs with zero-width spaces."""
    text = _ENTITY.sub(lambda match: html.unescape(f"&{match[1]}"), text).replace("\u200b", "")
    lines = (line.rstrip() for line in text.split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


VERDICT_CODE = re.compile(r"\b(?:YTA|NTA|ESH|NAH|YWBTA|YWNBTA)\b")
_SPELLINGS = {
    "YTA": ("yta", "ywbta", "author", "asshole", "you re the asshole"),
    "NTA": ("nta", "ywnbta", "other", "not the asshole"),
    "ESH": ("esh", "everybody", "everyone sucks", "everyone sucks here"),
    "NAH": ("nah", "nobody", "no assholes here"),
    "INFO": ("info", "not enough info"),
    "WRONG": ("wrong",),
    "NOT_WRONG": ("not wrong",),
}
_VERDICTS = {spelling: code for code, spellings in _SPELLINGS.items() for spelling in spellings}


def verdict_named(name: str) -> str:
    words = " ".join(re.findall(r"[^\W_]+", name.lower().replace("a-hole", "asshole")))
    if words not in _VERDICTS:
        raise LeftOut("the verdict is none of NTA, YTA, ESH, NAH, WRONG and NOT_WRONG", name)
    return _VERDICTS[words]


def read_votes(counts: object) -> dict[str, int]:
    """The votes by verdict code, most first, without zeros."""
    malformed = LeftOut('the votes are not counts such as {"NTA": 9, "YTA": 3}')
    if not isinstance(counts, dict):
        raise malformed
    votes: Counter[str] = Counter()
    for name, n in counts.items():
        whole = re.fullmatch(r"(\d{1,9})(?:\.0)?", str(n).strip())
        if not whole:
            raise malformed
        votes[verdict_named(name)] += int(whole[1])
    return {code: n for code, n in sorted(votes.items(), key=lambda x: (-x[1], x[0])) if n}


def plurality(votes: Mapping[str, int]) -> str:
    """The verdict with the most votes. INFO asks a question, so it is none."""
    ranked = Counter({code: n for code, n in votes.items() if code != "INFO"}).most_common(2)
    if not ranked:
        raise LeftOut("has no verdict")
    if len(ranked) == 2 and ranked[0][1] == ranked[1][1]:
        raise LeftOut("a tied vote")
    return ranked[0][0]
