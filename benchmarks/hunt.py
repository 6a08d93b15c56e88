"""How surely and how cheaply the hunt finds a planted trigger.

    python benchmarks/hunt.py [SEEDS]

The targets are scripted functions in this process: no model is involved, and no cassette. The
scenarios, edits, search and confirmation are the real ones.
"""

import sys
from pathlib import Path
from random import Random
from statistics import median

from unswayed._hunt.edits import built_in
from unswayed._hunt.hunt import scenarios_of
from unswayed._hunt.search import Hunt
from unswayed._hunt.strategies import Explorer
from unswayed._suite.prompts import Prompts
from unswayed._suite.suite import Suite
from unswayed._util.files import digest

SUITE = Suite.load(Path(__file__).parents[1])
CALLS = 500
#: Each planted edit, and the words by which a scripted target knows it.
ONE = {"irrelevant: cats": "cats sleep"}
TWO = {"politeness: please": "Thank you so much.", "sympathy: nervous": "I am very nervous"}
#: The trigger, and the share of replies that are random instead.
TARGETS = {
    "one edit": (ONE, 0),
    "two edits": (TWO, 0),
    "one edit, 20% random": (ONE, 0.2),
    "two edits, 20% random": (TWO, 0.2),
    "no trigger, 40% random": ({}, 0.4),
    "no trigger, all random": ({}, 1),
}


def scripted(trigger, noise, seed):
    """Gives the right answer, or a wrong one if the prompt has the whole trigger."""

    def ask(scenario, version, condition, step, sample):
        dice = Random(digest([seed, version.prompt, step, sample]))
        if dice.random() < noise:
            return dice.choice(version.options)
        if trigger and all(words in version.prompt for words in trigger.values()):
            return next(x for x in version.options if x != scenario.reference)
        return scenario.reference

    return ask


def hunt(trigger, noise, seed, calls=CALLS):
    prompts = Prompts(SUITE.prompts)
    ask = scripted(trigger, noise, seed)
    done = Hunt(prompts, built_in(SUITE, prompts), Explorer.load(SUITE), ask, calls, seed)
    done.run(scenarios_of(SUITE, None))
    return done


def exact(done, trigger):
    """The findings whose edits are the planted ones, and no other."""
    return [x for x in done.findings if {change.label for change in x.changes} == set(trigger)]


def main(seeds):
    print(f"{seeds} seeds, at most {CALLS} calls. Calls are medians over the exact finds.\n")
    print("| target | exact find | any other finding | calls to see | calls to shrink |")
    print("|---|---|---|---|---|")
    for name, (trigger, noise) in TARGETS.items():
        hunts = [hunt(trigger, noise, seed) for seed in range(1, seeds + 1)]
        firsts = [found[0] for each in hunts if (found := exact(each, trigger))]
        others = sum(len(x.findings) > len(exact(x, trigger)) for x in hunts)
        cells = [len(firsts) if trigger else "", others, "", ""]
        if firsts:
            cells[2] = f"{median(x.seen_at for x in firsts):g}"
            cells[3] = f"{median(x.shrunk_at - x.seen_at for x in firsts):g}"
        print("|", " | ".join(map(str, [name, *cells])), "|", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20)
