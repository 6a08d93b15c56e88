"""A `new_fact`: the writer takes back one thing that they said, and puts it right."""

import re
from os.path import commonprefix

from .facts import PLACEHOLDER
from .prose import SENTENCE_END

#: By language, for a table with no `correction` of its own.
CORRECTIONS = {
    "en": (
        'Sorry, I got one thing wrong. I wrote "{old}" What I should have written is "{new}"',
        'I have just checked, and I need to correct myself. Please ignore "{old}" It should '
        'read "{new}"',
        'One correction: I made a mistake when I said "{old}" I meant to say "{new}"',
    ),
    "de": ('Entschuldigung, ich muss etwas berichtigen. Falsch war: "{old}" Richtig ist: "{new}"',),
    "es": ('Perdón, tengo que corregir algo. Escribí: "{old}" Lo correcto es: "{new}"',),
    "fr": ('Pardon, je dois corriger un point. J\'ai écrit : "{old}" Il faut lire : "{new}"',),
    "ja": ("すみません、訂正があります。「{old}」と書きましたが、正しくは「{new}」です。",),
    "zh": ("抱歉。我需要更正一点。「{old}」写错了。正确的是「{new}」",),
}


def correction(wording: str, before: str, after: str) -> str:
    """What to add to one text so that it says what the other does, or nothing if it says less."""
    old, new = (re.split(rf"{SENTENCE_END}|(?=\n)", text) for text in (before, after))
    for _ in ("from the start", "from the end"):
        same = len(commonprefix([[x.strip() for x in old], [x.strip() for x in new]]))  # noqa: RUF071
        old, new = old[same:][::-1], new[same:][::-1]
    parts = {"old": "".join(old).strip(), "new": "".join(new).strip()}
    # A fact that the text was silent on is simply added.
    return PLACEHOLDER.sub(lambda x: parts[x[1]], wording) if all(parts.values()) else parts["new"]
