"""The format of run.json and releases: what they store, and how an older file is read."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import is_dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, cast, get_args, get_origin, get_type_hints

from pydantic import TypeAdapter

from .._engine.metric import Metric, ValueSpool
from .._engine.result import ExperimentResult, ScenarioResult
from .._util.errors import UnswayedError
from .._util.files import check_format, damaged, load_json, shown, staged, write_durably
from .._util.spool import Spool
from .run import Release, Run

#: By class, the fields that are stored. No other reaches a file, so no story or reply does.
#: A key that is added needs a default, which older files then get.
KEYS = {
    "Run": """format created exit_code verdict headline checks targets strict errors next_step
        ways_out settlements incomplete other_failures base_ref eased to_review suite_digest
        judge_checks findings edit_tallies experiments other_pins plans where changed""",
    "Release": """format name sequence created default targets checks findings lineage rebased
        suite_digest values""",
    "Lineage": "anchors changed accepted_with dropped edited ancestors ancestor_ids",
    "Settlement": "target checks bill repeats samples models baseline",
    "Where": "target metric release column values cases before after rest_before rest_after words",
    "Changed": "target release baseline_target metric changes offer",
    "Change": "what old new",
    "Plan": "order repeats looks",
    "TargetInfo": """cast baseline baseline_target other_baselines takes_since_baseline
        replaced_replies extended left_out read_anew""",
    "ModelSnapshot": "name snapshot takes",
    "Check": """target metric estimate low high n unscored threshold regression outcome title kind
        limits beside since_allowed failures allowed allowed_in undecided notes examples test audit
        other_comparisons part_of by noise needs decided_after weight covers""",
    "Needs": "scenarios repeats",
    "Audit": """verdict rated estimate low high paired change change_low change_high more_ratings
        caught_in""",
    "Limits": "at_least at_most margin unscored_at_most resolution",
    "Threshold": "verdict",
    "Regression": """verdict change release low high p alpha improved before before_low before_high
        paired cases borrowed same_replies settled_by cause worst resolution worse_within_margin
        confidence paired_before""",
    "ExperimentResult": """name title target scorer available origins warnings tallies matrices
        agreements usage prompts files settings template metrics scenarios pins repeats unasked""",
    "Metric": """name title kind bounds better estimate low high effect_size beside invalid
        conditions pooled lacking values unscored partly_unscored partly_absent classes sources
        groups slice_of members given is_noise_floor parts parts_by""",
    "ScenarioResult": "id digest trials reference group",
    "Trial": """condition choice unscored reference cue confidence cassette ratings
        thinking_is_summary read_by_model repeat contradicts""",
    "Rating": "rubric key level unscored by source kept quote_not_found second_level audit_level",
    "Tally": "asked unscored",
    "Matrix": "title rows columns counts",
    "Usage": """calls input_tokens output_tokens served_models first_recorded last_recorded takes
        seconds timed_calls cache_read_tokens cache_write_tokens tiers""",
    "Agreement": """rubric judge against n kappa disagreements required failure first_judge found
        warning""",
    "Disagreement": "id condition expected given",
    "Finding": "id target scenario edits status original edited",
    "EditTally": "target kind tried flipped findings",
}

#: What a release's own file leaves to the file of its values, so that a reviewer can read it.
_ONLY_IN_VALUES = {
    "Check": "beside since_allowed other_comparisons undecided needs notes examples test covers",
    "Regression": """low high p alpha improved before before_low before_high paired cases
        borrowed same_replies settled_by cause worst resolution worse_within_margin confidence
        paired_before""",
    "Finding": "original edited",
}
#: The folder of those files, beside the releases.
VALUES = "values"

_BYTES_A_TRIAL = 500

RUN_FORMAT = 1
RELEASE_FORMAT = 3


def _set_the_run_apart(data: dict[str, Any]) -> None:
    """A release of format 1 is a whole run, with a name."""
    data["run"] = data | {"format": 1}
    for name, info in data["targets"].items():
        info.setdefault("baseline_target", name if info.get("baseline") else None)


def _keep(data: dict[str, Any]) -> None:
    """The next format only adds keys, which an older Unswayed would pass over and then drop."""


#: Step N turns a release of format N into one of format N + 1. Append one; never edit one.
_MIGRATIONS: list[Callable[[dict[str, Any]], None]] = [_set_the_run_apart, _keep]


@cache
def adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


@cache
def _stored(kind: Any, brief: bool = False) -> Any:
    """`KEYS` as pydantic's `include` for a value of this type. True stands for all of it."""
    if is_dataclass(kind):
        hints, name = get_type_hints(kind), cast(type, kind).__name__
        left_out = _ONLY_IN_VALUES.get(name, "").split() if brief else []
        return {x: _stored(hints[x], brief) for x in KEYS[name].split() if x not in left_out}
    inner = next((x for each in get_args(kind) if (x := _stored(each, brief)) is not True), True)
    return {"__all__": inner} if inner is not True and get_origin(kind) in (list, dict) else inner


def _dumped(value: Any, kind: Any, indent: int | None, include: Any = None) -> bytes:
    include = include or _stored(kind)
    return adapter(kind).dump_json(value, indent=indent, include=include, exclude_defaults=True)


def save_run(run: Run, path: Path) -> None:
    with staged(path) as scratch, scratch.open("wb") as file:
        file.writelines(_in_pieces(run))
        file.write(b"\n")


def _in_pieces(run: Run) -> Iterator[bytes]:
    """The JSON of a run, a little at a time, since the whole can take a fifth of its memory."""

    def opened(value: Any, kind: Any, *without: str) -> bytes:
        include = {key: x for key, x in _stored(kind).items() if key not in without}
        return _dumped(value, kind, 1, include).removesuffix(b"\n}")

    def items(key: bytes, pieces: Iterable[bytes]) -> Iterator[bytes]:
        """One list or mapping from several, each of which has its own brackets."""
        closing = b""
        for piece in pieces:
            yield b"," if closing else b',\n "%s": %s' % (key, piece[:1])
            yield piece[1:-2].replace(b"\n", b"\n ")
            closing = b"\n " + piece[-1:]
        yield closing

    yield opened(run, Run, "experiments")
    for place, result in enumerate(run.experiments):
        metrics = (_dumped(dict([x]), dict[str, Metric], 1) for x in result.metrics.items())
        rows = (result.scenarios[n : n + 1000] for n in range(0, len(result.scenarios), 1000))
        pieces = chain(
            [b"\n", opened(result, ExperimentResult, "metrics", "scenarios")],
            items(b"metrics", metrics),
            items(b"scenarios", (_dumped(x, list[ScenarioResult], 1) for x in rows)),
            [b"\n}"],
        )
        yield b"," if place else b',\n "experiments": ['
        yield from (piece.replace(b"\n", b"\n  ") for piece in pieces)
    yield b"\n ]\n}" if run.experiments else b"\n}"


def save_release(release: Release, path: Path) -> None:
    """The values go first, under a name of their own, so a kill leaves one whole release."""
    content, before = _dumped(release.run, Run, None), release.values
    release.values = f"{release.name}.{hashlib.sha256(content).hexdigest()[:12]}.json"
    write_durably(path.parent / VALUES / release.values, content, b"\n")
    include = _stored(Release, brief=True)
    data = adapter(Release).dump_python(
        release, mode="json", include=include, exclude_defaults=True
    )
    write_durably(path, _laid_out(data).encode(), b"\n")
    if before and before != release.values:
        values_path(path, before).unlink(missing_ok=True)


def values_path(release: Path, values: str) -> Path:
    return release.parent / VALUES / Path(values).name


def _laid_out(value: Any, depth: int = 0) -> str:
    """JSON with a line for each check, and for each setting of a target."""
    if isinstance(value, dict) and value and depth < 4:
        lines = [f"{json.dumps(key)}: {_laid_out(x, depth + 1)}" for key, x in value.items()]
    elif isinstance(value, list) and value and depth == 1:
        lines = [json.dumps(each, ensure_ascii=False) for each in value]
    else:
        return json.dumps(value, ensure_ascii=False)
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    body = ",\n".join(" " * (depth + 1) + line for line in lines)
    return f"{opening}\n{body}\n{' ' * depth}{closing}"


def _compacting() -> Callable[[dict[str, Any]], Any]:
    """Checks each scenario and metric as soon as it is parsed, so that only one copy is held."""
    spool, values, one_copy = Spool("trials", "fields"), ValueSpool(), cache(lambda text: text)

    def compacted(data: dict[str, Any]) -> Any:
        if "digest" in data and type(data.get("trials")) is list:
            # A model's parameters can be any JSON.
            with suppress(ValueError):
                row = adapter(ScenarioResult).validator.validate_python(data)
                row.reference = one_copy(row.reference)
                spool.take(row, _BYTES_A_TRIAL * len(row.trials))
                return row
        elif "bounds" in data and type(data.get("values")) is dict:
            with suppress(ValueError):
                metric = adapter(Metric).validator.validate_python(data)
                metric.classes = {x: one_copy(name) for x, name in metric.classes.items()}
                values.add(metric)
                return metric
        return data

    return compacted


@contextmanager
def _parsed(text: str, path: Path, newest: int, remedy: str) -> Iterator[dict[str, Any]]:
    try:
        # Unlike pydantic's parser, this keeps one copy of each id and value for all the metrics.
        data = load_json(text, parse_float=cache(float), object_hook=_compacting())
        check_format(data["format"], newest, path)
        yield data
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise damaged(path, text, remedy) from None


def parse_run(text: str, path: Path, remedy: str = "delete it") -> Run:
    with _parsed(text, path, RUN_FORMAT, remedy) as data:
        return cast(Run, adapter(Run).validate_python(data))


def parse_release(path: Path, read: Callable[[Path], str | None]) -> Release:
    """`read` gives a file's text, or None if there is no such file."""
    with _parsed(read(path) or "", path, RELEASE_FORMAT, "delete it") as data:
        for migrate in _MIGRATIONS[data["format"] - 1 :]:
            migrate(data)
        release: Release = adapter(Release).validate_python(data | {"format": RELEASE_FORMAT})
        if not release.values:
            run: Run = adapter(Run).validate_python(data["run"])
            return release.keep(lambda: run)
    values = values_path(path, release.values)

    def load() -> Run:
        if (text := read(values)) is None:
            raise UnswayedError(
                f"{shown(values)}: is missing, and holds the values of {shown(path)}. Restore it "
                "with `git restore`, or have whoever accepted the release commit it."
            )
        return parse_run(text, values, f"delete {shown(path)}")

    return release.keep(load)
