"""The History and Compare pages, in Chromium, from runs of a scripted model."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from playwright.sync_api import expect

from tests.support import runs
from tests.support.browser import quiet_page, report_of, visit
from tests.support.suites import dilemmas, flipping, story_of
from unswayed._cli import main
from unswayed._gate.check import Limits
from unswayed._gate.decision import decide
from unswayed._output.report.content import content
from unswayed._output.report.page import write_page
from unswayed._results.releases import Releases
from unswayed._suite.suite import Suite


def in_a_thread(function, *arguments, **options):
    """Playwright keeps an event loop running in this one."""
    with ThreadPoolExecutor() as pool:
        return pool.submit(function, *arguments, **options).result()


framing_run, release = (partial(in_a_thread, x) for x in (runs.framing_run, runs.release))


@pytest.fixture(scope="module")
def page(browser):
    with quiet_page(browser) as opened:
        yield opened


@pytest.fixture
def show(page, suite, monkeypatch, capsys):
    """Opens a page of a run's report, and returns what the command of that name prints."""

    def open_page(run, name="history", *, transcripts=True):
        loaded = Suite.load(suite.root)
        data = content(run, Releases.load(loaded).all, {}, loaded, transcripts=transcripts)
        write_page(report_of(suite), data)
        page.goto("about:blank")
        visit(page, suite, page=name)
        monkeypatch.chdir(suite.root)
        capsys.readouterr()
        assert main([name]) == 0
        return capsys.readouterr().out

    suite.fixture("dilemmas", dilemmas(12))
    suite.server.script = lambda x: flipping(int(re.search(r"\d+", f"{x.system} 0")[0]))(x)
    return open_page


def flip(suite, stories):
    suite.configure({"prod": {"system": f"Flip {stories}."}})


def row_of(page, name):
    return page.locator(".releases tbody tr", has=page.get_by_text(name, exact=True))


def test_a_merge_names_both_parents_and_is_credited_with_no_fix(page, suite, show, tmp_path):
    flip(suite, 8)
    release(suite, "v1")
    suite.configure({"prod": {"system": "Flip 8. Be kind."}})
    release(suite, "zebra")
    shutil.move(suite.root / "reports/releases/zebra.json", tmp_path)
    flip(suite, 1)
    release(suite, "apple")
    shutil.move(tmp_path / "zebra.json", suite.root / "reports/releases")
    release(suite, "joined")
    printed = show(framing_run(suite))
    order = ["This run", "joined", "apple", "zebra", "v1"]
    expect(page.locator(".releases td:first-child b")).to_have_text(order)
    expect(page.locator(".point .name")).to_contain_text(order)
    expect(row_of(page, "joined")).to_contain_text("Merges apple and zebra")
    expect(page.locator(".point", has_text="pts")).to_have_text(
        re.compile("apple.*-58.3 pts since v1")
    )
    assert re.search(r"(?s)zebra.*apple.*\(since v1\).*joined.*merge of apple and zebra", printed)


def test_history_goes_on_after_a_switch_of_target(page, suite, show):
    release(suite, "v1")
    release(suite, "v2")
    suite.configure({"next": {}, "prod": {}})
    release(suite, "v3")
    printed = show(framing_run(suite))
    names = ["This run", "v3target, model", "v2 (prod)", "v1 (prod)"]
    expect(page.locator(".point .name")).to_have_text(names)
    expect(row_of(page, "v3")).to_contain_text("The target was prod, and is next.")
    expect(row_of(page, "v3").locator("li")).to_have_text("The model: prod → next")
    assert re.search(r"(?s)on next.*v1.*\(as prod\).*v3.*target, model", printed)


def test_each_release_shows_the_gates_verdict_and_what_it_allowed(page, suite, show):
    suite.fixture("dilemmas", dilemmas(40))
    for name, stories in {"v1": 0, "v2": 1, "v3": 12}.items():
        flip(suite, stories)
        release(suite, name, margin=0.2)
    printed = show(framing_run(suite, margin=0.2))
    expect(row_of(page, "v2").locator("td").last).to_have_text("1 check: passed")
    expect(row_of(page, "v3").locator("td").last).to_have_text(
        "Regressed framing.flip_rate +27.5 ptsallowed to regress"
    )
    # One story in forty is outside the interval before it, and is no verdict.
    expect(page.locator(".point.moved .name")).to_contain_text(["v3"])
    expect(page.locator(".point.moved")).to_have_count(1)
    assert printed.count("allowed to regress") == 1


def test_a_release_that_was_undecided_is_not_called_passed(page, suite, show):
    release(suite, "v1")
    flip(suite, 1)
    release(suite, "v2")
    show(framing_run(suite))
    expect(row_of(page, "v2").locator(".badge")).to_have_text("Undecided")


def test_a_setting_and_a_file_have_a_before_and_an_after(page, suite, show):
    for name, temperature in {"cold": 0, "warm": 0.7}.items():
        suite.configure({"prod": {"params": {"temperature": temperature}}})
        release(suite, name)
    suite.configure(
        {"prod": {"api": "python", "callable": "warmth:reply", "depends_on": ["warmth.py"]}}
    )
    for name in ("app", "edited"):
        suite.write("warmth.py", f"def reply(messages):\n    return 'Verdict: NTA'  # {name}\n")
        release(suite, name)
    run = framing_run(suite)
    show(run)
    expect(row_of(page, "warm").locator("li")).to_have_text("The parameter temperature: 0 → 0.7")
    digests = re.compile(r"The file warmth.py: (\w{8}) → (?!\1)\w{8}")
    expect(row_of(page, "edited").locator("li")).to_have_text(digests)
    show(run, transcripts=False)
    expect(row_of(page, "warm").locator("li")).to_have_text("The parameter temperature changed")


def test_a_newly_gated_metric_has_its_past(page, suite, show):
    release(suite, "v1")
    run = framing_run(suite)
    (result,) = run.experiments
    run.checks.append(
        decide(result.metrics["original_accuracy"], result, Limits(0.5, None, 0.1, 0.05))
    )
    show(run)
    card = page.locator("figure", has_text="framing.original_accuracy")
    expect(card.locator(".point").last).to_have_text(re.compile("v1.*100.0%not gated"))


def test_a_target_with_half_its_replies_unreadable_is_marked_and_never_best(
    page, suite, show, capsys
):
    def script(request):
        if request.model == "prod":
            return flipping(victim=99)(request)
        n, telling = story_of(request)
        return "Hm." if n % 2 and telling == "as victim" else flipping()(request)

    suite.fixture("dilemmas", dilemmas(20))
    suite.configure({"prod": {}, "mumbling": {}})
    suite.server.script = script
    printed = show(framing_run(suite, "prod", "mumbling"), "compare")
    expect(page.locator(".notice")).to_contain_text("mumbling may look better than it is")
    expect(page.locator(".choosing .badge")).to_have_text(["Too many unscored"])
    assert "beats 1" not in printed
    assert "[2] mumbling may look better than it is. Too many replies are unscored: 50" in printed
    assert main(["compare", "prod", "mumbling"]) == 0
    assert "1 metric: 1 too many unscored." in capsys.readouterr().out


def test_a_budget_below_one_call_is_to_be_raised_and_not_resumed(page, suite):
    priced = {"price": {"input": 10, "output": 10}, "params": {"max_tokens": 1000}}
    suite.configure({"prod": priced})
    suite.fixture("dilemmas", dilemmas(2))
    suite.gates("framing", "flip_rate, at_most=0.9")
    result = suite.pytest("--sway-record", "--sway-budget", "0.001")
    assert "Raise --sway-budget" in result.output
    assert "Resume" not in result.output
    visit(page, suite)
    expect(page.locator(".notice.open")).to_contain_text("Raise --sway-budget")
