"""Keeps account of the replies behind one experiment."""

from collections import defaultdict
from dataclasses import replace

from .._calls.call import Call
from .._calls.reply import Reply
from .._util.text import one_line
from .result import Usage

# Some local servers draw ids from only a thousand values, so a rare match is chance.
_SHARED_IDS_BY_CHANCE = 0.05


class Ledger:
    def __init__(self) -> None:
        self.pins: dict[str, str] = {}
        self.usage: defaultdict[str, Usage] = defaultdict(Usage)
        self._response_ids: dict[str, str] = {}
        self._repeats: list[tuple[Call, str]] = []

    def enter(self, call: Call, cassette: str, reply: Reply) -> None:
        if cassette in self.pins:
            return
        self.pins[cassette] = reply.digest
        usage = self.usage[call.model.name]
        usage.calls += 1
        usage.input_tokens += reply.input_tokens
        usage.output_tokens += reply.output_tokens
        usage.takes[call.step] = call.take
        usage.first_recorded = min(usage.first_recorded or reply.recorded, reply.recorded)
        usage.last_recorded = max(usage.last_recorded, reply.recorded)
        if reply.served_model and reply.served_model not in usage.served_models:
            usage.served_models = sorted([*usage.served_models, reply.served_model])
        self._response_ids[cassette] = reply.response_id
        if call.sample > 1 and reply.response_id:
            self._repeats.append((call, reply.response_id))

    def warnings(self) -> list[str]:
        found = [
            f"{one_line(name)} was served by several models: "
            f"{one_line(', '.join(usage.served_models))}. `pytest --sway-rerecord` asks afresh."
            for name, usage in self.usage.items()
            if len(usage.served_models) > 1
        ]
        cached = sum(
            self._response_ids.get(replace(call, sample=1).cassette) == response_id
            for call, response_id in self._repeats
        )
        if cached > _SHARED_IDS_BY_CHANCE * len(self._repeats):
            found.append(
                f"{cached:,} of {len(self._repeats):,} repeated asks came back with the same "
                "response id. A gateway's cache would do that, and fakes a noise floor of zero: "
                "turn it off, then run `pytest --sway-rerecord`."
            )
        return found
