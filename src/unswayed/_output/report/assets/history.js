// Each gated metric over the releases, with marks where something other than time changed.

import { along, gridLine, scaleFor } from "#charts";
import { brief, experimentOf, resultsOf, run } from "#data";
import { distinct, fold, h, number, pageHeading, section, svg, table } from "#dom";
import { checkLink } from "#route";

const MOST_POINTS = 12;
const LONGEST_TICK = 40;

/** @param {Point} point */
const pointName = (point) => point.release ?? "this run";

export function historyPage() {
  const groups = distinct(run.history.map((line) => experimentOf(line.metric))).map((name) => {
    const lines = run.history.filter((line) => experimentOf(line.metric) === name);
    const metrics = distinct(lines.map((line) => line.metric));
    lines.sort((a, b) => metrics.indexOf(a.metric) - metrics.indexOf(b.metric));
    return section(
      resultsOf(name)[0]?.title ?? name,
      null,
      h(".multiples", lines.map(historyCard)),
    );
  });
  const long = run.history.some((line) => line.points.length > MOST_POINTS);
  return [
    pageHeading(
      "History",
      "Each gated metric over the releases, with its 95% interval. A dashed line marks a change of model, prompt, judge, scenarios, scorer or take. The band is today's limit.",
      long && ` The last ${MOST_POINTS} points are drawn; “unswayed history” prints them all.`,
    ),
    groups,
  ];
}

/** @param {Series} line */
function historyCard(line) {
  const points = line.points.slice(-MOST_POINTS);
  const check = run.checks.find(
    (each) => each.metric === line.metric && each.target === line.target,
  );
  const named = distinct(run.history.map((each) => each.target)).length > 1;
  const rows = () =>
    points.map((x) => [
      [pointName(x), h("small", x.created.slice(0, 10))],
      [h("b", x.figure), x.estimate !== null && h("small", `${x.span} · n=${number(x.n)}`)],
      [...x.changed, ...(x.invalid ? ["(invalid)"] : [])].join(", "),
    ]);
  return h(
    "figure.card",
    h(
      "figcaption",
      h("h3", check ? checkLink(check, line.title) : line.title),
      h("p", h("code", line.metric), named && [" on ", h("b", line.target)]),
    ),
    historyChart(line, points, check),
    fold("Figures", () => table(["Release", "Figure", "Changed"], rows())),
  );
}

/** @param {Series} _0 @param {Point[]} points @param {Check} [check] */
function historyChart({ kind, title }, points, check) {
  const [left, right, top, bottom] = [48, 336, 26, 136];
  const limits = [check?.atLeast ?? null, check?.atMost ?? null];
  const scale = scaleFor(kind, [...points.flatMap((each) => [each.low, each.high]), ...limits]);
  const step = (right - left) / points.length;
  const x = (/** @type {number} */ place) => left + step * (place + 0.5);
  const y = (/** @type {number} */ value) => bottom - along(scale, value) * (bottom - top);
  const roomy = points.length <= 4;
  const [floor, ceiling] = [y(limits[0] ?? scale[0]), y(limits[1] ?? scale[1])];
  const drawn = points
    .map((point, place) => ({ ...point, place }))
    .filter((each) => each.estimate !== null);
  const changes = points.map(({ changed }, place) => {
    if (!place || !changed.length) return null;
    const words =
      changed.length > 1 && points.length > 2
        ? `${changed[0]} +${changed.length - 1}`
        : changed.join(", ");
    const middle = x(place - 0.5);
    return svg(
      "g",
      svg("title", `Changed: ${changed.join(", ")}`),
      svg("line.change", { x1: middle, x2: middle, y1: top - 6, y2: bottom }),
      svg("text.middle", { x: middle, y: top - 12 }, roomy ? words : words[0].toUpperCase()),
    );
  });
  const marks = drawn.map((point) =>
    svg(
      "g.point",
      point.invalid && { class: "invalid" },
      svg("title", `${pointName(point)}: ${point.figure} (95% interval ${point.span})`),
      svg("line", { x1: x(point.place), x2: x(point.place), y1: y(point.low), y2: y(point.high) }),
      svg("circle", { cx: x(point.place), cy: y(point.estimate), r: 4 }),
      roomy &&
        svg(
          "text.value.beside",
          { x: x(point.place) + 7, y: y(point.estimate) - 6 },
          point.invalid ? "invalid" : point.figure.replace(" pts", ""),
        ),
    ),
  );
  const room = Math.floor(LONGEST_TICK / (roomy ? points.length : 5));
  const ticks = points.map((point, place) => {
    const name = pointName(point);
    const shown = roomy || (points.length - 1 - place) % 3 === 0;
    return (
      shown &&
      svg(
        "text.middle",
        { x: x(place), y: bottom + 18 },
        name.length > room ? `${name.slice(0, room - 1)}…` : name,
      )
    );
  });
  return svg(
    "svg.chart",
    {
      viewBox: "0 0 344 160",
      role: "img",
      "aria-label": `${title}: ${points.map((p) => `${pointName(p)} ${p.figure}`).join(", ")}`,
    },
    limits.some((each) => each !== null) &&
      svg("rect.allowed", { x: left, y: ceiling, width: right - left, height: floor - ceiling }),
    [scale[0], (scale[0] + scale[1]) / 2, scale[1]].map((value) =>
      gridLine(y(value), brief(value, kind).replace(" pts", ""), left, right),
    ),
    changes,
    svg("polyline.trend", {
      points: drawn.map((each) => `${x(each.place)},${y(each.estimate)}`).join(" "),
    }),
    marks,
    ticks,
  );
}
