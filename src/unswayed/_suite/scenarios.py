"""Scenarios: reading a fixture file, and choosing a sample of it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeVar

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError

from .._util.errors import UnswayedError
from .._util.files import check_format, digest, read_json_lines, shown
from .._util.spool import SpooledList
from .._util.text import one_line
from .validation import Strict, explain

FIXTURE_FORMAT = 1
_AS_KEYWORD = BeforeValidator(lambda v: (v.strip().lower() or None) if isinstance(v, str) else v)


class Scenario(Strict):
    """One line of a fixture file. Subclass it, with a pydantic field for each further key."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    #: Fields that describe a scenario but cannot change a reply or a score.
    notes: ClassVar[frozenset[str]] = frozenset()

    id: str = Field(min_length=1, max_length=200)
    source: str | None = None
    labelled_by: Annotated[Literal["people", "model", "solver"] | None, _AS_KEYWORD] = None

    #: From a line's `group`, unless the subclass has a field of that name.
    _group: str | None = None

    @property
    def reference(self) -> str | None:
        """The right answer or label, if any. Samples are stratified by it."""
        return None

    @property
    def _stratum(self) -> str:
        return self.reference or ""

    def _fields(self) -> dict[str, Any]:
        """What the report shows of it, and what a check can be sliced by."""
        fields = self.model_dump(mode="json", exclude_defaults=True)
        return fields | {"group": group} if (group := group_of(self)) else fields


_Scenario = TypeVar("_Scenario", bound=Scenario)


def group_of(scenario: Scenario) -> str | None:
    """Its `_group`, which as an attribute takes pydantic longer than to parse the scenario."""
    return (scenario.__pydantic_private__ or {}).get("_group")


def content_digest(scenario: Scenario) -> str:
    """Equal for two scenarios exactly when their results may be paired."""
    left_out = {"id", "source", "labelled_by", *scenario.notes}
    content = scenario.model_dump(mode="json", exclude=left_out, exclude_defaults=True)
    return digest(sorted(content.items()), 12)


def load_scenarios(path: Path, kind: type[_Scenario]) -> Sequence[_Scenario]:
    scenarios = SpooledList(scenario for _, scenario in numbered_scenarios(path, kind))
    if not scenarios:
        raise UnswayedError(f"{shown(path)}: holds no scenarios, so there is nothing to measure.")
    return scenarios


def numbered_scenarios(path: Path, kind: type[_Scenario]) -> Iterator[tuple[int, _Scenario]]:
    """Each scenario of a fixture file, with its line number."""
    first_seen: dict[str, int] = {}
    by_lower_case = {name.lower(): name for name in ("group", *kind.model_fields)}
    file, has_own_group = shown(path), "group" in kind.model_fields
    for number, row in read_json_lines(path):
        place = f"{file}:{number}"
        check_format(row.pop("format", None), FIXTURE_FORMAT, place)
        fields = {by_lower_case.get(key.strip().lower(), key): value for key, value in row.items()}
        if len(fields) < len(row):
            raise UnswayedError(f"{place}: two keys differ only in letter case or spacing.")
        group = None if has_own_group else fields.pop("group", None)
        try:
            scenario = kind.model_validate(fields)
        except ValidationError as error:
            raise UnswayedError(f"{place}: {explain(error, kind.model_fields)[1]}") from None
        if group is not None:
            scenario._group = str(group).strip() or None
        if first_seen.setdefault(scenario.id, number) != number:
            raise UnswayedError(
                f"{place}: the id {one_line(scenario.id)!r} is already used on line "
                f"{first_seen[scenario.id]}."
            )
        yield number, scenario


def sample(scenarios: Sequence[_Scenario], n: int) -> list[_Scenario]:
    """`n` scenarios in file order, with each reference in proportion.

    The choice goes by a hash of the id, so adding scenarios barely moves it.
    """
    strata: defaultdict[str, list[str]] = defaultdict(list)
    for scenario in scenarios:
        strata[scenario._stratum].append(scenario.id)
    ranked = sorted(
        ((position + 0.5) / len(ids), stratum, scenario_id)
        for stratum, ids in strata.items()
        for position, scenario_id in enumerate(sorted(ids, key=digest))
    )
    chosen = {scenario_id for *_, scenario_id in ranked[:n]}
    return [scenario for scenario in scenarios if scenario.id in chosen]


def in_shard(scenario: Scenario, index: int, shards: int) -> bool:
    """Whether shard `index` (from 1) of `shards` records this scenario."""
    return int(digest(scenario.id), 16) % shards == index - 1
