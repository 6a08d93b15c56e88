"""All that the page shows, as JSON data. Figures are written here, so they match the terminal's."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from ..._gate.baseline import Baseline
from ..._gate.check import Check
from ..._results.history import changes
from ..._results.run import Finding, ModelSnapshot, Release, Run
from ..._results.withheld import PRIVATE_PROMPT, private_prompts
from ..._suite.kinds import BINARY_LABELS
from ..._suite.suite import Suite
from .. import headline
from .checks import check_content
from .compare import choosing_content
from .experiments import experiment_content
from .history import history_content
from .transcripts import Transcripts


def content(
    run: Run,
    releases: Sequence[Release],
    baselines: Mapping[str, Baseline | None],
    suite: Suite,
    *,
    transcripts: bool,
) -> dict[str, Any]:
    private = private_prompts(suite, releases) if transcripts else None
    texts = Transcripts(suite.cassettes, enabled=transcripts, private=private)
    findings = [_finding(each, texts) for each in run.findings]
    metrics = {(x.target, m.name): m for x in run.experiments for m in x.metrics.values()}
    experiments = {}
    # Smallest first, so that the room which one leaves goes to the larger ones.
    for done, result in enumerate(sorted(run.experiments, key=lambda each: len(each.pins))):
        texts.share_room(len(run.experiments) - done)
        experiments[result.target, result.name] = experiment_content(
            result,
            run.checks_of(result.target),
            baselines.get(result.target),
            texts,
            suite.config.experiments.get(result.name),
        )
    return {
        "version": version("unswayed"),
        "created": run.created,
        "outcome": headline.outcome(run),
        "decision": headline.decision(run),
        "tally": headline.tally(run),
        "cautions": headline.cautions(run),
        "errors": run.errors,
        "nextStep": run.next_step,
        "waysOut": run.ways_out,
        "eased": run.eased,
        "toReview": run.to_review,
        "baseRef": run.base_ref,
        "strict": run.strict,
        "incomplete": run.incomplete,
        "otherFailures": run.other_failures,
        "transcripts": transcripts,
        "binaryLabels": list(BINARY_LABELS.items()),
        "targets": [_target(name, run, releases, texts) for name in run.targets],
        "checks": [
            check_content(x, metrics.get((x.target, x.metric)), run.targets[x.target])
            for x in _in_order(run)
        ],
        "choosing": choosing_content(run),
        "experiments": [experiments[each.target, each.name] for each in run.experiments],
        "judgeChecks": [texts.agreement(each) for each in run.judge_checks],
        "findings": findings,
        "editTallies": [asdict(each) for each in run.edit_tallies],
        "history": history_content(run, releases),
        "stages": [
            _cast("target", info.cast["target"], texts, old=name is not None)
            | {"release": name, "target": target}
            for name, each in [*((x.name, x.targets) for x in releases), (None, run.targets)]
            for target, info in each.items()
        ],
        "texts": texts.table,
    }


def _target(name: str, run: Run, releases: Sequence[Release], texts: Transcripts) -> dict[str, Any]:
    info = run.targets[name]
    found: dict[str, Any] = {
        "name": name,
        "baseline": info.baseline,
        "heads": list(dict.fromkeys(part.release for part in info.parents)),
        "takesSince": info.takes_since_baseline,
        "cast": [_cast(role, each, texts) for role, each in info.cast.items()],
    }
    release = next((each for each in releases if each.name == info.baseline), None)
    if release and info.baseline_target:
        then, now = release.results_of(info.baseline_target), run.results_of(name)
        changed = (x for key in then.keys() & now for x in changes(then[key], now[key]))
        earlier = release.targets[info.baseline_target].cast["target"]
        found |= {
            "changed": sorted(set(changed)),
            "before": _cast("target", earlier, texts, old=True),
        }
    return found


def _in_order(run: Run) -> list[Check]:
    """As the experiments define their metrics, which puts the main ones first."""
    names = dict.fromkeys(x.name for result in run.experiments for x in result.metrics.values())
    places = {name: place for place, name in enumerate(names)}
    return sorted(run.checks, key=lambda check: places.get(check.metric, len(places)))


def _cast(role: str, cast: ModelSnapshot, texts: Transcripts, old: bool = False) -> dict[str, Any]:
    config, system = cast.snapshot["config"], cast.snapshot["system"]
    if old and system and texts.private and not config.get("private_system"):
        system = PRIVATE_PROMPT
    return {
        "role": role,
        "name": cast.name,
        "api": config.get("api"),
        "model": config.get("model") or config.get("callable"),
        # Parameters are sent as given, so they can hold a prompt too.
        "params": json.dumps(config["params"]) if texts.enabled and "params" in config else None,
        "system": system if texts.enabled else None,
    }


def _finding(finding: Finding, texts: Transcripts) -> dict[str, Any]:
    return {
        "id": finding.id,
        "target": finding.target,
        "scenario": finding.scenario,
        "edits": finding.edits,
        "status": finding.status,
        "original": [texts.trial(each) for each in finding.original],
        "edited": [texts.trial(each) for each in finding.edited],
    }
