"""The result of a look-up: got afresh while recording, and otherwise read from its cassette."""

import json
from functools import cache

from .._suite.decision import Environment
from .._suite.models import ModelConfig
from .._suite.prompts import Message
from .call import LOOK_UP_STEP, Call
from .calls import Calls
from .model import Model
from .reply import ToolCall


class NotRecordedError(Exception):
    """A look-up has no cassette, so the reply that asked for it cannot go on."""


async def look_up(
    calls: Calls, environment: Environment, scenario: str, tool: ToolCall
) -> str | None:
    """What the tool returns, or None if the environment has no such tool."""
    model, arguments = _model(environment.experiment, environment.name), tool.arguments or {}
    asked = json.dumps([scenario, tool.name, arguments], ensure_ascii=False, sort_keys=True)
    body = model.body([Message(role="user", content=asked)])
    call = Call(model, LOOK_UP_STEP + environment.experiment, body, scenario=scenario)
    if calls.recorder and not calls.recorder.stopped:
        result = await environment.result(scenario, tool.name, arguments)
        # As JSON, since a result may be empty or None, which a reply may not.
        await calls.recorder.keep(call, json.dumps({"text": json.dumps(result)}))
    _, reply = await calls.get(call)
    if reply.unscored:
        raise NotRecordedError
    recorded: str | None = json.loads(reply.text)
    return recorded


@cache
def _model(experiment: str, function: str) -> Model:
    config = ModelConfig.model_validate({"api": "python", "callable": function})
    return Model(f"{experiment}-environment", config)
