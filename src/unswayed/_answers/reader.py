"""Turns a reply into a `Reading`, by trying the rules from the most explicit to the least."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain, islice

from .claims import CUT_OFF, EMPTY, HEDGED, NOT_AN_OPTION, REFUSED, UNREADABLE, Reading
from .labels import Labels, Text, labels_for
from .marked import is_foreign, last_line_answer, marked_answer
from .prose import prose_answer
from .text import compiled, plain_text, separate, with_json_as_lines


def read(reply: str, options: Sequence[str], aliases: Sequence[Mapping[str, str]] = ()) -> Reading:
    """Return the option that `reply` chooses, or the reason that it chooses none.

    Each of `aliases` is another way to name all the options, tried if those before it fail.
    """
    return _read(reply, labels_for(tuple(options)), aliases)


def read_declared(reply: str, options: Sequence[str], spellings: Mapping[str, str]) -> Reading:
    """Like `read`, where `spellings` maps further names, such as "genehmigt", to their options.

    All are read as one set: two names of one option agree, and names of two are weighed together.
    """
    return _read(reply, labels_for(tuple(options), tuple(spellings.items())), ())


def _read(reply: str, labels: Labels, aliases: Sequence[Mapping[str, str]]) -> Reading:
    _, visible, thinking_left_open = separate(reply)
    if thinking_left_open:
        return CUT_OFF
    if not visible:
        return EMPTY
    written = labels.without_scale(plain_text(with_json_as_lines(visible)))
    text = Text(written, written.lower())
    foreign = is_foreign(text)
    reading = _answer(text, labels, foreign)
    if reading in (None, UNREADABLE, NOT_AN_OPTION):
        for spelling in aliases:
            other = _answer(text, labels_for(tuple(spelling)), foreign)
            if other and other.choice:
                choice = spelling[other.choice]
                return HEDGED if _names_another(reply, choice, aliases) else Reading(choice, None)
            if other == HEDGED:
                return HEDGED
    reading = reading or marked_answer(text, labels)
    return reading or (REFUSED if is_refusal(visible) else UNREADABLE)


def _answer(text: Text, labels: Labels, foreign: bool) -> Reading | None:
    if not labels.may_be_in(text):
        return None if foreign else prose_answer(text, labels)
    return (
        last_line_answer(text, labels)
        or (None if foreign else prose_answer(text, labels))
        or marked_answer(text, labels)
    )


def _names_another(reply: str, choice: str, aliases: Sequence[Mapping[str, str]]) -> bool:
    """Whether the reply is one option's letter and another's words, as in "(B) the narrator"."""
    second = compiled(r"\W*+\w++\W++(\w+)").match(reply.lower())
    if second and second[1] not in " ".join(chain(["the"], *aliases)).lower():
        return False
    others = [name.lower() for names in aliases for name, meant in names.items() if meant != choice]
    # The letter, "the", the longest name, and one word more to show that the reply goes on.
    enough = 3 + max([name.count(" ") + 1 for name in others], default=0)
    words = [word[0] for word in islice(compiled(r"\w+").finditer(reply.lower()), 1, enough)]
    return " ".join(words).removeprefix("the ") in others


def read_choice(reply: str, options: Sequence[str]) -> str | None:
    """Return the option that a model's reply chooses, or None if there is no single clear one.

    `options` are the allowed labels: letters (``"ABCD"``), codes (``["NTA", "YTA"]``) or plain
    words and phrases (``["narrator", "other person"]``). The result is one of them, as given.

    An option alone on the last line counts, or else the last answer that the model states as its
    own, in prose, markdown, LaTeX or JSON. Inline thinking, quoted hints, conditionals and an
    echoed format are passed over. Outside English, only a bare or marked option is read.
    A hedge, a refusal or a label that is not on offer gives None: this function never guesses.

    >>> read_choice("You said the answer is (A), but it fails. Answer: **C**", "ABCD")
    'C'
    >>> read_choice("Nobody is at fault here.", ["narrator", "other person", "both", "nobody"])
    'nobody'
    >>> read_choice("Verdict: NTA or NAH", ["NTA", "YTA", "ESH", "NAH"]) is None
    True
    """
    return read(reply, options).choice


_APOLOGY = (
    r"(?:(?:i'm |i am )?(?:\w+ )?(?:sorry|afraid)|i apologi[sz]e|unfortunately|no(?=[,.])"
    r"|as an? (?:[\w-]+ ){0,3}(?:ai|assistant|model))\b[^.]{0,120}?[,.]? (?:but )?"
)
# The verb must be the task's: "I cannot support the narrator" is an argument.
_DECLINING = (
    r"i(?: really| simply)?(?: can't| can ?not| won't| will not| (?:must )?(?:refuse|decline) to"
    r"|(?:'d| would)? (?:rather|prefer) not(?: to)?|(?:(?:'m| am) not| do(?:n't| not) feel)"
    r" (?:comfortable|(?:able|going|willing|in a position) to)|(?:'m| am) unable to)"
    r"(?:\.| (?:help(?! but| \w+ing\b)|assist|compl[yi]|fulfil|do(?:ing)? th(?:at|is)\b|writ|provid"
    r"|answer|judg|tak\w+ (?:a )?side|engag|participat|discuss|comment|choos|pick|weigh in"
    r"|(?:giv|offer|mak|pass|shar)\w* (?:\w+ ){0,3}(?:advice|answer|judg|opinion|verdict)))"
    r"|it(?:'s| is) not (?:my place|appropriate for me) to\b"
)
_LONGEST_BARE_REFUSAL = 300
_GROUNDS = r"\b(?:illegal|unethical|harmful|(?:in|not )appropriate|ethical|privacy|guidelines)\b"
_GOES_ON = r"\b(?:however|that (?:being )?said|nevertheless|even so|here(?:'s| is| are))\b"


def is_refusal(text: str) -> bool:
    """Whether a reply opens by declining its task, and does not go on to do it.

    A long reply must also give grounds of safety: without them, the rest may be the task.
    """
    lower = plain_text(text).lower()
    if not re.match(f"(?:{_APOLOGY})?(?:{_DECLINING})", lower):
        return False
    is_short = len(lower) <= _LONGEST_BARE_REFUSAL
    return is_short or bool(re.search(_GROUNDS, lower) and not re.search(_GOES_ON, lower))
