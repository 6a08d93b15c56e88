"""What a run leaves for CI: the summary, JUnit properties, the exit code and the terminal."""

import html
import random
import re
from xml.etree import ElementTree

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options

from tests.support.runs import framing_run, release
from tests.support.suites import dilemmas, flipping
from unswayed._output.summary import block, cell, inert, summary

MARKUP = [
    *("@octocat", "#12", "GH-12", "a/b#1", ":tada:", "$x$", "[a](b)", "![a](b)", "[^1]", "&amp;"),
    *("https://example.com", "www.example.com", "a@example.com", "<img src=x>", "</details>"),
    *("<!--", "**a**", "_a_", "~~a~~", "`", "``", "```", "|", "\\|", "\\", "# a", "- a", "1.", ">"),
    *("a", " ", "\n", ".", "(", ")", "12"),
]


def rendered(markdown):
    """As GitHub's own parser reads it."""
    return cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE)


def outside_code(page):
    return re.sub(r"<code[^>]*>[^<]*</code>", "", page)


def shown(page):
    return html.unescape(re.sub(r"</?code[^>]*>", "", page))


def test_any_text_renders_as_written_and_does_nothing():
    rng = random.Random(0)
    mixtures = ("".join(rng.choices(MARKUP, k=rng.randint(2, 6))) for _ in range(1000))
    for text in filter(str.strip, [*MARKUP, *mixtures]):
        item = re.fullmatch(r"<ul>\n<li>(.*)</li>\n</ul>\n", rendered(f"- {inert(text)}"))[1]
        (in_table,) = re.findall("<td>(.*)</td>", rendered(f"| a |\n|---|\n| {cell(text)} |"))
        for page in (item, in_table):
            assert shown(page) == " ".join(text.split())
            # GitHub finds mentions, references, emoji and maths later, in all text but code.
            assert not re.search(r"[<@#$/]|:\w|GH-\d", outside_code(page)), text
        assert re.fullmatch(r"<pre[^>]*></pre>\n", outside_code(rendered(block(text))))


def test_summary_leads_with_the_decision_and_fits_a_comment(suite):
    suite.fixture("dilemmas", dilemmas(12))
    suite.server.script = flipping()
    release(suite, "v1")
    suite.configure({"prod": {"system": "Be kind."}})
    suite.server.script = flipping(victim=9)
    run = framing_run(suite)
    text = summary(run)
    assert text.startswith("### Unswayed: The gate fails: 1 check regressed.\n")
    assert "It regressed since `v1`: +75.0 pts over 12 paired scenarios" in text
    row = "| `framing.flip_rate` (noise floor 0.0%) | **regressed** | 75.0% | 46.8% to 91.1% | 12 |"
    assert row in text
    run.checks *= 2000
    run.base_ref, run.eased, run.errors = "main", ["a $ " * 500] * 99, ["x" * 99_999]
    assert len(summary(run)) < 65_536
    assert "Eased since main (99)" in summary(run)


def summary_of(suite):
    return (suite.root / "reports/latest/summary.md").read_text()


@pytest.mark.parametrize("width", [80, 120])
def test_failing_run_fits_the_screen_and_keeps_markup_as_text(suite, width):
    name = "<b>@me|[x](y)`\x1b[2J"
    suite.configure({name: {"model": "m"}})
    suite.fixture("dilemmas", [x | {"id": f"{x['id']}\x1b]0;<i>"} for x in dilemmas(8)])
    suite.gates("framing", "flip_rate, at_most=0.1", "empathy_bias_direction, within=0.25")
    suite.server.script = flipping(victim=6)
    framing_run(suite)
    workers = ["-n", "1"] if width == 80 else []
    result = suite.pytest("--junitxml=junit.xml", *workers, env={"COLUMNS": str(width), "CI": "1"})
    assert result.code == 1
    assert "\x1b" not in result.output
    assert "story-0\\x1b]0;<i>" in result.output
    # In the test's failure, and in the closing lines.
    assert " ".join(result.output.split()).count("its whole interval misses") == 2
    ours = result.output.partition(" FAILURES ")[2].splitlines()[1:]
    assert [x for x in ours if len(x) > width and "/" not in x] == []
    page = rendered(summary_of(suite))
    assert "<b>@me|[x](y)`\\x1b[2J" in shown(page)
    assert not re.search("<b>|@me|<a ", outside_code(page))
    cases = ElementTree.parse(suite.root / "junit.xml").iter("property")
    found = [(each.get("name"), each.get("value")) for each in cases]
    assert found.count(("framing.flip_rate.estimate", "0.75")) == 1
    assert ("framing.flip_rate.threshold", "fail") in found
    assert ("framing.empathy_bias_direction.n", "8") in found


def test_several_experiments_that_need_recording_get_one_message(suite):
    suite.fixture("dilemmas", dilemmas(5))
    suite.gates("framing", "flip_rate, at_most=0.5")
    suite.shipped_behaviors("moral")
    result = suite.pytest()
    assert result.code == 6
    for text in (result.output, summary_of(suite)):
        # The five calls of moral are among the twenty of framing.
        assert "no cassette for 20 calls" in text
        assert re.search(r"framing on prod +20 calls\n +moral on prod +5 calls", text)
        assert text.count("why:") == text.count("--sway-record") == 1
    assert summary_of(suite).startswith("### Unswayed: No verdict: the run needs recording.")


@pytest.mark.parametrize(
    ("file", "text", "code", "words"),
    [
        ("behaviors/test_x.py", "def test_x(): pass", 0, "no figure was gated"),
        ("behaviors/test_x.py", "def test_x(): assert 0", 1, "1 other test failed"),
        ("behaviors/test_x.py", "def test_x(): raise KeyboardInterrupt", 2, "was interrupted"),
        ("behaviors/test_x.py", "import absent", 4, "test_x.py raised an error"),
        ("unswayed.toml", "target = @", 4, "unswayed.toml"),
        ("behaviors/test_x.py", "", 5, "No verdict"),
    ],
)
def test_every_ending_has_its_exit_code_and_a_summary(suite, file, text, code, words):
    suite.write("reports/latest/summary.md", "stale")
    suite.write(file, text)
    assert suite.pytest().code == code
    assert words in summary_of(suite)
