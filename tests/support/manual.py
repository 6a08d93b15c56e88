"""Follows a page of the manual as a reader would."""

import re
import shlex
import subprocess

from .suites import REPOSITORY, Result, run

_BLOCK = re.compile(r"(?:^`(\S+)`:\n\n)?^```(\w*)\n(.*?)^```", re.M | re.S)


class Page:
    """A page below docs/, and a reader who stands in `folder` and moves with each `cd`.

    `replace` puts the test's own words for the page's, as in {"MODEL": "scripted --base-url URL"}.

        page = Page("guides/releases.md", suite.root)
        *_, accepted = page.follow("Accept a release")
    """

    def __init__(self, name, folder, replace=None, env=None):
        self.text = (REPOSITORY / "docs" / name).read_text(encoding="utf-8")
        self.folder, self.replace, self.env = folder, replace or {}, env

    def blocks(self, heading, language):
        """The code blocks of one language, from a heading to the next of any level."""
        return [code for _, kind, code in self._blocks(heading) if kind == language]

    def follow(self, heading, codes=(0,)):
        """Write each block that comes after a line "`PATH`:", and run each line of the sh blocks.

        Returns each command's result. Its exit code must be one of `codes`.
        """
        results = []
        for path, kind, code in self._blocks(heading):
            if path:
                (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
                (self.folder / path).write_text(code, encoding="utf-8")
            elif kind == "sh":
                lines = code.replace("\\\n", " ").replace(" && ", "\n").splitlines()
                for line in filter(lambda line: shlex.split(line, comments=True), lines):
                    if result := self.run(line):
                        assert result.code in codes, f"{line}\n{result.output}"
                        results.append(result)
        return results

    def _blocks(self, heading):
        hidden = _BLOCK.sub(lambda block: "x" * len(block[0]), self.text)
        section = re.search(rf"^#+ {re.escape(heading)}\n(.*?)(?=^#+ |\Z)", hidden, re.M | re.S)
        assert section, f"no heading {heading!r}"
        text = self.text[slice(*section.span(1))]
        for old, new in self.replace.items():
            text = text.replace(old, new)
        return _BLOCK.findall(text)

    def run(self, line):
        program, *arguments = shlex.split(line, comments=True)
        if program == "cd":
            self.folder = (self.folder / arguments[0]).resolve()
            return None
        if program in ("pytest", "unswayed"):
            return run(program, arguments, self.folder, self.env)
        done = subprocess.run(line, shell=True, cwd=self.folder, capture_output=True, text=True)
        return Result(done.returncode, done.stdout + done.stderr)
