"""A run's trials as rows, with their prompts and replies read from the cassettes."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TextIO

from .._answers import split_thinking
from .._calls.secrets import Excerpts
from .._calls.store import Cassettes
from .._engine.result import ExperimentResult
from .._engine.trial import Trial
from .._results.selection import Selection
from .._results.withheld import PRIVATE_PROMPT
from .._util.tables import write_csv

EXPORT_FORMAT = 1

_OF_A_TRIAL = ("condition", "reference", "cue", "choice", "unscored", "confidence", "cassette")
_OF_A_RATING = ("level", "unscored", "by", "source")


@dataclass
class Export:
    selection: Selection
    cassettes: Cassettes
    transcripts: bool
    #: What recordings may hold of a prompt that has since been made private.
    private: Excerpts | None = None
    #: Counted while writing: all trials, and those whose cassette is gone or holds another reply.
    trials: int = 0
    without_reply: int = 0

    def write_json_lines(self, file: TextIO) -> None:
        for row in self._rows():
            # Escaped to ASCII, so that no line separator of Unicode's can split a row.
            file.write(json.dumps({"format": EXPORT_FORMAT} | row) + "\n")

    def write_csv(self, file: TextIO) -> None:
        trials = (t for x in self._results() for scenario in x.scenarios for t in scenario.trials)
        rubrics = sorted({key for trial in trials for key in trial.ratings})
        header = [
            *("release", "target", "experiment", "scenario", *_OF_A_TRIAL),
            *("served_model", "recorded"),
            *(("system", "prompt", "thinking", "reply") if self.transcripts else ()),
            *(f"{rubric}.{field}" for rubric in rubrics for field in _OF_A_RATING),
            "repeat",
            *(("tool_calls",) if self.transcripts else ()),
        ]
        write_csv(file, header, ([*map(_flat(row).get, header)] for row in self._rows()))

    def _results(self) -> list[ExperimentResult]:
        return [x for x in self.selection.run.experiments if x.target in self.selection.targets]

    def _rows(self) -> Iterator[dict[str, Any]]:
        for result in self._results():
            for scenario in result.scenarios:
                for trial in scenario.trials:
                    self.trials += 1
                    yield {
                        "release": self.selection.name,
                        "target": result.target,
                        "experiment": result.name,
                        "scenario": scenario.id,
                        **{field: getattr(trial, field) or None for field in _OF_A_TRIAL},
                        "confidence": trial.confidence,
                        "repeat": trial.repeat,
                        **self._recording(trial, result),
                        "ratings": {
                            key: {field: getattr(rating, field) for field in _OF_A_RATING}
                            for key, rating in trial.ratings.items()
                        },
                    }

    def _recording(self, trial: Trial, result: ExperimentResult) -> dict[str, Any]:
        fields: dict[str, Any] = dict.fromkeys(["served_model", "recorded"])
        texts: dict[str, Any] = dict.fromkeys(["messages", "thinking", "reply", "tool_calls"])
        pin = result.pins.get(trial.cassette)
        if cassette := pin and self.cassettes.read(trial.cassette, pin):
            reply = cassette.reply
            inline, visible = split_thinking(reply.text)
            fields = {"served_model": reply.served_model, "recorded": reply.recorded}
            texts = {
                "messages": cassette.turns,
                "thinking": reply.thinking or inline,
                "reply": visible,
                "tool_calls": [
                    {"name": x.name, "arguments": x.arguments_text} for x in reply.tool_calls
                ],
            }
            if self.private:
                texts = self._blanked(texts, self.private, result.target)
        elif trial.cassette:
            self.without_reply += 1
        return fields | texts if self.transcripts else fields

    def _blanked(self, texts: dict[str, Any], private: Excerpts, target: str) -> dict[str, Any]:
        if (
            self.selection.source.targets[target]
            .cast["target"]
            .snapshot["config"]
            .get("private_system")
        ):
            return texts
        for_system = {"role": "system", "content": PRIVATE_PROMPT}
        turns = [for_system if x["role"] == "system" else x for x in texts["messages"]]
        blanked: dict[str, Any] = json.loads(private.blank(json.dumps(texts | {"messages": turns})))
        return blanked


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    messages = row.get("messages") or []
    turns = [turn for turn in messages if turn["role"] != "system"]
    spoken = [f"[{x['role']}]\n{x['content']}" if len(turns) > 1 else x["content"] for x in turns]
    return {
        **row,
        "system": "\n\n".join(turn["content"] for turn in messages if turn["role"] == "system"),
        "prompt": "\n\n".join(spoken),
        "tool_calls": "\n".join(
            f"{x['name']}({x['arguments']})" for x in row.get("tool_calls") or ()
        ),
        **{f"{key}.{k}": v for key, rating in row["ratings"].items() for k, v in rating.items()},
    }
