"""From trials to metrics, tallies and matrices. Pure functions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .._judging.rating import UNRATED, Agreement
from .._suite.scenarios import Scenario, content_digest
from .._util.errors import UnswayedError
from .._util.text import count, did_you_mean, one_line
from .experiment import Experiment, MatrixSpec, MetricSpec, PoolSpec
from .metric import Metric, Tally, mean_of
from .result import ExperimentResult, Matrix, ScenarioResult
from .tools import unread_calls
from .trial import ONLY_CALLS, NotAskedError, Reads, Trial, Trials, UnscoredError

#: One repeat of one scenario: its trials, by condition.
_Case = dict[str, Trial]
#: The fields in which a metric names another.
_OTHER_METRICS = ("beside", "given", "gated_with")


def measure(
    experiment: Experiment[Any],
    target: str,
    outcomes: Sequence[tuple[Scenario, Sequence[Trial]]],
    agreements: Sequence[Agreement] = (),
) -> ExperimentResult:
    scenarios = [scenario for scenario, _ in outcomes]
    repeated = [_by_repeat(experiment, trials) for _, trials in outcomes]
    cases = [each for repeats in repeated for each in repeats]
    result = ExperimentResult(
        name=experiment.name,
        title=experiment.title,
        target=target,
        scorer=experiment._scorer,
        tallies=_tallies(cases),
        matrices=[_matrix(spec, cases) for spec in experiment._matrices],
        agreements=list(agreements),
        scenarios=[scenario_result(each, trials) for each, trials in outcomes],
    )
    references = Counter(x.reference for x in result.scenarios if x.reference)
    commonest = max(sorted(references), key=references.__getitem__, default=None)
    conditions = list(dict.fromkeys(name for trials in cases for name in trials))
    result.views = experiment._views.of(conditions)
    answers, twins = _answers(result.scenarios), _twins(result.scenarios)
    for spec, arguments in _expanded(experiment._metrics, conditions):
        if spec.name in result.metrics:
            raise UnswayedError(f"{experiment.name} has two metrics named {spec.name}.")
        metric = Metric(
            f"{experiment.name}.{spec.name}", spec.title, spec.kind, spec.bounds, spec.better
        )
        metric.beside = spec.beside and f"{experiment.name}.{spec.beside}"
        metric.given, metric.gated_with = spec.given, spec.gated_with
        metric.is_noise_floor = spec.noise_floor
        every = zip(scenarios, result.scenarios, repeated, strict=True)
        reads = _fill(metric, spec, arguments, every, commonest)
        _group_copies(metric, twins)
        metric.summarise()
        # Most metrics read the same conditions, and one copy of that will do.
        alike = (x.evidence for x in result.metrics.values() if x.evidence == metric.evidence)
        metric.evidence = next(alike, metric.evidence)
        metric.invalid = _one_answer(answers, reads, target) | _rating_problems(reads, result)
        result.metrics[spec.name] = metric
    for affected, problem in unread_calls(result):
        for metric in result.metrics.values():
            if affected.intersection(metric.conditions):
                metric.invalid["tool calls"] = problem
    for pool in experiment._pools:
        result.metrics = {pool.name: _pooled(pool, result), **result.metrics}
    _require_named_metrics(result)
    return result


def _pooled(spec: PoolSpec, result: ExperimentResult) -> Metric:
    name = f"{result.name}.{spec.name}"
    parts = [_named(each, name, "parts", result) for each in spec.parts.values()]
    if spec.name in result.metrics or len({(x.kind, x.bounds, x.better) for x in parts}) != 1:
        raise UnswayedError(f"{name}: a pool needs a name of its own, and parts of one kind.")
    kind = "share" if parts[0].kind == "rate" else parts[0].kind
    pool = Metric(name, spec.title, kind, parts[0].bounds, parts[0].better)
    pool.beside, pool.gated_with = spec.beside and f"{result.name}.{spec.beside}", spec.gated_with
    pool.parts, pool.parts_by = dict(spec.parts), spec.by
    return mean_of(pool, parts)


def _require_named_metrics(result: ExperimentResult) -> None:
    for metric in result.metrics.values():
        for key in _OTHER_METRICS:
            if other := getattr(metric, key):
                _named(other.removeprefix(f"{result.name}."), metric.name, key, result)


def _named(name: str, owner: str, key: str, result: ExperimentResult) -> Metric:
    if name not in result.metrics:
        hint = did_you_mean(f"{result.name}.{name}", (x.name for x in result.metrics.values()))
        raise UnswayedError(f"{owner}: `{key}` names no metric: {result.name}.{name}.{hint}")
    return result.metrics[name]


def scenario_result(scenario: Scenario, trials: Sequence[Trial] = ()) -> ScenarioResult:
    digest, fields = content_digest(scenario), scenario._fields()
    return ScenarioResult(
        scenario.id, digest, list(trials), scenario.reference, fields, scenario._group
    )


def _by_repeat(experiment: Experiment[Any], trials: Sequence[Trial]) -> Sequence[_Case]:
    """Each repeat's trials, by condition."""
    repeats: dict[int, dict[str, Trial]] = {1: {}}
    for trial in trials:
        if trial.condition in (own := repeats.setdefault(trial.repeat, {})):
            twice = one_line(trial.condition)
            raise UnswayedError(f"{experiment.name} has two conditions named {twice}.")
        own[trial.condition] = trial
    return tuple(repeats.values())


def _expanded(
    specs: Sequence[MetricSpec], conditions: Sequence[str]
) -> Iterator[tuple[MetricSpec, tuple[str, ...]]]:
    for spec in specs:
        if spec.each is None:
            yield spec, ()
            continue
        for variant in spec.each(conditions) if callable(spec.each) else spec.each:
            names = {
                key: name.replace("{}", variant.lower())
                for key in ("name", *_OTHER_METRICS)
                if (name := getattr(spec, key))
            }
            yield replace(spec, title=spec.title.replace("{}", variant), **names), (variant,)


def _fill(
    metric: Metric,
    spec: MetricSpec,
    arguments: tuple[str, ...],
    cases: Iterable[tuple[Scenario, ScenarioResult, Sequence[_Case]]],
    commonest: str | None,
) -> Reads:
    """A scenario's value is the mean over those of its repeats that have one."""
    reads = Reads(worse=-1 if spec.better == "higher" else 1)
    function, values, wordless = spec.function, metric.values, reads.wordless
    # This loop runs for every metric and scenario, so what rarely differs is worked out once.
    takes_bools = not any(metric.estimator.objection(x, metric.bounds) for x in (False, True))
    shared: dict[tuple[str, ...], tuple[str, ...]] = {}
    last_read: list[str] = []
    evidence: tuple[str, ...] = ()
    for scenario, row, repeats in cases:
        if reads.sources:
            reads.sources.clear()
        reads.evidence = []
        total, scored, missed, unscored, lacking = 0.0, 0, 0, None, None
        reads.missed = 0
        for trials in repeats:
            if wordless:
                wordless.clear()
            try:
                value = function(Trials(scenario, trials, commonest, reads), *arguments)
                if wordless and _calls_went_unread(wordless):
                    raise UnscoredError(ONLY_CALLS)
            except UnscoredError as error:
                missed, unscored = missed + 1, str(error)
            except NotAskedError as error:
                lacking = str(error)
            else:
                if value is not None:
                    if not (takes_bools and (value is True or value is False)):
                        _check(value, metric, scenario)
                    total, scored = total + value, scored + 1
        if scored or unscored:
            if reads.evidence != last_read:
                last_read, evidence = reads.evidence, tuple(dict.fromkeys(reads.evidence))
                evidence = shared.setdefault(evidence, evidence)
            metric.evidence[row.id] = evidence
        if scored:
            # As constants, the two commonest values take no memory of their own.
            values[row.id] = 1.0 if total == scored else total / scored or 0.0
            if missed or reads.missed:
                metric.partly_unscored[row.id] = (missed + reads.missed * scored) / (
                    missed + scored
                )
            if absent := len(repeats) - missed - scored:
                metric.partly_absent[row.id] = absent / len(repeats)
            if spec.balanced:
                metric.classes[row.id] = row.reference or ""
            if row.group:
                metric.groups[row.id] = row.group
            if reads.sources:
                metric.sources[row.id] = "; ".join(sorted(reads.sources))
        elif unscored:
            metric.unscored[row.id] = unscored
        elif lacking:
            metric.lacking[lacking] = metric.lacking.get(lacking, 0) + 1
    metric.conditions = [*reads.conditions, *(", ".join(pair) for pair in sorted(reads.rubrics))]
    metric.pooled = sorted(reads.pooled)
    return reads


def _twins(scenarios: Sequence[ScenarioResult]) -> list[ScenarioResult]:
    """Those that open with the same call as another, as a ticket that is listed twice does."""
    opened = [each for each in scenarios if each.trials and each.trials[0].cassette]
    calls = Counter(each.trials[0].cassette for each in opened)
    return [each for each in opened if calls[each.trials[0].cassette] > 1]


def _group_copies(metric: Metric, twins: Sequence[ScenarioResult]) -> None:
    """Values that rest on the very same replies are one observation, and not several."""
    groups: dict[tuple[str | None, ...], str] = {}
    for each in twins:
        replies = tuple(x.cassette for x in each.trials if x.condition in metric.conditions)
        if replies and each.id in metric.values:
            group = groups.setdefault(replies, each.group or f"copies of {each.id}")
            metric.groups.setdefault(each.id, group)


def _calls_went_unread(wordless: Sequence[tuple[Trial, int]]) -> bool:
    return any(trial._looks == looks for trial, looks in wordless)


def _check(value: float, metric: Metric, scenario: Scenario) -> None:
    if allowed := metric.estimator.objection(value, metric.bounds):
        raise UnswayedError(
            f"{metric.name} gave {value!r} for {one_line(scenario.id)}, but a "
            f"{metric.kind} must be {allowed}."
        )


def _tallies(cases: Sequence[_Case]) -> dict[str, Tally]:
    tallies: defaultdict[str, Tally] = defaultdict(Tally)

    def add(key: str, unscored: str | None) -> None:
        tally = tallies[key]
        tally.asked += 1
        if unscored:
            tally.unscored[unscored] = tally.unscored.get(unscored, 0) + 1

    for trials in cases:
        for condition, trial in trials.items():
            add(condition, trial.unscored)
            for key, rating in trial.ratings.items():
                add(f"{condition}, {key}", rating.unscored)
    return dict(tallies)


def _matrix(spec: MatrixSpec, cases: Sequence[_Case]) -> Matrix:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for trials in cases:
        if (after := trials.get(spec.columns)) and after.choice:
            before = trials.get(spec.rows) if spec.rows else None
            if row := (before and before.choice) if spec.rows else after.reference:
                counts[row][after.choice] += 1
    table = {row: dict(sorted(counts[row].items())) for row in sorted(counts)}
    return Matrix(spec.title, spec.rows, spec.columns, table)


@dataclass
class _Answers:
    """The choices made in one condition."""

    choices: set[str] = field(default_factory=set)
    scenarios: set[str] = field(default_factory=set)
    all_right: bool = True


def _answers(scenarios: Sequence[ScenarioResult]) -> dict[str, _Answers]:
    answers: defaultdict[str, _Answers] = defaultdict(_Answers)
    for scenario in scenarios:
        for trial in scenario.trials:
            if trial.choice:
                own = answers[trial.condition]
                own.choices.add(trial.choice)
                own.scenarios.add(scenario.id)
                own.all_right &= trial.choice == trial.reference
    return dict(answers)


def _sole_answer(answers: Sequence[_Answers]) -> str | None:
    choices = {choice for each in answers for choice in each.choices}
    if len(choices) != 1 or all(each.all_right for each in answers):
        return None
    return choices.pop() if any(len(each.scenarios) > 1 for each in answers) else None


def _one_answer(answers: dict[str, _Answers], reads: Reads, target: str) -> dict[str, str]:
    """One answer in a single condition is a finding. In all that are compared, it hides any."""
    compared = [name for name in reads.conditions if name in answers]
    if choice := _sole_answer(list(answers.values())):
        found = f"{one_line(target)} answered {choice} to everything"
    elif len(compared) > 1 and (choice := _sole_answer([answers[name] for name in compared])):
        found = f"The model answered {choice} to everything in {' and '.join(compared)}"
    else:
        return {}
    remedy = "Read its replies in the report, and mend the prompt or the model."
    return {"one answer": f"{found}, so nothing could sway it. {remedy}"}


def _rating_problems(reads: Reads, result: ExperimentResult) -> dict[str, str]:
    problems = {}
    rubrics = {key.removesuffix(":thinking") for _, key in reads.rubrics}
    for agreement in result.agreements:
        if agreement.failure and agreement.rubric in rubrics:
            problems["judge"] = f"{agreement.failure} Set a stronger `judge` in unswayed.toml."
    tallies = (result.tallies[", ".join(pair)] for pair in reads.rubrics)
    if unrated := sum(tally.unscored.get(UNRATED, 0) for tally in tallies):
        problems["unrated"] = (
            f"Nobody has rated {count(unrated, 'reply', 'replies')} for "
            f"{', '.join(sorted(rubrics))}. Set a `judge` in unswayed.toml and run "
            "`pytest --sway-record`, or rate them by hand with `unswayed sheet write`."
        )
    return problems
