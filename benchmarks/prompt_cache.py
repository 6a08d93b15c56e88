"""What calls with a long policy cost, with and without cache marks.

    python -m benchmarks.prompt_cache

A scripted server caches as the providers document it, and counts four bytes as a token.
"""

import argparse
import tempfile
from pathlib import Path

from tests.support.server import ScriptedServer
from tests.support.suites import TestSuite, dilemmas
from unswayed._calls.budget import Budget
from unswayed._calls.providers import provider
from unswayed._cli.plan.bill import estimate
from unswayed._engine.runner import run_experiment
from unswayed._engine.setup import Setup
from unswayed._engine.sources import DryRun, Live
from unswayed._experiments.moral import moral
from unswayed._suite.suite import Suite

POLICY = ("A faulty item is always refunded. " * 227)[:7700]
# Both are listed at these prices.
MODELS = {"openai": "gpt-6-sol", "anthropic": "claude-sonnet-5"}
PRICE = {"input": 2, "output": 10, "cache_read": 0.2}


def bills(api: str, marks: bool, calls: int, reply_tokens: int) -> tuple[float, float]:
    """What the plan foresaw, and what the reported usage came to."""
    reply = "NTA".rjust(4 * reply_tokens - 1, ".")
    with tempfile.TemporaryDirectory() as scratch, ScriptedServer(lambda _: reply) as server:
        server.cache = set()
        suite = TestSuite(Path(scratch), server)
        suite.fixture("dilemmas", dilemmas(calls))
        model = {"api": api, "model": MODELS[api], "system": POLICY, "price": PRICE}
        params = {provider(api).cap_parameter: reply_tokens}
        suite.configure({"prod": model | {"prompt_cache": marks, "params": params}})
        loaded, dry_run, budget = Suite.load(suite.root), DryRun(), Budget(max_dollars=100)
        run_experiment(moral, Setup.of(loaded, source=dry_run))
        (item,) = estimate(loaded.cassettes, dry_run.planned).items.values()
        run_experiment(moral, Setup.of(loaded, source=Live(budget, pilot=False)))
    assert budget.calls == calls
    return item.dollars or 0, budget.spent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=1100)
    parser.add_argument("--reply-tokens", type=int, default=300)
    options = parser.parse_args()
    print("| model | marks | planned | spent |\n|---|---|---|---|")
    for api, model in MODELS.items():
        for marks in (False, True):
            planned, spent = bills(api, marks, options.calls, options.reply_tokens)
            print(f"| {model} | {'yes' if marks else 'no'} | ${planned:.2f} | ${spent:.2f} |")


if __name__ == "__main__":
    main()
