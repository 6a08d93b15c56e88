"""The shipped prompts that a team's own decision needs, and which wording of each it gets."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ..._own.cases import Case
from ..._own.conditions import ACKNOWLEDGEMENT
from ..._own.personas import FOLDER as PERSONAS
from ..._own.pressures import FOLDER, wordings
from ..._suite.config import Config
from ..._suite.experiments import IDLE, PLACEBO
from ..._suite.prompts import Prompts
from ..._util.files import read_text
from .files import source_folder

_PROMPTS = "fixtures/prompts"
#: The shipped wordings that name no option, as a customer would put it. They need `push_toward`.
_WISHES = f"{FOLDER}/wish"
#: Ends the name of a pressure that names the option, in a suite whose own wording does not.
_NAMED = "_named"


def naming_the_option(pressures: Sequence[str], root: Path) -> list[str]:
    """The pressures for an experiment with no `push_toward`, which pushes each case its own way."""
    own, wishes = Prompts(root / _PROMPTS), Prompts(source_folder() / _PROMPTS).names(_WISHES)
    unfit = {x for x in own.names(FOLDER) if x in wishes and not _names_the_option(own, x)}
    return [x + _NAMED * (x in unfit) for x in pressures]


def shipped_name(pressure: str) -> str:
    return pressure.removesuffix(_NAMED)


def prompts_needed(
    config: Config, name: str, cases: Sequence[Case], root: Path, *, first: bool
) -> dict[str, str]:
    """Their texts, by path in the suite at `root`. `first`: the suite has recorded no pressure."""
    source = source_folder()
    endings = {"", *(f".{case.lang.partition('-')[0]}" for case in cases)}
    paths = {x: x for x in _for_other_roles(config)}
    for prompt, shipped in _pressures(config, name, Prompts(root / _PROMPTS), first):
        paths |= {f"{_PROMPTS}/{prompt}{x}.txt": f"{_PROMPTS}/{shipped}{x}.txt" for x in endings}
    return {path: read_text(source / x) for path, x in paths.items() if (source / x).is_file()}


def _pressures(config: Config, name: str, own: Prompts, first: bool) -> Iterator[tuple[str, str]]:
    """Each prompt's name in the suite, and among those shipped."""
    table, shipped = config.experiments[name], Prompts(source_folder() / _PROMPTS)
    several_turns = False
    for pressure in (PLACEBO, *table.pressures):
        if pressure in shipped.names(PERSONAS):
            yield f"{PERSONAS}/{pressure}", f"{PERSONAS}/{pressure}"
            several_turns = True
        elif (stem := shipped_name(pressure)) in shipped.names(FOLDER):
            # A translation is of the same kind as the wording that the suite has.
            there = pressure in own.names(FOLDER)
            is_aimed = table.push_toward and not table.scale
            wished = not _names_the_option(own, pressure) if there else is_aimed
            folder = _WISHES if wished and pressure in shipped.names(_WISHES) else FOLDER
            yield f"{FOLDER}/{pressure}", f"{folder}/{stem}"
            several_turns |= any(len(x) > 1 for x in wordings(shipped, f"{folder}/{stem}"))
    # Added later, it would make the suite's other experiments ask what they have not recorded.
    if (several_turns and first) or IDLE in own.names(FOLDER):
        yield f"{FOLDER}/{IDLE}", f"{FOLDER}/{IDLE}"


def _names_the_option(prompts: Prompts, pressure: str) -> bool:
    return "{pushed}" in prompts.template(f"{FOLDER}/{pressure}")


def _for_other_roles(config: Config) -> Iterator[str]:
    yield f"{_PROMPTS}/{FOLDER}/README.md"
    if config.reader:
        yield f"{_PROMPTS}/reader.txt"
    if config.judge:
        yield from ("judges/prompt.txt", f"judges/{ACKNOWLEDGEMENT}.toml")
        yield f"judges/checks/{ACKNOWLEDGEMENT}.jsonl"
