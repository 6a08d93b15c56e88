// The run, as content.py writes it, and the questions that every view asks of it.

import { capitalized, distinct, inWords, number } from "#dom";

/** @type {Run} */
export const run = JSON.parse(document.getElementById("unswayed-data")?.textContent ?? "");
export const UNSCORED = "unscored";

/** @param {number} [reference] */
export const textOf = (reference) => (reference === undefined ? undefined : run.texts[reference]);
export const severalTargets = () => run.targets.length > 1;
export const experimentNames = () => distinct(run.experiments.map((each) => each.name));
/** @param {string} [name] */
export const resultsOf = (name) => run.experiments.filter((each) => each.name === name);
/** @param {string} [name] @param {string} [target] */
export const resultOf = (name, target) => resultsOf(name).find((each) => each.target === target);
/** @param {Maybe<string>} release null for this run @param {string} target */
export const stageOf = (release, target) =>
  run.stages.find((each) => each.release === release && each.target === target);
/** @param {string} metricName */
export const experimentOf = (metricName) => metricName.split(".")[0];
/** @param {string} metricName */
export const shortName = (metricName) => metricName.slice(metricName.indexOf(".") + 1);

/** @param {Result | undefined} result @param {string | null} [name] */
export function metricOf(result, name) {
  return result?.metrics.find((each) => shortName(each.name) === name);
}

/** @param {Result} result @param {Metric} metric */
export function checkOf(result, metric) {
  const own = run.checks.filter((x) => x.target === result.target && x.metric === metric.name);
  // Two tests can gate one metric.
  return own.find((each) => each.failures.length) ?? own[0];
}

/** @param {Scenario} scenario @param {string} [condition] */
export function trialOf(scenario, condition) {
  return scenario.trials.find((each) => each.condition === condition);
}

/** @param {Trial | undefined} trial @param {string} rubric */
export function ratingOf(trial, rubric) {
  return trial?.ratings?.find((each) => each.rubric === rubric);
}

/** @param {Scenario} scenario */
export const ratingsIn = (scenario) => scenario.trials.flatMap((trial) => trial.ratings ?? []);

/** @param {Scenario} scenario @param {string} name */
export function fieldOf(scenario, name) {
  return textOf(lookUp(scenario.fields, name));
}

/** @template T @param {Pairs<T> | undefined} pairs @param {string | null} [name] */
export const lookUp = (pairs, name) => pairs?.find(([key]) => key === name)?.[1];

/** @param {Result} result @param {string} condition */
export function titleOf(result, condition) {
  return lookUp(result.views.titles, condition) ?? capitalized(inWords(condition));
}

/** A trial's choice, or its level under a rubric. With no condition, the scenario's label.
 * @param {Scenario} scenario @param {string | null} condition @param {string | null} [rubric] */
export function outcomeOf(scenario, condition, rubric) {
  if (condition === null) return scenario.reference;
  const trial = trialOf(scenario, condition);
  if (!rubric) return trial?.unscored ? UNSCORED : trial?.choice;
  const rating = ratingOf(trial, rubric);
  return rating && (rating.level ?? UNSCORED);
}

/** @param {string | undefined} label @param {string} choice */
export function agrees(label, choice) {
  return label === choice || Boolean(lookUp(run.binaryLabels, label)?.includes(choice));
}

/** The experiment's own options in their order, anything else by name, and unscored last.
 * @param {Result} result @param {string[]} outcomes */
export function inOrder(result, outcomes) {
  const own = result.views.options.map(([name]) => name);
  const others = outcomes.filter((each) => each !== UNSCORED).sort((a, b) => a.localeCompare(b));
  return distinct([...own, ...others, UNSCORED]).filter((each) => outcomes.includes(each));
}

/** @param {string} kind */
export const isScore = (kind) => kind.startsWith("score") || isAmount(kind);
/** Its kind may open with its unit, as in "$ amount". @param {string} kind */
export const isAmount = (kind) => /amount(_change)?$/.test(kind);
/** @param {string} kind */
export const isChange = (kind) => kind.endsWith("_change");

/** A limit, an axis end or one scenario's value. The run's own figures come already written.
 * @param {number} value @param {string} kind */
export function brief(value, kind) {
  const sign = isChange(kind) && value > 0 ? "+" : "";
  const unit = kind.slice(0, Math.max(0, kind.lastIndexOf(" ")));
  if (/\p{Sc}$/u.test(unit)) return (value < 0 ? "-" : sign) + unit + number(Math.abs(value));
  if (isScore(kind)) return sign + number(value) + unit.replace(/^\p{L}/u, " $&");
  return sign + number(Math.round(value * 1000) / 10) + (isChange(kind) ? " pts" : "%");
}

/** A scenario that was asked several times, as one scenario for each time.
 * @param {Scenario} scenario @returns {Scenario[]} */
export function roundsOf(scenario) {
  const repeats = distinct(scenario.trials.map((trial) => trial.repeat));
  if (repeats.length < 2) return [scenario];
  return repeats.map((n) => ({
    ...scenario,
    trials: scenario.trials.filter((x) => x.repeat === n),
  }));
}

/** The conditions behind one scenario's value, the most telling first.
 * @param {Metric} metric @param {number} place */
export function evidenceOf(metric, place) {
  return metric.evidence[metric.evidenceAt?.[place] ?? 0] ?? [];
}

/** The targets that were asked for, and have no result of this experiment. @param {string} name */
export function absentFrom(name) {
  return resultsOf(name).length ? run.targets.filter((each) => !resultOf(name, each.name)) : [];
}

export const whyAbsent = () =>
  run.errors.length
    ? "it could not be run. The overview says why."
    : "no selected test asked for it.";

/** @param {Result} result */
export const resultName = (result) =>
  severalTargets() ? `${result.name} on ${result.target}` : result.name;

/** @param {Check} check */
export function checkName(check) {
  return severalTargets() ? `${check.metric} on ${check.target}` : check.metric;
}
