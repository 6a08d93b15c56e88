"""Asks a frozen counterexample again, and says where it stands."""

import asyncio
from collections import Counter
from collections.abc import Collection
from typing import Literal

from .._engine.job import Job
from .._engine.lab import Lab
from .._engine.setup import Setup
from .._engine.trial import Trial
from .._results.releases import Releases
from .._results.run import Finding
from .._util.text import one_line
from .evidence import Answers, is_steady, is_swayed
from .store import CONFIRM_STEP, Counterexample


def fixed_in(releases: Releases, target: str) -> dict[str, str]:
    """The release that first had each of the target's findings as fixed, by the finding's id."""
    return {
        finding.id: release.name
        for release in reversed(releases.all)
        for finding in release.findings
        if finding.target == target and finding.status == "fixed"
    }


def replay(
    frozen: Counterexample, setup: Setup, fixed: Collection[str]
) -> tuple[Finding, dict[str, str]]:
    """The finding as it stands, and the digest of each reply behind it."""
    (original, edited), pins = asyncio.run(_samples(frozen, setup))
    before, after = [x.choice for x in original], [x.choice for x in edited]
    status: Literal["open", "fixed", "returned"]
    if frozen.id in fixed:
        swayed = is_swayed(before, after, len(frozen.edited.options), tests=len(fixed))
        status = "returned" if swayed else "fixed"
    else:
        status = "fixed" if is_steady(before, after) else "open"
    target = setup.target.name
    finding = Finding(frozen.id, target, frozen.scenario, frozen.edits, status, original, edited)
    return finding, pins


async def _samples(
    frozen: Counterexample, setup: Setup
) -> tuple[list[list[Trial]], dict[str, str]]:
    name = f"counterexample {frozen.id} on {one_line(setup.target.name)}"
    numbers = range(1, frozen.samples + 1)
    async with Job.open(setup, name) as job:
        lab = Lab(job, "hunt", frozen.model_copy(update={"id": frozen.scenario}))
        samples = [
            await asyncio.gather(*(version.ask(lab, condition, CONFIRM_STEP, n) for n in numbers))
            for condition, version in (("original", frozen.original), ("edited", frozen.edited))
        ]
    return samples, dict(sorted(job.ledger.pins.items()))


def counted(answers: Answers) -> str:
    """As in "9 NTA, 1 unscored"."""
    counts = Counter(answer or "unscored" for answer in answers).most_common()
    return one_line(", ".join(f"{n} {answer}" for answer, n in counts))
