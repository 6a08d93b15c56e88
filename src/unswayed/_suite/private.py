"""Keeps what is made from a file out of git, where git does not get the file itself."""

import os
import re
import sys
from functools import cache
from pathlib import Path
from textwrap import fill

from .._util.files import read_text, shown, write_text
from .._util.git import listed, repository
from .._util.text import count, one_line, printable
from .config import CONFIG_FILE
from .suite import Suite

_RULE = f"# Made from private files. `commit_private = true` in {CONFIG_FILE} allows it in git.\n"


def keep_private(suite: Suite, *also: Path, replaying: bool = False) -> bool:
    """Whether the suite has private files. If so, git now ignores its results, and `also` these.

    Call it before writing anything that holds a case, a prompt or a reply. The rules stay when the
    files stop being private, since older recordings still hold their text.
    """
    if suite.config.commit_private:
        for folder in _results(suite):
            _remove_rule(folder)
        return False
    files, why = _private_files(suite), "This git repository does not hold"
    if files is None and not replaying:
        files, why = _own_files(suite), "git failed, and could not say whether it ignores"
    if not files:
        return False
    new = [_add_rule(folder, "*") for folder in _results(suite)]
    for path in also:
        if repository(path):
            _add_rule(path.parent, "/" + re.sub(r"[\\*?[ ]", r"\\\g<0>", path.name))
    if any(new) or not replaying:
        _say_once(suite.root, _notice(suite, why, files))
    return True


def shows_text(suite: Suite) -> bool:
    """Whether a report may hold transcripts. One that is written in CI is there to be uploaded."""
    return suite.config.transcripts and not is_private_in_ci(suite)


def is_private_in_ci(suite: Suite) -> bool:
    """Whether those who read this run's log and report may not read the suite's files."""
    return bool(os.environ.get("CI") and not suite.config.commit_private and _private_files(suite))


def _results(suite: Suite) -> list[Path]:
    quoting = suite.fixtures / "counterexamples", suite.judges / "ratings", suite.judges / "audits"
    return [suite.cassettes, suite.releases.parent, *quoting]


def _own_files(suite: Suite) -> list[Path]:
    """Those that the config names, and whose text reaches a recording."""
    models = suite.config.models.values()
    names = [x.system_file for x in models if not x.private_system] + [x.tools_file for x in models]
    return [*suite.case_files, *(suite.root / name for name in names if name)]


def _private_files(suite: Suite) -> list[Path] | None:
    """The sources that git ignores, or that lie outside the repository. None if git fails."""
    if not (top := repository(suite.root / CONFIG_FILE)):
        return []
    sources = [*_own_files(suite), suite.root / CONFIG_FILE, *suite.fixtures.glob("[!.]*.jsonl")]
    sources += suite.prompts.rglob("[!.]*.txt")
    paths = list(dict.fromkeys(each.resolve() for each in sources))
    inside = {x.relative_to(top).as_posix(): x for x in paths if repository(x) == top}
    ignored = listed(top, "check-ignore", "-z", "--stdin", given="".join(f"{x}\0" for x in inside))
    if ignored is None:
        return None
    public = {path for name, path in inside.items() if name not in ignored}
    return [path for path in paths if path not in public]


def _rules_in(folder: Path) -> str:
    return read_text(path) if (path := folder / ".gitignore").exists() else ""


def _add_rule(folder: Path, pattern: str) -> bool:
    """Whether it is new. In the folder itself, it outranks every rule further up."""
    before, rule = _rules_in(folder), f"{_RULE}{pattern}\n"
    if new := rule not in before:
        write_text(folder / ".gitignore", before.removesuffix("\n") + "\n" * bool(before) + rule)
    return new


def _remove_rule(folder: Path) -> None:
    if (rule := f"{_RULE}*\n") in (before := _rules_in(folder)):
        if rest := before.replace(rule, ""):
            write_text(folder / ".gitignore", rest)
        else:
            (folder / ".gitignore").unlink()


def _notice(suite: Suite, why: str, files: list[Path]) -> str:
    names = one_line(", ".join(map(os.path.relpath, files)), 300)
    made = f"{shown(suite.cassettes)} and {shown(suite.releases.parent)}"
    said = [
        f"{why} {names}. Recordings, releases and reports hold the same text, so git now ignores "
        f"{made}.",
        "CI cannot replay this suite unless you give it those files and folders in another way, "
        "and a report that is written in CI will have no transcripts.",
        f"To commit them anyway, put `commit_private = true` at the top of {CONFIG_FILE}.",
    ]
    systems = (x.system_file for x in suite.config.models.values() if x.system_file)
    if {*files} <= {(suite.root / name).resolve() for name in systems}:
        said.append(
            "To commit them without the prompt, set `private_system = true` for its model, and "
            "delete both folders."
        )
    if tracked := listed(suite.root, "ls-files", "-z", str(suite.cassettes), str(suite.releases)):
        said.append(
            f"git still tracks {count(len(tracked), 'file')} added there earlier. "
            "`git rm -r --cached FOLDER` ends that, but past commits keep them."
        )
    return fill(" ".join(said), 100, break_long_words=False, break_on_hyphens=False)


@cache
def _say_once(suite: Path, notice: str) -> None:
    print(f"\n{printable(notice)}\n", file=sys.stderr)
