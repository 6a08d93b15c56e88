"""Replays the refund example's friendly prompt, and saves its report's overview as report.png."""

import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

DOCS = Path(__file__).resolve().parent
EXAMPLE = DOCS.parent / "examples" / "refunds"
WIDTH, MOST_HEIGHT = 1160, 1450
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
]


def main() -> None:
    replay = [sys.executable, "-m", "pytest", "-q", "--sway-target", "friendly"]
    blame = [sys.executable, "-m", "unswayed", "blame"]
    codes = [
        subprocess.run(x, cwd=EXAMPLE, check=False).returncode for x in (replay, blame, replay)
    ]
    if codes != [1, 0, 1]:
        sys.exit("The gate should have failed the friendly prompt, and blame should have replayed.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page = browser.new_page(
            viewport={"width": WIDTH, "height": MOST_HEIGHT}, device_scale_factor=1.5
        )
        page.goto((EXAMPLE / "reports" / "latest" / "report.html").as_uri())
        page.wait_for_selector(".standings")
        ends = page.eval_on_selector_all(
            "main .card, .notice", "(all) => all.map((x) => x.getBoundingClientRect().bottom + 12)"
        )
        height = max(end for end in ends if end <= MOST_HEIGHT)
        page.screenshot(
            path=DOCS / "report.png", clip={"x": 0, "y": 0, "width": WIDTH, "height": height}
        )


if __name__ == "__main__":
    main()
