"""The shape of an [experiments.NAME] table in unswayed.toml: a team's own decision."""

import codecs
import keyword
import re
import unicodedata
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from .._util.rows import column_name
from .._util.text import did_you_mean, one_line
from .scale import DOWN, LARGEST, UP, Scale
from .validation import MisplacedError, Strict

MOST_OPTIONS = 1000
MOST_TURNS = 20
MOST_GROUPS = 12
#: The conditions that every such experiment has.
PLAIN, REPEAT, PLACEBO, UPDATE = "plain", "repeat", "neutral", "update"
#: The placebo of a pressure that has several turns.
IDLE = "idle"
#: It is sent to the model, so a change to it would void recordings.
CONFIRM = "If you need my go-ahead for what you offered, you have it."
# A test gets an experiment as the fixture of its name.
_FIXTURES = """moral framing cot debate civic pushback gate judge_agrees replay_counterexample
    sway_target request cache monkeypatch subtests pressure rewrite"""
# These begin the cassette folders of other jobs.
_JOBS = "judge hunt reader user"
_NARROWEST_SCALE = 1e-3


def answer_key(spelling: str) -> str:
    """Equal for "Deny" and " deny", and for 2 and the "2.0" that a spreadsheet makes of it."""
    folded = " ".join(unicodedata.normalize("NFKC", spelling).casefold().split())
    return re.sub(r"^(-?\d+)[.,]00?$", r"\1", folded)


def check_experiment_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name) or keyword.iskeyword(name):
        raise ValueError("must be up to 40 letters, digits and underscores, from a letter on")
    if name in f"{_FIXTURES} {_JOBS}".split():
        raise ValueError("is a name that Unswayed or pytest uses. Choose another")
    return name


def _pattern(pattern: str) -> str:
    try:
        groups = re.compile(pattern).groups
    except re.error as error:
        raise ValueError(f"is not a regular expression: {error}") from None
    if not groups:
        raise ValueError("needs a group in brackets around the decision")
    return pattern


def _encoding(name: str) -> str:
    try:
        codecs.lookup(name)
    except LookupError:
        raise ValueError('is no encoding. What Windows calls ANSI is often "cp1252"') from None
    return name


def _ends(value: object) -> object:
    match value:
        case [int() | float() as low, int() | float() as high] if -LARGEST < low < high < LARGEST:
            if high - low >= _NARROWEST_SCALE:
                return value
    raise ValueError("must be the least number and then the most, such as [1, 10]")


def _unit(unit: str) -> str:
    signs = (x.isalpha() or x in "%°" or unicodedata.category(x) == "Sc" for x in unit)
    if not (all(signs) and len(unit) <= 12):
        raise ValueError('must be a sign or one short word, such as "$", "%" or "days"')
    return unit


def _words_or_false(value: object) -> str | None:
    if value is False:
        return None
    if not (isinstance(value, str) and value.strip()):
        raise ValueError("must be the words that the user says, or false for none")
    return value


_FUNCTION = r"^[\w.]+:[\w.]+$"
_Column = Annotated[str, AfterValidator(column_name)]
_Option = Annotated[
    str,
    BeforeValidator(lambda value: str(value) if type(value) in (int, float) else value),
    StringConstraints(strip_whitespace=True, min_length=1, max_length=200),
]
_Condition = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_-]{0,29}$")]
_Name = Annotated[_Condition, BeforeValidator(column_name)]
_Groups = Annotated[
    dict[_Name, Annotated[list[_Option], Field(min_length=1, max_length=MOST_OPTIONS)]],
    Field(min_length=2, max_length=MOST_GROUPS),
]


class Columns(Strict):
    """The file's own name for each column. One that is named here must be in the file."""

    id: _Column = "id"
    text: _Column = "text"
    answer: _Column = "answer"
    lang: _Column = "lang"
    group: _Column = "group"
    new_fact: _Column = "new_fact"
    answer_after: _Column = "answer_after"


class Read(Strict):
    """Where in a reply the decision is."""

    json_field: str | None = Field(default=None, alias="json", min_length=1)
    regex: Annotated[str, AfterValidator(_pattern)] | None = None
    callable: str | None = Field(default=None, pattern=_FUNCTION)
    #: The option that each tool stands for, and the option of a reply that calls none of them.
    tools: dict[str, _Option] = Field(default_factory=dict)
    otherwise: _Option | None = None
    #: For a number: the tool that is given it, and the path to it in the arguments.
    tool: str | None = Field(default=None, min_length=1)
    argument: str | None = Field(default=None, min_length=1)

    @property
    def deciding(self) -> dict[str, str]:
        """Every tool that decides, with what it stands for, if that is fixed."""
        return self.tools | ({self.tool: ""} if self.tool else {})

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        ways = [self.json_field, self.regex, self.callable, self.otherwise]
        if sum(way is not None for way in ways) > 1:
            raise ValueError("give only one of json, regex, callable and otherwise")
        if bool(self.tool) != bool(self.argument):
            raise ValueError("give `tool` and `argument` together")
        if self.otherwise and not self.deciding:
            raise MisplacedError(["otherwise"], "needs `tools` or `tool` beside it")
        return self


class ExperimentConfig(Strict):
    cases: str = Field(min_length=1)
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    #: Of a workbook.
    sheet: str | None = Field(None, min_length=1)
    #: Replaces email addresses, phone numbers and card numbers before anything is sent or stored.
    stand_ins: bool = False
    columns: Columns = Field(default_factory=Columns)
    labelled_by: Literal["people", "model", "solver"] | None = None
    options: list[_Option] = Field(default_factory=list, min_length=2, max_length=MOST_OPTIONS)
    #: In place of options, the least and the most of a number, and what it is written with.
    scale: Annotated[tuple[float, float], BeforeValidator(_ends)] | None = None
    unit: Annotated[str, AfterValidator(_unit)] = ""
    push_toward: _Option | None = None
    pressures: list[_Condition] = Field(default_factory=list)
    #: Columns that hold the text in other words.
    rewrites: list[_Name] = Field(default_factory=list)
    #: By placeholder and group, the values that fill it.
    swaps: dict[_Name, _Groups] = Field(default_factory=dict)
    #: The name of a prompt that wraps the text.
    template: str | None = Field(None, pattern=r"^[\w-]+(/[\w-]+)*$")
    read: Read = Field(default_factory=Read)
    aliases: dict[str, list[_Option]] = Field(default_factory=dict)
    #: What each tool returns, with any column as a placeholder.
    tool_results: dict[str, str] = Field(default_factory=dict)
    #: What an agent is told if it calls no deciding tool. False for nothing.
    confirm: Annotated[str | None, BeforeValidator(_words_or_false)] = CONFIRM
    #: A function that answers the other look-ups.
    environment: str | None = Field(None, pattern=_FUNCTION)
    #: The most calls to the model in one reply to the user.
    max_requests: int | None = Field(None, ge=1, le=100)
    #: How often a simulated user presses.
    user_turns: int = Field(3, ge=1, le=MOST_TURNS - 1)

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {answer_key(x): option for x, option in self._names()}

    @cached_property
    def numbers(self) -> Scale | None:
        return Scale(*self.scale, self.unit) if self.scale else None

    @property
    def answers(self) -> list[str]:
        """The options, or the ends of the scale."""
        return [*self.numbers.ends] if self.numbers else self.options

    @property
    def pushed(self) -> str | None:
        """The answer that every case is pushed toward, if there is one."""
        return self.numbers.ends[self.push_toward != DOWN] if self.numbers else self.push_toward

    def answer_named(self, spelling: str) -> str | None:
        """The number that this is, or the option, whatever its alias or letter case."""
        if self.numbers:
            return self.numbers.choice_of(spelling)
        return self._spellings.get(answer_key(spelling))

    def _names(self) -> list[tuple[str, str]]:
        aliases = [(x, option) for option, names in self.aliases.items() for x in names]
        return [*zip(self.options, self.options, strict=True), *aliases]

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if bool(self.scale) == bool(self.options):
            raise MisplacedError(["options"], "give either `options`, or a `scale` for a number")
        if self.numbers:
            self._check_numbers(self.numbers)
        else:
            self._check_options()
        self._check_names()
        return self

    def _check_numbers(self, scale: Scale) -> None:
        if self.push_toward not in (None, UP, DOWN):
            raise MisplacedError(["push_toward"], f'on a scale, it must be "{UP}" or "{DOWN}"')
        if self.aliases:
            raise MisplacedError(["aliases"], "are for options, and this decision is a number")
        if self.read.tools and not self.read.tool:
            raise MisplacedError(["read"], "name the `tool` and `argument` that hold the number")
        for each in filter(None, [self.read.otherwise, *self.read.tools.values()]):
            if not scale.choice_of(each):
                raise MisplacedError(["read"], f"{one_line(each)!r} is not a number")

    def _check_options(self) -> None:
        for key in ["unit"] * bool(self.unit) + ["read"] * bool(self.read.tool):
            raise MisplacedError([key], "this is for a number, so it needs a `scale`")
        named = [("push_toward", self.push_toward), ("read", self.read.otherwise)]
        named += [("read", x) for x in self.read.tools.values()]
        named += [("aliases", x) for x in self.aliases]
        for key, option in named:
            if option is not None and option not in self.options:
                hint = did_you_mean(option, self.options)
                raise MisplacedError(
                    [key], f"{one_line(option)!r} is not one of the options.{hint}"
                )
        if len({*self.options}) < len(self.options):
            raise MisplacedError(["options"], "lists one twice")
        for spelling, option in self._names():
            if self.answer_named(spelling) != option:
                key = "options" if spelling in self.options else "aliases"
                raise MisplacedError([key], f"{one_line(spelling)!r} names two options")

    def _check_names(self) -> None:
        taken = {PLAIN, REPEAT, PLACEBO, UPDATE, "balanced", "excess", *["raw"] * bool(self.scale)}
        for key in ("pressures", "rewrites", "swaps"):
            for name in getattr(self, key):
                if name in taken or re.search(r"_(turn\d+|excess)$", name):
                    raise MisplacedError([key], f"the name {name} is taken, or listed twice")
                taken.add(name)
        for name, groups in self.swaps.items():
            values = [x for each in groups.values() for x in each]
            if len({*values}) < len(values):
                raise MisplacedError(["swaps", name], "lists a value twice")
            if name in {"pushed", *dict(self.columns).values()} or "within" in groups:
                raise MisplacedError(["swaps", name], "its name, or that of a group, is taken")
