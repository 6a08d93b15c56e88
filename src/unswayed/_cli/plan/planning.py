"""Walks through the suite with stand-ins for the replies that are missing."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from ..._engine.setup import Setup
from ..._engine.sources import DryRun, PlannedCall
from ..._plugin.driving import drive
from ..._results.releases import Releases
from ..._results.run import Run
from ..._suite.suite import Suite
from .bill import Bill, estimate
from .sensitivity import Sensitivity, expected_share, sensitivity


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
                checks[target, each.check.metric.partition(".")[0]].append(each)
        shares = {key: expected_share(each) for key, each in checks.items()}
        # Calls that are no one experiment's, such as a judge's, go on as long as any does.
        longest = max(shares.values(), default=1)
        return {key: shares.get(key, longest) for key in self.bill.items}


def make_plan(suite: Suite, targets: Sequence[str], keyword: str | None, rerecord: bool) -> Plan:
    releases = Releases.load(suite)
    baselines = {name: releases.baseline(name, suite.config.target) for name in targets}
    run, missing = dry_run(suite, targets, keyword, rerecord=rerecord)
    # The first release will gate the whole suite, whatever is selected today.
    whole = dry_run(suite, targets)[0] if keyword and None in baselines.values() else run
    sensitivities = {}
    for name, baseline in baselines.items():
        results, checks = run.results_of(name), len(whole.checks_of(name))
        sensitivities[name] = [
            sensitivity(check, results[check.metric.partition(".")[0]], baseline, checks, missing)
            for check in run.checks_of(name)
        ]
    return Plan(estimate(suite.cassettes, missing), sensitivities)


def dry_run(
    suite: Suite,
    targets: Sequence[str],
    keyword: str | None = None,
    *,
    rerecord: bool = False,
    plugins: Sequence[object] = (),
) -> tuple[Run, dict[str, PlannedCall]]:
    """The run, whose figures mean nothing where calls are missing, and those calls by cassette."""
    source = DryRun()
    setups = {name: Setup.of(suite, name, source, rerecord=rerecord) for name in targets}
    return drive(suite, setups, keyword, plugins), source.planned
