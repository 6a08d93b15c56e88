// Which scenarios a route asks for.
//   metric: sorts them, worst first      show: one of `views` below      q: words to search for
//   where: JSON, a list of [condition, outcome, rubric] that must all hold

import { checkOf, isChange, isScore, lookUp, outcomeOf, ratingOf, textOf } from "#data";
import { present } from "#dom";

/** @returns {Where} @param {string | undefined} text */
export function parseWhere(text = "[]") {
  try {
    return Array.from(JSON.parse(text), ([condition, outcome, rubric]) => [
      condition,
      outcome,
      rubric,
    ]);
  } catch {
    return [];
  }
}

/** How far a value, or a change in it, goes the wrong way.
 * @param {Metric} metric @param {number | null} value */
function badness(metric, value) {
  if (value === null) return -Infinity;
  return metric.better === "zero" ? Math.abs(value) : metric.better === "higher" ? -value : value;
}

/** @param {Metric} metric @param {number | null} value */
function isBehind(metric, value) {
  if (value === null || metric.kind === "score") return value !== null;
  if (isChange(metric.kind)) return value !== 0;
  return metric.better === "higher" ? value < 1 : value > 0;
}

/** @param {Trial} trial */
export function outcomeChanged(trial) {
  const { before, choice, unscored, ratings = [] } = trial;
  if (!before) return false;
  const rerated = ratings.some((x) => (ratingOf(before, x.rubric) ?? x).level !== x.level);
  return choice !== before.choice || unscored !== before.unscored || rerated;
}

/** The views that ask something of single trials. @type {Pairs<(trial: Trial) => unknown>} */
export const TRIAL_TESTS = [
  ["changed", outcomeChanged],
  ["unscored", (x) => x.unscored || x.ratings?.some((r) => r.unscored)],
  ["misquoted", (x) => x.ratings?.some((r) => r.misquoted)],
  ["disputed", (x) => x.ratings?.some((r) => r.second && r.level && r.second !== r.level)],
];

/** @param {Metric} metric @param {number} place */
function worsened(metric, place) {
  const [value, change] = [metric.values[place], metric.changes?.[place]];
  return (
    value !== null && change && badness(metric, value) > badness(metric, value - change) + 1e-3
  );
}

/** The ways to narrow the list. @param {Result} result @param {Metric} [metric] */
function viewsOf(result, metric) {
  /** @param {string} name @param {string} label @param {(place: number) => unknown} holds */
  const view = (
    name,
    label,
    holds = (at) => result.scenarios[at].trials.some((x) => lookUp(TRIAL_TESTS, name)?.(x)),
  ) => ({ name, label, holds });
  const missed = metric?.better === "higher" && !isScore(metric.kind) && !isChange(metric.kind);
  const behind = missed ? "Where it fell short" : "Behind the figure";
  return present([
    metric && view("behind", behind, (at) => isBehind(metric, metric.values[at])),
    metric?.changes &&
      view("worse", `Worse than in ${result.baseline}`, (x) => worsened(metric, x)),
    view("all", "All scenarios", () => true),
    result.baseline && view("changed", `Changed since ${result.baseline}`),
    view("unscored", "With an unscored reply"),
    view("misquoted", "With a quote not found"),
    view("disputed", "Where the judges disagree"),
  ]);
}

/** @param {Scenario} scenario @param {string} query */
function mentions(scenario, query) {
  const replies = scenario.trials.flatMap((x) => [x.text, x.thinking, x.turns?.at(-1)?.[1]]);
  const texts = [...(scenario.fields ?? []).map(([, text]) => text), ...replies].map(textOf);
  return [scenario.id, ...texts].some((text) => text?.toLowerCase().includes(query));
}

/** The views that hold any scenario, the one in force, and its scenarios' places in order.
 * @param {Result} result @param {Metric | undefined} metric @param {Route} route */
export function selection(result, metric, route) {
  const where = parseWhere(route.where);
  const query = route.q?.trim().toLowerCase();
  const matching = [...result.scenarios.keys()].filter((place) => {
    const scenario = result.scenarios[place];
    const inCell = where.every(
      ([condition, outcome, rubric]) => outcomeOf(scenario, condition, rubric) === outcome,
    );
    return inCell && (!query || mentions(scenario, query));
  });
  const views = viewsOf(result, metric)
    .map((view) => ({ ...view, places: matching.filter(view.holds) }))
    .filter((view) => view.places.length || view.name === "all" || view.name === route.show);
  const regressed = metric && checkOf(result, metric)?.status === "regressed";
  const wanted = [route.show, regressed && "worse", "behind", "all"];
  const [view] = present(wanted.map((name) => views.find((each) => each.name === name)));
  const rank = metric?.values.map((value) => Math.max(-1e9, badness(metric, value)));
  if (rank) view.places.sort((a, b) => rank[b] - rank[a]);
  return { views, view, where };
}
