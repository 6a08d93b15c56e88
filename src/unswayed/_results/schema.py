"""The format of run.json and releases: what they store, and how an older file is read."""

from collections.abc import Callable
from dataclasses import is_dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

from pydantic import TypeAdapter

from .._util.files import check_format, damaged, load_json, staged
from .run import Run

_RUN = """format created exit_code checks targets strict errors incomplete other_failures base_ref
    eased to_review suite_digest judge_checks findings edit_tallies experiments other_pins"""

#: By class, the fields that are stored. No other reaches a file, so no story or reply does.
#: A key that is added needs a default, which older files then get.
KEYS = {
    "Run": _RUN,
    "Release": f"{_RUN} name sequence rebased",
    "TargetInfo": """cast baseline baseline_target takes_since_baseline replaced_replies
        passed_over left_out""",
    "ModelSnapshot": "name snapshot takes",
    "Check": """target metric estimate low high n unscored threshold regression outcome title kind
        limits beside since_allowed failures allowed allowed_in undecided notes examples test
        other_comparisons by noise needs decided_after""",
    "Needs": "scenarios repeats",
    "Limits": "at_least at_most margin unscored_at_most",
    "Threshold": "verdict",
    "Regression": """verdict change release low high p alpha improved before before_low before_high
        paired unpaired same_replies settled_by cause worst worse_within_margin confidence""",
    "ExperimentResult": """name title target scorer available origins warnings tallies matrices
        agreements usage prompts metrics scenarios pins""",
    "Metric": """name title kind bounds better estimate low high effect_size beside invalid
        conditions pooled lacking values unscored classes sources groups slice_of members""",
    "ScenarioResult": "id digest trials reference",
    "Trial": """condition choice unscored reference cue confidence cassette ratings
        thinking_is_summary read_by_model repeat""",
    "Rating": "rubric key level unscored by source kept quote_not_found second_level audit_level",
    "Tally": "asked unscored",
    "Matrix": "title rows columns counts",
    "Usage": "calls input_tokens output_tokens served_models first_recorded last_recorded takes",
    "Agreement": """rubric judge against n kappa disagreements required failure first_judge found
        warning""",
    "Disagreement": "id condition expected given",
    "Finding": "id target scenario edits status original edited",
    "EditTally": "target kind tried flipped findings",
}

#: Step N turns the data of format N into that of format N + 1. Append one; never edit one.
_MIGRATIONS: list[Callable[[dict[str, Any]], None]] = []
RUN_FORMAT = 1 + len(_MIGRATIONS)

_Stored = TypeVar("_Stored", bound=Run)


@cache
def adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _stored(kind: Any) -> Any:
    """`KEYS` as pydantic's `include` for a value of this type. True stands for all of it."""
    if is_dataclass(kind):
        hints = get_type_hints(kind)
        return {key: _stored(hints[key]) for key in KEYS[cast(type, kind).__name__].split()}
    inner = next((x for x in map(_stored, get_args(kind)) if x is not True), True)
    return {"__all__": inner} if inner is not True and get_origin(kind) in (list, dict) else inner


def save(run: Run, path: Path) -> None:
    kind: Any = type(run)
    content = adapter(kind).dump_json(run, indent=1, include=_stored(kind), exclude_defaults=True)
    with staged(path) as scratch, scratch.open("wb") as file:
        file.writelines([content, b"\n"])


def parse(text: str, kind: type[_Stored], path: Path | str) -> _Stored:
    try:
        # Unlike pydantic's parser, this keeps one copy of each id and value for all the metrics.
        data = load_json(text, parse_float=cache(float))
        check_format(data["format"], RUN_FORMAT, path)
        for migrate in _MIGRATIONS[data["format"] - 1 :]:
            migrate(data)
        stored: _Stored = adapter(cast(Any, kind)).validate_python(data | {"format": RUN_FORMAT})
    except (ValueError, LookupError, TypeError, RecursionError):
        raise damaged(path, text, "delete it") from None
    return stored
