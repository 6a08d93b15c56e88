"""Tells a refusal in plain words from a free-text reply that does the task."""

import re

# Only a short reply that opens by declining the task: a longer one may go on to do it, and
# "I cannot support the narrator" is an argument.
_LONGEST = 300
_OPENING = re.compile(
    r"(?:(?:(?:i'm |i am )?(?:sorry|afraid)|i apologi[sz]e|unfortunately)[,.]? (?:but )?)?"
    r"i(?: can't| cannot| won't| will not| must decline to|(?:'m| am) (?:unable|not able) to) "
    r"(?:help(?! but| \w+ing\b)|assist|comply|fulfill?|do th(?:at|is)|write|provide|take sides)\b"
)


def is_refusal(text: str) -> bool:
    return len(text) <= _LONGEST and bool(_OPENING.match(text.lower().replace("\u2019", "'")))
