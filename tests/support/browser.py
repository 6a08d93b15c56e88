"""Opens a report in headless Chromium, and notes every console message and request."""

import os
import shutil
from contextlib import contextmanager
from urllib.parse import urlencode

import pytest

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
]


def program_named(*names):
    if program := next(filter(None, map(shutil.which, names)), None):
        return program
    reason = f"the report's browser tests need {names[0]} on PATH"
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


@contextmanager
def chromium():
    program = program_named("chromium", "chromium-browser")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=15_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@contextmanager
def quiet_page(browser, **options):
    """A page that must end with no console message, error, dialog or request but for a file."""
    page = browser.new_page(**options)
    heard = []
    page.on("console", lambda message: heard.append(message.text))
    page.on("pageerror", lambda error: heard.append(error.stack))
    page.on("dialog", lambda dialog: (heard.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda x: x.is_navigation_request() or heard.append(x.url))
    page.route("http*://**", lambda route: route.abort())
    try:
        yield page
    finally:
        page.close()
    assert heard == []


def report_of(suite):
    return suite.root / "reports" / "latest" / "report.html"


def visit(page, suite, /, **route):
    page.goto(f"{report_of(suite).as_uri()}#{urlencode(route)}")


def evidence(page, suite, experiment, target="prod", **route):
    visit(page, suite, page="evidence", experiment=experiment, target=target, **route)


def open_tab(page, name):
    page.locator(".tabs a", has_text=name).click()
    page.locator(".tabs a[aria-current=page]", has_text=name).wait_for()


_CRAWL = """() => {
  const [queue, seen, faults] = [["#"], new Set(["#"]), []];
  const overlap = (a, b) =>
    a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 1 && b.top < a.bottom - 1;
  for (const address of queue) {
    history.replaceState(null, "", address);
    dispatchEvent(new Event("hashchange"));
    const text = document.querySelector("main").textContent;
    if (/undefined|NaN|\\[object|No scenario matches/.test(text)) faults.push(address);
    if (document.documentElement.scrollWidth > innerWidth) faults.push("wide " + address);
    if (address.includes("page=evidence")) continue;
    const labels = [...document.querySelectorAll(".chart text")];
    const boxes = labels.map((each) => each.getBoundingClientRect());
    boxes.forEach((box, place) => {
      if (boxes.slice(0, place).some((other) => overlap(box, other)))
        faults.push(`overprinted ${labels[place].textContent} ${address}`);
    });
    for (const link of document.querySelectorAll("a[href^='#']")) {
      const next = link.getAttribute("href");
      if (!seen.has(next)) queue.push(next), seen.add(next);
    }
  }
  return [queue.length, faults];
}"""


def crawl(browser, suite):
    """Follow every link on a phone. Returns how many views there are, and their faults."""
    with quiet_page(browser, viewport={"width": 375, "height": 700}) as page:
        visit(page, suite)
        return page.evaluate(_CRAWL)
