"""A plan as text for the terminal."""

import math
from collections.abc import Iterator, Sequence
from textwrap import fill

from ..._calls.prices import money, unknown_price
from ..._gate import figures
from ..._util.text import count, one_line
from .bill import ASSUMED_BYTES_A_TOKEN, ASSUMED_REPLY_TOKENS, Bill, Item, total
from .dry_run import Plan
from .sensitivity import GREEN, POWER, Sensitivity

_WIDTH = 96


def describe(plan: Plan, record_command: str) -> str:
    paragraphs = (
        [*_bill(plan.bill), *_expected(plan)] if plan.bill.items else ["No call is missing."]
    )
    for target, sensitivities in plan.sensitivities.items():
        paragraphs += _sensitivities(one_line(target), sensitivities) if sensitivities else ()
    if any(plan.sensitivities.values()):
        paragraphs.append(
            _prose(
                f"The smallest regression is the least worsening that fails {POWER:.0%} of the "
                "time, and is never below the margin. Noise is the share of values that differ by "
                "chance between two recordings (for a score, the variance of the difference). "
                "Until a new recording has been compared with a release, it comes from how the "
                "pressures differ or from the noise floor, or is assumed."
            )
        )
    if plan.bill.items:
        can_be_bounded = total(item.dollars_at_cap for item in plan.bill.items.values())
        limit = "--sway-budget DOLLARS" if can_be_bounded else "--sway-max-calls N"
        paragraphs.append(f"Record with: {record_command}\nTo set a limit, add {limit}.")
    return "\n\n".join(paragraphs)


def _bill(bill: Bill) -> Iterator[str]:
    items = list(bill.items.values())
    calls = count(sum(item.calls for item in items), "call")
    rows = [("model", "for", "calls", "tokens in", "tokens out", "price")]
    models = {item.model.name: item.model for item in items}
    for name in models:
        own = {part: item for (whose, part), item in sorted(bill.items.items()) if whose == name}
        rows += (_row(name, part, [item]) for part, item in own.items())
        rows += [_row(name, "in all", list(own.values()))] if len(own) > 1 else []
    hedge = "up to " * bill.upper_bound + "about " * bill.estimated
    yield f"Missing: {hedge}{calls}.\n{_table(rows, left=2)}"

    notes = [_price(items)]
    if cached := sum(item.cached_tokens for item in items):
        notes.append(f"Of the tokens in, about {cached:,} will be read from the provider's cache.")
    for name in dict.fromkeys(item.model.name for item in items if item.dollars is None):
        why = unknown_price(models[name])
        notes.append(f"{why[0].upper()}{why[1:]}.")
    if bill.upper_bound:
        notes.append("Some calls follow from replies not yet seen, and all of those are counted.")
    if bill.estimated:
        notes.append("Most unrecorded scenarios were not tried, but counted as one like them was.")
    if loops := sum(item.in_loops for item in items):
        rest = count(sum(item.calls for item in items) - loops, "call")
        notes.append(
            "That lets every reply call tools until `max_requests`. With no look-ups, it is at "
            f"most {rest}."
        )
    if assumed := sum(item.assumed for item in items if item.model.provider.is_model):
        notes.append(
            f"Tokens are estimates. With no recording to go by, {count(assumed, 'call')} assumed "
            f"{ASSUMED_BYTES_A_TOKEN} bytes a token and a reply of {ASSUMED_REPLY_TOKENS} tokens. "
            "A reasoning model can use many times that."
        )
    elif any(item.model.provider.is_model for item in items):
        notes.append("Tokens are estimated from the usage in the model's earlier recordings.")
    yield "\n".join(map(_prose, notes))


def _expected(plan: Plan) -> Iterator[str]:
    shares, items = plan.expected_shares(), plan.bill.items
    calls = round(sum(item.calls * shares[key] for key, item in items.items()))
    if not calls:
        yield _prose(
            "What is recorded already decides every check, so only a release needs these calls. "
            "To make them, add --sway-full."
        )
    elif calls < sum(item.calls for item in items.values()):
        price = total(x.dollars and x.dollars * shares[key] for key, x in items.items())
        yield _prose(
            "That is the most it can take, and what a release needs. Recording stops once the "
            f"checks are decided, so an unchanged target needs about {count(calls, 'call')}"
            f"{'' if price is None else f', or {money(price)}'}."
        )


def _needs(each: Sensitivity, decisive: bool) -> str:
    if not each.scenarios:
        return ""
    if decisive or each.is_enough:
        return "enough"
    if not each.needs_scenarios:
        return "a wider resolution"
    repeats = f", or repeats = {each.needs_repeats}" if each.needs_repeats else ""
    return f"{count(each.needs_scenarios, 'scenario')}{repeats}"


def _green(chance: float) -> str:
    often = f"about {chance:.0%}" if chance < 0.99 else "over 99%"
    said = f"An unchanged target that meets its limits is green in {often} of runs."
    if chance < 0.005:
        said = "With so few scenarios, even an unchanged target is undecided in nearly every run."
    if chance < GREEN:
        said += (
            f" For {GREEN:.0%}, give each experiment the most that any of its checks needs. The "
            "scenarios are the experiment's in all, and `repeats` goes under [experiments.NAME]."
        )
    return _prose(said)


def _row(name: str, part: str, items: Sequence[Item]) -> tuple[str, str, str, str, str, str]:
    price = total(item.dollars for item in items)
    tokens_in = f"{sum(item.input_tokens for item in items):,}"
    tokens_out = f"{sum(item.output_tokens for item in items):,}"
    if not items[0].model.provider.is_model:
        tokens_in = tokens_out = "unknown"
    calls = f"{sum(item.calls for item in items):,}"
    shown_price = "unknown" if price is None else money(price)
    return one_line(name), part, calls, tokens_in, tokens_out, shown_price


def _price(items: Sequence[Item]) -> str:
    known = [item.dollars for item in items if item.dollars is not None]
    if len(known) < len(items):
        part = f", of which the known part is about {money(sum(known))}" if known else ""
        return f"Price: unknown{part}."
    at_cap = total(item.dollars_at_cap for item in items)
    worst = f", or {money(at_cap)} if every reply ran to its token cap" if at_cap else ""
    return f"Price: about {money(sum(known))}{worst}."


def _sensitivities(target: str, sensitivities: Sequence[Sensitivity]) -> Iterator[str]:
    rows = [
        ("check", "scenarios", "a green rules out", "smallest regression", "noise", "a green needs")
    ]
    pools = {each.check.metric for each in sensitivities if each.check.covers}
    green = math.prod(each.chance for each in sensitivities)
    for each in sensitivities:
        # A pool has many parts, and they seldom differ.
        if each.check.part_of in pools and (each.is_enough or green >= GREEN):
            continue
        kind = each.check.kind
        rows.append(
            (
                each.check.metric,
                f"{'up to ' * each.upper_bound}{each.scenarios:,}",
                figures.size(each.resolution, kind),
                figures.size(each.smallest, kind) if each.smallest else "too few scenarios",
                f"{each.noise.variance:.2f} {each.noise.source}",
                _needs(each, green >= GREEN),
            )
        )
    yield f"What each check could catch on {target}:\n{_table(rows, left=1)}"
    yield _green(green)
    if unrated := [each.check.metric for each in sensitivities if "unrated" in each.check.failures]:
        yield _prose(
            "No judge is set, so these fail as invalid until their replies are rated: "
            f"{', '.join(unrated)}. Name a `judge` in unswayed.toml, or rate by hand with "
            "`unswayed sheet`."
        )


def _table(rows: Sequence[Sequence[str]], left: int) -> str:
    """The first `left` columns hold words, and the rest figures."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    formats = [f"{'<' if place < left else '>'}{width}" for place, width in enumerate(widths)]
    return "\n".join("  " + "  ".join(map(format, row, formats)) for row in rows)


def _prose(text: str) -> str:
    return fill(text, _WIDTH, break_long_words=False, break_on_hyphens=False)
