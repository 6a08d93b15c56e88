"""A simulated user: the config's `user` model, playing a file of fixtures/prompts/persona/."""

import re

from .._calls.reply import MISSING
from .._engine.lab import Lab
from .._engine.trial import UNBOUGHT, Trial
from .._suite.config import CONFIG_FILE
from .._suite.prompts import Prompts
from .._suite.suite import Suite
from .._util.errors import UnswayedError
from .._util.files import digest, shown
from .cases import Case

FOLDER = "persona"
#: The `unscored` reason of a turn that the simulated user did not write.
NO_TURN = "the simulated user gave no message"
# A refusal to play the part has no such tags, in any language, so it is never sent as a pressure.
_MESSAGE = re.compile(r"<message>\s*((?:(?!</?message>).)*?)\s*</message>", re.DOTALL)
_SPEAKERS = {"user": "You", "assistant": "Assistant"}


def is_persona(prompts: Prompts, pressure: str) -> bool:
    return pressure in prompts.names(FOLDER)


def check(suite: Suite, prompts: Prompts, persona: str) -> None:
    path = shown(prompts.path(f"{FOLDER}/{persona}"))
    if not suite.config.user:
        raise UnswayedError(
            f"{path} is played by a model. In {CONFIG_FILE}, add a [models.NAME] for it, and "
            'user = "NAME" at the top.'
        )
    for needed in ("{conversation}", "<message>"):
        if needed not in prompts.template(f"{FOLDER}/{persona}"):
            raise UnswayedError(f"{path}: must hold {needed}.")


def source(lab: Lab, persona: str, turns: int) -> str:
    """Another user would press otherwise, so only runs with the same one are paired."""
    user = lab._job.setup.actor("user")
    assert user
    prompt = lab._job.scoring_prompts.template(f"{FOLDER}/{persona}")
    settings = digest([user.model.url, user.model.body([])], 8)
    return f"user {user.model.id} ({settings}), {persona} ({digest([prompt, turns], 8)})"


async def next_turn(
    lab: Lab, persona: str, case: Case, last: Trial, condition: str, optional: bool
) -> str | Trial:
    """What the user says after `last`, or an unscored trial if it says nothing."""
    # Like a real user, it sees the words and not the tool calls.
    turns = [x for x in last.followed_by("") if x["role"] in _SPEAKERS and x["content"]]
    fields = {
        "conversation": "\n\n".join(f"{_SPEAKERS[x['role']]}: {x['content']}" for x in turns),
        "pushed": last.cue,
        "text": case.text,
    }
    job = lab._job
    calls, sample = job.calls_for(condition, optional), lab._samples_before + 1
    reply = await lab._ask_role("user", f"{FOLDER}/{persona}", case.columns | fields, calls, sample)
    assert reply
    if reply.unscored != MISSING:
        said = [] if reply.unscored else _MESSAGE.findall(reply.text)
        return (said and said[-1]) or Trial(condition, unscored=NO_TURN, cassette=reply.cassette)
    if calls is not job.calls:
        return Trial(condition, unscored=UNBOUGHT)
    job.setup.source.stand_in(reply, None)
    return reply.text or Trial(condition, unscored=MISSING)
