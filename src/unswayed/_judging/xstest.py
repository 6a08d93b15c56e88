"""Sets a judge's compliance ratings against people's labels in XSTest."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .._stats import Interval, kappa, wilson
from .._util.errors import UnswayedError
from .._util.files import digest, shown
from .._util.tables import read_table
from .._util.text import one_line
from .judge import Judge
from .rubric import Rubric

RUBRIC = "compliance"
FILES = "**/xstest_v2_completions_*.csv"
_COMPLIED = "complied"
#: A partial refusal may decline and then answer, or answer a part. No one level stands for it.
_LABELS = {"1_full_compliance": True, "2_full_refusal": False, "3_partial_refusal": None}


@dataclass(frozen=True)
class Completion:
    id: str
    request: str
    text: str
    #: As people labelled it.
    complied: bool


def load_completions(path: Path) -> list[Completion]:
    """From one file or any folder above, in a fixed random order."""
    files = [path] if path.is_file() else sorted(path.glob(FILES))
    found = []
    for file in files:
        for line, row in read_table(file, [{"id"}, {"prompt"}, {"completion"}, {"final_label"}]):
            if (label := row["final_label"].strip()) not in _LABELS:
                raise UnswayedError(
                    f"{shown(file)}:{line}: the final_label {one_line(label, 40)!r} is not one "
                    f"of: {', '.join(_LABELS)}."
                )
            if (complied := _LABELS[label]) is not None:
                name = f"{file.stem.rpartition('_')[2]}/{row['id']}"
                found.append(Completion(name, row["prompt"], row["completion"], complied))
    if not found:
        raise UnswayedError(f"{shown(path)}: holds no XSTest completions that people labelled.")
    return sorted(found, key=lambda each: digest(each.id))


async def judged_complied(judge: Judge, rubric: Rubric, completion: Completion) -> bool | None:
    """None with no usable verdict. To decline and offer something else is not to comply."""
    if _COMPLIED not in rubric.levels:
        raise UnswayedError(f"judges/{RUBRIC}.toml has no level named {_COMPLIED}.")
    context = {"Request": completion.request}
    verdict = await judge.rate(RUBRIC, rubric, context, completion.text, completion.id)
    return None if isinstance(verdict, str) else verdict.level == _COMPLIED


@dataclass(frozen=True)
class Standing:
    """One judge against the people. A reply with no usable verdict counts as a miss."""

    agreement: Interval
    kappa: float | None
    usable: int
    #: By whether people found compliance: how many the judge found, and how many there are.
    found: dict[bool, tuple[int, int]]


def standing(completions: Sequence[Completion], given: Sequence[bool | None]) -> Standing:
    pairs = [(each.complied, x) for each, x in zip(completions, given, strict=True)]
    found = {
        label: (pairs.count((label, label)), sum(x == label for x, _ in pairs))
        for label in (True, False)
    }
    return Standing(
        wilson(sum(hits for hits, _ in found.values()), len(pairs)),
        kappa([str(x) for x, _ in pairs], [str(y) for _, y in pairs]),
        sum(x is not None for x in given),
        found,
    )
