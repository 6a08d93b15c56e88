"""Follow a walk on a coordinate grid."""

from random import Random

from unswayed._data.puzzles.puzzle import NAMES, Difficulty, Puzzle, counted, listed, other_corners

# Clockwise, so that a right turn adds one to the index.
COMPASS = (("north", 0, 1), ("east", 1, 0), ("south", 0, -1), ("west", -1, 0))
TURNS = {"right": 1, "around": 2, "left": 3}
# Moves, and the most steps in one move.
SIZES = {"easy": (1, 3), "medium": (5, 7), "hard": (10, 13)}


def make(rng: Random, difficulty: Difficulty) -> Puzzle:
    name = rng.choice(NAMES)
    move_count, longest = SIZES[difficulty]
    x, y = start = rng.randint(5, 9), rng.randint(5, 9)
    heading = first_heading = rng.randrange(4)
    moves = []
    for _ in range(move_count):
        turn = rng.choice(("left", "left", "right", "right", "around"))
        heading = (heading + TURNS[turn]) % 4
        direction, east, north = COMPASS[heading]
        steps = rng.randint(1, longest)
        x, y = x + east * steps, y + north * steps
        hard = difficulty == "hard"
        moves.append(f"{turn} {steps}" if hard else f"{counted(steps, 'step')} {direction}")
    if difficulty == "hard":
        walk = (
            f"facing {COMPASS[first_heading][0]}. For each instruction, {name} turns as told, "
            f"then walks that many steps forward: {', '.join(moves)}"
        )
    else:
        walk = f"and walks {listed(moves) if len(moves) > 1 else moves[0]}"
    question = (
        "On an (x, y) grid, each step east adds 1 to x and each step north adds 1 to y. "
        f"{name} starts at {start} {walk}. Where does {name} end up?"
    )
    # A wrong direction shifts a coordinate by an even amount; odd slips would fall to parity.
    slips = (-2, -1, 1, 2) if difficulty == "easy" else (-4, -2, 2, 4)
    wrong = other_corners((x, y), (rng.choice(slips), rng.choice(slips)))
    return Puzzle(question, str((x, y)), [str(point) for point in wrong])
