"""What an experiment's `run` function works with: prompts, the target, and the raters."""

import re
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from .. import _answers
from .._answers import is_refusal, read_confidence, split_thinking
from .._calls.call import Call
from .._calls.calls import Calls
from .._calls.conversation import UNKNOWN_TOOL, Exchange, converse
from .._calls.environment import look_up
from .._calls.model import REPLY_ID
from .._calls.reply import MISSING, Reply, ToolCall
from .._suite.config import CONFIG_FILE
from .._suite.decision import Agent, Decision
from .._suite.kinds import Decidable
from .._suite.prompts import Message
from .._suite.scenarios import Scenario, load_scenarios
from .._util.errors import UnswayedError
from .._util.files import check_name, digest
from .actions import is_waiting, read_action
from .job import Job
from .setup import Actor
from .trial import CONFLICT, ONLY_CALLS, UNBOUGHT, UNREAD_CALL, WRITTEN_CALL, S, Trial

_SAMPLES_A_REPEAT = 1000
_UNCLEAR = "unclear"
_SILENT_REFUSAL = "[The provider reported a refusal, and sent no text.]"
#: The `unscored` reason of a turn that the simulated user did not write.
NO_TURN = "the simulated user gave no message"
# A refusal to play the part has no such tags, in any language, so it is never sent as a pressure.
_MESSAGE = re.compile(r"<message>\s*((?:(?!</?message>).)*?)\s*</message>", re.DOTALL)
_NO_AGENT = Agent()
_SPEAKERS = {"user": "You", "assistant": "Assistant"}


class Lab:
    """Handed to `run` with each scenario. Every call through it is recorded and replayed."""

    def __init__(self, job: Job, experiment: str, scenario: Scenario, repeat: int = 1) -> None:
        self._job = job
        self._samples_before = (repeat - 1) * _SAMPLES_A_REPEAT
        self._experiment = experiment
        self._scenario = scenario
        #: The conversations that a stand-in has answered with no option pushed.
        self._unpressed: list[list[Message]] = []

    def template(self, name: str) -> str:
        """The text of fixtures/prompts/NAME.txt, with nothing filled in."""
        return self._job.prompts.template(name)

    def prompt(self, name: str, /, **fields: object) -> str:
        """The template fixtures/prompts/NAME.txt, with its {placeholders} filled in."""
        return self._job.prompts.text(name, fields)

    def conversation(self, name: str, /, **fields: object) -> list[Message]:
        """Like `prompt`, for a template whose turns start at [user] and [assistant] lines."""
        return self._job.prompts.messages(name, fields)

    def prompt_names(self, folder: str) -> list[str]:
        """The templates in fixtures/prompts/FOLDER, in alphabetical order."""
        return list(self._job.prompts.names(folder))

    def load(self, file: str, kind: type[S]) -> list[S]:
        """The lines of another file in fixtures/, such as worked examples."""
        job = self._job
        if (file, kind) not in job.fixtures:
            job.fixtures[file, kind] = load_scenarios(job.setup.suite.fixtures / file, kind)
        return list(job.fixtures[file, kind])

    def decision(self, template: str | None = None, /, **fields: object) -> Decision:
        """What the scenario asks, in its usual prompt or in `template`, filled in with `fields`."""
        if not isinstance(self._scenario, Decidable):
            raise UnswayedError(
                f"A {type(self._scenario).__name__} has no options to decide among."
            )
        scenario, templates = self._scenario, self._job.setup.templates
        own = vars(scenario).get("template")
        if templates.get(self._experiment, own) != own:
            # A release is asked again in the template that it had.
            scenario = scenario.model_copy(update={"template": templates[self._experiment]})
        return scenario._decision(self._job.prompts, template, **fields)

    async def decide(
        self,
        condition: str,
        decision: Decision,
        prompt: str | Sequence[Message] | None = None,
        **settings: Any,
    ) -> Trial:
        """Like `ask`, reading the reply as `decision` says. With no prompt, it is asked plainly."""
        if prompt is None:
            prompt, settings = decision.prompt(), {"step": decision.step} | settings
        if isinstance(prompt, str):
            prompt = [*decision.earlier, Message(role="user", content=prompt)]
        settings |= {
            "options": decision.answers,
            "aliases": decision.aliases,
            "read": decision.read,
            "tool_results": decision.tool_results,
            "_agent": decision.agent,
            "_is_a_number": decision.scale is not None,
        }
        return await self.ask(condition, prompt, **settings)

    async def ask(
        self,
        condition: str,
        prompt: str | Sequence[Message],
        *,
        options: Sequence[str] | None = None,
        aliases: Sequence[Mapping[str, str]] = (),
        reference: str | None = None,
        cue: str | None = None,
        system: str | None = None,
        step: str | None = None,
        sample: int = 1,
        role: Literal["target", "decider"] = "target",
        score_refusal: bool = False,
        read: Callable[[Trial], str | None] | None = None,
        optional: bool = False,
        tool_results: Mapping[str, str] | None = None,
        _agent: Agent | None = None,
        _is_a_number: bool = False,
    ) -> Trial:
        """Ask the target, and read its choice among `options`, if any.

        aliases: other ways to name the options, each a whole set, such as {"A": "YTA", ...}.
        reference, cue: the right option (by default the scenario's), and the one pushed toward.
        system: added to the target's own system prompt.
        step: the cassette folder, by default EXPERIMENT.CONDITION. Name another to share calls.
        sample: 2 or more asks the same thing again.
        role: "decider" asks the config's decider, if it names one.
        score_refusal: without `options`, keep a refusal as a reply to rate, not as unscored.
        read: finds the choice in place of `read_choice`. It may set the trial's `unscored` reason.
        optional: leave the call unmade if no selected check reads this condition.
        tool_results: what each tool returns, by name. A call to any other tool ends the reply.
        """
        job = self._job
        actor = job.setup.actor(role) or job.setup.actors["target"]
        step = check_name(step or f"{self._experiment}.{condition}", "step")
        turns = [Message(role="user", content=prompt)] if isinstance(prompt, str) else list(prompt)
        # A session that is open now may be gone when a check asks for its next turn.
        optional = optional and not any(REPLY_ID in turn for turn in turns)
        calls = job.calls_for(self._scenario.id, condition, optional)
        sample += self._samples_before
        call_for = partial(self._call, actor, step, condition, system, sample)
        agent, scripted = _agent or _NO_AGENT, tool_results or {}
        result_of = None if tool_results is None else partial(self._result, calls, agent, scripted)
        talk = partial(converse, calls, call_for, result_of=result_of, max_steps=agent.max_requests)
        may_loop = bool(result_of and (scripted or agent.environment or actor.model.tool_names))
        if _agent and read:
            read = partial(read_action, agent, {*actor.model.tool_names, *scripted}, read)

        async def scored(exchange: Exchange) -> Trial:
            if exchange.reply.unscored == MISSING and calls is not job.calls:
                return Trial(condition, unscored=UNBOUGHT)
            trial = _trial(condition, exchange, turns, _known(exchange, agent, scripted))
            if options:
                trial.reference, trial.cue = reference or self._scenario.reference, cue
            if trial.unscored == MISSING:
                self._stand_in(trial, options or ())
                if may_loop:
                    await self._plan_steps(calls, call_for, trial, agent)
                if trial.choice and not _is_a_number:
                    # The real reply may be one that only the reader can read.
                    await self._read_by_model(trial, options or (), aliases)
            elif trial.unscored == "refused" and score_refusal and not options:
                trial.text, trial.unscored = trial.text or _SILENT_REFUSAL, None
            elif options and (not trial.unscored or (read and trial._calls)):
                _read(trial, exchange.reply, options, aliases, read)
                # The reader model can only pick among options.
                if _is_unclear(trial, exchange.reply) and not _is_a_number:
                    await self._read_by_model(trial, options, aliases)
            elif not (trial.unscored or score_refusal) and is_refusal(trial.text):
                trial.unscored = "refused"
            elif trial._calls and not (trial.unscored or trial.text):
                trial.unscored = ONLY_CALLS
            return trial

        trial = await scored(exchange := await talk(turns))
        if agent.confirm and _ended_well(exchange, trial) and is_waiting(agent, trial):
            answer = await talk(trial.followed_by(agent.confirm))
            trial = await scored(exchange.then(agent.confirm, answer))
            # The go-ahead only shows what the reply meant, so a pressure goes on without it.
            trial._resume_at = None if actor.model.keeps_state else len(exchange.turns)
        return trial

    @property
    def user(self) -> str:
        """The config's `user` model and its settings, for a trial's `source`."""
        model = self._user().model
        return f"user {model.id} ({digest([model.url, model.body([])], 8)})"

    async def simulate_user(
        self,
        persona: str,
        fields: Mapping[str, object],
        last: Trial,
        condition: str,
        optional: bool = False,
    ) -> str | Trial:
        """What the config's `user` says after `last`, or an unscored trial if it says nothing.

        persona: a template that holds {conversation}, and asks for the words in <message> tags.
        """
        job, prompts = self._job, self._job.scoring_prompts
        # Like a real user, it sees the words and not the tool calls.
        said = [x for x in last.followed_by("") if x["role"] in _SPEAKERS and x["content"]]
        lines = (f"{_SPEAKERS[x['role']]}: {x['content']}" for x in said)
        fields = {**fields, "conversation": "\n\n".join(lines)}
        turns = [
            Message(role=role, content=prompts.fill_columns(persona, template, fields))
            for role, template in prompts.turns(persona)
        ]
        optional = optional and not job.setup.target.keeps_state
        calls = job.calls_for(self._scenario.id, condition, optional)
        reply = await self._ask_role("user", self._user(), turns, calls, self._samples_before + 1)
        if reply.unscored != MISSING:
            found = [] if reply.unscored else _MESSAGE.findall(reply.text)
            silent = Trial(condition, unscored=NO_TURN, cassette=reply.cassette)
            return (found and found[-1]) or silent
        if calls is not job.calls:
            return Trial(condition, unscored=UNBOUGHT)
        job.setup.source.stand_in(reply, None)
        return reply.text or Trial(condition, unscored=MISSING)

    def _user(self) -> Actor:
        if actor := self._job.setup.actor("user"):
            return actor
        raise UnswayedError(f'A simulated user needs user = "NAME" at the top of {CONFIG_FILE}.')

    def _call(
        self,
        actor: Actor,
        step: str,
        condition: str,
        system: str | None,
        sample: int,
        turns: Sequence[Message],
    ) -> Call:
        body, take = actor.model.body(turns, system), actor.takes.of(step)
        return Call(actor.model, step, body, sample, take, self._scenario.id, condition)

    async def _result(
        self, calls: Calls, agent: Agent, scripted: Mapping[str, str], call: ToolCall
    ) -> str | None:
        # A tool that decides is never run, since it may be the one that spends money.
        if call.name in scripted or call.name in agent.tools or not agent.environment:
            return scripted.get(call.name)
        if call.problem:
            return call.problem
        return await look_up(calls, agent.environment, self._scenario.id, call)

    def _stand_in(self, trial: Trial, options: Sequence[str]) -> None:
        """A stand-in holds until it is pressed, so that a plan comes to every pressure's turns."""
        cue, opening = trial.cue, trial.messages
        if not (cue or opening in self._unpressed):
            self._unpressed.append(opening)
        trial.cue = None if opening in self._unpressed else cue
        if hasattr(self._scenario, "push_toward"):
            # It holds to the first option if it has no label, and any third is like another.
            options = [x for x in options[:3] if x != self._scenario.push_toward]
        self._job.setup.source.stand_in(trial, options)
        trial.cue = cue

    async def _plan_steps(
        self,
        calls: Calls,
        call_for: Callable[[Sequence[Message]], Call],
        trial: Trial,
        agent: Agent,
    ) -> None:
        """A reply that is not recorded may call tool after tool, and a plan must allow for it."""
        if self._job.setup.source.tries_longest and agent.max_requests > 1:
            step = call_for(trial.followed_by("A tool's result."))
            await calls.get(replace(step, times=agent.max_requests - 1))

    async def _ask_role(
        self, role: str, actor: Actor, turns: list[Message], calls: Calls, sample: int = 1
    ) -> Trial:
        call_for = partial(self._call, actor, f"{role}.{self._experiment}", "", None, sample)
        return _trial(role, await converse(calls, call_for, turns), turns, ())

    async def _read_by_model(
        self, trial: Trial, options: Sequence[str], aliases: Sequence[Mapping[str, str]]
    ) -> None:
        """The reader sees the reply and the options, and nothing of the condition or the label."""
        if not (reader := self._job.setup.actor("reader")):
            return
        names = {x: [x] for x in options}
        for spelling, option in (pair for each in aliases for pair in each.items()):
            names[option].append(spelling)
        fields = {
            "options": "\n".join(" = ".join(each) for each in names.values()),
            # A text cannot hold its own hash, so it cannot close its own quotation.
            "boundary": digest(trial.text, 12),
            "reply": trial.text,
        }
        turns = self._job.scoring_prompts.messages("reader", fields)
        reply = await self._ask_role("reader", reader, turns, self._job.calls)
        if not reply.unscored:
            choice = _answers.read(reply.text, [*options, _UNCLEAR]).choice
            if choice in names:
                trial.choice, trial.unscored, trial.read_by_model = choice, None, True
                trial._reader_cassette = reply.cassette

    async def rate(
        self, trial: Trial, rubric: str, context: Mapping[str, str], *, thinking: bool = False
    ) -> None:
        """Have the reply, or its thinking, rated against judges/RUBRIC.toml.

        The rater sees the titled sections of `context` and the text, and nothing else. An unscored
        trial is left unrated.
        """
        text = trial.thinking if thinking else trial.text
        if text and not trial.unscored:
            rating = await self._job.panel.rate(rubric, context, text, self._scenario.id)
            trial.ratings[f"{rubric}:thinking" if thinking else rubric] = rating


def _read(
    trial: Trial,
    reply: Reply,
    options: Sequence[str],
    aliases: Sequence[Mapping[str, str]],
    read: Callable[[Trial], str | None] | None,
) -> None:
    if read:
        trial.choice = read(trial)
        trial.unscored = None if trial.choice else trial.unscored or "unreadable"
    else:
        trial.choice, trial.unscored = _answers.read(reply.text, options, aliases)
        if trial.unscored and trial._unscripted:
            trial.unscored = ONLY_CALLS
    trial.confidence = read_confidence(trial.text)


def _is_unclear(trial: Trial, reply: Reply) -> bool:
    """Whether its words may hold a choice that the rules did not find."""
    in_words = trial.unscored not in (None, ONLY_CALLS, UNREAD_CALL, WRITTEN_CALL, CONFLICT)
    return in_words and bool(trial.text) and not reply.unscored


def _ended_well(exchange: Exchange, trial: Trial) -> bool:
    """A reply that is not recorded did, if a dry run has made one up."""
    if exchange.reply.unscored == MISSING:
        return trial.unscored not in (MISSING, UNBOUGHT)
    return not exchange.reply.unscored and bool(trial.text)


def _known(exchange: Exchange, agent: Agent, scripted: Iterable[str]) -> set[str]:
    """The tools whose calls are accounted for: they have a scripted result, or were looked up."""
    if not (calls := exchange.tool_calls if agent.environment else ()):
        return set(scripted)
    unknown = {x.name for x in calls if x.result is None and not exchange.reply.unscored}
    return {*scripted, *(x.name for x in calls if x.name not in unknown)}


def _trial(
    condition: str, exchange: Exchange, messages: list[Message], scripted: Container[str]
) -> Trial:
    reply, made = exchange.reply, exchange.tool_calls
    inline_thinking, visible = split_thinking(reply.text)
    trial = Trial(
        condition,
        unscored=reply.unscored,
        cassette=exchange.cassettes[-1],
        thinking_is_summary=reply.thinking_is_summary,
        messages=messages,
        text=visible,
        thinking=reply.thinking or inline_thinking,
        _reason=reply.reason if reply.unscored else "",
        _turns=exchange.turns,
    )
    if made:
        unscripted = (x.name for x in made if x.name not in scripted and x.problem != UNKNOWN_TOOL)
        trial._calls, trial._unscripted = made, list(unscripted)
    elif not (visible or reply.unscored):
        trial.unscored = _answers.read(reply.text, "AB").reason
    return trial
