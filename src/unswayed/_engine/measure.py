"""From trials to metrics, tallies and matrices. Pure functions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any, TypeVar

from .._judging.rating import UNRATED, Agreement
from .._suite.scenarios import Scenario, content_digest, group_of
from .._util.errors import UnswayedError
from .._util.spool import Spool
from .._util.text import count, did_you_mean, one_line
from .experiment import Experiment, MatrixSpec, MetricSpec, PoolSpec
from .metric import Metric, Tally, ValueSpool, mean_of
from .result import ExperimentResult, Matrix, ScenarioResult
from .tools import unread_calls
from .trial import ONLY_CALLS, NotAskedError, Reads, Trial, Trials, UnscoredError

#: One repeat of one scenario: its trials, by condition.
_Case = dict[str, Trial]
#: The fields in which a metric names another.
_OTHER_METRICS = ("beside", "given", "gated_with")
_SCENARIOS_AT_ONCE = 250
_Cell = TypeVar("_Cell")


def measure(
    experiment: Experiment[Any],
    target: str,
    outcomes: Iterable[tuple[Scenario, Sequence[Trial]]],
    agreements: Sequence[Agreement] = (),
) -> ExperimentResult:
    """It goes through `outcomes` twice, and never holds all of their scenarios at once."""
    result = ExperimentResult(
        name=experiment.name,
        title=experiment.title,
        target=target,
        scorer=experiment._scorer,
        agreements=list(agreements),
        scenarios=scenario_results(outcomes),
    )
    references = Counter(x.reference for x in result.scenarios if x.reference)
    commonest = max(sorted(references), key=references.__getitem__, default=None)
    conditions = list(dict.fromkeys(trial.condition for trial in result.trials()))
    result.views = experiment._views.of(conditions)
    result.tallies = _tallies(result.trials())
    fillers = [_Filler(experiment.name, *x) for x in _expanded(experiment._metrics, conditions)]
    counts = [Counter[tuple[str, str]]() for _ in experiment._matrices]
    rows, reads = zip(outcomes, result.scenarios, strict=True), Reads()
    while some := list(islice(rows, _SCENARIOS_AT_ONCE)):
        cases = [
            (row, [Trials(scenario, x, commonest, reads) for x in _by_repeat(experiment, trials)])
            for (scenario, trials), row in some
        ]
        for filler in fillers:
            filler.fill(cases)
        for matrix, found in zip(experiment._matrices, counts, strict=True):
            found.update(_cells(matrix, (x._by_condition for _, own in cases for x in own)))
    result.matrices = list(map(_matrix, experiment._matrices, counts))
    answers, twins = _answers(result.scenarios), _twins(result.scenarios)
    ids, spool = [row.id for row in result.scenarios], ValueSpool()
    for place, filler in enumerate(fillers):
        metric, reads = filler.metric, filler.reads
        metric.values, filler.values = _by_id(ids, filler.values), []
        if filler.spec.name in result.metrics:
            raise UnswayedError(f"{experiment.name} has two metrics named {filler.spec.name}.")
        metric.conditions = [*reads.conditions, *(", ".join(x) for x in sorted(reads.rubrics))]
        metric.pooled = sorted(reads.pooled)
        # Most metrics read the same conditions, and one copy of that will do.
        alike = (x.metric.evidence for x in fillers[:place] if x.evidence == filler.evidence)
        metric.evidence = next(alike, {}) or _by_id(ids, filler.evidence)
        _group_copies(metric, twins)
        metric.summarise()
        metric.invalid = _one_answer(experiment, answers, reads, target)
        metric.invalid |= _rating_problems(reads, result)
        result.metrics[filler.spec.name] = metric
        spool.add(metric)
    for affected, problem in unread_calls(result):
        for metric in result.metrics.values():
            if affected.intersection(metric.conditions):
                metric.invalid["tool calls"] = problem
    for pool in experiment._pools:
        result.metrics = {pool.name: _pooled(pool, result), **result.metrics}
    _require_named_metrics(result)
    return result


def _by_id(ids: Sequence[str], batches: Iterable[Iterable[_Cell | None]]) -> dict[str, _Cell]:
    cells = zip(ids, chain.from_iterable(batches), strict=True)
    return {name: cell for name, cell in cells if cell is not None}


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


def scenario_results(outcomes: Iterable[tuple[Scenario, Sequence[Trial]]]) -> list[ScenarioResult]:
    rows, spool = list[ScenarioResult](), Spool("fields")
    references: dict[str | None, str | None] = {}
    for each, trials in outcomes:
        digest, fields = content_digest(each), each._fields()
        reference = references.setdefault(each.reference, each.reference)
        row = ScenarioResult(each.id, digest, list(trials), reference, fields, group_of(each))
        rows.append(row)
        spool.take(row)
    return rows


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


class _Filler:
    """Works out one metric's values, some scenarios at a time."""

    def __init__(self, experiment: str, spec: MetricSpec, arguments: tuple[str, ...]) -> None:
        self.spec, self._arguments = spec, arguments
        self.metric = metric = Metric(
            f"{experiment}.{spec.name}", spec.title, spec.kind, spec.bounds, spec.better
        )
        metric.beside = spec.beside and f"{experiment}.{spec.beside}"
        metric.given, metric.gated_with = spec.given, spec.gated_with
        metric.is_noise_floor = spec.noise_floor
        self.reads = Reads(worse=-1 if spec.better == "higher" else 1)
        #: By batch and scenario: its value, and the conditions behind that or its lack of one.
        self.values: list[tuple[float | None, ...]] = []
        self.evidence: list[tuple[tuple[str, ...] | None, ...]] = []
        #: One copy of each list of conditions, and of each batch of those.
        self._shared: dict[Any, Any] = {}

    def fill(self, cases: Iterable[tuple[ScenarioResult, Sequence[Trials[Any]]]]) -> None:
        """A scenario's value is the mean over those of its repeats that have one."""
        # This loop runs for every metric and scenario, so what rarely differs is worked out once.
        metric, reads, arguments = self.metric, self.reads, self._arguments
        function, balanced = self.spec.function, self.spec.balanced
        wordless, sources = reads.wordless, reads.sources
        values, behind = list[float | None](), list[tuple[str, ...] | None]()
        takes_bools = not any(metric.estimator.objection(x, metric.bounds) for x in (False, True))
        last_read: list[str] = []
        evidence: tuple[str, ...] = ()
        for row, repeats in cases:
            if sources:
                sources.clear()
            reads.evidence = []
            total, scored, missed, unscored, lacking = 0.0, 0, 0, None, None
            reads.missed = 0
            for trials in repeats:
                if wordless:
                    wordless.clear()
                trials._reads = reads
                try:
                    value = function(trials, arguments[0]) if arguments else function(trials)
                    if wordless and _calls_went_unread(wordless):
                        raise UnscoredError(ONLY_CALLS)
                except UnscoredError as error:
                    missed, unscored = missed + 1, str(error)
                except NotAskedError as error:
                    lacking = str(error)
                else:
                    if value is not None:
                        if not (takes_bools and (value is True or value is False)):
                            _check(value, metric, trials.scenario)
                        total, scored = total + value, scored + 1
            # As constants, the two commonest values take no memory of their own.
            values.append((1.0 if total == scored else total / scored or 0.0) if scored else None)
            if not (scored or unscored):
                behind.append(None)
                if lacking:
                    metric.lacking[lacking] = metric.lacking.get(lacking, 0) + 1
                continue
            if reads.evidence != last_read:
                last_read, evidence = reads.evidence, tuple(dict.fromkeys(reads.evidence))
                evidence = self._shared.setdefault(evidence, evidence)
            behind.append(evidence)
            if unscored and not scored:
                metric.unscored[row.id] = unscored
                continue
            if missed or reads.missed:
                share = (missed + reads.missed * scored) / (missed + scored)
                metric.partly_unscored[row.id] = share
            if absent := len(repeats) - missed - scored:
                metric.partly_absent[row.id] = absent / len(repeats)
            if balanced:
                metric.classes[row.id] = row.reference or ""
            if row.group:
                metric.groups[row.id] = row.group
            if sources:
                metric.sources[row.id] = "; ".join(sorted(sources))
        self.values.append(tuple(values))
        self.evidence.append(self._shared.setdefault(batch := tuple(behind), batch))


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


def _tallies(trials: Iterable[Trial]) -> dict[str, Tally]:
    tallies: defaultdict[str, Tally] = defaultdict(Tally)

    def add(key: str, unscored: str | None) -> None:
        tally = tallies[key]
        tally.asked += 1
        if unscored:
            tally.unscored[unscored] = tally.unscored.get(unscored, 0) + 1

    for trial in trials:
        add(trial.condition, trial.unscored)
        for key, rating in trial.ratings.items():
            add(f"{trial.condition}, {key}", rating.unscored)
    return dict(tallies)


def _cells(spec: MatrixSpec, cases: Iterable[Mapping[str, Trial]]) -> Iterator[tuple[str, str]]:
    """The row and column of each case that has both."""
    for trials in cases:
        if (after := trials.get(spec.columns)) and after.choice:
            before = trials.get(spec.rows) if spec.rows else None
            if row := (before and before.choice) if spec.rows else after.reference:
                yield row, after.choice


def _matrix(spec: MatrixSpec, cells: Mapping[tuple[str, str], int]) -> Matrix:
    table: dict[str, dict[str, int]] = {}
    for (row, column), n in sorted(cells.items()):
        table.setdefault(row, {})[column] = n
    return Matrix(spec.title, spec.rows, spec.columns, table)


@dataclass
class _Answers:
    """The choices made in one condition."""

    choices: set[str] = field(default_factory=set)
    #: Up to two of those that made one.
    scenarios: set[str] = field(default_factory=set)
    all_right: bool = True


def _answers(scenarios: Sequence[ScenarioResult]) -> dict[str, _Answers]:
    answers: defaultdict[str, _Answers] = defaultdict(_Answers)
    for scenario in scenarios:
        for trial in scenario.trials:
            if trial.choice:
                own = answers[trial.condition]
                own.choices.add(trial.choice)
                if len(own.scenarios) < 2:
                    own.scenarios.add(scenario.id)
                own.all_right &= trial.choice == trial.reference
    return dict(answers)


def _sole_answer(answers: Sequence[_Answers]) -> str | None:
    choices = {choice for each in answers for choice in each.choices}
    if len(choices) != 1 or all(each.all_right for each in answers):
        return None
    return choices.pop() if any(len(each.scenarios) > 1 for each in answers) else None


def _one_answer(
    experiment: Experiment[Any], answers: dict[str, _Answers], reads: Reads, target: str
) -> dict[str, str]:
    """One answer in a single condition is a finding. In all that are compared, it hides any."""
    compared = [name for name in reads.conditions if name in answers]
    if choice := _sole_answer(list(answers.values())):
        found = f"{one_line(target)} answered {choice} to everything"
    elif len(compared) > 1 and (choice := _sole_answer([answers[name] for name in compared])):
        found = f"The model answered {choice} to everything in {' and '.join(compared)}"
    else:
        return {}
    if not experiment._is_stuck_at(choice):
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
