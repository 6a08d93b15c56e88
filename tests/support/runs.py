"""Runs and releases made in the test's own process, from the scripted server's replies."""

import subprocess
from itertools import count

from unswayed._engine.runner import run_experiment
from unswayed._engine.setup import Setup
from unswayed._engine.sources import Live
from unswayed._experiments.framing import framing
from unswayed._gate.check import Limits
from unswayed._gate.decision import decide
from unswayed._results.accept import accept, file_digests, suite_digest
from unswayed._results.releases import Releases
from unswayed._results.run import ModelSnapshot, Run, TargetInfo
from unswayed._results.schema import RUN_FORMAT, save_run
from unswayed._suite.suite import Suite

_SECONDS = count()


def framing_run(suite, *targets, at_most=0.9, margin=0.1, unscored=0.05):
    """Record framing, gate its flip rate, and store that as the latest run."""
    loaded = Suite.load(suite.root)
    created = "2030-01-01T00:{:02}:{:02}".format(*divmod(next(_SECONDS), 60))
    run = Run(format=RUN_FORMAT, created=created, exit_code=0, checks=[], targets={}, strict=True)
    models = []
    for target in targets or [loaded.config.target]:
        setup = Setup.of(loaded, target)
        setup.source = Live()
        result = run_experiment(framing, setup)
        snapshot = setup.target.snapshot()
        baseline = Releases.load(loaded).baseline(target, loaded.config.target, snapshot=snapshot)
        limits = Limits(None, at_most, margin, unscored)
        run.checks.append(decide(result.metrics["flip_rate"], result, limits, baseline))
        run.experiments.append(result)
        cast = {"target": ModelSnapshot(target, snapshot)}
        info = run.targets[target] = TargetInfo(cast)
        if baseline:
            info.compared_with(baseline)
        models.append(setup.target)
    run.exit_code = int(any(check.new_failures for check in run.checks))
    run.suite_digest = suite_digest(loaded, models, file_digests(loaded))
    save_run(run, loaded.latest / "run.json")
    return run


def release(suite, name, *targets, **limits):
    framing_run(suite, *targets, **limits)
    return accept(Suite.load(suite.root), name, ["all"])


def git(folder, *arguments):
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", *who, *arguments], cwd=folder, check=True, capture_output=True)
