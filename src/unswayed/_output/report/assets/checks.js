// A check, drawn as its interval against its limit and its baseline.

import { at, between, scaleFor } from "#charts";
import {
  brief,
  experimentOf,
  isChange,
  metricOf,
  resultsOf,
  run,
  severalTargets,
  shortName,
} from "#data";
import {
  build,
  bullets,
  capitalized,
  count,
  counted,
  distinct,
  fold,
  h,
  number,
  present,
  prose,
  svg,
  table,
} from "#dom";
import { checkLink } from "#route";

const TICK = "m4.5 8.5 2.4 2.4 4.6-5.4";
// Each status has a shape as well as a colour.
const STATUSES = new Map([
  ["regressed", { tone: "bad", path: "M8 4v8M4.5 8.5 8 12l3.5-3.5" }],
  ["failed", { tone: "bad", path: "m5 5 6 6m0-6-6 6" }],
  ["invalid", { tone: "bad", path: "M8 4v5m0 2.9v.1" }],
  ["improved", { tone: "good", path: "M8 12V4M4.5 7.5 8 4l3.5 3.5" }],
  ["known weakness", { tone: "weak", path: "M5.5 12.5V4h6L10 6.3l1.5 2.2h-6" }],
  ["undecided", { tone: "open", path: "M4 8.8c1.5-3 2.8-1.8 4-.8s2.5 2.2 4-.8" }],
  ["worse, within the margin", { tone: "weak", path: "m5 5 6 6m0-4.5V11H6.5" }],
  ["no worse", { tone: "good", path: TICK }],
  ["passed", { tone: "good", path: TICK }],
  ["not applicable", { tone: "none", path: "M5 8h6" }],
]);

// The failures that make a figure mean nothing, or less than it seems to.
const DOUBTS = new Map([
  ["one answer", "one answer to everything"],
  ["judge", "its judge failed"],
  ["unrated", "replies not rated"],
  ["tool calls", "nothing reads its tool calls"],
  ["unscored", "too many unscored"],
  ["gone", "no test gates it now"],
]);

/** @param {Check} check */
export const doubtAbout = (check) =>
  [...DOUBTS].find(([cause]) => check.causes.includes(cause))?.[1];
/** @param {string} status */
export const toneOf = (status) => ({ class: STATUSES.get(status)?.tone });

/** @param {string} status */
export function icon(status) {
  const shape = svg("path", { d: STATUSES.get(status)?.path });
  return svg("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true" }, shape);
}

/** @param {string} status */
export function badge(status, words = status) {
  return h("span.badge", toneOf(status), icon(status), capitalized(words));
}

/** @param {Check[]} checks */
export function checkScale(checks) {
  const { kind, metric } = checks[0];
  const measured = metricOf(resultsOf(experimentOf(metric))[0], shortName(metric));
  const ends = checks.flatMap((x) => [x.low, x.high, x.atLeast, x.atMost]);
  ends.push(...checks.flatMap(({ baseline }) => (baseline ? [baseline.low, baseline.high] : [])));
  return scaleFor(kind, ends, measured?.bounds);
}

/** @param {Figure & Pick<Check, "kind" | "atLeast" | "atMost" | "baseline">} check @param {Scale} scale */
export function checkPlot(check, scale) {
  const limits = [check.atLeast, check.atMost].filter((each) => each !== null);
  /** @param {string} name @param {Figure} x */
  const mark = (name, x) => [
    h(`i.${name}-interval`, between(scale, x.low, x.high)),
    h(`i.${name}`, at(scale, x.estimate)),
  ];
  return h(
    "span.plot",
    { "aria-hidden": "true" },
    h("span.end", brief(scale[0], check.kind).replace(" pts", "")),
    h(
      "span.range",
      limits.length > 0 &&
        h("i.allowed", between(scale, check.atLeast ?? scale[0], check.atMost ?? scale[1])),
      isChange(check.kind) && h("i.zero", at(scale, 0)),
      limits.map((limit) => h("i.limit", at(scale, limit))),
      check.baseline && check.baseline.estimate !== null && mark("then", check.baseline),
      check.estimate !== null && mark("now", check),
    ),
    h("span.end", brief(scale[1], check.kind).replace(" pts", "")),
  );
}

/** @param {Comparison} _0 */
export const releaseName = ({ release, isAnchor }) =>
  isAnchor ? `${release}, its anchor` : release;

/** @param {Check} _0 */
export function sinceBaseline({ baseline, n }) {
  if (!baseline) return null;
  if (baseline.change === null) return `not comparable with ${baseline.release}`;
  const same = baseline.sameReplies && !parseFloat(baseline.change);
  if (same) return `same replies as ${baseline.release}`;
  // The change is over the pairs, so where those are not all, it is not the gap that is drawn.
  const over = baseline.pairs === n ? "" : `, over ${count(baseline.pairs, "pair")}`;
  return `${baseline.change} since ${releaseName(baseline)}${over}`;
}

/** What a pass leaves open. @param {Check} _0 */
function couldMiss({ baseline, isUndecided }) {
  const passed = baseline && ["no worse", "worse, within the margin"].includes(baseline.status);
  const isOpen = passed && baseline.resolution && !baseline.sameReplies && !isUndecided;
  return isOpen && `could miss up to ${baseline.resolution}`;
}

/** In a few words, what keeps a check undecided. @param {Check} _0 */
export function openQuestion({ audit, notRuledOut, spansLimit }) {
  if (audit?.verdict === "contradicts") return "the audit doubts it";
  if (notRuledOut) return `could be ${notRuledOut} worse`;
  return spansLimit && "its interval spans the limit";
}

/** @param {Check} check @param {Scale} scale @param {Part} name */
export function checkRow(check, scale, name) {
  const figure = h(
    "span.figure",
    h("b", check.figure),
    check.estimate !== null && h("small", `${check.span} · n=${number(check.n)}`),
    check.beside && h("small.beside", check.beside),
  );
  const also = [
    check.isUndecided && "undecided",
    check.isWorse && "worse, within the margin",
    check.improved && "improved",
  ];
  const verdict = h(
    "span.verdict",
    h(
      "span",
      distinct(present([check.status, ...also])).map((each) => badge(each)),
    ),
    h("small", sinceBaseline(check)),
    check.isUndecided && h("small", openQuestion(check)),
    check.baseline?.leavesOut && h("small.account", check.baseline.account),
    h("small.resolution", couldMiss(check)),
    doubtAbout(check) && h("small.doubt", doubtAbout(check)),
    check.audit && h("small.audit", check.audit.words),
  );
  const row = checkLink(check, h("span.name", name), checkPlot(check, scale), figure, verdict);
  return build(row, [], [{ class: "check" }, toneOf(check.status)]);
}

/** One row for each check, with a metric's slices below it and on its scale.
 * With several targets, a metric's rows share a heading.
 * @param {Check[]} checks */
export function checkRows(checks) {
  return distinct(checks.map((each) => each.sliceOf ?? each.metric)).map((pooled) => {
    const family = checks.filter((each) => (each.sliceOf ?? each.metric) === pooled);
    const scale = checkScale(family);
    const rowsOf = (/** @type {string} */ metric) => {
      const own = family.filter((each) => each.metric === metric);
      const [slice, code] = [sliceName(own[0]), h("code", metric)];
      const drawn = severalTargets()
        ? targetRows(own, scale, slice || [own[0].title, " ", h("small.inline", code)])
        : own.map((x) => checkRow(x, scale, slice || [x.title, h("small", code, ` · ${x.limit}`)]));
      return slice ? h(".slice", drawn) : drawn;
    };
    const notable = [...family.filter((x) => !x.sliceOf), ...family.filter((x) => x.isNotable)];
    const shown = distinct(notable.map((each) => each.metric));
    const others = family.filter((each) => !shown.includes(each.metric));
    const names = distinct(others.map((each) => each.metric));
    const statuses = [...counted(others.map((x) => x.status))].map(([x, n]) => `${n} ${x}`);
    const summary = `${count(names.length, notable.some((x) => x.sliceOf) ? "more slice" : "slice")}: ${statuses.join(", ")}`;
    return h(
      ".metric",
      shown.map(rowsOf),
      names.length > 0 && fold(summary, () => names.map(rowsOf)),
    );
  });
}

/** As in "Where lang is ja". @param {Check} _0 */
export const sliceName = ({ metric, sliceOf }) =>
  sliceOf && `Where ${metric.slice(sliceOf.length + 1, -1).replace("=", " is ")}`;

/** @param {Check[]} checks @param {Scale} scale @param {Part} heading */
function targetRows(checks, scale, heading) {
  const place = (/** @type {Check} */ x) => run.targets.findIndex(({ name }) => name === x.target);
  const rows = checks
    .toSorted((a, b) => place(a) - place(b))
    .map((x) => checkRow(x, scale, [h("span.target", x.target), " ", h("small.inline", x.limit)]));
  const absent = run.targets
    .filter(({ name }) => !checks.some((x) => x.target === name))
    .map(({ name }) =>
      h(".check.absent", h("span.name.target", name), h("small", "No result in this run.")),
    );
  return h(".targets", h("p", heading), rows, absent);
}

export function checkKey() {
  const compared = run.checks.some((each) => each.baseline);
  return h(
    "p.key",
    h("span", h("i.now"), "this run, with its 95% interval"),
    compared && h("span", h("i.then"), "baseline"),
    h("span", h("i.swatch.allowed"), "within the limit"),
  );
}

/** Everything that the gate said about a check. @param {Check} check */
export function checkReasons(check) {
  const lines = [
    ...check.failures.map((why) => h("b", prose(why))),
    ...check.weaknesses.map((why) => `Known since ${check.allowedIn}: ${why}`),
    ...check.undecided,
    ...distinct([check.baseline?.account, ...check.notes]),
    resolutionOf(check),
    check.unscored > 0 && `${count(check.unscored, "scenario")} could not be scored.`,
  ].filter(Boolean);
  const held = check.comparisons.length > 1 && comparisonTable(check);
  return (lines.length > 0 || held) && h(".reasons", lines.length > 0 && bullets(lines), held);
}

/** @param {Check} _0 */
const resolutionOf = ({ baseline }) =>
  baseline?.resolution &&
  `Its resolution is ${baseline.resolution}: to pass, it must rule out a worsening that large.`;

/** @param {Check} check */
function comparisonTable({ comparisons, margin }) {
  const rows = comparisons.map((each) => [
    releaseName(each),
    each.figure,
    each.change && [
      h("b", each.change),
      ` (${number(each.confidence * 100)}% interval ${each.changeSpan}, ${count(each.pairs, "pair")})`,
    ],
    badge(each.status),
  ]);
  return table(["Held to", "Its figure", "Change since", `At a margin of ${margin}`], rows);
}
