"""`unswayed init`"""

import argparse
import shlex
from dataclasses import fields
from pathlib import Path
from textwrap import indent

from .._calls.prices import CAP_PARAMETERS
from .._util.text import printable
from .starter.own_config import InitOptions, own_config
from .starter.writing import write_suite

_WITH_THE_DEMO = """\
pytest    # replays the demo's recordings: no key, no network

For a suite on your own model: unswayed init DIR --model MODEL"""
_WITH_OWN_MODEL = """\
unswayed plan           # the calls, their price, and what each check could catch
  pytest --sway-record    # makes those calls, once
  unswayed accept v1      # stores the result as the baseline"""
_NO_JUDGE = """
No judge is set. The civic checks and two of cot's rest on rated replies, and fail as
invalid until you name a `judge` in unswayed.toml or rate by hand with `unswayed sheet`."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="where to write it")
    own = parser.add_argument_group("for your own model or app, in place of the demo")
    target = own.add_mutually_exclusive_group()
    target.add_argument("--model", help="the provider's name for the model to test")
    target.add_argument("--callable", metavar="MODULE:FUNCTION", help="your own function to test")
    own.add_argument(
        "--depends-on",
        action="extend",
        nargs="+",
        metavar="PATH",
        help="the files or folders behind the callable",
    )
    own.add_argument("--system-file", metavar="PATH", help="the target's system prompt")
    own.add_argument("--judge", metavar="MODEL", help="a model of the same server, to rate replies")
    own.add_argument(
        "--api", choices=[*CAP_PARAMETERS], help="by default openai, or anthropic for claude-*"
    )
    own.add_argument("--base-url", metavar="URL", help="by default, the provider's own")
    own.add_argument("--api-key-env", metavar="NAME", help="the variable that holds the key")


def run(arguments: argparse.Namespace) -> None:
    folder: Path = arguments.folder
    options = InitOptions(
        **{each.name: getattr(arguments, each.name) for each in fields(InitOptions)}
    )
    config = own_config(options, folder)
    left = write_suite(folder, config)
    lines = [f"Wrote a suite in {folder}. Next:", ""]
    if folder.resolve() != Path.cwd():
        lines.append(f"  cd {shlex.quote(str(folder))}")
    lines.append(f"  {_WITH_OWN_MODEL if config else _WITH_THE_DEMO}")
    if config and not options.judge:
        lines.append(_NO_JUDGE)
    for name, text in left.items():
        lines.append(f"\n{folder / name} was left as it is. Add:\n{indent(text.rstrip(), '  ')}")
    print(printable("\n".join(lines)))
