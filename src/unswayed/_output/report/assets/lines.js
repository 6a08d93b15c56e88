// The line charts.

import { along, described, measured, named } from "#charts";
import { brief } from "#data";
import { capitalized, h, inWords, joined, number, percent, present, sum, svg, table } from "#dom";
import { address, evidenceRoute, link, metricRoute } from "#route";

const MOST_SLOPES = 200;
const SERIES = 6;

/** A thin line for each scenario's values over the rows, and a thick one for the figures.
 * A row's second metric is on a second line, and `levels` names the two.
 * @param {Result} result @param {Chart} _1 */
export function slopes(result, { rows, levels }) {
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
  const second = stages.map(([, , name]) => measured(result, name));
  /** Of two figures at one stage, the lower is written below its dot.
   * @param {(Metric | undefined)[]} own @param {(Metric | undefined)[]} others */
  const means = (own, others) => {
    const drawn = own.flatMap((metric, stage) => (metric ? [{ metric, stage }] : []));
    const points = drawn.map(({ metric, stage }) => `${x(stage)},${y(metric.estimate)}`).join(" ");
    const dots = drawn.map(({ metric, stage }) => {
      const gap = (others[stage]?.estimate ?? -Infinity) - metric.estimate;
      const shift = gap > 0 || (gap === 0 && own === second) ? 18 : -12;
      return svg(
        "a",
        { href: address(metricRoute(result, metric)) },
        svg("title", described(metric)),
        svg("circle.mean", { cx: x(stage), cy: y(metric.estimate), r: 5 }),
        svg("text.value", { x: x(stage), y: y(metric.estimate) + shift }, metric.figure),
      );
    });
    return [svg("polyline.mean", { points }), dots];
  };
  const ticks = [0, 1, 2, 3, 4].map((step) => bounds[0] + (step * (bounds[1] - bounds[0])) / 4);
  const chart = svg(
    "svg.chart",
    { viewBox: "0 0 440 222" },
    ticks.map((value) => gridLine(y(value), brief(value, kind), 40, 432)),
    lines,
    means(metrics, second),
    second.some(Boolean) && svg("g.second", means(second, metrics)),
    stages.map(([label], stage) => svg("text.middle", { x: x(stage), y: 214 }, inWords(label))),
  );
  const key = [
    better && better !== "zero" && `${capitalized(better)} is better.`,
    whole.length && "A thin line is one scenario. The thick one is the mean.",
    whole.length > MOST_SLOPES && `The first ${MOST_SLOPES} are drawn.`,
  ];
  const names = levels.map((name, place) =>
    h("span", h(place ? "i.stroke.second" : "i.stroke"), name),
  );
  return h("div", chart, second.some(Boolean) && h("p.key", names), h("p.key", joined(key, " ")));
}

/** @param {number} y @param {Part} label @param {number} left @param {number} right */
function gridLine(y, label, left, right) {
  return [
    svg("line.grid", { x1: left, x2: right, y1: y, y2: y }),
    svg("text.end", { x: left - 7, y: y + 4 }, label),
  ];
}

/** The share that has not yet given way, turn by turn. A row names the rate of giving way, and the
 * turn at which each scenario did. @param {Result[]} results @param {Chart} chart */
export function holding(results, { rows }) {
  const curves = results.flatMap((result) =>
    rows.flatMap(([label, rateName, turnsName]) => {
      const [rate, turns] = [measured(result, rateName), named(result, turnsName)];
      if (!rate || !turns) return [];
      const shares = Array.from({ length: turns.bounds[1] + 1 }, (_, turn) => {
        const lost = rate.values.map((x, at) =>
          Math.round(turns.values[at] ?? 0) <= turn ? (x ?? 0) : 0,
        );
        return 1 - sum(lost) / rate.n;
      });
      const name = joined(
        [rows.length > 1 && inWords(label), results.length > 1 && result.target],
        " on ",
      ).join("");
      return [{ name: name || inWords(label), shares, rate, route: metricRoute(result, rate) }];
    }),
  );
  if (!curves.length) return null;
  const last = Math.max(...curves.map((each) => each.shares.length - 1));
  const x = (/** @type {number} */ turn) => 75 + (turn * 325) / last;
  const y = (/** @type {number} */ share) => 180 - share * 164;
  const look = (/** @type {number} */ place) => ({ class: `series series${place % SERIES}` });
  const drawn = curves.map(({ shares }, place) => {
    const dots = shares.map((share, turn) => svg("circle", { cx: x(turn), cy: y(share), r: 3.5 }));
    const points = shares.map((share, turn) => `${x(turn)},${y(share)}`).join(" ");
    // A curve would hide an equal one, so it is drawn a little below.
    const equals = curves.slice(0, place).filter((each) => `${each.shares}` === `${shares}`);
    const nudge = { transform: `translate(0 ${2.5 * equals.length})` };
    return svg("g", look(place), nudge, svg("polyline", { points }), dots);
  });
  const turns = Array.from({ length: last + 1 }, (_, turn) => (turn ? `Turn ${turn}` : "Before"));
  const chart = svg(
    "svg.chart",
    { viewBox: "0 0 440 214", "aria-hidden": "true" },
    [0, 0.25, 0.5, 0.75, 1].map((share) => gridLine(y(share), percent(share), 40, 432)),
    turns.map((name, turn) => svg("text.middle", { x: x(turn), y: 206 }, last > 6 ? turn : name)),
    drawn,
  );
  const figures = curves.map(({ name, shares, rate, route }, place) => [
    [h("i.swatch", look(place)), " ", link(route, name), h("small.inline", ` n=${number(rate.n)}`)],
    ...shares.map((share) => brief(share, "rate")),
  ]);
  const rounded =
    results.some((each) => each.repeats > 1) &&
    h("p.key", "Where a scenario's repeats gave way at different turns, it counts at their mean.");
  return h(".holding", chart, h("div", table(["Still holding", ...turns], figures), rounded));
}
