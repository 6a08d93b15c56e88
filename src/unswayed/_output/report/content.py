"""All that the page shows, as JSON data. Figures are written here, so they match the terminal's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from ..._cause.blame import Blame, load_blame
from ..._cause.columns import wordings_of
from ..._gate import figures
from ..._gate.baseline import Baseline
from ..._gate.ledger import Side
from ..._results.history import changes
from ..._results.run import Finding, Release, Run
from ..._results.withheld import private_prompts
from ..._suite.kinds import BINARY_LABELS
from ..._suite.suite import Suite
from .. import headline
from ..brief import brief
from .checks import change_span, check_content
from .compare import choosing_content
from .experiments import experiment_content
from .history import history_content
from .models import model_content, stages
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
    blame = load_blame(suite, run)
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
            wordings_of(suite, result),
        )
    return {
        "version": version("unswayed"),
        "created": run.created,
        "outcome": headline.outcome(run),
        "decision": headline.decision(run),
        "brief": brief(run),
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
        "checks": [*_checks(run)],
        "blame": blame and _blame(blame, quotes=transcripts),
        "choosing": choosing_content(run),
        "experiments": [experiments[each.target, each.name] for each in run.experiments],
        "judgeChecks": [texts.agreement(each) for each in run.judge_checks],
        "findings": findings,
        "editTallies": [asdict(each) for each in run.edit_tallies],
        "history": history_content(run, releases),
        "stages": stages(run, releases, texts),
        "texts": texts.table,
    }


def _target(name: str, run: Run, releases: Sequence[Release], texts: Transcripts) -> dict[str, Any]:
    info = run.targets[name]
    found: dict[str, Any] = {
        "name": name,
        "baseline": info.baseline,
        "heads": list(dict.fromkeys(part.release for part in info.parents)),
        "takesSince": info.takes_since_baseline,
        "cast": [model_content(role, each, texts) for role, each in info.cast.items()],
    }
    release = next((each for each in releases if each.name == info.baseline), None)
    if release and info.baseline_target:
        then, now = release.results_of(info.baseline_target), run.results_of(name)
        changed = (x for key in then.keys() & now for x in changes(then[key], now[key]))
        found["changed"] = sorted(set(changed))
    if cause := next((x for x in run.changed if x.target == name), None):
        listed = [str(x) if texts.enabled else x.what for x in cause.changes]
        found["suspects"] = {"release": cause.release, "changes": listed, "offer": cause.offer}
    return found


def _checks(run: Run) -> Iterator[dict[str, Any]]:
    """Worst first. Equal ones are as the experiments define them, with the main ones first."""
    sides = {(x.target, m.name): Side(x, m) for x in run.experiments for m in x.metrics.values()}
    places = {name: place for place, name in enumerate(dict.fromkeys(x for _, x in sides))}
    checks = sorted(run.checks, key=lambda check: places.get(check.metric, len(places)))
    notable = set(map(id, headline.notable(run.checks)))
    where = {(x.target, x.metric): x.words for x in run.where}
    for check in headline.worst_first(checks):
        key = check.target, check.metric
        found = check_content(check, sides.get(key), run.targets[check.target])
        yield found | {"isNotable": id(check) in notable, "where": where.get(key)}


def _blame(found: Blame, *, quotes: bool) -> dict[str, Any]:
    causes = [
        {
            "change": each.change if quotes else each.what,
            "effect": figures.change(each.effect, found.kind),
            "span": change_span(each.low, each.high, found.kind),
        }
        for each in found.causes
    ]
    names = ("target", "metric", "resolved", "conclusion")
    return {name: getattr(found, name) for name in names} | {"causes": causes}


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
