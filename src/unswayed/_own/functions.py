"""The team's own functions that an experiment's table names."""

import pkgutil
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

from .._util.errors import UnswayedError
from .._util.files import shown


def imported(name: str, root: Path, place: str) -> Callable[..., object]:
    """From the suite's folder, or the project around it. `place` is that of its key."""
    sys.path += [x for x in map(str, (root, root.parent)) if x not in sys.path]
    try:
        function: Callable[..., object] = pkgutil.resolve_name(name)
    except (Exception, SystemExit) as error:
        raise failure(place, f"{name} cannot be imported:", error) from None
    return function


def failure(place: str, opening: str, error: BaseException) -> UnswayedError:
    # Its message is left out, since it may quote a reply or a secret.
    frame = traceback.extract_tb(error.__traceback__)[-1]
    ours = frame.filename.startswith(("<", str(Path(__file__).parent)))
    where = "" if ours else f" at {shown(Path(frame.filename))}:{frame.lineno}"
    return UnswayedError(f"{place}: {opening} it raised {type(error).__name__}{where}.")
