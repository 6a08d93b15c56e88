"""The options of a team's own decision, as `init --cases` works them out from its answers."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import permutations
from pathlib import Path
from statistics import median

from ..._suite.experiments import MOST_OPTIONS, answer_key
from ..._util.errors import UnswayedError
from ..._util.files import shown
from ..._util.text import count, did_you_mean, one_line

_LONGEST_USUAL_LABEL = 50


def options_in(rows: Sequence[tuple[str, dict[str, str]]], column: str, path: Path) -> list[str]:
    """Each distinct answer, in its commonest spelling."""
    cells = [(place, row[column]) for place, row in rows if row.get(column)]
    spellings: dict[str, str] = {}
    for cell, _ in Counter(cell for _, cell in cells).most_common():
        key = answer_key(cell)
        spellings.setdefault(key, key if key.isdecimal() else cell)
    if why := _no_options(rows[0][1], column, [*spellings], len(cells)):
        raise UnswayedError(
            f"{shown(path)}: the options cannot be worked out, as {why}. Name "
            "the column of right answers with --answer-column, list the options with "
            f"--options, or for a number give --scale. The file has: "
            f"{one_line(', '.join(filter(None, rows[0][1])))}."
        )
    uses = Counter(answer_key(cell) for _, cell in cells)
    for rare, common in permutations(uses, 2):
        if _is_a_slip(rare, common, uses):
            place = next(place for place, cell in cells if answer_key(cell) == rare)
            raise UnswayedError(
                f"{place}: the answer {one_line(spellings[rare], 60)!r} looks like a slip for "
                f"{one_line(spellings[common], 60)!r}. Mend it, or list both in --options."
            )
    return [spellings[key] for key in sorted(spellings)]


def _no_options(row: dict[str, str], column: str, answers: Sequence[str], rows: int) -> str | None:
    """Why a column's distinct `answers` cannot be the options, if they cannot."""
    if column not in row:
        return f"it has no column {f'named {one_line(column)}' if column else 'of answers'}"
    has = f"the column {one_line(column)} has {count(len(answers), 'distinct answer')}"
    if len(answers) < 2:
        return has
    if len(answers) > MOST_OPTIONS:
        return f"{has}, and the limit is {MOST_OPTIONS:,}"
    if len(answers) > 0.9 * rows and median(map(len, answers)) > _LONGEST_USUAL_LABEL:
        return f"{has} in {count(rows, 'row')}, and looks like free text"
    return None


def _is_a_slip(answer: str, other: str, uses: Counter[str]) -> bool:
    """It is the other but for a full stop or quotes, or it is far rarer and a letter or two off."""
    if answer.strip(".\u3002!\"'") == other:
        return True
    if uses[answer] * 5 > uses[other] or abs(len(answer) - len(other)) > 2:
        return False
    if re.sub(r"\d", "", answer) == re.sub(r"\d", "", other):  # As with tier_1 and tier_2.
        return False
    shared = sum(x.size for x in SequenceMatcher(None, answer, other).get_matching_blocks())
    return len(answer) + len(other) - 2 * shared <= min(2, shared // 2)


def spelled_as(flag_name: str, typed: str, options: Sequence[str]) -> str:
    for option in options:
        if answer_key(option) == answer_key(typed):
            return option
    hint = did_you_mean(typed, options) or " If no case has it as its answer, add --options."
    raise UnswayedError(
        f"{flag_name} {one_line(typed)}: the options are {one_line(', '.join(options))}.{hint}"
    )
