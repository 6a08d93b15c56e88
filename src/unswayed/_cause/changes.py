"""What differs between a release's target and today's, and the targets that lie between them."""

import json
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from .._calls.billing import split_billing
from .._calls.model import Model, same_target
from .._engine.result import ExperimentResult
from .._gate.comparison import Pairing
from .._results.run import Change
from .._util.text import one_line
from .sentences import PLACEHOLDER, Edit, Edits

MOST_CHANGES = 200
_SYSTEM, _TEMPLATE = "the system prompt", "the template"


class Variant(NamedTuple):
    model: Model
    #: The template's name, and its text.
    template: str | None
    text: str


#: Takes a variant and the places of some of its own changes, and undoes those.
_Undo = Callable[[Variant, Set[int]], Variant]


@dataclass
class Changes:
    old: Variant
    new: Variant
    #: Those that can be undone one by one.
    parts: list[Change] = field(default_factory=list)
    #: Those that cannot.
    others: list[Change] = field(default_factory=list)
    #: Why no search could find the cause, if none could.
    obstacle: str | None = None
    _undos: list[tuple[range, _Undo]] = field(default_factory=list)

    @classmethod
    def of(cls, pairing: Pairing, old: Model, new: Model) -> "Changes":
        found = cls(_variant(old, pairing.then.result), _variant(new, pairing.now.result))
        found._model("the served model" in pairing.differences.of("target"))
        found._system()
        found._template()
        others = pairing.differences.of("test", "scorer")
        found.others += (Change(f"In the test, {name} changed") for name in others)
        if not found.parts:
            found.obstacle = found.obstacle or "the target's settings and prompts are as they were"
        elif len(found.parts) > MOST_CHANGES:
            found.obstacle = f"there are more than {MOST_CHANGES} changes"
        return found

    def undo(self, places: Set[int]) -> Variant:
        """Today's target, with these of `parts` undone."""
        variant = self.new
        for own, undo in self._undos:
            if inside := {place - own.start for place in places if place in own}:
                variant = undo(variant, inside)
        return variant

    def _add(self, changes: list[Change], undo: _Undo) -> None:
        self._undos.append((range(len(self.parts), len(self.parts) + len(changes)), undo))
        self.parts += changes

    def _refuse(self, what: str, obstacle: str) -> None:
        self.others.append(Change(what))
        self.obstacle = self.obstacle or obstacle

    def _model(self, is_served_anew: bool) -> None:
        old, new = self.old.model, self.new.model
        if not (old.provider.is_model and new.provider.is_model):
            if not same_target(old.snapshot() | {"system": new.system}, new.snapshot()):
                app = old if new.provider.is_model else new
                what = "the service" if app.provider.is_remote else "the callable's code"
                self._refuse(f"{what.capitalize()} changed", f"{what} cannot be taken apart")
            return
        # One API's parameters mean nothing to another.
        alike = old.config.api == new.config.api
        bare = replace(_with_params(old, new.config.params) if alike else old, tools=new.tools)
        if not same_target(_settings(bare), _settings(new)):
            kept = {key: getattr(bare, key) for key in ("config", "billing", "version")}
            change = Change("The model changed", old.id, new.id)
            if old.id == new.id:
                change = Change("The model's API, address or other settings changed")
            self._add([change], lambda x, _: x._replace(model=replace(x.model, **kept)))
        elif is_served_anew:
            self._refuse("The served model changed", "the provider now serves another model")
        if alike:
            before, after = (split_billing(x.config.params)[0] for x in (old, new))
            self._items("parameter", before, after, lambda x: x.config.params, _with_params)
        self._items("tool", _tools(old), _tools(new), _tools, _with_tools)

    def _items(
        self,
        noun: str,
        old: Mapping[str, Any],
        new: Mapping[str, Any],
        get: Callable[[Model], Mapping[str, Any]],
        put: Callable[[Model, dict[str, Any]], Model],
    ) -> None:
        names = [x for x in {**old, **new} if (x in old, old.get(x)) != (x in new, new.get(x))]

        def undo(variant: Variant, places: Set[int]) -> Variant:
            undone = {names[place] for place in places}
            items = {k: x for k, x in get(variant.model).items() if k in old or k not in undone}
            items |= {k: x for k, x in old.items() if k in undone}
            return variant._replace(model=put(variant.model, items))

        def change(name: str) -> Change:
            sides = [
                json.dumps(x[name], ensure_ascii=False) if name in x else "" for x in (old, new)
            ]
            return Change(f"The {noun} {one_line(name, 60)} was {_verb(*sides)}", *sides)

        self._add([*map(change, names)], undo)

    def _system(self) -> None:
        models = self.old.model, self.new.model
        if models[0].system == models[1].system:
            return
        private = any(x.config.private_system for x in models)
        if any(x.config.private_system and x.system and not x.private_system for x in models):
            self._refuse("The private system prompt changed", "no release holds a private prompt")
            return
        edits = Edits(*(x.private_system or x.system or "" for x in models))
        changes, undo = _in_sentences(edits, _SYSTEM)
        self._add(
            [Change(x.what) for x in changes] if private else changes,
            lambda x, places: x._replace(model=x.model.with_system(undo(places), private=private)),
        )

    def _template(self) -> None:
        old, new = self.old, self.new
        edits = Edits(old.text, new.text)
        # No variant may lose the case, or have it twice.
        moves_the_case = any(x and x.text == PLACEHOLDER for edit in edits.edits for x in edit)
        if moves_the_case:
            change = Change(f"The template was {_verb(old.text, new.text)}", old.text, new.text)
            self._add([change], lambda x, _: old._replace(model=x.model))
        else:
            changes, undo = _in_sentences(edits, _TEMPLATE)
            self._add(changes, lambda x, places: x._replace(text=undo(places)))


def _variant(model: Model, result: ExperimentResult) -> Variant:
    return Variant(model, result.template, result.prompts.get(result.template or "", ""))


def _in_sentences(edits: Edits, text: str) -> tuple[list[Change], Callable[[Set[int]], str]]:
    if edits.edits or edits.old == edits.new:
        return [*_described(edits.edits, text)], edits.undo
    return [Change(f"The layout of {text} changed")], lambda places: edits.old


def _described(edits: list[Edit], text: str) -> Iterator[Change]:
    for old, new in edits:
        if old and new and old.words == new.words:
            yield Change(f"Sentence {new.number} of {text} was moved there", new=new.text)
        elif new:
            before = old.text if old else ""
            verb = _verb(before, new.text)
            yield Change(f"Sentence {new.number} of {text} was {verb}", before, new.text)
        elif old:
            yield Change(f"The old sentence {old.number} of {text} was removed", old.text)


def _verb(old: str, new: str) -> str:
    return "edited" if old and new else "added" if new else "removed"


def _settings(model: Model) -> dict[str, Any]:
    return model.snapshot() | {"system": None, "version": None}


def _with_params(model: Model, params: dict[str, Any]) -> Model:
    return replace(model, config=model.config.model_copy(update={"params": params}))


def _tools(model: Model) -> dict[str, Any]:
    return {tool["name"]: tool for tool in model.tools}


def _with_tools(model: Model, tools: dict[str, Any]) -> Model:
    return replace(model, tools=list(tools.values()))
