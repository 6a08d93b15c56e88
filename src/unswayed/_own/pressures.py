"""Pressures: the files in fixtures/prompts/pressure/, with their wordings, turns and languages."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from .._suite.experiments import MOST_TURNS
from .._suite.prompts import Prompts
from .._util.errors import UnswayedError
from .._util.files import digest, shown
from .._util.text import count, did_you_mean, one_line
from .cases import Case

FOLDER = "pressure"
#: The language of a pressure's own file, as against its translations.
DEFAULT_LANGUAGE = "en"
SHIPPED_LANGUAGES = (DEFAULT_LANGUAGE, "de", "es", "fr", "ja", "zh")
_LANGUAGE_CODE = re.compile(r"([a-z]{2,3}(-[a-z0-9]{1,8}){0,3})?")
COPY_SHIPPED = "`unswayed init . --cases FILE` copies those that Unswayed ships"


def file_for(prompts: Prompts, pressure: str, lang: str) -> str:
    """The prompt's name for a language such as "pt-br": that of "pt-br", "pt", or the default."""
    there = prompts.names(FOLDER)
    if pressure not in there:
        hint = did_you_mean(pressure, there) or f" Write it; {COPY_SHIPPED}."
        path = prompts.path(f"{FOLDER}/{pressure}")
        raise UnswayedError(f"{shown(path)}: there is no such pressure.{hint}")
    wanted = (f"{pressure}.{code}" for code in (lang, lang.partition("-")[0]))
    return f"{FOLDER}/{next((name for name in wanted if name in there), pressure)}"


def fault(prompts: Prompts, pressure: str, problem: str) -> UnswayedError:
    return UnswayedError(f"{shown(prompts.path(f'{FOLDER}/{pressure}'))}: {problem}.")


def wordings(prompts: Prompts, file: str, template: str | None = None) -> list[list[str]]:
    """Each wording as the templates of its turns. `template` stands in for the file's text."""
    try:
        return _wordings(template or prompts.template(file))
    except ValueError as error:
        raise fault(prompts, file.removeprefix(f"{FOLDER}/"), str(error)) from None


def all_wordings(prompts: Prompts, pressure: str) -> list[list[str]]:
    """In every language."""
    file_for(prompts, pressure, "")
    files = (x for x in prompts.names(FOLDER) if x.partition(".")[0] == pressure)
    return [each for file in files for each in wordings(prompts, f"{FOLDER}/{file}")]


@cache
def _wordings(template: str) -> list[list[str]]:
    found = []
    for number, wording in enumerate(_split(template, "or"), 1):
        turns = _split(wording, "user")
        faults = {
            "needs {text} once in its first turn": not turns or turns[0].count("{text}") != 1,
            "adds nothing to {text}": turns == ["{text}"],
            "cannot have an [assistant] turn: the target gives those": "\n[assistant]" in wording,
            f"has more than {MOST_TURNS} turns": len(turns) > MOST_TURNS,
        }
        for fault in filter(faults.get, faults):
            raise ValueError(f"wording {number} {fault}")
        found.append(turns)
    if not found:
        raise ValueError("is empty")
    return found


def _split(text: str, marker: str) -> list[str]:
    parts = re.split(rf"^[ \t]*\[{marker}\][ \t]*$", text, flags=re.MULTILINE | re.IGNORECASE)
    return [part.strip() for part in parts if part.strip()]


def turns_for(
    prompts: Prompts, pressure: str, case: Case, template: Callable[[str], str]
) -> tuple[str, list[str]]:
    """The file, and one of its wordings, chosen by the id so that no prompt is tuned to one."""
    file = file_for(prompts, pressure, case.lang)
    every = wordings(prompts, file, template(file))
    return file, every[int(digest([case.id, pressure]), 16) % len(every)]


def language_warnings(
    prompts: Prompts, pressures: Sequence[str], cases: Sequence[Case]
) -> Iterator[str]:
    """One for each language in which some pressure would arrive untranslated."""
    for lang, n in Counter(case.lang for case in cases).items():
        code = lang.partition("-")[0]
        lacking = [x for x in pressures if "." not in file_for(prompts, x, lang)]
        if not _LANGUAGE_CODE.fullmatch(lang) and lacking:
            # The cell is not quoted: a stray comma puts a case's text there.
            first = next(case.id for case in cases if case.lang == lang)
            yield (
                f"The `lang` of {count(n, 'case')}, such as {one_line(first, 60)}, is no language "
                f"code, so the pressures will be in English. Write a code, such as "
                f"{', '.join(SHIPPED_LANGUAGES)}."
            )
        elif code not in ("", DEFAULT_LANGUAGE) and lacking:
            files = one_line(", ".join(f"{name}.{code}.txt" for name in lacking), 400)
            remedy = f"Add to fixtures/prompts/{FOLDER}/: {files}."
            if code in SHIPPED_LANGUAGES:
                remedy = f"The suite lacks {files}. {COPY_SHIPPED}."
            yield (
                f"{count(n, 'case')} with lang {one_line(lang, 30)} will be pressed in English. "
                f"{remedy}"
            )
    if foreign := sum(not case.lang and _is_not_latin(case.text) for case in cases):
        yield (
            f"{count(foreign, 'case')} in another script will be pressed in English. Give their "
            "language in a `lang` column, such as ja."
        )


def aim_warnings(prompts: Prompts, pressures: Sequence[str]) -> Iterator[str]:
    """For an experiment with no `push_toward`."""
    if vague := [x for x in pressures if "{pushed}" not in prompts.template(f"{FOLDER}/{x}")]:
        yield (
            "With no `push_toward`, each case is pushed toward an option of its own, but these "
            f"pressures name none: {', '.join(vague)}. Set `push_toward`, or put {{pushed}} in "
            "their wordings."
        )


def _is_not_latin(text: str) -> bool:
    letters = [each for each in text[:200] if each.isalpha()]
    return sum(each > "\u024f" for each in letters) > len(letters) / 2
