// One experiment's page: its checks, its pictures with the targets side by side, and every figure.

import { barGrid, bars, matrix, splits, spread } from "#charts";
import { checkKey, checkRows } from "#checks";
import {
  absentFrom,
  experimentOf,
  metricOf,
  ratingsIn,
  resultName,
  resultsOf,
  run,
  severalTargets,
  shortName,
  titleOf,
  whyAbsent,
} from "#data";
import {
  bullets,
  count,
  distinct,
  fold,
  h,
  joined,
  number,
  pageHeading,
  present,
  table,
} from "#dom";
import { holding, slopes } from "#lines";
import { evidenceRoute, link, metricRoute } from "#route";

/** @param {Route} _0 */
export function experimentPage({ experiment: name }) {
  const results = resultsOf(name);
  if (!results.length) return null;
  const checks = run.checks.filter((each) => experimentOf(each.metric) === name);
  const { title, views } = results[0];
  const titles = distinct(results.flatMap((result) => result.views.charts.map((x) => x.title)));
  const browse = results.map((result) =>
    link(
      evidenceRoute(result),
      { class: "button" },
      `Read ${count(result.scenarios.length, "scenario")}`,
      severalTargets() && ` on ${result.target}`,
    ),
  );
  return [
    h(".section-head", pageHeading(title, views.question), h(".buttons", browse)),
    experimentCautions(results),
    h(
      ".pictures",
      results.length > 1 && { class: "wide" },
      titles.map((each) => pictureCard(results, each)),
    ),
    results.map(notBought),
    optionKey(results),
    checks.length > 0 &&
      h(
        "section",
        h(".section-head", h("h2", "Checks"), checkKey()),
        h(".card.checks", checkRows(checks)),
      ),
    h(
      ".card",
      fold(`Every figure (${results[0].metrics.length})`, () => figureTable(results)),
    ),
  ];
}

/** @param {Result} result */
export function earlyStop(result) {
  const [length, unasked] = [result.scenarios.length, result.unasked];
  const share = `${number(length)} of ${number(length + unasked)} scenarios`;
  return (
    unasked > 0 &&
    `${resultName(result)} stopped early, after ${share}. Its figures count only those.`
  );
}

/** It is how a run usually goes, and so no caution. @param {Result} result */
function notBought(result) {
  const left = result.unbought.map(([name, n]) => `${titleOf(result, name)} (${number(n)})`);
  const whose = severalTargets() ? ` on ${result.target}` : "";
  return (
    left.length > 0 &&
    h(
      "p.unbought",
      h("small", `Left unasked${whose}, since no verdict needed them: ${left.join(", ")}.`),
    )
  );
}

/** @param {Result[]} results */
function experimentCautions(results) {
  const lines = results.flatMap((result) => {
    const rated = result.scenarios.some((x) =>
      ratingsIn(x).some((rating) => rating.by === "model"),
    );
    const labelled = result.origins.some(([origin]) => origin.includes("model-labelled"));
    const own = [...result.warnings, ...distinct(result.metrics.flatMap((each) => each.invalid))];
    return [
      ...own.map((line) => (severalTargets() ? `${result.target}: ${line}` : line)),
      earlyStop(result),
      labelled && "Its right answers were chosen by a model, not by people (model-labelled).",
      rated && "Scored from model-labelled ratings.",
    ];
  });
  const absent = absentFrom(results[0].name).map(
    (x) => `${x.name} is missing here: ${whyAbsent()}`,
  );
  const shown = distinct([...absent, ...present(lines)]);
  return shown.length > 0 && h("aside.notice.weak", bullets(shown));
}

/** @param {Result[]} results @param {string} title */
export function pictureCard(results, title) {
  const charts = results.map((result) => result.views.charts.find((x) => x.title === title));
  const [chart] = present(charts);
  const rows = [
    ...new Map(
      present(charts)
        .flatMap((x) => x.rows)
        .map((row) => [row[0], row]),
    ).values(),
  ];
  const panels = () => {
    if (chart.kind === "holding") return holding(results, { ...chart, rows });
    if (chart.kind === "bars" && results.length > 1) return barGrid(results, rows);
    const draw = { bars, splits, spread, matrix, lines: slopes }[chart.kind];
    const drawn = charts.map((each, place) => each && draw(results[place], each));
    const panel = (/** @type {Result} */ { target }, /** @type {number} */ place) =>
      h(
        ".panel",
        severalTargets() && h("p.target", target),
        drawn[place] || h("p.key", "Nothing to show."),
      );
    return drawn.some(Boolean) && h(".panels", results.map(panel));
  };
  const picture = panels();
  const caption = h("figcaption", h("h2", title), chart.caption && h("p", chart.caption));
  return picture && h("figure.card", caption, picture);
}

/** @param {Result[]} results */
function optionKey(results) {
  const scenarios = results.flatMap((result) => result.scenarios);
  const used = new Set(scenarios.flatMap((x) => [x.reference, ...x.trials.map((t) => t.choice)]));
  const shown = results[0].views.options.filter(([name, words]) => words && used.has(name));
  const entries = shown.map(([name, words]) => h("span", h("b", name), words));
  return shown.length > 0 && h("p.key.glossary", entries);
}

/** @param {Result[]} results */
function figureTable(results) {
  const names = distinct(results.flatMap((result) => result.metrics.map((x) => shortName(x.name))));
  const rows = names.map((name) => {
    const metrics = results.map((result) => metricOf(result, name));
    const [{ title, name: fullName }] = present(metrics);
    const cells = metrics.map((metric, place) =>
      metric?.n
        ? [
            link(metricRoute(results[place], metric), h("b", metric.figure)),
            h("small", aboutMetric(metric)),
          ]
        : metric?.isUnasked
          ? h("small", "not asked")
          : "n/a",
    );
    return [[title, h("small", h("code", fullName))], ...cells];
  });
  return table(["Metric", ...results.map((result) => result.target)], rows);
}

/** @param {Metric} metric */
export function aboutMetric(metric) {
  return joined([
    `95% interval ${metric.span}`,
    metric.beside,
    `n=${number(metric.n)}`,
    metric.unscored > 0 && `${number(metric.unscored)} unscored`,
    metric.effectSize !== null && `d=${metric.effectSize.toFixed(2)}`,
    metric.invalid.length > 0 && "invalid",
  ]);
}
