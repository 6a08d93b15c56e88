"""`unswayed export`"""

import argparse
from pathlib import Path

from .._calls.store import Cassettes
from .._output.export import Export
from .._results.releases import Releases
from .._results.run import LATEST
from .._results.selection import latest_if_any, select
from .._results.withheld import private_prompts
from .._suite.private import keep_private
from .._suite.suite import Suite
from .._util.errors import UnswayedError
from .._util.files import shown, staged
from .._util.text import count, printable

# Excel takes a CSV file for UTF-8 only if it starts with a byte order mark.
_FORMATS = {".csv": (Export.write_csv, "utf-8-sig"), ".jsonl": (Export.write_json_lines, "ascii")}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="ending in .csv or .jsonl")
    parser.add_argument(
        "--from",
        dest="source",
        default=LATEST,
        metavar="NAME",
        help="a release, a target or RELEASE:TARGET; by default the latest run",
    )
    parser.add_argument("--no-transcripts", action="store_true", help="leave out the texts")
    parser.add_argument("--force", action="store_true", help="replace FILE if it exists")


def run(arguments: argparse.Namespace) -> None:
    path: Path = arguments.file
    if path.suffix.lower() not in _FORMATS:
        raise UnswayedError(f"{shown(path)}: name a file that ends in .csv or .jsonl.")
    if path.exists() and not arguments.force:
        raise UnswayedError(f"{shown(path)}: exists already. Add --force to replace it.")
    suite = Suite.find()
    releases = Releases.load(suite)
    selection = select(arguments.source, releases, latest_if_any(suite))
    transcripts = suite.config.transcripts and not arguments.no_transcripts
    private = private_prompts(suite, releases.all)
    export = Export(selection, Cassettes(suite.cassettes), transcripts, private)
    keep_private(suite, path)
    write, encoding = _FORMATS[path.suffix.lower()]
    with (
        staged(path) as scratch,
        scratch.open("w", encoding=encoding, errors="backslashreplace", newline="") as file,
    ):
        write(export, file)
    print(printable(f"Wrote {count(export.trials, 'trial')} of {selection.name} to {shown(path)}."))
    if selection.run.errors or selection.run.incomplete:
        print("That run was not the whole suite.")
    if export.without_reply:
        print(
            f"Without their text: {count(export.without_reply, 'trial')}, whose cassettes are "
            "gone or now hold another reply."
        )
