// Every view has an address in the URL's fragment, so that it can be linked to and gone back to.

import { experimentOf, metricOf, resultOf, shortName } from "#data";
import { h } from "#dom";

/** @returns {Route} */
export function currentRoute(hash = location.hash) {
  return Object.fromEntries(new URLSearchParams(hash.slice(1)));
}

/** @param {Route} route */
export function address(route) {
  const given = Object.entries(route).flatMap(([key, value]) => (value ? [[key, value]] : []));
  return `#${new URLSearchParams(given)}`;
}

/** @param {Route} route @param {Part[]} content */
export function link(route, ...content) {
  return h("a", { href: address(route) }, content);
}

/** `filter` may hold metric, show, where, column, value, q, scenario, condition and repeat: see filters.js.
 * @param {Result} result @param {Filter} filter */
export function evidenceRoute(result, filter = {}) {
  const where = filter.where && JSON.stringify(filter.where);
  return { page: "evidence", experiment: result.name, target: result.target, ...filter, where };
}

/** @param {Result} result @param {Metric} metric */
export function metricRoute(result, metric) {
  return evidenceRoute(result, { metric: shortName(metric.name) });
}

/** A link to a check's scenarios, or plain text for a check that has none.
 * @param {Check} check @param {Part[]} content */
export function checkLink(check, ...content) {
  const result = resultOf(experimentOf(check.metric), check.target);
  const metric = metricOf(result, shortName(check.metric));
  return result && metric ? link(metricRoute(result, metric), content) : h("span", content);
}

/** A row of links, of which one is current.
 * @param {string} label @param {{route: Route, current: boolean, content: Part}[]} options */
export function switcher(label, options) {
  const links = options.map(({ route, current, content }) =>
    link(route, { "aria-current": current && "true" }, content),
  );
  return options.length > 1 && h("nav.switch", { "aria-label": label }, links);
}
