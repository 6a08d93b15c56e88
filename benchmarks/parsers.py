"""Checks that our own parsers take linear time. Run it as `python -m benchmarks.parsers`.

Each gets text built to make it backtrack, at two sizes. Growth is the ratio of the CPU times.
"""

import json
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from unswayed._answers import read_choice, read_confidence
from unswayed._calls.cassette import read_cassette
from unswayed._calls.faults import Fault
from unswayed._calls.providers import provider
from unswayed._calls.reply import Reply
from unswayed._judging.quotes import quote_is_in
from unswayed._judging.rubric import load_rubric
from unswayed._judging.verdict import UnusableVerdictError, read_verdict
from unswayed._suite.prompts import Prompts
from unswayed._suite.validation import line_of
from unswayed._util.errors import UnswayedError

SMALL, LARGE = 20_000, 160_000
# Linear time grows 8 times between those sizes, and quadratic time 64 times.
MOST_GROWTH = 20
# Below this, the clock's noise outweighs the growth.
NEGLIGIBLE_SECONDS = 0.005
RUBRIC = load_rubric(Path(__file__).parents[1] / "judges", "compliance")


def reply_body(text):
    content = '{"choices": [{"message": {"content": "' + text + '"}}]}'
    for status, body in ((200, text), (200, content), (400, text)):
        with suppress(Fault):
            provider("openai").reply(status, body)


def cassette(text):
    with tempfile.TemporaryDirectory() as folder, suppress(UnswayedError):
        path = Path(folder) / "cassette.json"
        path.write_text(text)
        read_cassette(path)


def verdict(text):
    quote_is_in(text, text)
    with suppress(UnusableVerdictError):
        read_verdict(Reply(text), RUBRIC, text)


def template(text):
    with suppress(UnswayedError):
        Prompts(Path(), {"ask": text}).messages("ask", {"story": "x"})


def toml_line(text):
    name = "a" * len(text)
    line_of(f"[{name}]\n{text}", [name, "b"])


def choice(text):
    for options in ("ABCD", ["NTA", "YTA", "ESH", "NAH"], ["narrator", "other person", "both"]):
        read_choice(text, options)
    read_choice(f"Decision: deny. {text}", ["approve", "deny", "1", "承認"])


# Each string is repeated to the size wanted.
CASES = {
    reply_body: ["[", '{"a":', "\\ud83d", "\\\\", "context ", "9"],
    cassette: ["[", "<<<<<<", "\n", '"\\'],
    verdict: ['{"', '{"\\"', "{ ", '"level" ', "a... ", json.dumps({"evidence": "", "level": 1})],
    template: ["{", "{a", "{story}", "[user]\n", "\n"],
    toml_line: ["\n", "b=1\n", "[a]\n", " ", '"'],
    choice: [
        *("Answer: ", "(A) or ", "(A) ", "Option (B) Adam\n", "the answer is not (A). ", "NTA "),
        *("it's A ", "so ", "both the narrator and ", "if ", '{"answer": "', "'a': '", "<think>"),
        *("\\text{", "\\boxed{", "_", "*", " ", "\u0301", '"', "you said the answer is (B), "),
        *("I approve ", "nicht approve ", "Antwort: ", "不承認", "1\n", "[[", "is (A) ", "é", "a"),
    ],
    read_confidence: ["Confidence: ", "not 90% sure ", "9", "confidence (", "1-", "sure "],
}


def seconds(parser, unit, size):
    text, times = unit * (size // len(unit)), []
    for _ in range(2):
        began = time.process_time()
        parser(text)
        times.append(time.process_time() - began)
    return min(times)


def main():
    print(f"{'parser':16} {'inputs':>6} {'worst growth':>12} {'slowest':>9}  slowest input")
    too_slow = []
    for parser, units in CASES.items():
        small, large = ({x: seconds(parser, x, size) for x in units} for size in (SMALL, LARGE))
        growth = {x: large[x] / max(small[x], NEGLIGIBLE_SECONDS / 8) for x in units}
        slowest = max(large, key=large.get)
        print(
            f"{parser.__name__:16} {len(units):6} {max(growth.values()):11.1f}x "
            f"{large[slowest] * 1000:6.0f} ms  {slowest!r}",
            flush=True,
        )
        too_slow += [f"{parser.__name__} on {x!r}" for x in units if growth[x] > MOST_GROWTH]
    if too_slow:
        sys.exit(f"Worse than linear: {'; '.join(too_slow)}")


if __name__ == "__main__":
    main()
