"""The progress bar of a recording. It appears with the first live call."""

import sys
import threading

from tqdm import tqdm

from .._util.text import count, printable
from .reply import Reply

# The time left comes before the counts, since a narrow terminal cuts the end off.
_FORMAT = "{bar:10} {n_fmt}/{total_fmt} scenarios, {remaining} left{postfix}"
_SECONDS_BETWEEN_LOG_LINES = 30


class _Bar(tqdm):  # type: ignore[type-arg]
    # tqdm's own lock is a system semaphore, which a killed process would leave behind.
    _lock = threading.RLock()


class Progress:
    """With no scenarios to count, it shows nothing."""

    def __init__(self, job: str, scenarios: int) -> None:
        self._job = job
        self._total = scenarios
        self._done = self._calls = self._tokens = self._retries = 0
        self._bar: _Bar | None = None

    def tell(self, news: str) -> None:
        print(f"\n{printable(news)}", file=sys.stderr)

    def start(self) -> None:
        if self._bar is None and self._total:
            print(f"\nRecording {self._job}", file=sys.stderr)
            self._bar = _Bar(
                total=self._total,
                initial=self._done,
                bar_format=_FORMAT,
                smoothing=0,
                miniters=0,
                mininterval=0.2 if sys.stderr.isatty() else _SECONDS_BETWEEN_LOG_LINES,
            )

    def bought(self, reply: Reply) -> None:
        self._calls += 1
        self._tokens += reply.input_tokens + reply.output_tokens
        self._show_counts()

    def retried(self) -> None:
        self._retries += 1
        self._show_counts()

    def _show_counts(self) -> None:
        if self._bar is not None:
            counts = [count(self._calls, "call"), count(self._tokens, "token")]
            counts += [count(self._retries, "retry", "retries")] if self._retries else []
            self._bar.set_postfix_str(", ".join(counts), refresh=False)
            self._bar.update(0)

    def scenario_done(self) -> None:
        self._done += 1
        if self._bar is not None:
            self._bar.update()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
