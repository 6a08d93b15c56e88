"""A simulated user: the config's `user` model, playing a file of fixtures/prompts/persona/."""

from .._suite.config import CONFIG_FILE
from .._suite.prompts import Prompts
from .._suite.suite import Suite
from .._util.errors import UnswayedError
from .._util.files import shown

FOLDER = "persona"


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
