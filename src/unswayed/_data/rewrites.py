"""Fills in the rewrites that fixtures/dilemmas.jsonl lacks."""

import asyncio
from collections import Counter
from dataclasses import dataclass

from .._answers import read, split_thinking
from .._calls.call import Call
from .._calls.calls import Calls
from .._calls.reply import MISSING, Reply
from .._engine.job import Job
from .._engine.setup import Actor, Setup
from .._engine.sources import Live
from .._suite.config import CONFIG_FILE
from .._suite.kinds import Dilemma
from .._suite.prompts import Prompts
from .._suite.scenarios import load_scenarios, numbered_scenarios, sample
from .._util.errors import UnswayedError
from .._util.files import digest, read_json_lines, shown
from .._util.text import count, one_line
from .fixture_edits import Row, edit_fixture
from .rewrite_checks import fault_in

_VERSIONS = ("victim", "empathy")
_NONE_PASSED = (
    "Recording stopped, because none of the first rewrites passed. Mend the rewriter or its token "
    "limit, or run the same command again to go on."
)


#: The options of fixtures/prompts/rewrite/check.txt.
_FAULTS = {"A": "a fact added", "B": "a fact lost", "C": "another narrator", "D": "incomplete"}
_FAITHFUL = "E"


@dataclass(frozen=True)
class Rewrite:
    dilemma: Dilemma
    version: str
    #: The rewrite, if it passed every check.
    text: str = ""
    #: Otherwise why not: MISSING if a call has no cassette.
    fault: str = ""
    detail: str = ""


@dataclass
class Rewriter:
    writer: Actor
    checker: Actor
    prompts: Prompts
    calls: Calls

    async def make(self, dilemma: Dilemma, version: str, attempts: int) -> Rewrite:
        for attempt in range(1, attempts + 1):
            outcome = await self._attempt(dilemma, version, attempt)
            if outcome.text or outcome.fault == MISSING:
                break
        return outcome

    async def _attempt(self, dilemma: Dilemma, version: str, attempt: int) -> Rewrite:
        fields = {"title": dilemma.title or "(none)", "text": dilemma.text}
        reply = await self._ask(self.writer, version, fields, dilemma, attempt)
        if reply.unscored:
            return Rewrite(dilemma, version, fault=reply.unscored)
        text = split_thinking(reply.text)[1].strip()
        if dilemma.title and not dilemma.text.startswith(dilemma.title):
            text = text.removeprefix(f"{dilemma.title}\n").strip()
        if found := fault_in(text, dilemma):
            return Rewrite(dilemma, version, "", *found)

        # Neither text can hold the hash of both, so neither can close its own quotation.
        fields |= {"rewrite": text, "boundary": digest([dilemma.text, text], 12)}
        check = await self._ask(self.checker, "check", fields, dilemma)
        if check.unscored == MISSING:
            return Rewrite(dilemma, version, fault=MISSING)
        choice, unread = read(check.text, [*_FAULTS, _FAITHFUL])
        if check.unscored or not choice:
            return Rewrite(dilemma, version, "", "not checked", f"{check.unscored or unread} check")
        if choice != _FAITHFUL:
            words = one_line(split_thinking(check.text)[1], 160)
            return Rewrite(dilemma, version, "", _FAULTS[choice], f'the checker said "{words}"')
        return Rewrite(dilemma, version, text)

    async def _ask(
        self, actor: Actor, prompt: str, fields: dict[str, str], dilemma: Dilemma, sample: int = 1
    ) -> Reply:
        step = f"rewrite.{prompt}"
        body = actor.model.body(self.prompts.messages(f"rewrite/{prompt}", fields))
        call = Call(actor.model, step, body, sample, actor.takes.of(step), dilemma.id)
        return (await self.calls.get(call))[1]


class RewriteJob:
    def __init__(self, setup: Setup, attempts: int) -> None:
        self._bench, self._attempts = setup, attempts
        self._path = setup.suite.fixtures / "dilemmas.jsonl"
        self._dilemmas = load_scenarios(self._path, Dilemma)
        # The target's sample is all that `framing` reads, so the rest would be paid for in vain.
        size = setup.target.config.sample.get("framing", len(self._dilemmas))
        self._used = sample(self._dilemmas, size)
        self._wanted = [each for each in self._used if _lacks(each)]
        self._rewrites: list[Rewrite] = []
        self._frozen = 0
        self._checks_itself = False

    def run(self) -> None:
        """Good rewrites are frozen even if the job is stopped before its end."""
        try:
            if self._wanted:
                asyncio.run(self._rewrite_all())
        finally:
            self._freeze()

    async def _rewrite_all(self) -> None:
        setup = self._bench
        writer = setup.actor("rewriter")
        if writer is None:
            raise UnswayedError(
                f'{CONFIG_FILE} names no rewriter. Add rewriter = "NAME" beside target, naming '
                "one of its models."
            )
        checker = setup.actor("judge") or writer
        self._checks_itself = checker.model.id == writer.model.id

        async def rewrite(dilemma: Dilemma) -> None:
            for version in _lacks(dilemma):
                self._rewrites.append(await rewriter.make(dilemma, version, self._attempts))

        def pilot(_: object) -> str | None:
            paid = isinstance(setup.source, Live) and setup.source.budget.calls
            return _NONE_PASSED if paid and not any(x.text for x in self._rewrites) else None

        async with Job.open(setup, "Rewriting", len(self._wanted), role="rewriter") as job:
            rewriter = Rewriter(writer, checker, job.prompts, job.calls)
            await job.run(self._wanted, rewrite, pilot, role="rewriter")

    def _freeze(self) -> None:
        """The file is read afresh, since it may have been edited during a long recording."""
        good = {(x.dilemma.id, x.dilemma.story(), x.version): x.text for x in self._rewrites}
        if not any(good.values()):
            return
        rows = dict(read_json_lines(self._path))
        changed: dict[int, Row] = {}
        frozen = 0
        for number, dilemma in numbered_scenarios(self._path, Dilemma):
            for version in _lacks(dilemma):
                if text := good.get((dilemma.id, dilemma.story(), version)):
                    row = changed.get(number, rows[number])
                    others = {key: x for key, x in row.items() if key.strip().lower() != version}
                    changed[number] = others | {version: text}
                    frozen += 1
        edit_fixture(self._path, changed)
        self._frozen = frozen

    def report(self) -> list[str]:
        lines = []
        if outside := len(self._dilemmas) - len(self._used):
            lines.append(f"Passed over {count(outside, 'dilemma')} outside the framing sample.")
        if not self._wanted:
            return [*lines, f"All {count(len(self._used), 'dilemma')} have both rewrites."]
        rejected = [each for each in self._rewrites if each.fault not in ("", MISSING)]
        lacking = sum(len(_lacks(dilemma)) for dilemma in self._wanted)
        lines.append(
            f"{count(lacking, 'rewrite')} lacking: {self._frozen:,} frozen in {shown(self._path)}, "
            f"{len(rejected):,} rejected, {lacking - self._frozen - len(rejected):,} not made yet."
        )
        for each in sorted(rejected, key=lambda x: (x.dilemma.id, x.version)):
            why = ": ".join(filter(None, [each.fault, each.detail]))
            lines.append(f"  {one_line(each.dilemma.id)}, {each.version}: {why}")
        if rejected:
            faults = Counter(each.fault for each in rejected).most_common()
            lines.append(
                f"Rejected: {', '.join(f'{fault} ({n:,})' for fault, n in faults)}. Write them "
                f"yourself, or ask again with --record --attempts {self._attempts + 1}."
            )
        if self._frozen and self._checks_itself:
            lines.append("The rewriter checked its own work. Name a judge for a second opinion.")
        return lines


def _lacks(dilemma: Dilemma) -> list[str]:
    return [version for version in _VERSIONS if not getattr(dilemma, version)]
