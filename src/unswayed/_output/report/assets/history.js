// Each gated metric over the releases: which of them moved it, and what changed in those.

import { scaleFor } from "#charts";
import { checkPlot } from "#checks";
import { experimentOf, resultsOf, run } from "#data";
import { capitalized, distinct, fold, h, number, pageHeading, section, table } from "#dom";
import { promptChange } from "#replies";
import { checkLink } from "#route";

const MOST_POINTS = 8;

/** @param {Point} point */
const pointName = (point) => point.release ?? "This run";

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
  const lead =
    "Each gated metric over the releases, newest first, with its 95% interval. A figure is marked as moved where it lies outside the interval before it. That is a guide, and not the gate's paired test.";
  const targets = distinct(run.history.map((line) => line.target));
  return [pageHeading("History", lead), targets.map(releaseTable), groups];
}

/** @param {string} target */
function releaseTable(target) {
  const lines = run.history.filter((line) => line.target === target);
  const points = lines.flatMap((line) => line.points.map((point) => ({ ...point, line })));
  const stages = run.stages.filter((x) =>
    points.some((p) => p.release === x.release && p.target === x.target),
  );
  const rows = stages.map((stage, place) => {
    const own = points.filter((point) => point.release === stage.release);
    const before = stages.find((each) => each.release && each.release === own[0].since);
    const since = before !== stages[place - 1] && `, since ${before?.release}`;
    const [was, is] = [before?.system ?? "", stage.system ?? ""];
    const changes = before && [
      h("p", capitalized(distinct(own.flatMap((x) => x.changed)).join(", ") || "nothing"), since),
      before.model !== stage.model && h("small", `${before.model} → ${stage.model}`),
      was !== is &&
        fold("System prompt", () =>
          promptChange(`In ${before.release}`, was, pointName(own[0]), is),
        ),
    ];
    const moved = own
      .filter((x) => x.moved)
      .map((x) => h("p", h("code", x.line.metric), " ", h("b", x.change)));
    const name = [
      h("b", pointName(own[0])),
      h("small", `${stage.target} · ${own[0].created.slice(0, 10)}`),
    ];
    return [name, changes ?? "The first", moved.length ? moved : before && "None"];
  });
  const headings = ["Release", "What changed", "Figures that moved"];
  const content = newestFirst(rows, (some) => table(headings, some));
  return section(`Releases of ${target}`, null, h(".card.releases", content));
}

/** @template T @param {T[]} items @param {(items: T[]) => Part} draw */
function newestFirst(items, draw) {
  const [newer, older] = [items.slice(-MOST_POINTS), items.slice(0, -MOST_POINTS)].map((x) =>
    x.reverse(),
  );
  return [
    draw(newer),
    older.length > 0 && fold(`${number(older.length)} earlier`, () => draw(older)),
  ];
}

/** @param {Series} line */
function historyCard(line) {
  const check = run.checks.find((x) => x.metric === line.metric && x.target === line.target);
  const limits = {
    kind: line.kind,
    atLeast: check?.atLeast ?? null,
    atMost: check?.atMost ?? null,
  };
  const ends = line.points.flatMap((each) => [each.low, each.high]);
  const scale = scaleFor(line.kind, [...ends, limits.atLeast, limits.atMost]);
  const row = (/** @type {Point} */ point) =>
    h(
      ".point",
      point.moved && { class: "moved" },
      h(
        "span.name",
        pointName(point),
        point.target !== line.target && ` (${point.target})`,
        h("small", point.changed.join(", ")),
      ),
      checkPlot({ ...point, ...limits, baseline: null }, scale),
      h(
        "span.figure",
        { title: `95% interval ${point.span}, n=${point.n}` },
        h("b", point.figure),
        h("small", point.invalid ? "invalid" : point.moved && `moved ${point.change}`),
      ),
    );
  const title = h("h3", check ? checkLink(check, line.title) : line.title);
  const caption = h(
    "figcaption",
    title,
    h("p", h("code", line.metric), " on ", h("b", line.target)),
  );
  return h(
    "figure.card",
    caption,
    newestFirst(line.points, (some) => h(".points", some.map(row))),
  );
}
