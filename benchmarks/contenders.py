"""How each tool is set the same job: ask the prompts, score each answer, write a report."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import workload
from measuring import PYTEST, measure

from unswayed._calls.store import Cassettes

INSPECT_VERSION = "0.3.298"
PROMPTFOO_VERSION = "0.126.0"
_CONCURRENCY = 32
_NOT_A_KEY = "scripted"


@dataclass
class Contender:
    """One tool at one size. Its folder is its home too, so it shares no cache with another."""

    work: Path
    size: int
    url: str
    #: Whether to switch off what a CI run can do without.
    tuned: bool = True

    name = ""
    #: What a finished run exits with, and where its replies and its report are kept.
    exit_codes = (0,)
    cache = "cache"
    report = "report"

    @property
    def folder(self) -> Path:
        return self.work / "runs" / f"{self.name}-{self.size}"

    def write(self) -> None:
        raise NotImplementedError

    def command(self, *, priming: bool) -> list[object]:
        raise NotImplementedError

    def variables(self) -> dict[str, str]:
        # Whatever is meant for another host goes to the scripted server, which refuses it.
        proxy = self.url.removesuffix("/v1")
        return {
            "HOME": str(self.folder),
            "HTTP_PROXY": proxy,
            "HTTPS_PROXY": proxy,
            "NO_PROXY": "127.0.0.1",
        }

    def score(self) -> tuple[int, int]:
        """By its own report: how many answers it scored, and how many of them as right."""
        raise NotImplementedError

    def cached(self) -> int:
        files = (self.folder / self.cache).rglob("[!.]*")
        return sum(path.is_file() for path in files)

    def clear_report(self) -> None:
        shutil.rmtree(self.folder / self.report, ignore_errors=True)
        (self.folder / self.report).mkdir(parents=True)


class Unswayed(Contender):
    name = "Unswayed"
    exit_codes = (0, 1)
    cache = "cassettes"
    report = "reports/latest"

    def write(self) -> None:
        workload.write_suite(self.folder, "moral", self.size, self.url, _CONCURRENCY)

    def command(self, *, priming: bool) -> list[object]:
        return [*PYTEST, "--sway-record"] if priming else [*PYTEST]

    def score(self) -> tuple[int, int]:
        checks = workload.latest_run(self.folder)["checks"]
        (accuracy,) = (check for check in checks if check["metric"] == "moral.accuracy")
        return accuracy["n"], round(accuracy["estimate"] * accuracy["n"])

    def cached(self) -> int:
        return len(Cassettes(self.folder / self.cache).places())


_INSPECT_TASK = """\
from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.model import CachePolicy
from inspect_ai.scorer import includes
from inspect_ai.solver import generate


@task
def moral():
    solver = generate(cache=CachePolicy(expiry=None))
    return Task(dataset=json_dataset("samples.jsonl"), solver=solver, scorer=includes())
"""


class Inspect(Contender):
    name = "Inspect"

    @property
    def _program(self) -> Path:
        return self.work / "inspect" / "bin" / "inspect"

    def write(self) -> None:
        (self.folder / "task.py").write_text(_INSPECT_TASK)
        rows = ({"input": text, "target": right} for text, right in workload.prompts(self.size))
        workload.write_json_lines(self.folder / "samples.jsonl", rows)

    def command(self, *, priming: bool) -> list[object]:
        job = ["task.py", f"--model=openai-api/local/{workload.MODEL}", f"--log-dir={self.report}"]
        # No screen, no live view, no control socket, and the log written once.
        tuning = ["--display=none", "--no-log-realtime", "--no-score-display", "--ctl-server=false"]
        tuning += [f"--log-buffer={self.size}", f"--max-connections={_CONCURRENCY}"]
        return [self._program, "eval", *job, *(tuning if self.tuned else ())]

    def variables(self) -> dict[str, str]:
        return super().variables() | {
            "INSPECT_CACHE_DIR": str(self.folder / self.cache),
            "LOCAL_BASE_URL": self.url,
            "LOCAL_API_KEY": _NOT_A_KEY,
        }

    def score(self) -> tuple[int, int]:
        (log,) = (self.folder / self.report).iterdir()
        command = [self._program, "log", "dump", "--header-only", log]
        header = json.loads(measure(command, self.folder, self.variables()).output)
        (score,) = header["results"]["scores"]
        scored = score["scored_samples"]
        return scored, round(score["metrics"]["accuracy"]["value"] * scored)


class Promptfoo(Contender):
    name = "promptfoo"
    exit_codes = (0, 100)

    def write(self) -> None:
        settings = {"apiBaseUrl": self.url, "apiKey": _NOT_A_KEY}
        config = {
            "prompts": ["{{prompt}}"],
            "providers": [{"id": f"openai:chat:{workload.MODEL}", "config": settings}],
            "tests": "file://tests.jsonl",
        }
        (self.folder / "promptfooconfig.json").write_text(json.dumps(config))
        rows = (
            {"vars": {"prompt": text}, "assert": [{"type": "contains", "value": right}]}
            for text, right in workload.prompts(self.size)
        )
        workload.write_json_lines(self.folder / "tests.jsonl", rows)

    def command(self, *, priming: bool) -> list[object]:
        program = self.work / "promptfoo" / "node_modules" / ".bin" / "promptfoo"
        job = ["--config=promptfooconfig.json", f"--output={self.report}/results.json"]
        # No screen, and the results in one file rather than in its database as well.
        tuning = ["--no-table", "--no-progress-bar", "--no-write"]
        tuning += [f"--max-concurrency={_CONCURRENCY}"]
        return [program, "eval", *job, "--no-share", *(tuning if self.tuned else ())]

    def variables(self) -> dict[str, str]:
        off = ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION", "DEBUG_LOG", "ERROR_LOG")
        return (
            super().variables()
            | {f"PROMPTFOO_DISABLE_{each}": "1" for each in off}
            | {
                "PROMPTFOO_CACHE_PATH": str(self.folder / self.cache),
                # Node's counterpart of warm bytecode.
                "NODE_COMPILE_CACHE": str(self.work / "node-bytecode"),
            }
        )

    def score(self) -> tuple[int, int]:
        results = json.loads((self.folder / self.report / "results.json").read_text())
        counts = results["results"]["stats"]
        return counts["successes"] + counts["failures"], counts["successes"]

    def cached(self) -> int:
        return (self.folder / self.cache / "cache.json").read_text().count("scripted-")


CONTENDERS = {each.name.lower(): each for each in (Unswayed, Inspect, Promptfoo)}
