"""Before a recording: whether the target is still the one whose replies are stored."""

import secrets
from dataclasses import dataclass, field, replace

from .._util.errors import UnswayedError
from .._util.text import one_line
from .call import Call
from .file_facts import when_recording
from .model import Model
from .proofs import again, harmless
from .recorder import Recorder
from .takes import Takes
from .versions import STATED, UNKNOWN, Facts, Version, Versions

_NO_VERSION = "it has no version_url or version_env to show that it is unchanged"


@dataclass
class Freshness:
    """What one run has learnt of its targets."""

    #: By `Model.notes_key`, what each app said of itself, and the version that followed.
    _apps: dict[str, tuple[Facts, Version]] = field(default_factory=dict)
    #: By shelf, the model that every new reply must come from. It is "" until one has answered.
    served: dict[str, str] = field(default_factory=dict)

    async def today(self, model: Model, takes: Takes, recorder: Recorder) -> Model:
        """The model in the version that it has now, which the next replay will take too."""
        if model.provider.is_model:
            return await self._as_served(model, takes, recorder)
        if model.notes_key not in self._apps:
            await self._look_at(model, takes, recorder)
        return replace(model, version=self._apps[model.notes_key][1])

    async def still_is(self, model: Model, recorder: Recorder) -> bool:
        """Whether new calls would reach the version of an app that a release measured."""
        if model.provider.is_model:
            return True
        versions = Versions(recorder.cassettes.folder, model.notes_key)
        return _holding(model, versions, await recorder.facts(model)) == model.version

    async def require_no_redeploy(self, recorder: Recorder) -> None:
        for model in recorder.bought_from():
            then, version = self._apps.get(model.notes_key, ({}, model.version))
            if STATED in then and (now := await recorder.facts(model)) != then:
                # With two values for one fact, the version never holds again.
                Versions(recorder.cassettes.folder, model.notes_key).note(version, now)
                raise UnswayedError(
                    f"The version of {one_line(model.name)} changed during the recording, so its "
                    "replies are of two bots. The next recording asks afresh."
                )

    async def _look_at(self, model: Model, takes: Takes, recorder: Recorder) -> None:
        versions = Versions(recorder.cassettes.folder, model.notes_key)
        facts = await recorder.facts(model)
        version = _holding(model, versions, facts)
        if version != model.version:
            version = versions.switch_to(version)
        elif not versions.notes and (old := next(recorder.cassettes.made_by(model, takes), None)):
            # Its files were not noted when it was recorded. One call shows which it reads.
            await recorder.test(again(Call(model, "", old.request)))
        self._apps[model.notes_key] = facts, version

    async def _as_served(self, model: Model, takes: Takes, recorder: Recorder) -> Model:
        if model.config.router or self.served.get(model.shelf):
            return model

        def served(one: Model, its_takes: Takes) -> set[str]:
            recordings = recorder.cassettes.made_by(one, its_takes)
            return {each.reply.served_model for each in recordings} - {""}

        if not (before := served(model, takes)):
            self.served[model.shelf] = ""
            return model
        now = (await recorder.test(harmless(Call(model, "", model.body([]))))).served_model
        if before != {now}:
            versions = Versions(folder := recorder.cassettes.folder, model.notes_key)
            names = one_line(", ".join(sorted(before)))
            why = f"it is now served by {one_line(now) or 'an unnamed model'}, and was by {names}"
            earlier = (replace(model, version=x) for x in (*versions.newest_first(), Version()))
            alike = (x for x in earlier if served(x, Takes.load(folder, x)) == {now})
            version = next((x.version for x in alike), versions.new({"served": now}, why))
            model = replace(model, version=versions.switch_to(replace(version, why=why)))
        self.served[model.shelf] = now
        return model


def _holding(model: Model, versions: Versions, facts: Facts) -> Version:
    if facts.get(STATED) == UNKNOWN:
        return versions.new({STATED: secrets.token_hex(8)}, _NO_VERSION)
    noted = {name for each in versions.newest_first() for name in each.facts}
    return versions.current(when_recording(model.root, noted).get, facts)
