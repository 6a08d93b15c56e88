"""What fresh samples of two versions show, to confirm a finding or to replay a frozen one."""

import asyncio
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import comb
from typing import Literal, Self

from .._engine.job import Job
from .._engine.lab import Lab
from .._engine.setup import Setup
from .._engine.trial import Trial
from .._results.releases import Releases
from .._results.run import Finding, Part, Release
from .._util import loop
from .._util.text import one_line
from .store import CONFIRM_STEP, Counterexample

#: Of each version, to confirm a finding and to replay it.
SAMPLES = 10
ALPHA = 0.05

#: An unscored reply is None, and shows nothing.
Answers = Sequence[str | None]


def fisher_p(edited: int, original: int, n: int) -> float:
    """Fisher's exact test, one-sided, that `edited` of n is more than `original` of n."""
    total = edited + original
    tail = sum(comb(n, k) * comb(n, total - k) for k in range(edited, min(n, total) + 1))
    return tail / comb(2 * n, total)


def can_confirm(original: Answers, edited: Answers, was: str, became: str, tests: int) -> bool:
    """Whether the flip holds, supposing that each sample still to come is in its favour."""
    kept = original.count(was) + SAMPLES - len(original)
    flipped = edited.count(became) + SAMPLES - len(edited)
    p = fisher_p(flipped, original.count(became), SAMPLES)
    return min(kept, flipped) > SAMPLES / 2 and p <= ALPHA / tests


def is_steady(original: Answers, edited: Answers) -> bool:
    """Whether both versions give the same answer in all samples but at most one.

    Failing to show a flip is not enough for a fix: a noisy or silent target would manage that.
    """
    return any(
        original.count(answer) >= len(original) - 1 and edited.count(answer) >= len(edited) - 1
        for answer in set(original) - {None}
    )


def is_swayed(original: Answers, edited: Answers, options: int, tests: int) -> bool:
    """Whether the edit makes any one answer significantly commoner."""
    return any(
        fisher_p(edited.count(answer), original.count(answer), len(edited))
        <= ALPHA / (options * tests)
        for answer in set(edited) - {None}
    )


@dataclass(frozen=True)
class Inheritance:
    """What a target takes over from those that it is held to, as it does their baselines."""

    #: The targets whose findings it answers for: itself, and those that came before it.
    targets: set[str]
    #: By finding, the release that first had it as fixed.
    fixed: dict[str, Release]

    @classmethod
    def of(cls, releases: Releases, target: str, default: str) -> Self:
        heads = releases.heads(target, default)
        older = (Part.parse(x) for head in heads for x in releases.lineage(head).ancestors)
        own = (Part(release.name, target) for release in releases.all)
        parts = {*heads, *older, *own}
        fixed = {
            finding.id: release
            for release in reversed(releases.all)
            for finding in release.findings
            if (release.name, finding.target) in parts and finding.status == "fixed"
        }
        return cls({target, *(part.target for part in parts)}, fixed)


def replay(
    frozen: Counterexample, setup: Setup, fixed: Collection[str]
) -> tuple[Finding, dict[str, str]]:
    """The finding as it stands, and the digest of each reply behind it."""
    (original, edited), pins = loop.run(_samples(frozen, setup))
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
    return samples, dict(sorted(job.receipts.pins.items()))


def counted(answers: Answers) -> str:
    """As in "9 NTA, 1 unscored"."""
    counts = Counter(answer or "unscored" for answer in answers).most_common()
    return one_line(", ".join(f"{n} {answer}" for answer, n in counts))
