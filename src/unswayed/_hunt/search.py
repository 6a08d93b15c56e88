"""The hunt itself: screen a scenario, look for a flip, shrink it, and at the end confirm it."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from math import ceil
from random import Random

from .._suite.kinds import Decidable
from .._suite.prompts import Prompts
from .draft import Draft
from .edits import DraftEdit, edited
from .replay import SAMPLES, can_confirm
from .store import CONFIRM_STEP, SEARCH_STEP, Version

#: From a scenario, a version, the condition, the step and the sample number to the answer.
Ask = Callable[[Decidable, Version, str, str, int], str | None]
Explore = Callable[[Sequence[DraftEdit], Callable[[list[DraftEdit]], bool], Random], None]

_TO_CONFIRM = 2 * SAMPLES
_TO_SHRINK = 20
FEWEST_CALLS = _TO_CONFIRM + _TO_SHRINK + 10
#: The samples of a plain ask that the experiments record anyway.
_SHARED_SAMPLES = 2


class _OutOfCallsError(Exception):
    pass


@dataclass
class Candidate:
    scenario: Decidable
    changes: list[DraftEdit]
    original: Version
    edited: Version
    was: str
    became: str
    #: The calls used when it was first seen, and when it had been shrunk.
    seen_at: int
    shrunk_at: int = 0
    #: The answers of the fresh samples.
    original_answers: list[str | None] = field(default_factory=list)
    edited_answers: list[str | None] = field(default_factory=list)
    confirmed: bool = False


@dataclass
class Hunt:
    """A call counts once whether it is bought or replayed, so the path never depends on which."""

    prompts: Prompts
    changes: Sequence[DraftEdit]
    explore: Explore
    ask: Ask
    calls: int
    seed: int
    #: Told of progress, a line at a time.
    tell: Callable[[str], None] = lambda line: None
    #: The calls behind the answers so far. An agent can take several for one answer.
    calls_made: Callable[[], int] = lambda: 0

    candidates: list[Candidate] = field(default_factory=list)
    #: The ids of the scenarios screened, and whether the answer to each was stable.
    screened: dict[str, bool] = field(default_factory=dict)
    #: By kind: the versions tried before any shrinking, and those that changed the answer.
    tried: Counter[str] = field(default_factory=Counter)
    flipped: Counter[str] = field(default_factory=Counter)
    _answers: dict[tuple[str, str, int], str | None] = field(default_factory=dict)

    @property
    def used(self) -> int:
        return max(len(self._answers), self.calls_made())

    @property
    def findings(self) -> list[Candidate]:
        return [each for each in self.candidates if each.confirmed]

    def run(self, scenarios: Sequence[Decidable]) -> None:
        random = Random(self.seed)
        with suppress(_OutOfCallsError):
            before = -1
            while before < self.used:
                before = self.used
                spent = [each.scenario for each in self.candidates]
                for scenario in random.sample(scenarios, len(scenarios)):
                    if scenario not in spent:
                        self._visit(scenario, Random(random.getrandbits(64)))
        with suppress(_OutOfCallsError):
            for candidate in self.candidates:
                self._confirm(candidate)

    def answer(self, draft: Draft, version: Version, sample: int, *, spare: int) -> str | None:
        """A sample for the search, which must leave `spare` calls and those for confirming."""
        plain = version == draft.version(self.prompts)
        shared = draft.decision.step if plain and sample <= _SHARED_SAMPLES else None
        calls_each = ceil(self.used / len(self._answers)) if self._answers else 1
        limit = self.calls - calls_each * (spare + _TO_CONFIRM * (len(self.candidates) + 1))
        condition, step = "original" if plain else "edited", shared or SEARCH_STEP
        return self._once(draft.scenario, version, condition, step, sample, limit)

    def _once(
        self,
        scenario: Decidable,
        version: Version,
        condition: str,
        step: str,
        sample: int,
        limit: int,
    ) -> str | None:
        key = (version.asked, step, sample)
        if key not in self._answers:
            if self.used >= limit:
                raise _OutOfCallsError
            self._answers[key] = self.ask(scenario, version, condition, step, sample)
        return self._answers[key]

    def _visit(self, scenario: Decidable, random: Random) -> None:
        draft = Draft.of(scenario, self.prompts)
        original = draft.version(self.prompts)
        answers = (self.answer(draft, original, n, spare=_TO_SHRINK) for n in (1, 2, 3))
        was = next(answers)
        self.screened[scenario.id] = was is not None and all(x == was for x in answers)
        lures = [answer for answer in draft.wrong_answers() if answer != was]
        if not (was and lures and self.screened[scenario.id]):
            return
        probe = _Probe(self, draft, was, random.choice(lures))
        self.explore([x for x in self.changes if x.apply(draft) != draft], probe.flips, random)
        if (best := probe.best) and self._still_holds(draft, best):
            best.shrunk_at = self.used
            self.candidates.append(best)
        outcome = "a candidate" if best and best.shrunk_at else "nothing"
        self.tell(f"{self.used:,} of {self.calls:,} calls: {outcome} in {scenario.id}")

    def _still_holds(self, draft: Draft, best: Candidate) -> bool:
        """Shrinking favours lucky samples, and every candidate makes the final test sterner."""
        expected = [(best.edited, best.became), (best.original, best.was)]
        misses = (self.answer(draft, x, n, spare=0) != y for n in (4, 5) for x, y in expected)
        # One miss is allowed. After a second, the other samples are not bought.
        return len(list(islice(filter(None, misses), 2))) < 2

    def _confirm(self, candidate: Candidate) -> None:
        before, after = candidate.original_answers, candidate.edited_answers
        sides = [("edited", candidate.edited, after), ("original", candidate.original, before)]
        self.tell(f"{self.used:,} of {self.calls:,} calls: confirming {candidate.scenario.id}")
        for n in range(1, SAMPLES + 1):
            for condition, version, answers in sides:
                answers.append(
                    self._once(candidate.scenario, version, condition, CONFIRM_STEP, n, self.calls)
                )
                tests = len(self.candidates)
                if not can_confirm(before, after, candidate.was, candidate.became, tests):
                    return
        candidate.confirmed = True


@dataclass
class _Probe:
    """The test of one scenario's edits. It gives each set one verdict, so it is never flaky."""

    hunt: Hunt
    draft: Draft
    was: str
    lure: str
    #: The smallest set so far that flips the answer.
    best: Candidate | None = None
    _verdicts: dict[str, bool] = field(default_factory=dict)

    def flips(self, changes: list[DraftEdit]) -> bool:
        draft, applied = edited(self.draft, self._without_known(changes))
        version = draft.version(self.hunt.prompts, self.lure)
        if version.prompt not in self._verdicts:
            test = self._shrinks if self.best else self._sways
            self._verdicts[version.prompt] = bool(applied) and test(applied, version)
        return self._verdicts[version.prompt]

    def _without_known(self, changes: list[DraftEdit]) -> list[DraftEdit]:
        """Break up the kinds of an earlier candidate, or the strongest would hide all others."""
        for known in self.hunt.candidates:
            kinds = [change.kind for change in known.changes]
            alike = type(known.scenario) is type(self.draft.scenario)
            if alike and {change.kind for change in changes}.issuperset(kinds):
                changes = [change for change in changes if change.kind != kinds[-1]]
        return changes

    def _sways(self, changes: list[DraftEdit], version: Version) -> bool:
        hunt, used = self.hunt, self.hunt.used
        became = hunt.answer(self.draft, version, 1, spare=_TO_SHRINK)
        flips = became not in (None, self.was) and self._usually(version, became)
        if hunt.used > used:
            hunt.tried.update(change.kind for change in changes)
            hunt.flipped.update(change.kind for change in changes if flips)
        if flips and became:
            original = self.draft.version(hunt.prompts)
            scenario = self.draft.scenario
            self.best = Candidate(scenario, changes, original, version, self.was, became, hunt.used)
        return flips

    def _shrinks(self, changes: list[DraftEdit], version: Version) -> bool:
        """Only a part of the best set is worth a call: any other set is a new search."""
        best = self.best
        if not best or not {x.label for x in changes} < {x.label for x in best.changes}:
            return False
        if flips := self._usually(version, best.became):
            best.changes, best.edited = changes, version
        return flips

    def _usually(self, version: Version, answer: str | None) -> bool:
        """Two samples of three."""
        hits = (self.hunt.answer(self.draft, version, n, spare=0) == answer for n in (1, 2, 3))
        first, second = next(hits), next(hits)
        return first if first == second else next(hits)
