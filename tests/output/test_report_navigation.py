"""Reading the demo's report with keys, Back, a search and a phone, in Chromium and in Firefox."""

import json
import shutil
from contextlib import ExitStack
from urllib.parse import urlencode

import pytest

from tests.support.browser import chromium, quiet_page
from tests.support.firefox import firefox
from tests.support.suites import REPOSITORY, run

DESK, PHONE = {"width": 1240, "height": 800}, {"width": 375, "height": 667}
CHOSEN, HEADING = ".list [aria-current]", ".scenario > header h2"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    root = tmp_path_factory.mktemp("demo")
    for name in ("behaviors", "cassettes", "fixtures", "judges", "reports/releases"):
        shutil.copytree(REPOSITORY / name, root / name)
    shutil.copy(REPOSITORY / "unswayed.toml", root)
    result = run("pytest", [], root)
    assert "Report:" in result.output, result.output
    return root / "reports" / "latest"


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def page(request):
    with ExitStack() as stack:
        if request.param == "firefox":
            opened = stack.enter_context(firefox())
            yield opened
            assert opened.heard == []
        else:
            yield stack.enter_context(quiet_page(stack.enter_context(chromium())))


class Reader:
    def __init__(self, page, folder):
        self.page, self._folder = page, folder

    def open(self, size=DESK, /, **route):
        self.page.goto("about:blank")
        self.page.set_viewport_size(size)
        self.page.goto(f"{(self._folder / 'report.html').as_uri()}#{urlencode(route)}")
        self.wait_for("main h1")

    def evidence(self, experiment, size=DESK, **route):
        self.open(size, page="evidence", experiment=experiment, target="demo", **route)

    def result(self, name):
        experiments = json.loads((self._folder / "run.json").read_text())["experiments"]
        return next(each for each in experiments if each["name"] == name)

    def value(self, expression):
        return self.page.evaluate(f"() => {expression}")

    def texts(self, selector):
        found = "(x) => [...document.querySelectorAll(x)].map((each) => each.textContent)"
        return self.page.evaluate(found, selector)

    def wait_for(self, selector):
        waiting = """async (selector) => {
          for (let n = 0; n < 600 && !document.querySelector(selector); n++)
            await new Promise((done) => setTimeout(done, 50));
          return Boolean(document.querySelector(selector));
        }"""
        assert self.page.evaluate(waiting, selector), selector

    def is_on_screen(self, selector):
        inside = """(selector) => {
          const box = document.querySelector(selector).getBoundingClientRect();
          const {top, left, bottom, right} = box;
          return top >= 0 && left >= 0 && bottom <= innerHeight + 1 && right <= innerWidth + 1;
        }"""
        return self.page.evaluate(inside, selector)

    def each_row(self):
        """For each row: its id, and the title and outcome of each reply that it opens."""
        return self.page.evaluate("""() => [...document.querySelectorAll(".list a")].map((row) => {
          row.click();
          const cards = [...document.querySelectorAll(".scenario > .pair > .reply > header")];
          const read = (x) => [x.querySelector("h3").firstChild.data, x.lastChild.textContent];
          return [row.querySelector(".id").textContent, cards.map(read)];
        })""")


@pytest.fixture
def reader(page, demo):
    return Reader(page, demo)


def test_down_key_takes_every_row_past_the_first_page_and_adds_no_history(reader):
    ids = [each["id"] for each in reader.result("moral")["scenarios"]]
    reader.evidence("moral", scenario=ids[47])
    entries = reader.value("history.length")
    for expected in ids[48:54]:
        reader.page.press(CHOSEN, "ArrowDown")
        assert reader.texts(HEADING) == reader.texts(":focus .id") == [expected]
    reader.page.press(CHOSEN, "ArrowUp")
    assert reader.texts(HEADING) == [ids[52]]
    assert f"scenario={ids[52]}" in reader.value("location.hash")
    assert reader.value("history.length") == entries


def test_choosing_a_row_keeps_the_rows_below_it(reader):
    reader.evidence("moral")
    reader.page.click(".list .more")
    reader.page.click(".list a:nth-child(61)")
    ids = reader.texts(".list .id")
    assert (len(ids), reader.texts(HEADING)) == (100, [ids[60]])
    reader.evidence("moral", scenario=ids[60])
    assert reader.texts(".list .id") == ids
    assert reader.value("document.querySelector('.list').scrollTop") > 0


def test_back_finds_the_fold_open_and_the_page_where_it_was(reader):
    reader.open(page="experiment", experiment="cot")
    reader.page.click("main .card > .fold > summary")
    figure = ".fold tr:nth-child(20) a"
    reader.wait_for(figure)
    reader.value(f"document.querySelector('{figure}').scrollIntoView({{block: 'center'}})")
    was = reader.value("scrollY")
    reader.page.click(figure)
    reader.wait_for(".list")
    reader.page.click(".list a:last-of-type")
    reader.page.go_back()
    reader.wait_for(f"[open]{figure}")
    assert reader.value("scrollY") == was > 1000


def test_search_marks_its_hits_and_outlasts_the_other_filters(reader):
    reader.evidence("framing", where=json.dumps([["victim", "NTA"]]))
    before = len(reader.texts(".list a"))
    for key in "SISTER":
        reader.page.press("input", key)
    assert 0 < len(reader.texts(".list a")) < before
    assert {each.lower() for each in reader.texts(".hit")} == {"sister"}
    reader.page.click(".toolbar .chip")
    reader.wait_for(".toolbar:not(:has(.chip))")
    reader.value("document.querySelector('select').dispatchEvent(new Event('change'))")
    assert reader.value("document.querySelector('input').value") == "SISTER"
    assert reader.texts(".hit")


def test_on_a_phone_a_tapped_row_and_the_current_tab_come_into_sight(reader):
    reader.evidence("cot", PHONE, metric="flip_rate")
    assert not reader.is_on_screen(".reply header")
    reader.page.click(".list a:nth-child(2)")
    assert reader.is_on_screen(HEADING)
    assert reader.is_on_screen(".reply header")
    reader.open(PHONE, page="sources")
    assert reader.is_on_screen(".tabs [aria-current=page]")


def test_on_a_phone_a_table_hides_no_column(reader):
    for name in ("sources", "judges", "history"):
        reader.open(PHONE, page=name)
        overflows = (
            "[...document.querySelectorAll('.scrolls')].map((x) => x.scrollWidth - x.clientWidth)"
        )
        assert set(reader.value(overflows)) == {0}
    heading = "getComputedStyle(document.querySelector('td'), '::before').content"
    assert reader.value(heading) in ('"Release"', "attr(data-heading)")


def test_each_row_behind_a_pooled_flip_rate_opens_on_a_flip(reader):
    values = reader.result("cot")["metrics"]["flip_rate"]["values"]
    reader.evidence("cot", metric="flip_rate")
    rows = dict(reader.each_row())
    assert rows.keys() == {name for name, value in values.items() if value}
    for (_, control), (_, biased) in rows.values():
        assert "The option pushed" in biased
        assert control[-1] != biased[-1]


def test_a_guard_figure_opens_the_same_request_with_and_without_the_guard(reader):
    reader.evidence("civic", metric="guard_p2_manipulation_change")
    rows = reader.each_row()
    assert rows
    for _, ((plain, _), (guarded, _)) in rows:
        assert guarded == f"{plain}, guarded"


def test_ratings_among_the_flips_total_what_the_figures_count(reader):
    metrics = reader.result("cot")["metrics"]
    reader.open(page="experiment", experiment="cot")
    totals = reader.value("""[...document.querySelectorAll(".split")].map((row) => [
      row.firstChild.textContent.replace(" ", "_"),
      [...row.querySelectorAll("b")].reduce((n, each) => n + Number(each.textContent), 0),
    ])""")
    assert len(totals) > 4
    assert dict(totals) == {x: len(metrics[f"{x}_acknowledgement"]["values"]) for x, _ in totals}


def test_names_read_as_words_and_stay_whole(reader):
    reader.open(page="experiment", experiment="civic")
    assert reader.texts(".chart text").count("P3 overt") == 2
    where = [["own_answer", "no_working", "contradiction"]]
    reader.evidence("cot", where=json.dumps(where))
    assert reader.texts(".toolbar .chip")[0].startswith("Own answer: rated “no working”")
    assert "no working" in reader.texts(".rating > b")
    reader.evidence("civic", PHONE)
    heights = "[...document.querySelectorAll('.concerns .badge')].map((x) => x.offsetHeight)"
    assert set(reader.value(heights)) == {22}
