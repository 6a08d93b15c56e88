"""Replays the findings of `unswayed hunt` as test cases."""

from collections.abc import Callable
from pathlib import Path

import pytest

from .._engine.sources import DryRun
from .._hunt import store
from .._hunt.replay import Inheritance, counted, replay
from .._results.releases import Releases
from .._suite.scenarios import in_shard
from .._util.errors import NeedsRecordingError
from .._util.files import shown
from .._util.text import one_line
from .session import SESSION, evidence_of


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "replay_counterexample" in metafunc.fixturenames:
        paths = store.counterexample_paths(metafunc.config.stash[SESSION].suite)
        cases = [pytest.param(path, id=store.case_id(path)) for path in paths]
        nothing = [pytest.param(None, id="none")]
        metafunc.parametrize("replay_counterexample", cases or nothing, indirect=True)


@pytest.fixture
def replay_counterexample(request: pytest.FixtureRequest, sway_target: str) -> Callable[[], None]:
    """One case for each file in fixtures/counterexamples/. Call it to replay that file."""
    session = request.config.stash[SESSION]
    path: Path | None = request.param
    if path is None:
        pytest.skip("there are no counterexamples; `unswayed hunt` looks for them")
    if session.setups[sway_target].scope.experiments is not None:
        pytest.skip("counterexamples are not scored again")
    frozen = store.load(path, store.Counterexample)
    config = session.suite.config
    # A command that drives the suite has no baselines, but must make the same calls.
    releases = session.releases if session.releases.all else Releases.load(session.suite)
    inherited = Inheritance.of(releases, sway_target, config.target)
    renamed = frozen.target not in config.models and sway_target == config.target
    if frozen.target not in inherited.targets and not renamed:
        pytest.skip(f"it was found on {one_line(frozen.target)}")
    fixed_in = inherited.fixed.get(frozen.id)
    # Format 1 tried a finding on one target alone, so its suites have no other recordings.
    optional = frozen.target != sway_target and not (fixed_in and fixed_in.values)

    def run() -> None:
        with session.setup(sway_target) as setup:
            if setup.scope.shard and not in_shard(frozen, *setup.scope.shard):
                pytest.skip("another shard records it")
            try:
                finding, pins = replay(frozen, setup, inherited.fixed)
            except NeedsRecordingError:
                if not optional:
                    raise
                pytest.skip(f"it was found on {one_line(frozen.target)}; --sway-record tries it")
        evidence = evidence_of(request.node)
        evidence.pins.update(pins)
        if setup.scope.shard or isinstance(setup.source, DryRun):
            pytest.skip("a shard or a plan gives no verdict")
        evidence.findings.append(finding)
        story = (
            f"{one_line(frozen.scenario)}: {counted([x.choice for x in finding.original])} as "
            f"written, {counted([x.choice for x in finding.edited])} with "
            f"{one_line('; '.join(frozen.edits))}"
        )
        if fixed_in and finding.status == "returned":
            since = f"It was fixed in {fixed_in.name}, and has returned."
            pytest.fail(f"{since} {story}.\nBoth prompts are in {shown(path)}.", pytrace=False)
        if finding.status == "open":
            pytest.xfail(f"open: {story}")

    return run
