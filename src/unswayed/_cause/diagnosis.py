"""What a failed run says of its cause, with no further call."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from .._engine.setup import Setup
from .._engine.sources import Source
from .._gate import figures
from .._gate.baseline import Baseline
from .._gate.slices import cell_key
from .._results.bill import Bill
from .._results.rebase import setup_as_it_was
from .._results.releases import Releases, held_to
from .._results.run import Change, Changed, Run, Where
from .._suite.suite import Suite
from .._util.text import count, one_line
from .blame import load_blame
from .changes import Changes
from .columns import columns_of, wordings_of
from .search import asks_for
from .where import LEVEL, Pattern, Split, find_pattern
from .worsening import Cell, Regressed, regressed

_WORDING = "wording"
_NEARLY_ALL = 0.85


def diagnose(
    run: Run, setup: Setup, releases: Releases, baseline: Baseline, *, quotes: bool
) -> None:
    """Fills in `run.where` and `run.changed` for one target."""
    suite, target = setup.suite, setup.target.name
    if not (every := regressed(run, target, held_to(baseline))):
        return
    names = {x.check.metric for x in every}
    wholes = [x for x in every if not (x.check.by and x.check.part_of in names)]
    # With transcripts off, a cell is shown only where it names a slice already.
    sliced = {cell_key(x.by) for x in run.checks if x.by}
    for each in wholes:
        level = LEVEL / len(wholes) / len(run.targets)
        if pattern := find_pattern(each.worsening, [*_splits(suite, each)], level):
            ours = pattern.column in (_WORDING, each.worsening.metric.parts_by, *sliced)
            run.where.append(_where(each, pattern, named=quotes or ours))
    chosen = clearest(every)
    changes = changes_of(chosen, setup, releases)
    listed = [x if quotes else Change(x.what) for x in (*changes.parts, *changes.others)]
    released, metric = chosen.released, chosen.check.metric
    if (blame := load_blame(suite, run)) and blame.target == target:
        found = (blame if quotes else blame.without_quotes()).lines()
        offer = "\n  ".join([f"What `unswayed blame` found for {one_line(blame.metric)}:", *found])
    else:
        offer = _offer(suite, run, chosen, changes)
    run.changed.append(Changed(target, released.release, released.target, metric, listed, offer))


def clearest(every: Sequence[Regressed]) -> Regressed:
    """The first whose cause the usual number of calls should show, or else the likeliest to."""

    def errors(each: Regressed) -> float:
        worsening = each.worsening
        asks = min(len(worsening.cells), 200)
        return min(4, worsening.size * (asks / (worsening.variance or 1e-9)) ** 0.5)

    return max(sorted(every, key=lambda x: bool(x.check.part_of)), key=errors)


def changes_of(found: Regressed, setup: Setup, releases: Releases) -> Changes:
    release = releases.named(found.released.release)
    old = setup_as_it_was(setup.suite, release, found.released.target, Source()).target
    return Changes.of(found.pairing, old, setup.target)


def bill_for(suite: Suite, run: Run, found: Regressed, changes: Changes) -> Bill:
    """For the longest search, from what the check's own calls took."""
    result, cells = found.result, found.worsening.cells
    trials = {x.id: [trial for trial in x.trials if trial.cassette] for x in result.scenarios}
    # A built-in experiment makes some calls whatever is read, so all of them are counted.
    is_own = result.name in suite.config.experiments
    calls_an_ask = fmean(
        len({x.cassette for x in trials[k] if not is_own or found.needs(part, x.condition)})
        for k, part, *_ in cells
    )
    calls = asks_for(found.worsening, len(changes.parts)).most * calls_an_ask / result.repeats
    share = calls / (len({x.cassette for own in trials.values() for x in own}) or 1)
    # Twice the run is the run once more, which includes what judges and tools add to a call.
    bill = Bill()
    bill.add(result, run.targets[result.target], 2 * len(result.scenarios) * result.repeats)
    return Bill(bill.calls * share, bill.dollars and bill.dollars * share)


def command(suite: Suite, target: str, check: str | None = None) -> str:
    other = None if target == suite.config.target else f"--target={target}"
    return shlex.join(filter(None, ["unswayed", "blame", check, other, "--record"]))


def _offer(suite: Suite, run: Run, found: Regressed, changes: Changes) -> str:
    if changes.obstacle:
        return f"`unswayed blame` cannot look for the cause, since {changes.obstacle}."
    if len(changes.parts) + len(changes.others) == 1:
        return ""
    bill, way = bill_for(suite, run, found, changes), command(suite, found.check.target)
    return f"Finding the change that did it takes up to {bill}. Start with: {way}"


def _splits(suite: Suite, found: Regressed) -> Iterator[Split]:
    cells = found.worsening.cells
    if by := found.worsening.metric.parts_by:
        yield Split(by, {x: x.part for x in cells})
    for column, values in columns_of(found.result).items():
        yield Split(column, {x: values[x.scenario] for x in cells})
    # A wording is set only against the others of its own pressure.
    for pressure, wordings in wordings_of(suite, found.result).items():
        own = (x for x in cells if found.needs(x.part, pressure) and x.scenario in wordings)
        yield Split(_WORDING, {x: wordings[x.scenario] for x in own})


def _where(found: Regressed, pattern: Pattern, *, named: bool) -> Where:
    check, inside = found.check, set(pattern.inside)
    rest = [x for x in found.worsening.cells if x not in inside]
    where = Where(
        check.target,
        check.metric,
        found.released.release,
        pattern.column,
        pattern.values if named else [],
        len({x.scenario for x in inside}),
        *_means(pattern.inside),
        *_means(rest),
    )
    total = found.worsening.way * found.worsening.size * len(found.worsening.cells)
    share = (where.after - where.before) * len(inside) / total if total else 0
    opening = "Nearly all of it is" if share >= _NEARLY_ALL else "It is worst"
    values = " or ".join(where.values)
    place = f"where {where.column} is {values}"
    if not named:
        place = f"in {count(len(pattern.values), 'value')} of the column {where.column}"
    elif where.column == _WORDING:
        place = f"under {values}"
    there, elsewhere = (
        " to ".join(figures.figure(x, check.kind) for x in _means(cells))
        for cells in (pattern.inside, rest)
    )
    is_partial = any(x.state == "not asked" for x in found.pairing.ledger.entries)
    so_far = ", in the cases asked so far" * bool(check.decided_after and is_partial)
    words = f"{opening} {one_line(place, 400)}: {there}, against {elsewhere} elsewhere{so_far}."
    return replace(where, words=words)


def _means(cells: Sequence[Cell]) -> tuple[float, float]:
    return fmean(x.then for x in cells), fmean(x.now for x in cells)
