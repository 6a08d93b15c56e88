// The run's targets side by side, for choosing between them.

import { between, scaleFor } from "#charts";
import { badge, sliceName } from "#checks";
import {
  experimentNames,
  experimentOf,
  metricOf,
  resultOf,
  resultsOf,
  run,
  shortName,
  whyAbsent,
} from "#data";
import {
  bullets,
  count,
  distinct,
  h,
  joined,
  number,
  pageHeading,
  present,
  section,
  table,
} from "#dom";
import { earlyStop, pictureCard } from "#experiment";
import { link, metricRoute } from "#route";

export function comparePage() {
  if (!run.choosing) return null;
  const { sides, rows } = run.choosing;
  const absent = run.targets
    .filter(({ name }) => !sides.some((side) => side.target === name))
    .map(({ name }) => `${name} is missing here: ${whyAbsent()}`);
  const flattered = sides
    .filter((_, place) => rows.some(({ cells }) => cells[place]?.unscored))
    .map(
      ({ target }) =>
        `${target} may look better than it is: too many of its replies could not be scored.`,
    );
  const cautions = [...absent, ...flattered, ...present(run.experiments.map(earlyStop))];
  const each = (/** @type {(side: Choosing["sides"][0]) => Part} */ cell) => sides.map(cell);
  const summary = [
    ["Reliably better or worse", ...sides.map((_, place) => record(rows, place))],
    ["Cost a call", ...each((side) => side.cost ?? h("small", "not known"))],
    [
      ["Time a call", h("small", "when it was recorded")],
      ...each((side) => side.time ?? h("small", "not known")),
    ],
  ];
  const body = [...summary, ...rows.map((row) => metricRow(row, sides))];
  return [
    pageHeading(
      "Compare",
      "Each gated metric with its 95% interval. “Beats” means reliably better, by a paired test that allows for every comparison in the table. Any other difference could be noise.",
    ),
    cautions.length > 0 && h("aside.notice.weak", bullets(cautions)),
    h(".card.choosing", table(["Target", ...sides.map((side) => side.target)], body)),
    experimentNames().map(pictures),
  ];
}

/** @param {Choosing["rows"]} rows @param {number} place */
function record(rows, place) {
  const better = rows.filter(({ cells }) => cells[place]?.beats.length).length;
  const worse = rows.filter(({ cells }) => cells.some((x) => x?.beats.includes(place))).length;
  const parts = [
    better > 0 && badge("improved", `beats another on ${count(better, "metric")}`),
    worse > 0 && badge("regressed", `beaten on ${count(worse, "metric")}`),
  ];
  return better + worse ? h(".items", parts) : h("small", "No difference was shown.");
}

/** @param {Choosing["rows"][0]} _0 @param {Choosing["sides"]} sides */
function metricRow({ metric: name, cells }, sides) {
  const results = sides.map((side) => resultOf(experimentOf(name), side.target));
  const metrics = results.map((result) => metricOf(result, shortName(name)));
  const [{ title, kind, bounds, better }] = present(metrics);
  const scale = scaleFor(
    kind,
    present(cells).flatMap((x) => [x.low, x.high]),
    bounds,
  );
  const names = (/** @type {number[]} */ places) => places.map((x) => sides[x].target).join(", ");
  const drawn = cells.map((cell, place) => {
    const [result, metric] = [results[place], metrics[place]];
    if (!cell?.n || !result || !metric) return h("small", cell ? "not applicable" : "not measured");
    const beatenBy = cells.flatMap((other, at) => (other?.beats.includes(place) ? at : []));
    const track =
      !cell.unscored &&
      h(
        "span.track",
        h(
          "i.fill",
          beatenBy.length > 0 && { class: "beaten" },
          between(scale, Math.max(0, scale[0]), cell.estimate),
        ),
        h("i.whisker", between(scale, cell.low, cell.high)),
      );
    const judged = run.checks.find((x) => x.metric === name && x.target === result.target)?.audit;
    return [
      link(metricRoute(result, metric), h("b", cell.figure)),
      h("small.inline", ` (${cell.span})`),
      track,
      h("small", joined([`n=${number(cell.n)}`, metric.beside, judged?.words])),
      cell.beats.length > 0 && badge("improved", `beats ${names(cell.beats)}`),
      beatenBy.length > 0 && badge("regressed", `beaten by ${names(beatenBy)}`),
      cell.invalid && badge("invalid"),
      cell.unscored && [badge("invalid", "too many unscored"), h("small", cell.unscored)],
      cell.unpaired.length > 0 && h("small", `cannot be paired with ${names(cell.unpaired)}`),
    ];
  });
  const direction = better && (better === "zero" ? "nearer zero is better" : `${better} is better`);
  const slice = present(run.checks.map((x) => x.metric === name && sliceName(x)))[0];
  const about = h("small", joined([h("code", name), direction]));
  return [slice ? h("p.slice", slice) : [title, about], ...drawn];
}

/** Those of an experiment's charts that set a pressure beside its control, or follow it by turn.
 * @param {string} name */
function pictures(name) {
  const results = resultsOf(name);
  const charts = results
    .flatMap((result) => result.views.charts)
    .filter(({ kind, rows }) => kind === "holding" || (kind === "bars" && rows.some((x) => x[2])));
  const cards = present(distinct(charts.map((x) => x.title)).map((x) => pictureCard(results, x)));
  return cards.length > 0 && section(results[0].title, null, h(".pictures", cards));
}
