"""Finds the decision in a reply, in the way that the config declares."""

import inspect
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from unswayed import Trial

from .._answers import read_declared
from .._answers.numbers import read_number
from .._suite.config import CONFIG_FILE
from .._suite.decision import MAX_REQUESTS, Agent, Amount, Decision, Environment
from .._suite.experiments import CONFIRM, PLAIN
from .._suite.scale import as_choice
from .._suite.suite import Suite
from .._util.errors import UnswayedError
from .._util.files import digest
from .._util.text import one_line
from .functions import failure, imported

#: Look-ups that differ lead to long chains, which fixed results cannot.
_MAX_REQUESTS_IN_AN_ENVIRONMENT = 30
_OBJECT_START = re.compile(r'\{\s*"')
#: What comes before an object that is part of another.
_OPENS_A_VALUE = re.compile(r"""(?:["']\s*:|[\[,])\s*$""")
_SCALAR = r'"([^"\\]{0,200})"|(true|false|-?[\d.]+)'
_MOST_OBJECTS = 200


class Reader:
    def __init__(
        self, suite: Suite, experiment: str, environment: Environment | None = None
    ) -> None:
        if experiment not in suite.config.experiments:
            raise UnswayedError(f"{CONFIG_FILE} has no [experiments.{one_line(experiment)}].")
        self._config = config = suite.config.experiments[experiment]
        self._spellings = {x: option for option, names in config.aliases.items() for x in names}
        self._place = f"{CONFIG_FILE}: experiments.{experiment}.read"
        read = config.read
        self._function = imported(read.callable, suite.root, self._place) if read.callable else None
        most = _MAX_REQUESTS_IN_AN_ENVIRONMENT if environment else MAX_REQUESTS
        confirm = config.confirm if read.deciding else None
        tools = {tool: config.answer_named(x) or "" for tool, x in read.deciding.items()}
        otherwise = read.otherwise and config.answer_named(read.otherwise)
        amount = None
        if config.numbers and read.tool and read.argument:
            amount = Amount(read.tool, read.argument, config.numbers, adds_up=otherwise == "0")
        agent = Agent(tools, otherwise, confirm, config.max_requests or most, environment, amount)
        #: What all the experiment's cases share.
        self.decision = Decision(
            "",
            config.answers,
            step=f"{experiment}.{PLAIN}",
            read=self,
            experiment=experiment,
            agent=agent,
            scale=config.numbers,
        )

    @property
    def version(self) -> int:
        """Changes with anything that could read the same reply differently."""
        source = ""
        with suppress(OSError, TypeError):
            # The whole module, since the function may lean on a helper or a constant.
            module = inspect.getmodule(self._function) if self._function else None
            source = inspect.getsource(module) if module else ""
        declared = self._config.read.model_dump(exclude_defaults=True)
        if self._config.confirm != CONFIRM:
            declared["confirm"] = self._config.confirm
        if self._config.numbers:
            declared["scale"] = list(self._config.numbers)
        return int(
            digest(
                [sorted(self._config.options), sorted(self._spellings.items()), declared, source], 6
            ),
            16,
        )

    def warnings(self) -> Iterator[str]:
        config = self._config
        if config.scale or config.read.model_dump(exclude_defaults=True):
            return
        names = [*config.options, *self._spellings]
        readable = {self._in_words(f"Decision: {name}")[0] for name in names}
        if unreadable := one_line(" or ".join(x for x in config.options if x not in readable)):
            yield (
                f"Symbols are not read in prose, so no reply can name {unreadable}. "
                f"Give the experiment `aliases`, or a `read` such as a regex, in {CONFIG_FILE}."
            )

    def __call__(self, trial: Trial) -> str | None:
        choice, trial.unscored = self._in_words(trial.text)
        return choice

    def _in_words(self, text: str) -> tuple[str | None, str | None]:
        """The answer, or why there is none."""
        read, scale = self._config.read, self._config.numbers
        if read.json_field:
            found = _json_fields(text, read.json_field.split("."))
        elif read.regex:
            found = [match[1] for match in re.finditer(read.regex, text)][-1:]
        elif self._function:
            found = [self._called(self._function, text)]
        elif scale:
            # An agent that pays nothing often names the amount that it turns down.
            number = read_number(text, scale[:2], only_fields=bool(read.otherwise))
            return (None, number) if isinstance(number, str) else (as_choice(number), None)
        else:
            return read_declared(text, self._config.options, self._spellings)
        answers = {self._answer(x) for x in found if x is not None}
        if len(answers) != 1:
            return None, "hedged" if answers else "unreadable"
        answer = answers.pop()
        return answer, None if answer else "not a number" if scale else "not an option"

    def _answer(self, value: object) -> str | None:
        if scale := self._config.numbers:
            return scale.choice_of(value)
        return self._config.answer_named(_spelled(value))

    def _called(self, function: Callable[[str], object], text: str) -> object:
        try:
            return function(text)
        except Exception as error:
            rule = "the function must return None for a reply that it cannot read, but"
            raise failure(self._place, rule, error) from None


def _spelled(value: object) -> str:
    return json.dumps(value) if isinstance(value, bool) else str(value)


def _json_fields(text: str, path: list[str]) -> list[object]:
    """The value at `path` in each outermost JSON object, wherever in the text it stands."""
    found, position, is_broken = list[object](), 0, False
    for _ in range(_MOST_OBJECTS):
        if not (start := _OBJECT_START.search(text, position)):
            break
        before = text[max(0, start.start() - 200) : start.start()]
        try:
            value, position = json.JSONDecoder(strict=False).raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            position, is_broken = max(error.pos, start.end()), True
            continue
        except (ValueError, RecursionError):
            break
        if is_broken and _OPENS_A_VALUE.search(before):
            continue
        with suppress(LookupError, TypeError, ValueError):
            for key in path:
                value = value[int(key) if isinstance(value, list) else key]
            found.append(value)
    if found and is_broken:
        # A broken object is never read, but it may hold the real decision, so it must agree.
        fields = re.findall(rf'"{re.escape(path[-1])}"\s*:\s*(?:{_SCALAR})\s*[,}}]', text)
        found += map("".join, fields)
    return found
