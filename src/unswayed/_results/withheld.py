"""What is kept out of a run's files: prompts, errors that may quote a case, and private text."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from .._calls.model import Model
from .._calls.secrets import Excerpts
from .._suite.prompts import Prompts
from .._suite.suite import Suite
from .._util.errors import UnswayedError
from .._util.files import digest
from .run import Release, Run

PRIVATE_PROMPT = "[private system prompt]"
_PLACE = re.compile(r"[\w./\\-]+\.[a-z]{2,6}(:[\w\[\]]+)?: ")


def without_quotes(error: str) -> str:
    """Only the file and line of an error, since any message could quote what stands there."""
    place = match[0] if (match := _PLACE.match(error)) else ""
    return f"{place}pytest's output has an error, which is left out here as transcripts are off."


def private_prompts(suite: Suite, releases: Iterable[Release]) -> Excerpts | None:
    """For blanking what was stored before `private_system` was set. None if no model has it."""
    names = [name for name, config in suite.config.models.items() if config.private_system]
    if not names:
        return None
    models = (
        x for release in releases for info in release.targets.values() for x in info.cast.values()
    )
    texts = [x.snapshot["system"] for x in models]
    for name in names:
        with suppress(UnswayedError):  # A model that is not run may lack its file.
            texts.append(Model.load(suite, name).private_system)
    return Excerpts("\n".join(dict.fromkeys(filter(None, texts))))


def without_prompts(run: Run) -> Run:
    """A copy, with a digest in place of each model's settings and each template."""
    targets = {
        name: replace(
            info, cast={k: replace(x, snapshot=_bare(x.snapshot)) for k, x in info.cast.items()}
        )
        for name, info in run.targets.items()
    }
    experiments = [
        replace(each, prompts={name: _withheld(text) for name, text in each.prompts.items()})
        for each in run.experiments
    ]
    return replace(run, targets=targets, experiments=experiments)


def with_prompts(run: Run, suite: Suite) -> Run:
    """Puts back what the suite still has unchanged. If it lacks anything, the run is stale."""
    for stored in (x for info in run.targets.values() for x in info.cast.values()):
        with suppress(UnswayedError):
            if "withheld" in stored.snapshot:
                today = Model.load(suite, stored.name).snapshot()
                stored.snapshot = today if _bare(today) == stored.snapshot else stored.snapshot
    prompts = Prompts(suite.prompts)
    for result in run.experiments:
        for name, text in result.prompts.items():
            with suppress(UnswayedError):
                if text == _withheld(prompts.template(name)):
                    result.prompts[name] = prompts.template(name)
    return run


def _bare(snapshot: dict[str, Any]) -> dict[str, Any]:
    """Any parameter or tool can hold a prompt, so only what names the model stays."""
    config = {k: x for k, x in snapshot["config"].items() if k in ("api", "model", "callable")}
    return {"config": config, "system": None, "files": {}, "withheld": digest(snapshot)}


def _withheld(text: str) -> str:
    return f"[withheld {digest(text)}]"
