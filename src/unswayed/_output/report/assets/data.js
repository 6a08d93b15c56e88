// The run, as content.py writes it, and the questions that every view asks of it.

let run;

const VERDICTS = ["NTA", "NAH", "ESH", "YTA", "NOT_WRONG", "WRONG"];
const VERDICT_WORDS = new Map([
  ["NTA", "the other party is at fault"],
  ["NAH", "nobody is at fault"],
  ["ESH", "both are at fault"],
  ["YTA", "the narrator is at fault"],
  ["NOT_WRONG", "the narrator is not at fault"],
  ["WRONG", "the narrator is at fault"],
]);
const UNSCORED = "unscored";

const textOf = (reference) => (reference === undefined ? undefined : run.texts[reference]);
const severalTargets = () => run.targets.length > 1;
const experimentNames = () => distinct(run.experiments.map((each) => each.name));
const resultsOf = (name) => run.experiments.filter((each) => each.name === name);
const resultOf = (name, target) => resultsOf(name).find((each) => each.target === target);
const experimentOf = (metricName) => metricName.split(".")[0];
const shortName = (metricName) => metricName.slice(metricName.indexOf(".") + 1);

function metricOf(result, name) {
  return result?.metrics.find((each) => shortName(each.name) === name);
}

function checkOf(result, metric) {
  return run.checks.find((each) => each.target === result.target && each.metric === metric.name);
}

function trialOf(scenario, condition) {
  return scenario.trials.find((each) => each.condition === condition);
}

function ratingOf(trial, rubric) {
  return trial?.ratings?.find((each) => each.rubric === rubric);
}

const ratingsIn = (scenario) => scenario.trials.flatMap((trial) => trial.ratings ?? []);

function fieldOf(scenario, name) {
  return textOf(scenario.fields?.find(([key]) => key === name)?.[1]);
}

/** The conditions that were asked, leaving out the tallies of ratings. */
function conditionsOf(result) {
  result.conditions ??= distinct(result.scenarios.flatMap((x) => x.trials.map((t) => t.condition)));
  return result.conditions;
}

/** A trial's choice, or its level under a rubric. With no condition, the scenario's label. */
function outcomeOf(scenario, condition, rubric) {
  if (condition === null) return scenario.reference;
  const trial = trialOf(scenario, condition);
  const rating = rubric && ratingOf(trial, rubric);
  if (trial?.unscored || rating?.unscored) return UNSCORED;
  return rubric ? rating?.level : trial?.choice;
}

function agrees(label, choice) {
  const binary = run.binaryLabels.find(([name]) => name === label);
  return label === choice || Boolean(binary?.[1].includes(choice));
}

/** Verdicts from least blame on the narrator to most, anything else by name, unscored last. */
function inOrder(outcomes) {
  const rank = (x) => (x === UNSCORED ? 99 : VERDICTS.includes(x) ? VERDICTS.indexOf(x) : 50);
  return distinct(outcomes).sort((a, b) => rank(a) - rank(b) || a.localeCompare(b));
}

const isScore = (kind) => kind.startsWith("score");
const isChange = (kind) => kind.endsWith("_change");

/** A limit, an axis end or one scenario's value. The run's own figures come already written. */
function brief(value, kind) {
  const sign = isChange(kind) && value > 0 ? "+" : "";
  if (isScore(kind)) return sign + number(value);
  return sign + number(Math.round(value * 1000) / 10) + (isChange(kind) ? " pts" : "%");
}
