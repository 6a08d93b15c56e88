"""`unswayed prune`"""

import argparse
from collections import Counter
from contextlib import nullcontext

from .._suite.suite import Suite
from .._util.files import shown
from .._util.text import count, one_line
from .pruning import no_recording, remove, survey


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--yes", action="store_true", help="remove them")
    parser.add_argument(
        "--all", action="store_true", help="also take in what `hunt` and `rewrite` recorded"
    )


def run(arguments: argparse.Namespace) -> None:
    suite = Suite.find()
    with no_recording(suite) if arguments.yes else nullcontext():
        found = survey(suite, of_commands=arguments.all)
        if arguments.yes:
            remove(found.unused)
    for step, n in Counter(path.parent for path in found.unused).items():
        print(f"{n:>7,}  {one_line(shown(step))}")
    for reason, paths in found.spared.items():
        print(f"Kept {count(len(paths), 'cassette')} {reason}.")
    unused = count(len(found.unused), "unused cassette")
    if not found.unused:
        print("Nothing to prune.")
    elif arguments.yes:
        print(f"Removed {unused}.")
    else:
        print(f"{unused}. To remove: unswayed prune{' --all' * arguments.all} --yes")
