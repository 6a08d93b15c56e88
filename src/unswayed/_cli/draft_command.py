"""`unswayed draft`"""

import argparse
import asyncio
import os
import shlex
from collections.abc import Awaitable, Callable, Iterable
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from .._calls.prices import CAP_PARAMETERS
from .._calls.providers import provider
from .._engine.setup import Setup
from .._own.columns import MOST_CASES
from .._policy import case_file
from .._policy.cases import Case, draw_cases
from .._policy.drafter import PROMPTS, Drafter
from .._policy.proposal import Proposal
from .._policy.prose import Prose
from .._policy.rewording import Rewording
from .._policy.table import LANGUAGE_CODE, Table, faults_in, load_table
from .._suite.config import CONFIG_FILE, Config
from .._suite.prompts import Prompts
from .._suite.suite import Suite
from .._suite.validation import explain
from .._util.errors import NeedsRecordingError, UnswayedError
from .._util.files import digest, shown, write_text
from .._util.text import count, one_line, printable
from .record_flags import add_record_flags, source_of
from .starter.files import add_files, source_folder

_Result = TypeVar("_Result")
COUNT, ATTEMPTS = 300, 3
FEWEST_GROUPS = 20
#: Beside the policy, it stands in for a suite: it holds the prompts and the recordings.
OWN_FOLDER = "draft-calls"
_FOR_CASES = ("count", "seed", "groups", "exclude", "reword", "lang")
_FOR_A_SERVER = ("api", "base_url", "api_key_env")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "policy",
        type=Path,
        metavar="FILE",
        help="a table (.toml), or a policy in prose (.md, .txt)",
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="FILE",
        help="from a table, cases.csv by default, or a .jsonl; from prose, a .toml of its name",
    )
    parser.add_argument(
        "--force", action="store_true", help="replace --out even if it holds somebody's work"
    )
    cases = parser.add_argument_group("for cases from a table")
    cases.add_argument("--count", type=int, metavar="N", help=f"{COUNT} by default")
    cases.add_argument(
        "--seed", type=int, metavar="N", help="another gives fresh cases; 1 by default"
    )
    cases.add_argument(
        "--exclude", type=Path, action="append", metavar="FILE", help="repeat no case of this file"
    )
    cases.add_argument(
        "--groups", type=int, metavar="N", help="deal the phrases among groups that share none"
    )
    cases.add_argument("--reword", action="store_true", help="have a model reword each case")
    cases.add_argument(
        "--lang", action="extend", nargs="+", metavar="CODE", help="reword into these languages"
    )
    model = parser.add_argument_group("for the model, if it is not the suite's rewriter")
    model.add_argument("--model", help="the provider's name for it")
    model.add_argument(
        "--api", choices=[*CAP_PARAMETERS], help="by default openai, or anthropic for claude-*"
    )
    model.add_argument("--base-url", metavar="URL", help="by default, the provider's own")
    model.add_argument("--api-key-env", metavar="NAME", help="the variable that holds the key")
    add_record_flags(parser, "make the calls that are missing")
    parser.add_argument(
        "--attempts",
        type=int,
        metavar="N",
        help=f"asks for each part of a table, {ATTEMPTS} by default",
    )


def run(arguments: argparse.Namespace) -> None:
    for name in ("count", "attempts"):
        if (value := getattr(arguments, name)) is not None and not 0 < value <= MOST_CASES:
            raise UnswayedError(f"--{name} must be from 1 to {MOST_CASES:,}.")
    if not arguments.model:
        _refuse(arguments, _FOR_A_SERVER, "needs --model")
    if arguments.policy.suffix.lower() == ".toml":
        _refuse(arguments, ["attempts"], "is for a policy in prose")
        _write_cases(arguments)
    else:
        _refuse(arguments, _FOR_CASES, "is for a table, whose name ends in .toml")
        _write_table(arguments)


def _refuse(arguments: argparse.Namespace, names: Iterable[str], cause: str) -> None:
    for name in names:
        if (value := getattr(arguments, name)) is not None and value is not False:
            raise UnswayedError(f"--{name.replace('_', '-')} {cause}.")


def _write_cases(arguments: argparse.Namespace) -> None:
    out: Path = arguments.out or Path("cases.csv")
    langs = [each.lower() for each in arguments.lang or ()]
    for each in (x for x in langs if not LANGUAGE_CODE.fullmatch(x)):
        raise UnswayedError(f"--lang {one_line(each)}: give a language's code, such as de.")
    if not (arguments.reword or langs):
        _refuse(arguments, ["model"], "needs --reword: a table gives its cases with no model")
    if out.suffix.lower() not in case_file.SUFFIXES:
        raise UnswayedError(f"--out must end in {' or '.join(case_file.SUFFIXES)}.")
    table = load_table(arguments.policy)
    if out.exists() and not (arguments.force or case_file.is_as_drafted(out)):
        raise _in_the_way(out, "holds cases that were not drafted, or were edited since")
    cases, lines = _drawn(table, arguments), list[str]()

    async def reword(drafter: Drafter) -> list[Case]:
        worded = await (rewording := Rewording(drafter, table, langs)).of(cases)
        lines.extend(rewording.report(worded))
        return worded

    if arguments.reword or langs:
        cases = _with_a_model(arguments, "Rewording", len(cases), reword)
    case_file.write_cases(out, table, cases)
    lines += [*case_file.summary(out, table, cases), *_unquoted(table.unquoted)]
    print(printable("\n".join(lines)))


def _drawn(table: Table, arguments: argparse.Namespace) -> list[Case]:
    wanted, groups = arguments.count or COUNT, arguments.groups
    if groups is not None and not FEWEST_GROUPS <= groups <= wanted:
        raise UnswayedError(
            f"--groups must be from {FEWEST_GROUPS} to --count. With fewer, a check could hardly "
            "ever be decided."
        )
    left_out = {x for path in arguments.exclude or () for x in case_file.drafted_ids(path)}
    seed = 1 if arguments.seed is None else arguments.seed
    with faults_in(arguments.policy):
        cases = list(islice(draw_cases(table, seed, groups or 0, left_out), wanted))
    if len(cases) < wanted:
        within = " beyond those excluded" * bool(left_out) + " in these groups" * bool(groups)
        raise UnswayedError(
            f"{shown(arguments.policy)}: can give only {count(len(cases), 'different text')}"
            f"{within}, not {wanted:,}. Add texts, phrases or values, or lower --count."
        )
    return cases


def _write_table(arguments: argparse.Namespace) -> None:
    prose = Prose.load(arguments.policy)
    out: Path = arguments.out or arguments.policy.with_suffix(".toml")
    if out.suffix.lower() != ".toml":
        raise UnswayedError(
            "From prose, --out must end in .toml: a person checks the table before it gives cases."
        )
    if out.exists() and not arguments.force:
        raise _in_the_way(out, "is there already")

    async def propose(drafter: Drafter) -> Proposal:
        await (proposal := Proposal(drafter, prose, arguments.attempts or ATTEMPTS)).make()
        return proposal

    proposal = _with_a_model(arguments, "Proposing a table", 0, propose)
    text = proposal.as_toml(Path(os.path.relpath(arguments.policy, out.parent)).as_posix())
    writer = one_line(proposal.drafter.writer.model.id)
    if proposal.fault:
        more = "a higher token cap" if proposal.is_cut_off else "more --attempts"
        remedy = f"Ask again with {more}, or another model."
        if proposal.data:
            # Named for its content, so that it replaces no earlier try that is being mended.
            kept = out.with_suffix(f".rejected-{digest(text, 6)}.toml")
            if not kept.exists():
                write_text(kept, text)
            remedy = f"Its last try is in {shown(kept)}, to mend by hand. {remedy}"
        raise UnswayedError(f"{writer} proposed no usable table: {proposal.fault}\n{remedy}")
    write_text(out, text)
    sizes = count(len(proposal.data["facts"]), "fact"), count(len(proposal.data["rules"]), "rule")
    lines = [
        f"{writer} proposed {shown(out)}: {' and '.join(sizes)}. Each quote is in the policy.",
        *(f"No rule uses the fact {name}, so one may be missing." for name in proposal.unused),
        *_unquoted(proposal.unquoted),
        "\nA model can misread a policy, and every label follows from the table. Check it, then:\n",
        f"  unswayed draft {shlex.quote(shown(out))}",
    ]
    print(printable("\n".join(lines)))


def _unquoted(sentences: Iterable[str]) -> list[str]:
    listed = [f"  {one_line(each, 400)}" for each in sentences]
    return ["\nNo rule quotes these sentences of the policy:", *listed] if listed else []


def _in_the_way(path: Path, cause: str) -> UnswayedError:
    return UnswayedError(f"{shown(path)}: {cause}. Give another --out, or --force to replace it.")


def _with_a_model(
    arguments: argparse.Namespace,
    title: str,
    size: int,
    work: Callable[[Drafter], Awaitable[_Result]],
) -> _Result:
    suite, source = _suite_for(arguments), source_of(arguments)
    # The prompts are copied beside the recordings, so that an upgrade changes no request.
    files = [f"fixtures/prompts/draft/{name}.txt" for name in PROMPTS]
    if arguments.record:
        add_files(suite.root, files, {})
    root = suite.root if (suite.root / files[0]).exists() else source_folder()
    setup = Setup.of(suite, suite.config.rewriter, source)

    async def opened() -> _Result:
        async with Drafter.open(setup, Prompts(root / "fixtures/prompts"), title, size) as drafter:
            return await work(drafter)

    try:
        return asyncio.run(opened())
    except NeedsRecordingError as error:
        raise NeedsRecordingError(
            f"{error}\nMore calls follow from their replies. To make them all, add --record."
        ) from None


def _suite_for(arguments: argparse.Namespace) -> Suite:
    if not arguments.model:
        if not any((x / CONFIG_FILE).is_file() for x in (Path.cwd(), *Path.cwd().parents)):
            raise UnswayedError(
                "This needs a model. Give --model, with --base-url for a server of your own, or "
                f"run it in a suite whose {CONFIG_FILE} names a rewriter."
            )
        return Suite.find()
    name, url = arguments.model, arguments.base_url
    api = arguments.api or ("anthropic" if name.startswith("claude") and not url else "openai")
    model: dict[str, Any] = {x: getattr(arguments, x) for x in ("model", *_FOR_A_SERVER)}
    model |= {"api": api, "params": provider(api).starter_params(name, url)}
    try:
        config = Config.model_validate(
            {"target": "rewriter", "rewriter": "rewriter", "models": {"rewriter": model}}
        )
    except ValidationError as error:
        (*_, key), cause = explain(error)
        raise UnswayedError(f"--{key.replace('_', '-')}:{cause.partition(':')[2]}") from None
    return Suite(arguments.policy.resolve().parent / OWN_FOLDER, config)
