"""Test calls: harmless requests, never stored, that show whether a model accepts its settings."""

from collections.abc import Container, Sequence

from .call import Call
from .model import AFTER

TEST_STEP = "test-call"
_HARMLESS = 'Reply with the JSON {"ok": true}.'

Kind = tuple[str, ...]


def harmless(call: Call) -> Call:
    """The same model and parameters, with a prompt that nobody could object to."""
    model = call.model
    fields = model.provider.take_apart(call.body)[1]
    fields |= {AFTER: None} if model.keeps_state else {}
    body = model.provider.request(
        fields, model.system or "", [{"role": "user", "content": _HARMLESS}]
    )
    return Call(model, TEST_STEP, body)


def again(call: Call) -> Call:
    """A call that has been answered, as a test of whether the model still answers."""
    return Call(call.model, TEST_STEP, call.body)


def kind_of(call: Call) -> Kind:
    """A model that judges itself may accept a plain request, and refuse one with a schema."""
    return call.model.name, *sorted(call.body.keys() - {"system"})


def proofs(calls: Sequence[Call], proved: Container[Kind]) -> list[Call]:
    """A test call for each other kind among the calls. The first call is its own proof."""
    kinds = {kind_of(call): call for call in calls}
    return [harmless(call) for kind, call in [*kinds.items()][1:] if kind not in proved]
