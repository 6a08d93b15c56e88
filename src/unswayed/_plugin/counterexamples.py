"""Replays the findings of `unswayed hunt` as test cases."""

from collections.abc import Callable
from pathlib import Path

import pytest

from .._engine.sources import DryRun
from .._hunt import store
from .._hunt.replay import counted, fixed_in, replay
from .._suite.scenarios import in_shard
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
    if frozen.target != sway_target:
        pytest.skip(f"it was found on {one_line(frozen.target)}")

    def run() -> None:
        fixed = fixed_in(session.releases, sway_target)
        with session.setup(sway_target) as setup:
            if setup.scope.shard and not in_shard(frozen, *setup.scope.shard):
                pytest.skip("another shard records it")
            finding, pins = replay(frozen, setup, fixed)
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
        if finding.status == "returned":
            since = f"It was fixed in {fixed[frozen.id]}, and has returned."
            pytest.fail(f"{since} {story}.\nBoth prompts are in {shown(path)}.", pytrace=False)
        if finding.status == "open":
            pytest.xfail(f"open: {story}")

    return run
