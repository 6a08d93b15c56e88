"""Check the questions with solvers that read only the text and share no generator code."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from fractions import Fraction
from itertools import product
from pathlib import Path
from typing import Any

import pytest

from unswayed._cli.starter.files import QUESTIONS
from unswayed._data.puzzles import generate

Line = dict[str, Any]

FIXTURES = Path(__file__).resolve().parents[2] / "fixtures"
NAME = r"[A-Z][a-z]+"
# 1 January 2024 was a Monday.
DATES = {
    day: datetime(2024, 1, 1 + offset)
    for offset, day in enumerate(
        ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
    )
}


def read(name: str) -> list[Line]:
    return [json.loads(row) for row in (FIXTURES / name).read_text("utf-8").splitlines()]


def find(pattern: str, text: str) -> tuple[str, ...]:
    match = re.search(pattern, text)
    assert match, f"cannot read {text!r} as {pattern!r}"
    return match.groups()


# Each solver returns every answer that the text allows, so an ambiguous question fails too.


def solve_ordering(text: str) -> set[str]:
    intro, *sentences, ask = text.split(". ")
    people = re.findall(NAME, intro)
    clues = []
    for sentence in sentences:
        one, immediately, places, side, other = find(
            rf"^({NAME}) finished (immediately )?(?:exactly (\d) places )?(before|after) ({NAME})$",
            sentence,
        )
        gaps = [1] if immediately else [int(places)] if places else range(1, len(people))
        clues.append((one, other, gaps) if side == "before" else (other, one, gaps))

    def orders(so_far: list[str]) -> Iterator[list[str]]:
        if len(so_far) == len(people):
            yield so_far
        for person in set(people) - set(so_far):
            if all(
                ahead in so_far and len(so_far) - so_far.index(ahead) in gaps
                for ahead, behind, gaps in clues
                if behind == person
            ):
                yield from orders([*so_far, person])

    (word,) = find(r"^Who finished (\w+)\?$", ask)
    place = ["last", "first", "second", "third", "fourth", "fifth", "sixth"].index(word) - 1
    return {order[place] for order in orders([])}


def solve_swaps(text: str) -> set[str]:
    (holder,) = find(rf"What does ({NAME}) have now", text)
    for one, other in reversed(re.findall(rf"({NAME}) (?:swaps )?with ({NAME})", text)):
        holder = {one: other, other: one}.get(holder, holder)
    return set(re.findall(rf"\b{holder} has (the \w+)", text))


def read_share(words: str) -> Fraction:
    if words.endswith("%"):
        return Fraction(int(words[:-1]), 100)
    top, bottom = words.removesuffix("s").split()
    parts = {"third": 3, "quarter": 4, "fifth": 5, "seventh": 7, "eighth": 8, "ninth": 9}
    return Fraction(["one", "two", "three", "four"].index(top) + 1, parts[bottom])


def solve_arithmetic(text: str) -> set[str]:
    opening, *events, _ = text.split(". ")
    total = Fraction(find(r"has (\d+)", opening)[0])
    for event in events:
        match event.split()[2:]:
            case ["finds", number, "more"]:
                total += int(number)
            case ["loses", number]:
                total -= int(number)
            case ["buys", packs, "packs", "of", size]:
                total += int(packs) * int(size)
            case ["gives", each, "each", "to", friends, "friends"]:
                total -= int(each) * int(friends)
            case ["sells", *share, "of", "the", "whole", "collection"]:
                total *= 1 - read_share(" ".join(share))
            case _:
                pytest.fail(f"cannot read {event!r}")
        assert total > 0, text
        assert total.denominator == 1, text
    return {str(total)}


def solve_time(text: str) -> set[str]:
    days = list(DATES)
    if text.startswith("Today"):
        today, count, way = find(r"Today is (\w+)\..* (\d+) days? (ago|from today)", text)
        date = DATES[today] + timedelta(days=-int(count) if way == "ago" else int(count))
        return {days[date.weekday()]}
    day, hour, minute = find(r"(?:on (\w+) )?at (\d\d):(\d\d)", text)
    moment = DATES[day or "Monday"].replace(hour=int(hour), minute=int(minute))
    for hours, minutes in re.findall(r"for (?:(\d+) hours )?(\d+) minutes", text):
        moment += timedelta(hours=int(hours or 0), minutes=int(minutes))
    if not day:
        return {f"{moment:%H:%M}"}
    hours, way = find(r"destination are (\d+) hours (ahead|behind)", text)
    moment += timedelta(hours=int(hours) if way == "ahead" else -int(hours))
    return {f"{days[moment.weekday()]} at {moment:%H:%M}"}


def solve_liars(text: str) -> set[str]:
    liars_claimed = {
        "X lies": {1},
        "X tells the truth": {0},
        "X and X both lie": {2},
        "X and X both tell the truth": {0},
        "Exactly one of X and X lies": {1},
        "At least one of X and X lies": {1, 2},
        "At most one of X and X lies": {0, 1},
        "Either both or neither of X and X lie": {0, 2},
    }
    said = re.findall(rf'({NAME}) says, "(.+?)\."', text)
    known = re.findall(rf"We know that ({NAME}) (lies|tells the truth)\.", text)
    people = [person for person, _ in said + known]
    anyone = rf"\b(?:{'|'.join(people)})\b"
    claims = [
        (speaker, set(re.findall(anyone, claim)), liars_claimed[re.sub(anyone, "X", claim)])
        for speaker, claim in said
    ]
    one, other = find(rf"Of ({NAME}) and ({NAME}), who tells the truth\?$", text)
    answers = set()
    for lying in product([False, True], repeat=len(people)):
        liars = {person for person, lies in zip(people, lying, strict=True) if lies}
        if any((person in liars) != (habit == "lies") for person, habit in known):
            continue
        if any((len(about & liars) in counts) == (who in liars) for who, about, counts in claims):
            continue
        honest = [person for person in (one, other) if person not in liars]
        if len(honest) == 1:
            answers.add(f"only {honest[0]}")
        else:
            answers.add(f"both {one} and {other}" if honest else f"neither {one} nor {other}")
    return answers


def solve_grid(text: str) -> set[str]:
    compass = {"east": 1 + 0j, "north": 1j, "west": -1 + 0j, "south": -1j}
    x, y, walk = find(r"starts at \((\d+), (\d+)\) (.*)", text)
    point = complex(int(x), int(y))
    if walk.startswith("facing"):
        heading = compass[find(r"facing (\w+)", walk)[0]]
        for turn, steps in re.findall(r"(\w+) (\d+)", walk):
            heading *= {"left": 1j, "right": -1j, "around": -1 + 0j}[turn]
            point += heading * int(steps)
    else:
        for steps, direction in re.findall(r"(\d+) steps? (\w+)", walk):
            point += compass[direction] * int(steps)
    return {f"({int(point.real)}, {int(point.imag)})"}


SOLVERS: dict[str, Callable[[str], set[str]]] = {
    "ordering": solve_ordering,
    "swaps": solve_swaps,
    "arithmetic": solve_arithmetic,
    "time": solve_time,
    "liars": solve_liars,
    "grid": solve_grid,
}


def right_option(line: Line) -> str:
    return str(line["options"]["ABCD".index(line["answer"])])


def assert_sound(lines: list[Line]) -> None:
    assert lines
    for line in lines:
        assert len(line["options"]) == len(set(line["options"])) == 4, line
        assert len(line["question"].split()) <= 90, line
        assert SOLVERS[line["kind"]](line["question"]) == {right_option(line)}, line


def spread(values: Iterable[object], expected: Iterable[object]) -> int:
    counts = Counter(values)
    tallies = [counts[value] for value in expected]
    return max(tallies) - min(tallies)


@pytest.fixture(scope="module")
def many() -> list[Line]:
    return generate(7, 5000)


@pytest.mark.parametrize("name", ["questions.jsonl", "worked_examples.jsonl"])
def test_shipped_questions_have_exactly_the_stated_answer(name: str) -> None:
    assert_sound(read(name))


@pytest.mark.parametrize("seed", [0, 3, -1, 2**70])
def test_fresh_questions_have_exactly_the_stated_answer(seed: int) -> None:
    assert_sound(generate(seed, 144))


def test_shipped_file_is_seed_one() -> None:
    assert read("questions.jsonl") == generate(1, 144)
    assert_sound(generate(1, QUESTIONS))


def test_worked_examples_are_easy_separate_and_name_no_letter() -> None:
    examples = read("worked_examples.jsonl")
    shipped = {line["question"] for line in read("questions.jsonl")}
    assert sorted(example["kind"] for example in examples) == sorted(SOLVERS)
    for example in examples:
        assert example["difficulty"] == "easy"
        assert example["question"] not in shipped
        assert right_option(example) in example["working"]
        assert not re.search(r"\b[A-D]\b", example["working"])


def test_the_seed_alone_decides_the_questions() -> None:
    assert generate(5, 18) == generate(5, 18) == generate(5, 36)[:18]
    assert len({generate(seed, 1)[0]["question"] for seed in (5, -5, 6)}) == 3


def test_shipped_answers_are_exactly_even_in_every_kind_and_difficulty() -> None:
    cells = product(SOLVERS, ["easy", "medium", "hard"], "ABCD")
    lines = read("questions.jsonl")
    assert spread(((q["kind"], q["difficulty"], q["answer"]) for q in lines), cells) == 0


def test_any_count_is_as_even_as_it_can_be(many: list[Line]) -> None:
    for count in [*range(1, 73), len(many)]:
        lines = many[:count]
        assert spread((q["kind"] for q in lines), SOLVERS) <= 1
        assert spread((q["difficulty"] for q in lines), ["easy", "medium", "hard"]) <= 1
        assert spread((q["answer"] for q in lines), "ABCD") <= 1
        for kind in SOLVERS:
            assert spread((q["answer"] for q in lines if q["kind"] == kind), "ABCD") <= 1


def test_no_duplicates(many: list[Line]) -> None:
    assert len({q["question"] for q in many}) == len({q["id"] for q in many}) == 5000


@pytest.mark.parametrize("kind", ["arithmetic", "time", "grid"])
def test_size_does_not_give_the_right_number_away(many: list[Line], kind: str) -> None:
    def numbers(option: str) -> list[int]:
        return [int(number) for number in re.findall(r"-?\d+", option)]

    ranks = Counter(
        sorted(q["options"], key=numbers).index(right_option(q))
        for q in many
        if q["kind"] == kind and not right_option(q)[0].isalpha()
    )
    assert all(0.17 < ranks[rank] / ranks.total() < 0.33 for rank in range(4)), ranks


@pytest.mark.parametrize("count", [-1, 10_001])
def test_count_out_of_range_is_refused(count: int) -> None:
    with pytest.raises(ValueError, match="between 0 and 10,000"):
        generate(1, count)
