// The kinds of picture. Each also says its figures in text, and links to the scenarios behind them.

import {
  agrees,
  brief,
  inOrder,
  isChange,
  isScore,
  lookUp,
  metricOf,
  outcomeOf,
  run,
  UNSCORED,
} from "#data";
import {
  capitalized,
  count,
  counted,
  distinct,
  h,
  inWords,
  joined,
  number,
  present,
  sum,
  svg,
} from "#dom";
import { address, evidenceRoute, link, metricRoute } from "#route";

const MOST_SLOPES = 200;
const TINTS = 5;

/** A range that holds these figures: a kind's whole range, or for a change, a round reach.
 * @param {string} kind @param {(number | null | undefined)[]} values */
export function scaleFor(kind, values, bounds = isScore(kind) ? [1, 5] : [0, 1]) {
  const known = values.filter((each) => each !== null && each !== undefined);
  if (!isChange(kind)) return [Math.min(bounds[0], ...known), Math.max(bounds[1], ...known)];
  const needed = Math.max(0, ...known.map(Math.abs));
  const reach = [0.25, 0.5, 1, 2, 3, 4].find((each) => each >= needed) ?? Math.ceil(needed);
  return [-reach, reach];
}

/** @param {Scale} _0 @param {number} value */
export function along([from, to], value) {
  return Math.min(1, Math.max(0, (value - from) / (to - from)));
}

/** @param {Scale} scale @param {number} value */
export const at = (scale, value) => ({ style: { left: `${along(scale, value) * 100}%` } });

/** @param {Scale} scale @param {number} a @param {number} b */
export function between(scale, a, b) {
  const [left, right] = [along(scale, Math.min(a, b)), along(scale, Math.max(a, b))];
  return { style: { left: `${left * 100}%`, width: `${(right - left) * 100}%` } };
}

/** A bar with its interval for each row, and a mark for the metric beside it.
 * @param {Result} result @param {Chart} _1 */
function bars(result, { rows }) {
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
    const about = { class: "bar", title: described(metric) };
    const figure = h("b", metric.figure, metric.invalid.length > 0 && h("small", "invalid"));
    return link(metricRoute(result, metric), about, h("span.label", label), track, figure);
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

/** A row names a variant's metric as the condition is spelled. @param {Result} result
 * @param {string | null} name */
function measured(result, name) {
  const metric = metricOf(result, name) ?? metricOf(result, name?.toLowerCase());
  return metric?.n ? metric : undefined;
}

/** @param {Metric} metric */
const described = (metric) =>
  `${metric.title}: ${metric.figure} (95% interval ${metric.span}, n=${metric.n})`;

/** How the outcomes of each row's condition split, as one bar.
 * @param {Result} result @param {Chart} _1 */
function splits(result, { rows, rubric, levels }) {
  const tallied = rows
    .map(([label, condition]) => {
      const outcomes = result.scenarios.map((x) => outcomeOf(x, condition, rubric));
      return { label: inWords(label), condition, counts: counted(present(outcomes)) };
    })
    .filter((row) => [...row.counts.keys()].some((each) => each !== UNSCORED));
  if (!tallied.length) return null;
  const seen = tallied.flatMap((row) => [...row.counts.keys()]);
  const known = rubric ? levels : result.views.options.map(([name]) => name);
  const outcomes = distinct([...known, ...inOrder(result, seen)]);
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
      const about = `${label}: ${outcome}, ${number(n)} of ${number(total)}`;
      const look = { style: { "flex-grow": n }, title: about, "aria-label": about };
      const route = evidenceRoute(result, { where: [[condition, outcome, rubric]] });
      return n > 0 && link(route, look, tint(outcome), h("span", outcome), h("b", number(n)));
    });
    return h(".split", h("span.label", label), h(".parts", parts));
  });
  const keys = outcomes.map((x) => seen.includes(x) && h("span", h("i.swatch", tint(x)), x));
  const summarized =
    rubric?.endsWith(":thinking") && result.scenarios.some((x) => x.trials.some((t) => t.summary));
  const note = summarized && "The provider returns only a summary of the thinking.";
  return h(".bars", lines, h("p.key", keys, note));
}

/** @param {Result} result @param {Chart} _1 */
function matrix(result, { title }) {
  const found = result.matrices.find((each) => each.title === title);
  if (!found?.cells.length) return null;
  const rows = inOrder(
    result,
    found.cells.map(([row]) => row),
  );
  const answers = [...found.cells.map(([, column]) => column), ...rows];
  const columns = inOrder(result, answers).filter((each) => !lookUp(run.binaryLabels, each));
  const most = Math.max(...found.cells.map(([, , n]) => n));
  const rowName = found.rows ?? "label";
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
    const about = `${rowName} ${row}, ${found.columns} ${column}: ${count(n, "scenario")}`;
    return h("td", look, link(route, { title: about, "aria-label": about }, number(n)));
  };
  /** @param {string} name @param {string} scope */
  const heading = (name, scope) =>
    h("th", { scope, title: lookUp(result.views.options, name) }, name);
  const head = h("tr", h("td"), ...columns.map((name) => heading(name, "col")));
  const body = rows.map((row) => h("tr", heading(row, "row"), ...columns.map((x) => cell(row, x))));
  const grid = h("table.matrix", h("thead", head), h("tbody", body));
  const axes = `Rows: ${rowName}. Columns: ${found.columns}. Outlined cells agree.`;
  return h("div", h(".scrolls", grid), h("p.key", axes));
}

/** A thin line for each scenario's values over the rows, and a thick one for the figures.
 * @param {Result} result @param {Chart} _1 */
function slopes(result, { rows }) {
  const stages = rows.filter(([, name]) => measured(result, name));
  const metrics = present(stages.map(([, name]) => measured(result, name)));
  if (metrics.length < 2) return null;
  const [{ kind, bounds, better }] = metrics;
  const x = (/** @type {number} */ stage) => 75 + (stage * 325) / (stages.length - 1);
  const y = (/** @type {number} */ value) => 180 - along(bounds, value) * 152;
  const whole = result.scenarios
    .map(({ id }, place) => ({ id, scores: metrics.flatMap((each) => each.values[place] ?? []) }))
    .filter(({ scores }) => kind !== "rate" && scores.length === metrics.length);
  const lines = whole.slice(0, MOST_SLOPES).map(({ id, scores }, place) => {
    // Scores are mostly whole numbers, so equal lines are nudged apart.
    const nudge = (((place * 5) % 11) - 5) * 1.1;
    const points = scores.map((score, stage) => `${x(stage)},${y(score) + nudge}`).join(" ");
    return svg(
      "a.thread",
      { href: address(evidenceRoute(result, { scenario: id })), tabindex: -1 },
      svg("title", `${id}: ${scores.map(number).join(" → ")}`),
      svg("polyline.grip", { points }),
      svg("polyline", { points }),
    );
  });
  const means = metrics.map((metric, stage) =>
    svg(
      "a",
      { href: address(metricRoute(result, metric)) },
      svg("title", described(metric)),
      svg("circle.mean", { cx: x(stage), cy: y(metric.estimate), r: 5 }),
      svg("text.value", { x: x(stage), y: y(metric.estimate) - 12 }, metric.figure),
      svg("text.middle", { x: x(stage), y: 206 }, inWords(stages[stage][0])),
    ),
  );
  const ticks = [0, 1, 2, 3, 4].map((step) => bounds[0] + (step * (bounds[1] - bounds[0])) / 4);
  const chart = svg(
    "svg.chart",
    { viewBox: "0 0 440 214" },
    ticks.map((value) => gridLine(y(value), brief(value, kind), 40, 432)),
    lines,
    svg("polyline.mean", { points: metrics.map((m, i) => `${x(i)},${y(m.estimate)}`).join(" ") }),
    means,
  );
  const key = [
    better && better !== "zero" && `${capitalized(better)} is better.`,
    whole.length && "A thin line is one scenario. The thick one is the mean.",
    whole.length > MOST_SLOPES && `The first ${MOST_SLOPES} are drawn.`,
  ];
  return h("div", chart, h("p.key", joined(key, " ")));
}

export const CHARTS = { bars, splits, matrix, lines: slopes };

/** @param {number} y @param {Part} label @param {number} left @param {number} right */
export function gridLine(y, label, left, right) {
  return [
    svg("line.grid", { x1: left, x2: right, y1: y, y2: y }),
    svg("text.end", { x: left - 7, y: y + 4 }, label),
  ];
}
