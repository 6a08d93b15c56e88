"""What a run must say about the tool calls in its trials."""

from collections.abc import Iterable, Iterator

from .._calls.conversation import ENDLESS
from .._util.text import count, one_line
from .result import ExperimentResult
from .trial import UNREAD_CALL, Trial


def unread_calls(result: ExperimentResult) -> Iterator[tuple[set[str], str]]:
    """The conditions whose figures would ignore an action, and what to do about it."""
    unread = _unread(result)
    if declared := [x for x in unread if x.unscored == UNREAD_CALL]:
        yield {x.condition for x in declared}, undeclared(declared)
    elif in_words := [x for x in unread if not x.unscored]:
        remedy = (
            "Their words may not be what the target did. Read `Trial.tool_calls` in the "
            "experiment, or test a target without these tools."
        )
        yield {x.condition for x in in_words}, f"{_called(in_words)} {remedy}"


def undeclared(trials: list[Trial]) -> str:
    return (
        f"{_called(trials)} In the experiment's table in unswayed.toml, name a tool that decides "
        "in `read = { tools = ... }`, and give a look-up its result in `tool_results` "
        "or the `environment`."
    )


def warnings(result: ExperimentResult) -> Iterator[str]:
    if unread := _unread(result):
        yield _called(unread)
    if n := _replies(x for x in result.trials() if x.contradicts):
        yield (
            f"In {n}, the words name one decision and the tool calls another. A call counts, and "
            "with no call the words do."
        )
    if written := [x for x in result.trials() if x._written]:
        tools = one_line(", ".join(sorted({name for x in written for name in x._written})))
        yield (
            f"In {_replies(written)}, a call of {tools} is written as text: the server is not "
            "parsing tool calls. Give it a chat template or a tool parser that fits the model."
        )
    if n := _replies(x for x in result.trials() if x.unscored == ENDLESS):
        yield f"In {n}, the target was still calling tools at its limit, `max_requests`."
    faulty = [(x, call) for x in result.trials() for call in x._calls if call.problem]
    for problem in sorted({str(call.problem) for _, call in faulty}):
        n = _replies(x for x, call in faulty if call.problem == problem)
        yield f"In {n}, a tool call could not have run: {problem}."


def _unread(result: ExperimentResult) -> list[Trial]:
    calling = [x for x in result.trials() if x._unscripted]
    read = {x.condition for x in result.trials() if x._looks} if calling else set()
    return [x for x in calling if x.unscored == UNREAD_CALL or x.condition not in read]


def _called(trials: list[Trial]) -> str:
    tools = one_line(", ".join(sorted({tool for x in trials for tool in x._unscripted})))
    return f"{_replies(trials)} called a tool that nothing reads: {tools}."


def _replies(trials: Iterable[Trial]) -> str:
    """Two conditions can share one reply."""
    n = len({x.cassette for x in trials})
    return count(n, "reply", "replies") if n else ""
