"""`unswayed hunt`"""

import argparse
import sys

from .._calls.budget import Budget
from .._engine.setup import Setup
from .._engine.sources import Live
from .._suite.suite import Suite
from .._util.files import read_text, shown
from .._util.text import count, one_line
from .starter.files import add_files, built_in_files


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--calls",
        type=int,
        required=True,
        metavar="N",
        help="the most calls to use, for search, shrinking and confirmation together",
    )
    parser.add_argument(
        "--record",
        "--sway-record",
        action="store_true",
        help="make the calls that have no cassette yet",
    )
    parser.add_argument("--target", metavar="NAME", help="by default, the config's target")
    parser.add_argument(
        "--seed", type=int, default=1, metavar="N", help="the same seed resumes a hunt (default 1)"
    )
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "--only", choices=["dilemmas", "questions"], help="by default, every scenario"
    )
    which.add_argument(
        "--experiment",
        dest="only",
        metavar="NAME",
        help="only the cases of this experiment of yours",
    )


def run(arguments: argparse.Namespace) -> None:
    from .._hunt.hunt import hunt
    from .._hunt.replay import counted

    budget = Budget(max_calls=arguments.calls)
    setup = Setup.of(Suite.find(), arguments.target, Live(budget) if arguments.record else None)
    # `init --cases` writes only what the experiment itself needs.
    own = setup.suite.config.experiments
    if own and arguments.record and not (setup.suite.prompts / "hunt").exists():
        phrases = (x for x in built_in_files(demo=False) if x.startswith("fixtures/prompts/hunt/"))
        add_files(setup.suite.root, phrases, {})
        print("Copied the hunt's phrases to fixtures/prompts/hunt/.")
    done, frozen = hunt(
        setup,
        arguments.calls,
        arguments.seed,
        arguments.only,
        lambda line: print(one_line(line), file=sys.stderr),
    )
    print(
        f"Used {count(done.used, 'call')} ({budget.calls:,} new) on "
        f"{count(len(done.screened), 'scenario')}, {sum(done.screened.values()):,} with a stable "
        f"answer. Fresh samples confirmed {len(frozen)} of "
        f"{count(len(done.candidates), 'candidate')}."
    )
    for path, found in frozen.items():
        print(f"\n{shown(path)}\n  edits:    {one_line('; '.join(found.edits))}")
        print(f"  original: {counted(found.confirmation.original)}")
        print(f"  edited:   {counted(found.confirmation.edited)}")
    if frozen:
        if not any(
            "replay_counterexample" in read_text(x) for x in setup.suite.behaviors.rglob("*.py")
        ):
            add_files(setup.suite.root, ["behaviors/test_counterexamples.py"], {})
        print("\nCommit them with their cassettes. `pytest -k counterexample` replays them.")
