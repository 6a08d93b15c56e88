"""What `init --ci github` writes: this repository's own workflows, fitted to a user's suite."""

import json
import os
import re
from base64 import urlsafe_b64encode
from collections.abc import Iterator
from hashlib import sha256
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from ..._calls.providers import provider
from ..._suite.config import Config
from ..._suite.suite import Suite
from ..._util.errors import UnswayedError
from ..._util.files import read_text, shown, staged, write_text
from ..._util.text import one_line
from .files import source_folder
from .shipped import ACTION, STARTER, WHEEL_FOLDER, WORKFLOWS, files_below

_SECRET_LINES = re.compile(r"(?:^ +\w+: \$\{\{ secrets\.\w+ \}\}\n)+", re.MULTILINE)
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_WHEEL = "Wheel-Version: 1.0\nGenerator: unswayed\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def repository_of(root: Path) -> Path:
    """The top of the git repository that holds, or will hold, a suite at `root`."""
    root = root.resolve()
    for folder in (root, *root.parents):
        if (folder / ".git").exists():
            _from_top(folder, root)
            return folder
    raise UnswayedError(
        f"--ci github: {shown(root)} is not in a git repository. Run `git init` first."
    )


def _from_top(top: Path, folder: Path) -> str:
    """Only a plain path, since GitHub reads patterns and expressions in these places."""
    folder = folder.resolve()
    path = folder.relative_to(top).as_posix() if folder.is_relative_to(top) else ""
    if not re.fullmatch(r"[\w.][\w ./+-]*", path):
        raise UnswayedError(
            f"--ci github: {one_line(shown(folder))} must be in the repository, and have only "
            "letters, digits, spaces, dots, dashes and underscores in its path."
        )
    return path


def write_workflows(suite: Suite) -> Iterator[str]:
    """Yields what to tell the user. Only the wheel is ever replaced."""
    top, source = repository_of(suite.root), source_folder()
    folder = _from_top(top, suite.root)
    cassettes = Path(os.path.relpath(_from_top(top, suite.cassettes), folder)).as_posix()
    secrets = _secrets_of(suite.config)
    prefix = re.sub(r"\W+", "-", f"unswayed {folder}").strip("-")
    texts = {ACTION: read_text(source / STARTER / ACTION)}
    texts[f"{Path(ACTION).parent}/.gitignore"] = "# Even if wheels are ignored above.\n!*.whl\n"
    for name in WORKFLOWS:
        fitted = _fitted(read_text(source / name), folder, cassettes, secrets)
        texts[f".github/workflows/{prefix}-{Path(name).name}"] = fitted
    for name, text in texts.items():
        if not os.path.lexists(path := top / name):
            write_text(path, text)
            yield f"Wrote {os.path.relpath(path)}"
        elif read_text(path) != text:
            yield f"{os.path.relpath(path)} was left as it is. To have it written anew, delete it."
    yield f"Wrote {os.path.relpath(_write_wheel((top / ACTION).parent))}"
    yield "\nCommit these. The gate needs no secret."
    if not any(suite.releases.glob("*.json")):
        yield "Until you commit a release from `unswayed accept`, it cannot see a bot get worse."
    if secrets:
        yield f"To record in CI, add these secrets to the repository: {', '.join(secrets)}."
    if any(model.callable for model in suite.config.models.values()):
        yield f"To record your app in CI, install its dependencies in {ACTION}."
    for name, model in suite.config.models.items():
        if urlsplit(model.base_url or "").hostname in _THIS_MACHINE:
            yield f"{one_line(name)} is served on this machine, so CI can only replay it."


def _secrets_of(config: Config) -> list[str]:
    """The variables that recording reads. A callable's are unknown, so it gets the usual keys."""
    names: set[str | None] = set()
    for model in config.models.values():
        names |= {model.api_key_env, model.base_url_env}
        names |= {*model.headers_env.values(), *model.query_env.values()}
        if model.callable:
            names |= {provider(api).key_variable for api in ("openai", "anthropic")}
        elif not (model.api_key_env or model.base_url_env):
            served = provider(model.api)
            if (model.base_url or served.default_url).rstrip("/") == served.default_url:
                names.add(served.key_variable)
    return sorted(filter(None, names))


def _fitted(workflow: str, folder: str, cassettes: str, secrets: list[str]) -> str:
    for variable, value in {"SUITE": folder, "CASSETTES": cassettes}.items():
        line = f"  {variable}: {json.dumps(value, ensure_ascii=False)}"
        workflow = re.sub(rf"(?m)^  {variable}: .*", line, workflow)
    if folder != ".":  # Two suites in one repository need names that tell them apart.
        workflow = re.sub(r"(?m)^name: .*", rf"\g<0> ({folder})", workflow)
        # `workflow_run` names the gate by a pattern, in which a plus must be escaped.
        gate = f"'Unswayed gate ({folder})'".replace("+", r"\+")
        workflow = workflow.replace("'Unswayed gate'", gate)
        workflow = re.sub(r"(?m)^  (replay):\n", rf"\g<0>    name: \1 ({folder})\n", workflow)
    lines = "".join(f"{' ' * 10}{name}: ${{{{ secrets.{name} }}}}\n" for name in secrets)
    return _SECRET_LINES.sub(lines, workflow)


def _write_wheel(folder: Path) -> Path:
    """Packs the code that is running, so that CI needs no host and runs this very version."""
    installed, package = distribution("unswayed"), Path(__file__).parents[2]
    stem = f"unswayed-{installed.version}"
    suite = f"{package.name}/_cli/starter/{WHEEL_FOLDER}/"
    code = (x for x in files_below(package.parent, [package.name]) if not x.startswith(suite))
    files = {name: (package.parent / name).read_bytes() for name in code}
    for name in ("METADATA", "entry_points.txt"):
        files[f"{stem}.dist-info/{name}"] = (installed.read_text(name) or "").encode()
    files[f"{stem}.dist-info/WHEEL"] = _WHEEL.encode()
    record = f"{stem}.dist-info/RECORD"
    listed = (
        f"{name},sha256={urlsafe_b64encode(sha256(data).digest()).decode().rstrip('=')},{len(data)}"
        for name, data in files.items()
    )
    files[record] = "\n".join([*listed, f"{record},,\n"]).encode()
    path = folder / f"{stem}-py3-none-any.whl"
    with staged(path) as scratch, ZipFile(scratch, "w") as wheel:
        for name, data in files.items():
            wheel.writestr(ZipInfo(name), data, ZIP_DEFLATED)  # With no date, it never varies.
    for older in {*folder.glob("unswayed-*.whl")} - {path}:
        older.unlink()
    return path
