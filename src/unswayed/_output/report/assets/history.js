// Each gated metric over the releases: the verdict that each got, and what changed in it.

import { scaleFor } from "#charts";
import { badge, checkPlot } from "#checks";
import { experimentOf, resultsOf, run, stageOf } from "#data";
import {
  capitalized,
  count,
  counted,
  distinct,
  fold,
  h,
  number,
  pageHeading,
  section,
  table,
} from "#dom";
import { changeList, promptChange } from "#replies";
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
    "Each gated metric over the releases, newest first, with its 95% interval and the verdict that the gate gave it. A change is on the same cases as in the release that it was held to.";
  const targets = distinct(run.history.map((line) => line.target));
  return [pageHeading("History", lead), targets.map(releaseTable), groups];
}

/** @param {string} target */
function releaseTable(target) {
  const lines = run.history.filter((line) => line.target === target);
  const points = lines.flatMap((line) => line.points.map((point) => ({ ...point, line })));
  const stages = run.stages
    .map((stage) => {
      const own = points.filter((x) => x.release === stage.release && x.target === stage.target);
      return { stage, own };
    })
    .filter(({ own }) => own.length)
    .sort((a, b) => timeOf(a.own[0]).localeCompare(timeOf(b.own[0])));
  const rows = stages.map(({ stage, own }, place) => [
    [h("b", pointName(own[0])), h("small", `${stage.target} · ${own[0].created.slice(0, 10)}`)],
    whatChanged(stage, distinct(own.flatMap((x) => x.changed)), stages[place - 1]?.stage),
    verdicts(own, stage.parents.length > 0),
  ]);
  const content = newestFirst(rows, (some) => table(["Release", "What changed", "Verdict"], some));
  return section(`Releases of ${target}`, null, h(".card.releases", content));
}

/** This run comes last, whatever the clocks said. @param {Point} point */
const timeOf = (point) => `${Number(!point.release)} ${point.created}`;

/** @param {Stage} stage @param {string[]} kinds @param {Stage} [last] */
function whatChanged(stage, kinds, last) {
  const names = distinct(stage.parents.map((each) => each.release)).sort();
  if (!names.length) return last ? "It was held to no release" : "The first";
  const isMerge = names.length > 1;
  const since = names[0] !== last?.release && `, since ${names[0]}`;
  const details = stage.parents.map(({ release, target, settings, files }) => {
    const before = stageOf(release, target);
    const [was, is] = [before?.system ?? "", stage.system ?? ""];
    const prompts = () => promptChange(`In ${release}`, was, stage.release ?? "This run", is);
    const listed = [...settings, ...files].map((x) => (isMerge ? `${x}, since ${release}` : x));
    return [
      target !== stage.target && h("p", `The target was ${target}, and is ${stage.target}.`),
      listed.length > 0 && changeList(listed),
      before && was !== is && fold(["System prompt", isMerge && `, since ${release}`], prompts),
    ];
  });
  const words = isMerge
    ? `Merges ${new Intl.ListFormat("en").format(names)}`
    : [capitalized(kinds.join(", ") || "nothing"), since];
  return [h("p", words), details];
}

/** @param {Point} point */
const standsOut = ({ status }) =>
  Boolean(status && !["passed", "not applicable", "known weakness"].includes(status));

/** @param {(Point & {line: Series})[]} points @param {boolean} compared */
function verdicts(points, compared) {
  const gated = points.filter((each) => each.status);
  const worst = gated.filter(standsOut);
  const isSaid = (/** @type {typeof points[0]} */ { line, status }) =>
    worst.some((x) => line.metric.startsWith(`${x.line.metric}[`) && x.status === status);
  const rank = (/** @type {typeof points[0]} */ { line }) =>
    run.checks.findIndex((x) => x.metric === line.metric && x.target === line.target);
  const lines = worst
    .sort((a, b) => rank(a) - rank(b))
    .filter((each) => !isSaid(each))
    .map(({ line, status, change, allowed }) =>
      h(
        "p",
        badge(status ?? ""),
        " ",
        h("code", line.metric),
        " ",
        h("b", change),
        h("small", allowed.join(", ")),
      ),
    );
  const rest = counted(gated.filter((x) => !standsOut(x)).map((x) => x.status ?? ""));
  const tally = [...rest].map(([status, n]) => `${count(n, "check")}: ${status}`).join(", ");
  return [lines, h("small", tally, tally && !compared && ", with nothing to compare")];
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
      standsOut(point) && { class: "moved" },
      h(
        "span.name",
        pointName(point),
        point.target !== line.target && ` (${point.target})`,
        h(
          "small",
          distinct(stageOf(point.release, point.target)?.parents.map((x) => x.release) ?? [])
            .length > 1
            ? "merge"
            : point.changed.join(", "),
        ),
      ),
      checkPlot({ ...point, ...limits, baseline: null }, scale),
      h(
        "span.figure",
        { title: `95% interval ${point.span}, n=${point.n}` },
        h("b", point.figure),
        h("small", point.change && `${point.change} since ${point.since}`),
        h("small", point.invalid ? "invalid" : (point.status ?? "not gated")),
        h("small", point.allowed.join(", ")),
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
