"""What a result rests on, in three parts, and what differs between two results."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

from .._calls.model import same_target
from .._engine.result import ExperimentResult
from .._util.text import one_line

Difference = Literal["model", "prompt", "judge", "scenarios", "scorer", "take"]


class Input(NamedTuple):
    part: Literal["target", "test", "scorer"]
    #: What the history calls a change to it, and what a sentence does.
    kind: Difference
    name: str


@dataclass(frozen=True)
class Differences:
    inputs: list[Input]
    #: Scenario ids. One that today's sample leaves out is not removed.
    added: set[str]
    removed: set[str]
    edited: set[str]
    #: The conditions in which some trial of today rests on a reply that the other side had too.
    same_replies_in: set[str]

    def of(self, *parts: str) -> list[str]:
        return [each.name for each in self.inputs if each.part in parts]

    @property
    def kinds(self) -> list[Difference]:
        kinds = {each.kind for each in self.inputs}
        if self.added or self.removed or self.edited:
            kinds.add("scenarios")
        return [each for each in get_args(Difference) if each in kinds]


def differences(then: ExperimentResult, now: ExperimentResult) -> Differences:
    """An input that only one side used is no difference: which are used depends on the replies."""
    before, today = ({x.id: x for x in (*r.scenarios, *r.unasked)} for r in (then, now))
    shared = before.keys() & today.keys()
    reworded = shared if then.prompts != now.prompts else ()
    languages = {str(today[x].fields.get("lang") or "") for x in reworded}
    was, is_now = (dict(_fingerprint(each, languages)) for each in (then, now))
    inputs = [key for key, value in is_now.items() if was.get(key, value) != value]
    kept, replaced = _asked_by_both(then, now)
    same_settings = not any(x.part == "target" for x in inputs)
    if replaced or _is_a_new_take(then, now, same_settings=same_settings):
        inputs.append(Input("target", "take", "the take"))
    return Differences(
        inputs,
        added=today.keys() - shared,
        removed=before.keys() - shared - set(now.unsampled),
        edited={x for x in shared if before[x].digest != today[x].digest},
        same_replies_in={x.condition for x in now.trials() if x.cassette in kept},
    )


@dataclass(frozen=True, eq=False)
class _Model:
    snapshot: Mapping[str, Any]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Model) and same_target(self.snapshot, other.snapshot)


def _fingerprint(result: ExperimentResult, languages: set[str]) -> Iterator[tuple[Input, object]]:
    """Each input with its value. Whatever is not classed here is part of the test."""
    target, used = result.cast["target"].snapshot, result.usage.get(result.target)
    yield Input("target", "model", "the model"), _Model(target | {"system": None})
    if used and used.served_models:
        yield Input("target", "model", "the served model"), used.served_models
    yield Input("target", "prompt", "the system prompt"), target["system"]
    # A team's template stands for its product.
    template = result.template, result.prompts.get(result.template or "")
    yield Input("target", "prompt", "the template"), template

    others = {
        role: _Model(each.snapshot)
        for role, each in result.cast.items()
        if each.name != result.target and each.name in result.usage
    }
    yield Input("scorer", "scorer", "the scorer"), result.scorer
    if "reader" in others:
        yield Input("scorer", "scorer", "the reader model"), others["reader"]

    yield Input("test", "model", "the model that decides"), others.get("decider")
    if "user" in others:
        yield Input("test", "prompt", "the user model"), others["user"]
    for name in {each.partition(".")[0] for each in result.prompts} - {result.template}:
        # A new translation takes the place of the wording that its scenarios had.
        for lang in sorted(languages):
            files = (f"{name}.{lang}", f"{name}.{lang.partition('-')[0]}", name)
            if file := next((x for x in files if x in result.prompts), None):
                words = f"the prompt {one_line(name)}" + f" in {one_line(lang)}" * bool(lang)
                yield Input("test", "prompt", words), result.prompts[file]
    for name, value in (result.files | result.settings).items():
        yield Input("test", "prompt", one_line(name)), value


def _is_a_new_take(then: ExperimentResult, now: ExperimentResult, *, same_settings: bool) -> bool:
    was, is_now = (x.usage[x.target].takes if x.target in x.usage else {} for x in (then, now))
    # New settings start again at take 1.
    moved = (take - was.get(step, take) for step, take in is_now.items())
    return any(by > 0 or (by and same_settings) for by in moved)


def _asked_by_both(then: ExperimentResult, now: ExperimentResult) -> tuple[set[str], bool]:
    """Today's cassettes that hold the same reply, and whether any holds another."""
    before, kept, replaced = replies(then), set(), False
    for name, pin in now.pins.items():
        was = before.get(name.partition("/")[2])
        if was == pin:
            kept.add(name)
        elif was:
            replaced = True
    return kept, replaced


def replies(result: ExperimentResult) -> dict[str, str]:
    """Its pins, without the model's name that starts each, since a model may have been renamed."""
    return {name.partition("/")[2]: pin for name, pin in result.pins.items()}
