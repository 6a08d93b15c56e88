// The scenarios behind a figure, counted by pressure, by wording and by column.

import { between } from "#charts";
import { metricOf, shortName } from "#data";
import { capitalized, distinct, fold, h, inWords, number, present } from "#dom";
import { isBehind } from "#filters";
import { evidenceRoute, link } from "#route";

/** @typedef {{label: string, metric: Metric, places: number[], filter: Filter}} Group */

/** @param {Result} result @param {Metric} metric */
export function counts(result, metric) {
  if (!["rate", "share"].includes(metric.kind) || !metric.better) return null;
  const places = metric.members ?? [...result.scenarios.keys()];
  const isPool = metric.parts.length > 1;
  const own = shortName(metric.name);
  const pool = isPool
    ? metric
    : result.metrics.find((x) => x.parts.some(([, name]) => name === own));
  // A part's page has all its cases, and so more than a slice would count.
  const parts = (pool && !pool.members ? pool.parts : []).flatMap(([label, name]) => {
    const part = metricOf(result, name);
    return part ? [{ label: inWords(label), metric: part, places, filter: {} }] : [];
  });
  const worded = isPool ? parts.map((each) => each.metric) : [metric];
  const columns = result.columns.flatMap((column) => {
    const counted = column.condition
      ? worded.find((each) => each.conditions.includes(column.condition ?? ""))
      : metric;
    if (!counted) return [];
    const groups = column.values.map((value, at) => ({
      label: value,
      metric: counted,
      places: places.filter((place) => column.at[place] === at),
      filter: { column: column.name, value },
    }));
    return [{ name: column.condition ? "wording" : inWords(column.name), groups }];
  });
  const ways = [{ name: pool?.partsBy ?? "", groups: parts }, ...columns];
  const panels = present(
    distinct(ways.map((each) => each.name)).map((name) => {
      /** @type {Group[]} */
      const groups = ways.filter((each) => each.name === name).flatMap((each) => each.groups);
      const rows = groups.map(tallied).filter((each) => each.counted);
      return rows.length > 1 && { name, rows: rows.sort((a, b) => b.share - a.share) };
    }),
  );
  if (!panels.length) return null;
  const names = new Intl.ListFormat("en", { type: "disjunction" }).format(
    panels.map((x) => x.name),
  );
  const once = isPool || result.repeats > 1 ? " at least once" : "";
  const draw = () => [
    h(
      ".panels",
      panels.map(({ name, rows }) =>
        h(
          ".panel",
          h("p.target", capitalized(name)),
          h(
            ".bars",
            rows.map((x) => bar(result, x)),
          ),
        ),
      ),
    ),
    h(
      "p.key",
      `Each row says how many of its cases went wrong${once}. Click it to read them. A gap between two rows can be chance.`,
    ),
  ];
  return h(".card.counts", fold(`Count the cases by ${names}`, draw));
}

/** @param {Group} group */
function tallied(group) {
  const values = group.places.map((at) => group.metric.values[at]).filter((x) => x !== null);
  const behind = values.filter((value) => isBehind(group.metric, value)).length;
  return { ...group, behind, counted: values.length, share: behind / values.length };
}

/** @param {Result} result @param {ReturnType<typeof tallied>} _1 */
function bar(result, { label, metric, filter, behind, counted, share }) {
  const content = [
    h("span.label", label),
    h("span.track", h("i.fill", between([0, 1], 0, share))),
    h("b", `${number(behind)} of ${number(counted)}`),
  ];
  const route = evidenceRoute(result, {
    metric: shortName(metric.name),
    show: "behind",
    ...filter,
  });
  return behind ? link(route, { class: "bar" }, content) : h(".bar", content);
}
