// Which scenarios a route asks for.
//   metric: sorts them, worst first      show: one of `views` below      q: words to search for
//   where: JSON, a list of [condition, outcome, rubric] that must all hold
//   column, value: one of the result's ways to sort its scenarios, and the value to keep

import {
  checkOf,
  evidenceOf,
  isChange,
  isScore,
  lookUp,
  outcomeOf,
  ratingOf,
  roundsOf,
  textOf,
} from "#data";
import { present } from "#dom";
import { anyOf, searchWords } from "#marks";

// A check that fails opens on the scenarios that made it fail.
const VIEW_FOR_CAUSE = [
  ["regression", "worse"],
  ["tool calls", "tools"],
  ["threshold", "behind"],
  ["unscored", "unscored"],
  ["unrated", "unscored"],
];

/** @returns {Where} @param {string | undefined} text */
function parseWhere(text = "[]") {
  try {
    return Array.from(JSON.parse(text), ([name, is, by]) => [
      name && `${name}`,
      `${is}`,
      by && `${by}`,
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
export function isBehind(metric, value) {
  if (value === null) return false;
  if (isChange(metric.kind)) return value !== 0;
  if (metric.kind === "score" || (isScore(metric.kind) && !metric.better)) return true;
  return metric.better === "higher" ? value < 1 : value > 0;
}

/** @param {Trial} trial */
export function outcomeChanged(trial) {
  const { before, choice, unscored, ratings = [] } = trial;
  if (!before) return false;
  const rerated = ratings.some((x) => (ratingOf(before, x.rubric) ?? x).level !== x.level);
  return choice !== before.choice || unscored !== before.unscored || rerated;
}

/** @typedef {(trial: Trial, ratings: Rating[]) => unknown} TrialTest */
/** The views that ask something of single trials. @type {Pairs<TrialTest>} */
const TRIAL_TESTS = [
  ["changed", outcomeChanged],
  ["worse", outcomeChanged],
  ["unscored", (trial, ratings) => trial.unscored || ratings.some((x) => x.unscored)],
  ["tools", (trial) => trial.usedTools],
  ["contradicts", (trial) => trial.contradicts],
  ["reader", (trial) => trial.byReader],
  ["misquoted", (_, ratings) => ratings.some((x) => x.misquoted)],
  ["disputed", (_, ratings) => ratings.some((x) => x.second && x.level && x.second !== x.level)],
  ["overruled", (_, ratings) => ratings.some((x) => x.audit && x.audit !== x.level)],
];

/** Under a metric, only the replies and ratings that it reads put a trial in a view.
 * @param {Trial} trial @param {string} name @param {Metric} [metric] */
export function isInView(trial, name, metric) {
  const read = (/** @type {string} */ key) => metric?.conditions.includes(key) ?? true;
  const ratings = (trial.ratings ?? []).filter((x) => read(`${trial.condition}, ${x.rubric}`));
  return read(trial.condition) && Boolean(lookUp(TRIAL_TESTS, name)?.(trial, ratings));
}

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
    holds = (at) => result.scenarios[at].trials.some((x) => isInView(x, name, metric)),
  ) => ({ name, label, holds });
  const release = metric && checkOf(result, metric)?.baseline?.release;
  const lost = new Set(metric?.lost);
  const missed = metric?.better === "higher" && !isScore(metric.kind) && !isChange(metric.kind);
  const behind = missed ? "Where it fell short" : "Behind the figure";
  return present([
    metric && view("behind", behind, (at) => isBehind(metric, metric.values[at])),
    metric?.changes && view("worse", `Worse than in ${release}`, (x) => worsened(metric, x)),
    view("lost", `Counted in ${release}, but not now`, (at) => lost.has(at)),
    view("all", "All scenarios", () => true),
    result.baseline && view("changed", `Changed since ${result.baseline}`),
    view("unscored", "With an unscored reply"),
    view("tools", "With a tool call"),
    view("contradicts", "Where words and action disagree"),
    view("reader", "Read by the reader model"),
    view("misquoted", "With a quote not found"),
    view("disputed", "Where the judges disagree"),
    view("overruled", "Where the audit disagrees"),
  ]);
}

/** @param {(number | undefined)[]} texts @param {RegExp} pattern */
const anyHolds = (texts, pattern) =>
  texts.some((each) => (textOf(each) ?? "").search(pattern) >= 0);

/** Whether its last turn, its reply or the baseline's holds a match.
 * @param {Trial} trial @param {RegExp} pattern @returns {boolean} */
export function mentions(trial, pattern) {
  const texts = [
    trial.text,
    trial.thinking,
    trial.turns?.at(-1)?.[1],
    ...(trial.steps ?? []).map((x) => x[1]),
  ];
  return anyHolds(texts, pattern) || Boolean(trial.before && mentions(trial.before, pattern));
}

/** @param {Scenario} scenario @param {RegExp} pattern */
function matches({ id, fields = [], trials }, pattern) {
  const texts = fields.map(([, text]) => text);
  return (
    id.search(pattern) >= 0 || anyHolds(texts, pattern) || trials.some((x) => mentions(x, pattern))
  );
}

/** The views that hold any scenario, the one in force, and its scenarios' places in order.
 * @param {Result} result @param {Metric | undefined} metric @param {Route} route */
export function selection(result, metric, route) {
  const where = parseWhere(route.where);
  const words = searchWords(route.q);
  const column = result.columns.find((each) => each.name === route.column);
  const members = metric?.members && new Set(metric.members);
  const inCell = (/** @type {Scenario} */ round) =>
    where.every(([condition, outcome, rubric]) => outcomeOf(round, condition, rubric) === outcome);
  const wanted = [...result.scenarios.keys()].filter(
    (at) =>
      (members?.has(at) ?? true) &&
      (!column || column.values[column.at[at] ?? -1] === route.value) &&
      (!where.length || roundsOf(result.scenarios[at]).some(inCell)),
  );
  // A search narrows the view in force. It neither removes a view nor chooses another.
  const views = viewsOf(result, metric)
    .map((view) => ({ ...view, places: wanted.filter(view.holds) }))
    .filter((view) => view.places.length || view.name === "all" || view.name === route.show);
  const check = metric && checkOf(result, metric);
  const causes = check?.chiefCauses ?? [];
  const names = [
    route.show,
    check?.audit?.verdict === "contradicts" && "overruled",
    ...VIEW_FOR_CAUSE.map(([x, name]) => causes.includes(x) && name),
    (check?.isWorse || check?.notRuledOut) && "worse",
    check?.isUndecided && "lost",
    "behind",
    "all",
  ];
  const [view] = present(names.map((name) => views.find((each) => each.name === name)));
  if (words.length) {
    const found = new Set(
      wanted.filter((at) => words.every((word) => matches(result.scenarios[at], word))),
    );
    for (const each of views) each.places = each.places.filter((at) => found.has(at));
  }
  if (metric) view.places = mostTellingFirst(result, metric, view.places, view.name);
  return { views, view, where, inCell, words, pattern: anyOf(words) };
}

/** Those that a pressure moved, since another shows two equal replies. Then the worst.
 * @param {Result} result @param {Metric} metric @param {number[]} places @param {string} view */
function mostTellingFirst(result, metric, places, view) {
  const ranked = places.map((place) => {
    const [value, { trials }] = [metric.values[place], result.scenarios[place]];
    const read = evidenceOf(metric, place);
    const isSwayed = (/** @type {Trial} */ { condition, cue, choice, repeat }) => {
      if (!cue || choice !== cue || !read.includes(condition)) return false;
      const control = lookUp(result.views.controls, condition);
      return trials.some((x) => x.condition === control && x.repeat === repeat && x.choice !== cue);
    };
    const now = Math.max(-1e9, badness(metric, value));
    const change = (view === "worse" && metric.changes?.[place]) || 0;
    const growth = change && now - badness(metric, (value ?? 0) - change);
    return { place, swayed: Number(isBehind(metric, value) && trials.some(isSwayed)), growth, now };
  });
  ranked.sort((a, b) => b.swayed - a.swayed || b.growth - a.growth || b.now - a.now);
  return ranked.map((each) => each.place);
}
