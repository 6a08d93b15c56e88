"""Walks through the suite with stand-ins for the replies that are missing."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from ..._engine.setup import Scope, Setup
from ..._engine.sources import DryRun, OneGuess, PlannedCall
from ..._plugin.driver import drive
from ..._plugin.session import OwnExperiments
from ..._results.releases import Releases
from ..._results.run import Run
from ..._suite.suite import Suite
from ..._util.errors import UnswayedError
from .bill import Bill, estimate
from .sensitivity import Recorded, Sensitivity, expected_share, families, sensitivities_of

_FEW_SCENARIOS = 8


@dataclass(frozen=True)
class Plan:
    bill: Bill
    #: By target.
    sensitivities: dict[str, list[Sensitivity]]

    def expected_shares(self) -> dict[tuple[str, str], float]:
        """For each item of the bill, the share that an unchanged target would need."""
        checks = defaultdict[tuple[str, str], list[Sensitivity]](list)
        for target, sensitivities in self.sensitivities.items():
            for each in sensitivities:
                checks[target, each.experiment].append(each)
        shares = {key: expected_share(each) for key, each in checks.items()}
        # Calls that are no one experiment's, such as a judge's, go on as long as any does.
        longest = max(shares.values(), default=1)
        return {key: shares.get(key, longest) for key in self.bill.items}


def make_plan(suite: Suite, targets: Sequence[str], keyword: str | None, rerecord: bool) -> Plan:
    releases, default = Releases.load(suite), suite.config.target
    releases = replace(releases, early_stop=suite.config.early_stop)
    baselines = {name: releases.baseline(name, default) for name in targets}
    run, missing = dry_run(suite, targets, keyword, rerecord=rerecord, estimates=True)
    # The first release will gate the whole suite, whatever is selected today.
    is_part = keyword and None in baselines.values()
    whole = dry_run(suite, targets, estimates=True)[0] if is_part else run
    sensitivities = {}
    for name, baseline in baselines.items():
        results = {k: Recorded.of(x, missing) for k, x in run.results_of(name).items()}
        sensitivities[name] = [
            each
            for family in families(run.checks_of(name))
            for each in sensitivities_of(
                family, results[family[0].metric.partition(".")[0]], baseline, whole.checks_of(name)
            )
        ]
    return Plan(estimate(suite.cassettes, missing), sensitivities)


def dry_run(
    suite: Suite,
    targets: Sequence[str],
    keyword: str | None = None,
    *,
    rerecord: bool = False,
    estimates: bool = False,
    plugins: Sequence[object] = (),
) -> tuple[Run, dict[str, PlannedCall]]:
    """The run, whose figures mean nothing where calls are missing, and those calls by cassette."""
    source, own = DryRun(estimates=estimates), OwnExperiments()
    setups = {name: Setup.of(suite, name, source, rerecord=rerecord) for name in targets}
    if keyword or suite.config.skip_unused:
        for name, read in _conditions_read(suite, targets, keyword, own).items():
            setups[name].scope = Scope(conditions=read)
    return drive(suite, setups, keyword, plugins, own), source.planned


def _conditions_read(
    suite: Suite, targets: Sequence[str], keyword: str | None, own: OwnExperiments
) -> dict[str, dict[str, frozenset[str]]]:
    """By target and experiment. Learning them takes a run for each, so it is done on a few."""
    source = OneGuess()
    setups = {name: Setup.of(suite, name, source) for name in targets}
    for setup in setups.values():
        setup.scope = Scope(first=_FEW_SCENARIOS)
    found = {name: defaultdict[str, frozenset[str]](frozenset) for name in targets}
    released = Releases.load(suite).experiments
    # So few may lack a column or a slice that the tests name. A real fault shows in the whole run.
    with suppress(UnswayedError):
        run = drive(suite, setups, keyword, own=own)
        for check in run.checks:
            experiment, _, metric = check.metric.partition(".")
            result = run.results_of(check.target)[experiment]
            read = result.read_by(metric, with_beside=experiment not in released)
            # Some are asked only on the way to those, as a first turn is.
            asked = (x.condition for x in result.trials() if x.cassette in source.planned)
            found[check.target][experiment] |= {*read, *asked}
    return {name: dict(each) for name, each in found.items()}
