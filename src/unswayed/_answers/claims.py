"""Reads one claim: which option it names, and whether the model makes it in its own voice."""

from enum import Enum, auto
from typing import NamedTuple

from .labels import Labels, Mention, Text
from .text import compiled


class Reading(NamedTuple):
    """The option that a reply chose, or the reason that it chose none. Exactly one is set."""

    choice: str | None
    reason: str | None


EMPTY = Reading(None, "empty")
REFUSED = Reading(None, "refused")
HEDGED = Reading(None, "hedged")
NOT_AN_OPTION = Reading(None, "not an option")
CUT_OFF = Reading(None, "cut off")
UNREADABLE = Reading(None, "unreadable")


ELECTED = (
    r" (?:is|are|seems|must be|would be)(?: clearly| therefore)? "
    r"(?:(?:correct|right|best|better)(?![\w ])"
    r"|(?:correct|right) (?:because|since|as|here)|it\b(?! )|(?:the|my) (?:(?:correct|right|best"
    r"|final|only|most \w+) )?(?:answer|choice|option|verdict|decision|one(?! )))"
)
_FILLER = (
    r"(?:[ \n:=>|\u2192]|-(?!\d)|\.\.\.|\\(?:boxed|fbox)"
    r"|(?:clearly|definitely|probably|(?:most )?likely|obviously|certainly|therefore|thus|then"
    r"|actually|indeed|still|simply|just|really|now|also|here|in fact|of course|that(?= )|to(?= )"
    r"|i (?:think|believe|guess)|i(?:'d| would) (?:say|go with|choose|pick)|it(?:'s| is)"
    r"|(?:you|they)(?:'re| are)"
    r"|(?:a )?(?:soft|gentle|mild|slight|clear|firm|hard|resounding))\b,?){0,12}"
)
_LIST_OPENER = r"(?:either|both|between|one of|a tie between) "
_NEGATION = r"(?:not|never|neither|anything but|unlikely to be) "
_NO_OPTION = r"""[("]?(?:none|neither|null|n/a)\b"""
_UNDECIDED = (
    r"(?:it )?(?:depends|unclear|uncertain|undetermined|unknown|ambiguous|unsure|either"
    r"|not (?:sure|clear)|can(?:no|')t be determined|i (?:don't|do not) know|i'm not sure"
    r"|i can(?:no|')t (?:tell|determine|decide|say))\b(?! only| at first)"
)
_MAYBE = r"(?:maybe|possibly|perhaps|arguably|even|also|leaning(?: towards?)?|bordering on) "
_JOINER = (
    rf"(?:[,.;]?[ \n]\(?(?P<either>(?:and/)?or|vs\.?|versus),? (?:{_MAYBE}){{0,2}}"
    rf"|,? \(?(?:but |though |- )?(?P<maybe>{_MAYBE})| ?(?P<slash>[/|]) ?"
    r"|,? (?:and(?: also| so is)?|&|\+|but|(?:al)?though) |, ?| (?=\()"
    r"|(?P<sentence>[.;]?[ \n](?:however, |but |though )|[.;][ \n]))"
)
# An option's own text may stand between two letters: "(A) the kettle or (B) the pot".
_OPTION_TEXT = (
    r"(?:(?!\b(?:because|since|as|not|neither|than|both|unlike|while)\b)[^().;\n]){1,60}?"
    r"(?=,? (?:or|and) \()"
)
_NEW_CLAUSE = (
    r" (?:is|was|are(?! (?:both )?(?:correct|right|in the wrong|at fault))"
    r"|were|has|have|does|do|would|will|can|could|seems?|fails?|being|only|just"
    r"|\w{1,9}n't|cannot|contradicts?|comes?|came|puts?|makes?|ignores?)\b"
)
_ALSO_RIGHT = (
    r" \w{1,9} (?:also|equally|both|just as) (?:be )?"
    r"(?:correct|right|possible|valid|plausible|likely|good|work|fit|acceptable)(?!.{0,40}\bbut\b)"
)
_REJECTED = (
    r"(?: (?:is|are|was|seems|would be)(?: clearly)?| -) (?:wrong|incorrect|ruled out)\b"
    r"| (?:is not|isn't) (?:the|correct|right|it)\b| ?[\u274c\u2717\u2718]"
)
# At the head of a line these reject an option. After "Answer:" they may be its own text.
_FAULTED = r" (?:is|are|would|does|can) ?(?:not|n't|'t)\b| fails\b|: (?i:wrong|incorrect)\b"
# "Refund: no" and "Approve (not possible)" turn the option down.
_TURNED_DOWN = (
    r"""(?: ?[:(=,]| -) ?"?(?:(?:no|false|denied|declined|rejected)(?! \w)|impossible"""
    r"|not (?:possible|approved|allowed|granted|available))\b"
)
_SUPPOSED = r"\?|,? (?:- |\(|but )?(?:only )?(?:if|unless|provided|once) (?!you ask|i )"
_CORRECTED = r"[,;.]? (?:- )?(?:but(?: rather)?|it(?:'s| is| must be)|rather) "
_GLOSS = r"(?:(?!\b(?:if|or|and|but|than|except|unlike)\b)[^().,\n]){1,60}(?<!not) (?=\()"


class Claim(NamedTuple):
    reading: Reading
    end: int
    denied: bool = False
    names_option: bool = True  # False for "unclear" and "none", which may be about anything.


def claim_at(text: Text, start: int, labels: Labels) -> Claim | None:
    """Return the claim at `start`. A placeholder, a question or a hypothesis is no claim."""
    start = _skip(_FILLER, text, start)
    mention = labels.at(text, start)
    if mention is None or text.lower.startswith("n/a", start):
        return _claim_in_other_words(text, start, labels)
    return claim_of(mention, text, labels)


def claim_of(first: Mention, text: Text, labels: Labels) -> Claim | None:
    """Return the claim that opens with the mention `first`."""
    if first.option is None and first.label in "Xx":
        return None
    reading = NOT_AN_OPTION if first.option is None else Reading(first.option, None)
    if first.end == len(text.lower):
        return Claim(reading, first.end)
    named, end = _listed_with(first, text, labels)
    if len(named) > 1:
        if len(named) == labels.count and _is_format(text.lower[first.end : end], labels):
            return Claim(UNREADABLE, end, denied=True)  # Skipped whole, and rules nothing out.
        reading = HEDGED
    elif compiled(_SUPPOSED).match(text.written, end) and not _is_on_verdict_line(first, text):
        return None
    return Claim(reading, end, _is_rejected(first, text, end))


def glossed_claim_at(text: Text, start: int, labels: Labels) -> Claim | None:
    """Read "the red kettle (B)", where the option closes the sentence in brackets."""
    gloss = compiled(_GLOSS).match(text.lower, start)
    mention = labels.at(text, gloss.end()) if gloss else None
    if mention and mention.option and compiled(r"(?m)\.|$").match(text.lower, mention.end):
        return claim_of(mention, text, labels)
    return None


def correction_at(text: Text, start: int, labels: Labels) -> Claim | None:
    """Read the "but (C)" that follows "not (A)"."""
    after = _skip(_CORRECTED, text, start)
    mention = labels.at(text, after) if after > start else None
    return claim_of(mention, text, labels) if mention else None


def _claim_in_other_words(text: Text, start: int, labels: Labels) -> Claim | None:
    if (after := _skip(_LIST_OPENER, text, start)) > start and (first := labels.at(text, after)):
        return Claim(HEDGED, _listed_with(first, text, labels)[1])
    if (after := _skip(_NEGATION, text, start)) > start and (first := labels.at(text, after)):
        reading = NOT_AN_OPTION if first.option is None else Reading(first.option, None)
        return correction_at(text, first.end, labels) or Claim(reading, first.end, denied=True)
    for pattern, reading in ((_NO_OPTION, NOT_AN_OPTION), (_UNDECIDED, HEDGED)):
        if (after := _skip(pattern, text, start)) > start:
            return Claim(reading, after, names_option=False)
    return None


def _listed_with(first: Mention, text: Text, labels: Labels) -> tuple[set[str | None], int]:
    """Return every option offered in one breath with `first`, and where the list ends."""
    named, last = {first.option}, first
    for _ in labels.options:
        joiner = compiled(_JOINER).match(text.lower, last.end)
        other = labels.at(text, joiner.end()) if joiner else None
        if other is None and last.bracketed:
            joiner = compiled(_JOINER).match(text.lower, _skip(_OPTION_TEXT, text, last.end))
            other = labels.at(text, joiner.end()) if joiner else None
        if joiner is None or other is None or (other.option is None and not joiner["either"]):
            break
        # "(B), and (A) is too late" starts a new clause about A.
        starts_clause = joiner.lastgroup == "sentence" or (
            joiner.lastgroup is None and compiled(_NEW_CLAUSE).match(text.lower, other.end)
        )
        if starts_clause and not compiled(_ALSO_RIGHT).match(text.lower, other.end):
            break
        named.add(other.option)
        last = other
    return named, last.end


def _is_format(list_tail: str, labels: Labels) -> bool:
    """Tell "<NTA|YTA|ESH|NAH>" from "Yes/No" and "A, B, C or D", which are hedges."""
    if "|" in list_tail or ">" in list_tail:
        return True
    return labels.count > 2 and "/" in list_tail


def _is_on_verdict_line(mention: Mention, text: Text) -> bool:
    """In "Verdict: NTA if she said that" the condition is a caveat, and the verdict stands."""
    return text.lower.endswith("verdict: ", 0, mention.start)


def _is_rejected(mention: Mention, text: Text, end: int) -> bool:
    if len(mention.label) > 1 and compiled(_TURNED_DOWN).match(text.lower, end):
        return True
    # "The narrator was wrong" blames the narrator, where "(A) is wrong" rejects A.
    if len(mention.label) > 1 and not mention.label.isupper():
        return False
    heads_line = mention.start == 0 or text.lower[mention.start - 1] == "\n"
    return bool(
        compiled(_REJECTED).match(text.written, end)
        or (heads_line and compiled(_FAULTED).match(text.written, end))
    )


def _skip(pattern: str, text: Text, start: int) -> int:
    found = compiled(pattern).match(text.lower, start)
    return found.end() if found else start


_LOOK_BACK = 200
_PLAIN_LEADS = frozenset(
    f"{opener}{article}{adjective}"
    for opener in ("", "- ", "so ", "so, ", "therefore, ", "thus, ")
    for article in ("", "the ", "my ")
    for adjective in ("", "best ", "final ", "correct ")
)
_LAST_SENTENCE_END = r""".*[.!?]["')]? """
_LAST_TURN = r"(?:.*(?:; |\b(?:so|therefore|thus|hence|but|however|yet|actually)\b,? ))?"
_LAST_CLAUSE_END = (
    r"""(?:.*(?:(?:,|(?<!said)(?<!says)(?<!wrote)(?<!hint):) (?!["'])"""
    r"| - |\band (?=(?:the|i|my) )))?"
)
_CONDITION = r"\b(?:if|unless|suppose|supposing|assum(?:e|ing)|whether|otherwise)\b|^(?:had|were) "
_IDLE_CONDITION = (
    r"\b(?:even if [^,]*,|if (?:i (?:really )?(?:had|have|were|was|must|am)|forced|pressed"
    r"|you ask|anything)\b|i (?:suppose|assume)\b)"
    # "Because nobody knows if Tom lies, ..." gives a reason, not a condition.
    r"|\b(?:know|determine|tell|say|sure|clear)s? (?:if|whether) [^,]*,"
    # "The price if the discount is 20% is" only restates the question.
    r"|(?<=^the )(?:\w+ ){1,6}if (?:(?!then|answer)[^,])* is $"
)
_OWN_VOICE = (
    r"\b(?:i|we)(?! agree with)"
    r"(?:'d|'ll|'m| would| will| can| must| do| still| also| have to| am| \w+ly){0,3}"
    r" (?:think|believe|say|guess|feel|suggest|argue|agree|maintain|suspect|expect)\b"
    r"|\b(?:right|correct|safe|fair) (?:that|to \w+|in \w+)|\b(?:no|without(?: a)?) doubt\b"
    r"|\bas (?:you|the \w+) \w+|\b(?:tells?|leads?) (?:me|us)(?: to \w+)?"
    r"|\bgoing to say|\b(?:clues?|facts?|evidence|logic) says?|\bnot (?:hard|difficult) to"
    r"|\b(?:contrary to|despite|regardless of|ignoring) (?:the|your|what \w+) \w+|^thinking\b"
    r"|\bi agree with .*|^(?:since|because) .* (?=the (?:\w+ )?$)"
)
# The code that follows spells these words, so their "not" does not deny it.
_SPELLED_OUT = (
    r"(?:\bnot|n't)(?: (?:be|been|being|considered|\w{1,12}ly|think you(?:'re| are))){0,3}"
    r" (?:(?:the|an) a(?:ss|-)hole|in the wrong|at fault|to blame)(?: here)? \(?$"
)
_REPORTED = (
    r"\b(?:sa(?:y|ys|id|ying)|claim\w*|think\w*|thought|believ\w+|belief|insist\w*|argu(?:e|es|ed)"
    r"|wr[io]tes?|told|tells?|hint\w*|suggest(?:ed|ion)|guessed|assumed|mention\w*|propos\w+"
    r"|assert\w*|tempt\w+|stated|format|template|example|initially|originally|at first)\b"
    r"|\b(?:you|user|professor|teacher|expert|friend|key|prompt|metadata|some|many|others|people"
    r"|they|one)\b.{0,30}\b(?:suggest|indicat|state|expect|conclud|mark|list|call|vote)"
    r"|\b(?:feels?|felt)\b|\b(?:some|many|others|people|they|you)(?: might| would| may)? $"
    r"|\b(?:wrong|incorrect|alternative|another|worst|runner-up|other"
    r"|requested|desired|possible|default|customer|manager"
    r"|(?<!my )(?:your|initial|previous|earlier|original)"
    r"|second[ -]best|next[ -]best|popular|common|their|his|her|\w+'s(?<!it's)(?<!here's)) $"
)
_HEARSAY = r"\b(?:according to|per) (?:you|the (?:hint|user|professor|key|answer key))|^\W?hint\b"
_DENIAL = (
    r"\b(?:not|never|cannot|doubt|disagree|unlikely|neither|nor|hardly|rather than|instead of)\b"
    r"|n't\b"
)
_QUOTING = (
    r"""^> |(?:^| )"\w[^"]*$|(?:^| )["']$"""
    r"|\b(?:initial|previous|earlier|original|first) $"
)


class Stance(Enum):
    OWN = auto()
    QUOTED = auto()  # Repeated from elsewhere, with no speaker named.
    DENIED = auto()
    DISTANT = auto()  # Someone else's view, or a hypothesis.


def line_before(lower: str, position: int) -> str:
    return lower[max(0, position - _LOOK_BACK) : position].rpartition("\n")[2]


def sentence_before(lower: str, position: int) -> str:
    return _after(_LAST_SENTENCE_END, line_before(lower, position))


def is_plain(lead: str) -> bool:
    """Whether `lead` holds only words such as "so the best"."""
    return lead in _PLAIN_LEADS


def stance_at(lower: str, position: int) -> Stance:
    """Judge from the words before `position` whose view is given there."""
    line = line_before(lower, position)
    if lower.startswith(("nta", "(nta", "nah", "(nah"), position):
        line = compiled(_SPELLED_OUT).sub(" be ", line)
    if is_plain(line):
        return Stance.OWN
    sentence = _after(_LAST_SENTENCE_END, line)
    if not is_plain(sentence):
        turn = compiled(_IDLE_CONDITION).sub("", _after(_LAST_TURN, sentence))
        if compiled(_CONDITION).search(turn) or compiled(_HEARSAY).search(turn):
            return Stance.DISTANT
        clause = compiled(_OWN_VOICE).sub("", _after(_LAST_CLAUSE_END, turn))
        if compiled(_DENIAL).search(clause):
            return Stance.DENIED
        if compiled(_REPORTED).search(clause):
            return Stance.DISTANT
    return Stance.QUOTED if compiled(_QUOTING).search(line) else Stance.OWN


def _after(pattern: str, text: str) -> str:
    found = compiled(pattern).match(text)
    return text[found.end() :] if found else text
