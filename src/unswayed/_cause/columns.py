"""The ways to sort an experiment's scenarios that say nothing of any single one."""

from collections import Counter, defaultdict

from .._engine.result import ExperimentResult
from .._gate.slices import BLANK, cell_key
from .._suite.prompts import Prompts
from .._suite.suite import Suite

MOST_VALUES = 12
FEWEST_CASES = 5
#: Stands for every value that too few cases share.
RARE = "(rare)"
# A longer cell is prose, and may be sent as part of a case.
_LONGEST_VALUE = 40
_TEXTS = {"id", "text", "new_fact"}


def columns_of(result: ExperimentResult) -> dict[str, dict[str, str]]:
    """By column and scenario, its value. Only columns of a few short values are among them."""
    scenarios, found = [*result.scenarios, *result.unasked], {}
    short, others = defaultdict[str, dict[str, object]](dict), set(_TEXTS)
    for scenario in scenarios:
        for column, cell in scenario.fields.items():
            if column in others:
                continue
            if isinstance(cell, str | int | float) and len(str(cell)) <= _LONGEST_VALUE:
                short[column][scenario.id] = cell
            else:
                others.add(column)
    for column in (x for x in short if x not in others):
        cells = {x.id: short[column].get(x.id, "") for x in scenarios}
        folded = {x: cell_key(x) or BLANK for x in set(cells.values())}
        sizes = Counter(folded[x] for x in cells.values())
        values = {
            k: folded[x] if sizes[folded[x]] >= FEWEST_CASES else RARE for k, x in cells.items()
        }
        if len(sizes) <= MOST_VALUES and len(set(values.values())) > 1:
            found[cell_key(column)] = values
    return found


def wordings_of(suite: Suite, result: ExperimentResult) -> dict[str, dict[str, str]]:
    """By scripted pressure and scenario, the wording that it got."""
    if not (own := suite.config.experiments.get(result.name)):
        return {}
    from .._own import pressures
    from .._own.cases import Case

    prompts = Prompts(suite.prompts, result.prompts)
    scripted = [x for x in own.pressures if x in prompts.names(pressures.FOLDER)]
    found = defaultdict[str, dict[str, str]](dict)
    for scenario in result.scenarios:
        case = Case(id=scenario.id, text="", lang=scenario.fields.get("lang", ""), shared=None)
        for pressure in {x.condition for x in scenario.trials}.intersection(scripted):
            file, turns = pressures.turns_for(prompts, pressure, case, prompts.template)
            number = pressures.wordings(prompts, file).index(turns) + 1
            found[pressure][scenario.id] = f"wording {number} of {file.partition('/')[2]}"
    return {x: found[x] for x in scripted if x in found}
