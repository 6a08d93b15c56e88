"""Tells whether a run was made from the suite as it stands now."""

from collections.abc import Iterable, Mapping

from .._calls.model import Model
from .._calls.takes import TAKES_FILE
from .._suite.config import CONFIG_FILE
from .._suite.suite import Suite, file_digest, is_source
from .._util.files import digest


def file_digests(suite: Suite) -> dict[str, str]:
    """Goes by content, since a checkout gives every file a new time."""
    paths = [suite.root / CONFIG_FILE, *suite.root.glob("*.py"), *suite.releases.glob("*.json")]
    for folder in (suite.behaviors, suite.fixtures, suite.judges):
        paths += folder.rglob("*")
    return {x.relative_to(suite.root).as_posix(): file_digest(x) for x in paths if is_source(x)}


def suite_digest(suite: Suite, models: Iterable[Model], files: Mapping[str, str]) -> str:
    """`files` are the `file_digests` from when a run began, which may be hours before its end."""
    takes = sorted(map(file_digest, suite.cassettes.glob(f"*/{TAKES_FILE}")))
    snapshots = {model.name: model.snapshot() for model in models}
    return digest([sorted(files.items()), takes, sorted(snapshots.items())])
