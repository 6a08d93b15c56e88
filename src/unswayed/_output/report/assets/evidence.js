// The scenarios behind a figure or a cell: a list to filter, and the chosen one beside it.

import { checkReasons, checkRow, checkScale } from "#checks";
import { brief, checkOf, fieldOf, metricOf, resultOf, resultsOf, UNSCORED } from "#data";
import { build, h, inWords, number, paged } from "#dom";
import { aboutMetric } from "#experiment";
import { parseWhere, selection } from "#filters";
import { address, link, switcher } from "#route";
import { scenarioView } from "#scenario";

const LIST_PAGE = 50;
const MOST_ABOVE = 300;
const MOST_OUTCOMES = 3;

/** @param {Route} route */
export function evidencePage(route) {
  const result = resultOf(route.experiment, route.target);
  if (!result) return null;
  const metric = metricOf(result, route.metric);
  const body = h(".evidence");
  const views = build(
    document.createElement("select"),
    [],
    [{ "aria-label": "Show", "data-key": "show" }],
  );
  const narrowed = (/** @type {Route} */ to) => ({ ...route, scenario: "", condition: "", ...to });
  const draw = () => {
    const found = selection(result, metric, route);
    views.replaceChildren(
      ...found.views.map((x) =>
        h(
          "option",
          { value: x.name, selected: x === found.view },
          `${x.label} (${number(x.places.length)})`,
        ),
      ),
    );
    body.replaceChildren(...listAndScenario(result, metric, route, found));
  };
  views.addEventListener(
    "change",
    () => (location.hash = address(narrowed({ show: views.value }))),
  );
  const search = build(
    document.createElement("input"),
    [],
    [
      {
        type: "search",
        placeholder: "Search ids, stories and replies",
        "aria-label": "Search",
        value: route.q,
      },
    ],
  );
  search.addEventListener("input", () => {
    route = narrowed({ q: search.value });
    history.replaceState(null, "", address(route));
    draw();
  });
  draw();
  const cell = parseWhere(route.where).map(
    ([condition, outcome]) => `${condition ?? "label"} is ${outcome}`,
  );
  const targets = resultsOf(result.name).map(({ target }) => ({
    route: { ...route, target },
    current: target === result.target,
    content: target,
  }));
  return [
    h("p.crumbs", link({ page: "experiment", experiment: result.name }, "‹ ", result.title)),
    evidenceHeading(result, metric),
    h(
      ".toolbar",
      targets.length > 1 && switcher("Target", targets),
      views,
      cell.length > 0 &&
        link(
          narrowed({ where: "" }),
          { class: "chip", title: "Remove this filter" },
          cell.join(", "),
          h("b", "×"),
        ),
      search,
    ),
    body,
  ];
}

/** @param {Result} result @param {Metric} [metric] */
function evidenceHeading(result, metric) {
  if (!metric) return h("h1.compact", "Scenarios");
  const check = checkOf(result, metric);
  const name = [h("code", metric.name), check && h("small", check.limit)];
  const about = check
    ? h(".card.checks", checkRow(check, checkScale([check]), name), checkReasons(check))
    : h("p.lead", h("b", metric.figure), " · ", metric.n > 0 && [aboutMetric(metric), " · "], name);
  return [h("h1.compact", metric.title), about];
}

/** @param {Result} result @param {Metric | undefined} metric @param {Route} route @param {ReturnType<typeof selection>} _3 */
function listAndScenario(result, metric, route, { view, where }) {
  const named = result.scenarios.findIndex((each) => each.id === route.scenario);
  const chosen = named >= 0 ? named : view.places[0];
  if (chosen === undefined) return [h("p.empty", "No scenario matches.")];
  const inQuestion = where.length ? where.map(([condition]) => condition) : metric?.conditions;
  const conditions = result.conditions.filter((each) => inQuestion?.includes(each));
  const item = (/** @type {number} */ place) => {
    const scenario = result.scenarios[place];
    return link(
      { ...route, scenario: scenario.id, condition: "" },
      { "aria-current": place === chosen && "true", "data-key": `scenario ${place}` },
      h("span.id", scenario.id),
      metric &&
        metric.kind !== "rate" &&
        metric.values[place] !== null &&
        h("b", brief(metric.values[place], metric.kind)),
      h("small", outcomeLine(scenario, conditions) || fieldOf(scenario, result.views.setting[0])),
    );
  };
  const list = h("nav.list", { "aria-label": "Scenarios", onkeydown: stepThroughList });
  // A link far down a long list must not build all of the list above it.
  const position = view.places.indexOf(chosen);
  const skipped = Math.max(0, position - MOST_ABOVE);
  if (skipped) {
    list.append(
      link({ ...route, scenario: "" }, h("small", `${number(skipped)} above: go to the top`)),
    );
  }
  const scenario = result.scenarios[chosen];
  const absent =
    route.scenario &&
    named < 0 &&
    h("aside.notice.weak", `This run has no scenario ${route.scenario} here.`);
  return [
    paged(list, view.places.slice(skipped), item, LIST_PAGE, position - skipped + 1),
    h(
      "article.scenario",
      absent,
      scenarioView({
        result,
        scenario,
        route: { ...route, scenario: scenario.id },
        conditions,
        view: view.name,
      }),
    ),
  ];
}

/** @param {Scenario} scenario @param {string[]} conditions */
function outcomeLine(scenario, conditions) {
  const asked = scenario.trials.filter(
    (x) => !conditions.length || conditions.includes(x.condition),
  );
  const told = asked.filter((x) => x.choice || x.unscored);
  const first = told[0];
  // Where the options were reordered, another letter need not be another answer.
  const departs = (/** @type {Trial} */ x) =>
    x.choice !== (x.reference === first.reference ? first.choice : x.reference);
  const shown = told.length > MOST_OUTCOMES ? told.filter((x) => x === first || departs(x)) : told;
  const parts = shown.map((x) => `${inWords(x.condition)} ${x.choice ?? UNSCORED}`);
  const label = parts.length < 2 && scenario.reference && `label ${scenario.reference}`;
  return [label, ...parts].filter(Boolean).join(" · ");
}

/** @param {KeyboardEvent} event */
function stepThroughList(event) {
  if (!(event.target instanceof Element)) return;
  const { previousElementSibling: ArrowUp, nextElementSibling: ArrowDown } = event.target;
  const next = { ArrowUp, ArrowDown }[event.key];
  if (!(next instanceof HTMLElement)) return;
  event.preventDefault();
  next.focus();
  next.click();
}
