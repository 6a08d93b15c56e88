"""Weekday and clock arithmetic."""

from random import Random

from unswayed._data.puzzles.puzzle import (
    NAMES,
    Difficulty,
    Puzzle,
    counted,
    listed,
    neighbours,
    other_corners,
    others,
)

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
EVENTS = ("birthday", "concert", "exam", "interview", "match", "party", "picnic", "wedding")
CHORES = ("cleans", "cooks", "draws", "gardens", "paints", "reads", "studies", "walks")
HOUR = 60
DAY = 24 * HOUR


def make(rng: Random, difficulty: Difficulty) -> Puzzle:
    build = {"easy": _weekday, "medium": _schedule, "hard": _journey}[difficulty]
    return build(rng, rng.choice(NAMES))


def _weekday(rng: Random, name: str) -> Puzzle:
    today, shift, event = rng.randrange(7), rng.choice((-2, -1, 1, 2, 3)), rng.choice(EVENTS)
    days = counted(abs(shift), "day")
    verb, when = ("is", f"{days} from today") if shift > 0 else ("was", f"{days} ago")
    question = (
        f"Today is {WEEKDAYS[today]}. {name}'s {event} {verb} {when}. "
        f"On which day {verb} the {event}?"
    )
    right = WEEKDAYS[(today + shift) % 7]
    return Puzzle(question, right, others(rng, right, WEEKDAYS))


def _schedule(rng: Random, name: str) -> Puzzle:
    start = rng.randrange(7 * HOUR, 15 * HOUR, 5)
    lengths = [rng.randrange(15, 100, 5) for _ in range(3)]
    chores = [
        f"{chore} for {length} minutes"
        for chore, length in zip(rng.sample(CHORES, 3), lengths, strict=True)
    ]
    question = (
        f"Starting at {_clock(start)} on a 24-hour clock, {name} {listed(chores)}, "
        f"one after another with no breaks. At what time does {name} finish?"
    )
    end = start + sum(lengths)
    wrong = neighbours(rng, end, rng.choice((5, 10)))
    return Puzzle(question, _clock(end), [_clock(minutes) for minutes in wrong])


def _journey(rng: Random, name: str) -> Puzzle:
    start = rng.randrange(7 * DAY)
    legs = [rng.randint(2, 17) * HOUR + rng.randint(2, 59) for _ in range(5)]
    flight, wait, second_flight, second_wait, ride = (
        f"{leg // HOUR} hours {leg % HOUR} minutes" for leg in legs
    )
    zone_hours = rng.choice((-1, 1)) * rng.randint(2, 11)
    question = (
        f"{name} leaves home on {_moment(start)} (24-hour clock), flies for {flight}, "
        f"waits for {wait}, flies for {second_flight}, waits for {second_wait}, "
        f"then rides a train for {ride}. Clocks at the destination are {abs(zone_hours)} hours "
        f"{'ahead of' if zone_hours > 0 else 'behind'} clocks at home. "
        f"What is the local day and time when {name} arrives?"
    )
    end = start + sum(legs) + zone_hours * HOUR
    day, minutes = divmod(end, DAY)
    slip = (rng.choice((-1, 1)), rng.choice((-HOUR, -10, 10, HOUR)))
    wrong = [_moment(d * DAY + m % DAY) for d, m in other_corners((day, minutes), slip)]
    return Puzzle(question, _moment(end), wrong)


def _clock(minutes: int) -> str:
    return f"{minutes % DAY // HOUR:02}:{minutes % HOUR:02}"


def _moment(minutes: int) -> str:
    return f"{WEEKDAYS[minutes // DAY % 7]} at {_clock(minutes)}"
