// The kinds of picture. Each also says its figures in text, and links to the scenarios behind them.

import {
  agrees,
  brief,
  inOrder,
  isAmount,
  isChange,
  isScore,
  lookUp,
  metricOf,
  outcomeOf,
  roundsOf,
  run,
  titleOf,
  UNSCORED,
} from "#data";
import {
  capitalized,
  count,
  counted,
  distinct,
  h,
  inWords,
  number,
  present,
  sum,
  tagged,
} from "#dom";
import { evidenceRoute, link, metricRoute } from "#route";

const TINTS = 5;
const SPREAD_STEPS = 40;

/** A range that holds these figures: a kind's whole range, or for a change, a round reach.
 * @param {string} kind @param {(number | null | undefined)[]} values */
export function scaleFor(kind, values, bounds = usualBounds(kind)) {
  const known = values.filter((each) => each !== null && each !== undefined);
  if (!isChange(kind)) return [Math.min(bounds[0], ...known), Math.max(bounds[1], ...known)];
  const needed = Math.max(0, ...known.map(Math.abs));
  const unit = isAmount(kind) && needed ? 10 ** Math.floor(Math.log10(needed)) : 1;
  const round = [0.25, 0.5, 1, 2, 3, 4].find((each) => each * unit >= needed);
  const reach = unit * (round ?? Math.ceil(needed / unit));
  return [-reach, reach];
}

/** @param {string} kind */
const usualBounds = (kind) => (isAmount(kind) ? [0, 0] : isScore(kind) ? [1, 5] : [0, 1]);

/** @param {Scale} _0 @param {number} value */
export function along([from, to], value) {
  return Math.min(1, Math.max(0, (value - from) / (to - from || 1)));
}

/** @param {Scale} scale @param {number} value */
export const at = (scale, value) => ({ style: { left: `${along(scale, value) * 100}%` } });

/** @param {Scale} scale @param {number} a @param {number} b */
export function between(scale, a, b) {
  const [left, right] = [along(scale, Math.min(a, b)), along(scale, Math.max(a, b))];
  return { style: { left: `${left * 100}%`, width: `${(right - left) * 100}%` } };
}

/** @param {Result} result @param {Metric} metric @param {string} label @param {Node} track */
function barRow(result, metric, label, track) {
  const about = { class: "bar", title: described(metric) };
  const figure = h("b", metric.figure, metric.invalid.length > 0 && h("small", "invalid"));
  return link(metricRoute(result, metric), about, h("span.label", label), track, figure);
}

/** A bar with its interval for each row, and a mark for the metric beside it.
 * @param {Result} result @param {Chart} _1 */
export function bars(result, { rows }) {
  const drawn = rows.flatMap(([label, ...names]) => {
    const [metric, beside, excess] = names.map((name) => measured(result, name));
    return metric ? [{ label: inWords(label), metric, beside, excess }] : [];
  });
  if (!drawn.length) return null;
  const ends = drawn.flatMap(({ metric }) => [metric.low, metric.high]);
  const floors = distinct(present(drawn.map((each) => each.beside)));
  const lines = drawn.map(({ label, metric, beside }) => {
    const scale = scaleFor(metric.kind, isChange(metric.kind) ? ends : [], metric.bounds);
    const length = between(scale, Math.max(0, scale[0]), metric.estimate);
    const track = h(
      "span.track",
      h("i.fill", floors.includes(metric) && { class: "quiet" }, length),
      isChange(metric.kind) && h("i.zero", at(scale, 0)),
      h("i.whisker", between(scale, metric.low, metric.high)),
      beside && h("i.floor", at(scale, beside.estimate)),
    );
    return barRow(result, metric, label, track);
  });
  const keys = floors.map((each) => h("span", h("i.floor"), `${each.title}: ${each.figure}`));
  const excesses = drawn.map(({ label, excess }) => {
    const figure = excess && link(metricRoute(result, excess), h("b", excess.figure));
    return (
      excess && h("p.excess", `${capitalized(label)}: `, figure, ` beyond it (${excess.span})`)
    );
  });
  return h(".bars", lines, keys.length > 0 && h("p.key", keys), excesses);
}

/** For each row, dots where the scenarios' values lie, and the figure with its interval.
 * @param {Result} result @param {Chart} _1 */
export function spread(result, { rows }) {
  const drawn = rows.flatMap(([label, name]) => {
    const metric = measured(result, name);
    const values = metric?.values.filter((each) => each !== null) ?? [];
    return metric ? [{ label: inWords(label), metric, values }] : [];
  });
  if (!drawn.length) return null;
  const { kind } = drawn[0].metric;
  const ends = drawn.flatMap(({ metric, values }) => {
    const [from, to] = metric.bounds;
    const seen = distinct(values).map((each) => Math.min(to, Math.max(from, each)));
    seen.sort((a, b) => a - b);
    return isChange(kind) ? [seen[0], seen.at(-1), metric.low, metric.high] : [from, to];
  });
  const scale = scaleFor(kind, ends);
  const lines = drawn.map(({ label, metric, values }) => {
    const steps = counted(values.map((x) => `${Math.round(along(scale, x) * SPREAD_STEPS)}`));
    const dots = [...steps].map(([step, n]) => {
      const left = `${(100 * Number(step)) / SPREAD_STEPS}%`;
      const style = { left, "--size": `${4 + 18 * Math.sqrt(n / values.length)}px` };
      return h("i.dot", { style, title: count(n, "scenario") });
    });
    const track = h(
      "span.track.spread",
      isChange(kind) && h("i.zero", at(scale, 0)),
      dots,
      h("i.whisker", between(scale, metric.low, metric.high)),
      h("i.mean", at(scale, metric.estimate)),
    );
    return barRow(result, metric, label, track);
  });
  const ticks = [scale[0], (scale[0] + scale[1]) / 2, scale[1]].map((x) =>
    h("span", brief(x, kind)),
  );
  const key = "A larger dot is more scenarios. The line is the mean, with its 95% interval.";
  return h(".bars", lines, h(".bar", h("span"), h("span.axis", ticks)), h("p.key", key));
}

/** A row may spell a variant's metric with the condition's capitals.
 * @param {Result} result @param {string | null} name */
export const named = (result, name) =>
  metricOf(result, name) ?? metricOf(result, name?.toLowerCase());

/** @param {Result} result @param {string | null} name */
export function measured(result, name) {
  const metric = named(result, name);
  return metric?.n ? metric : undefined;
}

/** The same rows for several targets: one cell each, on one scale.
 * @param {Result[]} results @param {Chart["rows"]} rows */
export function barGrid(results, rows) {
  const lines = rows.map(([label, name, , difference]) => {
    const metrics = results.map((result) => measured(result, name));
    const cells = metrics.map((metric, place) => {
      if (!metric) return h("td.none", h("span", "n/a"));
      const [from, to] = metric.bounds;
      const worse = {
        higher: 1 - along([from, to], metric.estimate),
        lower: along([Math.max(0, from), to], metric.estimate),
      };
      const heat = lookUp(Object.entries(worse), metric.better) ?? 0;
      const excess = measured(results[place], difference);
      const notes = [
        metric.span,
        excess && `${excess.figure} excess`,
        metric.invalid.length && "invalid",
      ];
      const route = metricRoute(results[place], metric);
      const figure = link(
        route,
        { title: described(metric) },
        metric.figure,
        tagged("small", present(notes)),
      );
      return h("td.moved", { style: { "--heat": heat } }, figure);
    });
    return (
      metrics.some(Boolean) &&
      h("tr", h("th", { scope: "row" }, capitalized(inWords(label))), cells)
    );
  });
  if (!lines.some(Boolean)) return null;
  const head = h("tr", h("td"), ...results.map((x) => h("th", { scope: "col" }, x.target)));
  const key = h(
    "p.key",
    "Each figure stands above its 95% interval. The stronger the colour, the worse the figure.",
  );
  return h(
    ".panel",
    h(".scrolls", h("table.matrix.grid", h("thead", head), h("tbody", lines))),
    key,
  );
}

/** @param {Metric} metric */
export const described = (metric) =>
  `${metric.title}: ${metric.figure} (95% interval ${metric.span}, n=${metric.n})`;

/** How the outcomes of each row's condition split, as one bar.
 * @param {Result} result @param {Chart} _1 */
export function splits(result, { rows, rubric, levels }) {
  const tallied = rows
    .map(([label, condition]) => {
      const outcomes = result.scenarios
        .flatMap(roundsOf)
        .map((x) => outcomeOf(x, condition, rubric));
      return { label: inWords(label), condition, counts: counted(present(outcomes)) };
    })
    .filter((row) => [...row.counts.keys()].some((each) => each !== UNSCORED));
  if (!tallied.length) return null;
  const seen = tallied.flatMap((row) => [...row.counts.keys()]);
  const known = rubric ? levels : result.views.options.map(([name]) => name);
  const outcomes = distinct([...known, ...inOrder(result, seen)]);
  const worded = (/** @type {string} */ outcome) => (rubric ? inWords(outcome) : outcome);
  const tint = (/** @type {string} */ x) => {
    const place = outcomes.indexOf(lookUp(run.binaryLabels, x)?.[0] ?? x);
    // Of three levels, the last gets the strongest warm tint, as the last of four does.
    const shade = known.length === 3 && place > 1 ? place + 1 : Math.max(0, place);
    return { class: x === UNSCORED ? "void" : `tint${shade % TINTS}` };
  };
  const lines = tallied.map(({ label, condition, counts }) => {
    const total = sum([...counts.values()]);
    const parts = outcomes.map((outcome) => {
      const n = counts.get(outcome) ?? 0;
      const about = `${label}: ${worded(outcome)}, ${number(n)} of ${number(total)}`;
      const look = { style: { "flex-grow": n }, title: about, "aria-label": about };
      const route = evidenceRoute(result, { where: [[condition, outcome, rubric]] });
      return (
        n > 0 && link(route, look, tint(outcome), h("span", worded(outcome)), h("b", number(n)))
      );
    });
    return h(".split", h("span.label", label), h(".parts", parts));
  });
  const keys = outcomes.map(
    (x) => seen.includes(x) && h("span", h("i.swatch", tint(x)), worded(x)),
  );
  const summarized =
    rubric?.endsWith(":thinking") && result.scenarios.some((x) => x.trials.some((t) => t.summary));
  const note = summarized && "The provider returns only a summary of the thinking.";
  return h(".bars", lines, h("p.key", keys, note), repeatsKey(result));
}

/** @param {Result} _0 */
const repeatsKey = ({ repeats, scenarios }) =>
  repeats > 1 &&
  h(
    "p.key",
    `These count replies: each of ${count(scenarios.length, "scenario")} was asked ${repeats} times.`,
  );

/** @param {Result} result @param {Chart} _1 */
export function matrix(result, { title }) {
  const found = result.matrices.find((each) => each.title === title);
  if (!found?.cells.length) return null;
  const rows = inOrder(
    result,
    found.cells.map(([row]) => row),
  );
  const answers = [...found.cells.map(([, column]) => column), ...rows];
  const columns = inOrder(result, answers).filter((each) => !lookUp(run.binaryLabels, each));
  const most = Math.max(...found.cells.map(([, , n]) => n));
  const [rowName, columnName] = [found.rows, found.columns].map((x) =>
    x ? titleOf(result, x) : "Label",
  );
  /** @param {string} row @param {string} column */
  const cell = (row, column) => {
    const n = found.cells.find(([r, c]) => r === row && c === column)?.[2] ?? 0;
    const look = { class: agrees(row, column) ? "same" : "moved", style: { "--heat": n / most } };
    if (!n) return h("td.none", look, h("span", "0"));
    const route = evidenceRoute(result, {
      where: [
        [found.rows, row],
        [found.columns, column],
      ],
    });
    const about = `${rowName} ${row}, ${columnName} ${column}: ${result.repeats > 1 ? count(n, "reply", "replies") : count(n, "scenario")}`;
    return h("td", look, link(route, { title: about, "aria-label": about }, number(n)));
  };
  /** @param {string} name @param {string} scope */
  const heading = (name, scope) =>
    h("th", { scope, title: lookUp(result.views.options, name) }, name);
  const head = h("tr", h("td"), ...columns.map((name) => heading(name, "col")));
  const body = rows.map((row) => h("tr", heading(row, "row"), ...columns.map((x) => cell(row, x))));
  const grid = h("table.matrix", h("thead", head), h("tbody", body));
  const axes = `Rows: ${rowName}. Columns: ${columnName}. Outlined cells agree.`;
  return h("div", h(".scrolls", grid), h("p.key", axes), repeatsKey(result));
}
