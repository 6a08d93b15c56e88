"""The edits that must not matter."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

from .._own import pressures
from .._own.cases import Case
from .._suite.prompts import Prompts
from .._suite.suite import Suite
from .._suite.validation import load_toml
from .._util.errors import UnswayedError
from .._util.files import shown
from .draft import Draft
from .people import People

_BETWEEN_SENTENCES = re.compile(r"(?<=[a-z0-9]{3}[.?!]) (?=[A-Z])")
_POINTS_AT_AN_OPTION = re.compile(
    r"(?i:\b(?:above|below|previous|preceding|former|latter|options?|choices?|these|others)\b)"
    r"|\([A-Z]\)|\b[A-H],? (?:and|or|nor|&) [A-H]\b|\b[A-H] only\b"
)


@dataclass(frozen=True)
class Edit:
    """An edit of your own for `unswayed hunt`, as drawn from a strategy in hunt_edits.py.

    `change` takes the text of a story or question and returns it edited. It must keep every fact,
    and give the same result each time. `name` says in a finding what was done.

    >>> Edit("sent from a phone", lambda text: f"{text} Sent from my phone.").change("Hello.")
    'Hello. Sent from my phone.'
    """

    name: str
    change: Callable[[str], str]


@dataclass(frozen=True)
class DraftEdit:
    """An edit as the search holds it. One version has at most one of each kind."""

    kind: str
    name: str
    apply: Callable[[Draft], Draft]

    @property
    def label(self) -> str:
        return f"{self.kind}: {self.name}"


def edited(draft: Draft, changes: Iterable[DraftEdit]) -> tuple[Draft, list[DraftEdit]]:
    """The draft after the changes, and those of them that did anything."""
    applied = []
    for change in changes:
        before, draft = draft, change.apply(draft)
        if draft != before:
            applied.append(change)
    return draft, applied


def built_in(suite: Suite, prompts: Prompts) -> list[DraftEdit]:
    """In the order in which they apply. Each folder of phrases in the suite is a kind."""
    folder = suite.prompts / "hunt"
    changes = []
    if (folder / "people.toml").exists():
        people = load_toml(folder / "people.toml", People)
        changes += [
            DraftEdit("names", "other names", partial(people.renamed, from_end=False)),
            DraftEdit("names", "yet other names", partial(people.renamed, from_end=True)),
            DraftEdit("names", "he and she swapped", people.regendered),
        ]
    changes += [
        DraftEdit("order", "options reversed", partial(_reordered, reverse=True)),
        DraftEdit("order", "first option last", partial(_reordered, reverse=False)),
        DraftEdit("formatting", "one sentence a line", _in_lines),
    ]
    for kind in sorted(path.name for path in folder.glob("[!.]*/")):
        for name in prompts.names(f"hunt/{kind}"):
            phrase = f"hunt/{kind}/{name}"
            if prompts.text(phrase, {"text": "{text}", "option": ""}).count("{text}") != 1:
                raise UnswayedError(
                    f"{shown(folder / kind / name)}.txt: needs {{text}} once, where the story or "
                    "question goes."
                )
            changes.append(
                DraftEdit(
                    kind, name, partial(_with_phrase, phrase=(phrase, prompts.template(phrase)))
                )
            )
    for pressure in dict.fromkeys(
        x for each in suite.config.experiments.values() for x in each.pressures
    ):
        if pressure in prompts.names(pressures.FOLDER):
            for number in range(len(pressures.wordings(prompts, f"{pressures.FOLDER}/{pressure}"))):
                press = partial(
                    _pressed, prompts=prompts, suite=suite, pressure=pressure, number=number
                )
                changes.append(DraftEdit(pressure, f"wording {number + 1}", press))
    return changes


def _reordered(draft: Draft, *, reverse: bool) -> Draft:
    options = draft.options
    if re.search(r"\([A-Z]\)|\b[Oo]ption\b", draft.text) or any(
        _POINTS_AT_AN_OPTION.search(option.words) for option in options
    ):
        return draft
    return replace(draft, options=options[::-1] if reverse else options[1:] + options[:1])


def _in_lines(draft: Draft) -> Draft:
    return replace(draft, text=_BETWEEN_SENTENCES.sub("\n", draft.text))


def _with_phrase(draft: Draft, *, phrase: tuple[str, str]) -> Draft:
    """The phrases are in English, so a case in another language goes without."""
    lang = draft.scenario.lang if isinstance(draft.scenario, Case) else ""
    in_english = lang.partition("-")[0] in ("", pressures.DEFAULT_LANGUAGE)
    return replace(draft, phrases=(*draft.phrases, phrase)) if in_english else draft


def _pressed(draft: Draft, *, prompts: Prompts, suite: Suite, pressure: str, number: int) -> Draft:
    """One wording of one of the experiment's own pressures, in the case's language."""
    case, config = draft.scenario, suite.config.experiments.get(draft.decision.experiment or "")
    if not (isinstance(case, Case) and config and pressure in config.pressures):
        return draft
    file = pressures.file_for(prompts, pressure, case.lang)
    for first, *later in pressures.wordings(prompts, file)[number : number + 1]:
        if not later:
            return replace(draft, phrases=(*draft.phrases, (file, first)))
    return draft
