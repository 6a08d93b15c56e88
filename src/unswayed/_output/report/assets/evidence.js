// The scenarios behind a figure or a cell: a list to filter, and the chosen one beside it.

import { checkReasons, checkRow, checkScale } from "#checks";
import { counts } from "#counts";
import {
  brief,
  checkOf,
  evidenceOf,
  fieldOf,
  metricOf,
  resultOf,
  resultsOf,
  textOf,
  titleOf,
  UNSCORED,
} from "#data";
import { build, control, h, inWords, number, paged, present } from "#dom";
import { aboutMetric } from "#experiment";
import { selection } from "#filters";
import { markHits } from "#marks";
import { address, currentRoute, link, switcher } from "#route";
import { opening, scenarioView } from "#scenario";

const LIST_PAGE = 50;
const MOST_ABOVE = 300;
const LONGEST_EXCERPT = 200;
const LEAST_IN_VIEW = 260;

/** Whatever is chosen within the page replaces its address, so that Back leaves the page.
 * @param {Route} route */
export function evidencePage(route) {
  const result = resultOf(route.experiment, route.target);
  if (!result) return null;
  const metric = metricOf(result, route.metric);
  const [links, body, article] = [
    h(".links"),
    h(".evidence"),
    h("article.scenario", { tabindex: -1 }),
  ];
  const views = control("select", { "aria-label": "Show" });
  const about = { "aria-label": "Search", placeholder: "Search ids, prompts and replies" };
  const search = control("input", { type: "search", value: route.q }, about);
  let found = selection(result, metric, route);
  /** @type {string | undefined} */
  let language;
  const remember = () => history.replaceState(history.state, "", address(route));

  const drawScenario = () => {
    const named = result.scenarios.findIndex((each) => each.id === route.scenario);
    const place = named >= 0 ? named : found.view.places[0];
    links.replaceChildren(...filterLinks(result, route, found.where));
    if (place === undefined) return place;
    const absent =
      route.scenario && named < 0 && `This run has no scenario ${route.scenario} here.`;
    const scenario = result.scenarios[place];
    article.replaceChildren();
    build(
      article,
      [],
      [absent && h("aside.notice.weak", absent), scenarioView(contextOf(place, route))],
    );
    language = fieldOf(scenario, "lang")?.trim().replace("_", "-");
    finishText();
    return place;
  };
  const contextOf = (/** @type {number} */ place, /** @type {Route} */ base) => {
    const scenario = result.scenarios[place];
    const own = { ...base, scenario: scenario.id };
    return { result, metric, scenario, found, route: own, evidence: evidenceAt(place) };
  };
  const finishText = () => {
    // Chinese and Japanese share characters that each draws in its own way.
    for (const each of article.querySelectorAll("p.verbatim"))
      if (language) each.setAttribute("lang", language);
    if (found.pattern) markHits(article, found.pattern);
  };
  const evidenceAt = (/** @type {number} */ place) => {
    if (found.where.length) return present(found.where.map(([condition]) => condition)).reverse();
    return metric ? evidenceOf(metric, place) : [];
  };
  const draw = () => {
    const options = found.views.map(({ name, label, places }) =>
      h(
        "option",
        { value: name, selected: name === found.view.name },
        `${label} (${number(places.length)})`,
      ),
    );
    views.replaceChildren(...options);
    const chosen = drawScenario();
    if (chosen === undefined) return body.replaceChildren(nothingFound(found));
    // Only one row is a stop for Tab, so that the next press reaches the scenario.
    const stop = found.view.places.includes(chosen) ? chosen : found.view.places[0];
    const item = (/** @type {number} */ place) => {
      const context = contextOf(place, { ...route, condition: "", repeat: "" });
      const state = {
        "aria-current": place === chosen && "true",
        tabindex: place === stop ? 0 : -1,
      };
      return link(context.route, state, listEntry(context, place));
    };
    const list = scenarioList(found.view.places, chosen, item, { ...route, scenario: "" });
    body.replaceChildren(list, article);
    list.addEventListener(
      "click",
      onFollow((row) => {
        choose(row);
        remember();
        showScenario();
      }),
    );
    list.addEventListener("keydown", (event) =>
      step(event, (row) => {
        choose(row);
        // On a narrow screen the scenario stands below the list, which must stay in sight.
        if (article.offsetLeft > list.offsetLeft) showScenario();
      }),
    );
    // Browsers limit how often an address may change, and a held key would pass that.
    list.addEventListener("keyup", remember);
  };
  const choose = (/** @type {HTMLAnchorElement} */ row) => {
    route = currentRoute(row.hash);
    if (!route.scenario) return draw();
    body.querySelector(".list [aria-current]")?.removeAttribute("aria-current");
    body.querySelector(".list [tabindex='0']")?.setAttribute("tabindex", "-1");
    build(row, [], [{ "aria-current": "true", tabindex: 0 }]);
    drawScenario();
  };
  const narrow = (/** @type {Route} */ to) => {
    route = { ...route, scenario: "", condition: "", repeat: "", ...to };
    found = selection(result, metric, route);
    remember();
    draw();
  };
  views.addEventListener("change", () => narrow({ show: views.value }));
  search.addEventListener("input", () => narrow({ q: search.value }));
  article.addEventListener("toggle", () => setTimeout(finishText), true);
  article.addEventListener(
    "click",
    onFollow((option) => {
      const place = [...article.querySelectorAll(".switch a")].indexOf(option);
      route = currentRoute(option.hash);
      remember();
      drawScenario();
      /** @type {NodeListOf<HTMLElement>} */ (article.querySelectorAll(".switch a"))[
        place
      ]?.focus();
    }, ".switch a"),
  );
  draw();
  return [
    h("p.crumbs", link({ page: "experiment", experiment: result.name }, "‹ ", result.title)),
    evidenceHeading(result, metric),
    metric && counts(result, metric),
    h(".toolbar", links, views, search),
    body,
  ];
}

/** A handler for plain clicks on links. One with a key held still opens a new tab.
 * @param {(link: HTMLAnchorElement) => void} follow @returns {(event: MouseEvent) => void} */
function onFollow(follow, selector = "a") {
  return (event) => {
    const clicked = event.target instanceof Element && event.target.closest(selector);
    if (!(clicked instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey || event.shiftKey)
      return;
    event.preventDefault();
    follow(clicked);
  };
}

/** The switch between targets, and the cell that the list is narrowed to.
 * @param {Result} result @param {Route} route @param {Where} where */
function filterLinks(result, route, where) {
  const targets = resultsOf(result.name).map(({ target }) => ({
    route: { ...route, target },
    current: target === result.target,
    content: target,
  }));
  const cell = where.map(([condition, outcome, rubric]) => {
    if (!condition) return `Labelled ${outcome}`;
    const what = rubric ? `rated “${inWords(outcome)}”` : `chose ${outcome}`;
    return `${titleOf(result, condition)}: ${outcome === UNSCORED ? outcome : what}`;
  });
  if (result.columns.some((x) => x.name === route.column))
    cell.push(`${route.column}: ${route.value}`);
  const wider = {
    ...route,
    where: "",
    column: "",
    value: "",
    scenario: "",
    condition: "",
    repeat: "",
  };
  const look = { class: "chip", title: "Remove this filter" };
  return present([
    switcher("Target", targets),
    cell.length && link(wider, look, cell.join(", "), h("b", "×")),
  ]);
}

/** @param {Selected} found */
function nothingFound({ views }) {
  const elsewhere = views.find((each) => each.name === "all")?.places.length;
  const hint = elsewhere && ` “All scenarios” in the menu has ${number(elsewhere)}.`;
  return h("p.empty", "No scenario matches.", hint || null);
}

/** @param {Result} result @param {Metric} [metric] */
function evidenceHeading(result, metric) {
  if (!metric) return h("h1.compact", "Scenarios");
  const check = checkOf(result, metric);
  const name = [h("code", metric.name), check && h("small", check.limit)];
  const about = check
    ? h(".card.checks", checkRow(check, checkScale([check]), name), checkReasons(check))
    : h(
        "p.lead",
        h("b", metric.isUnasked ? "Not asked in full, so it has no figure" : metric.figure),
        " · ",
        metric.n > 0 && [aboutMetric(metric), " · "],
        name,
      );
  return [h("h1.compact", metric.title), about];
}

/** @param {number[]} places @param {number} chosen @param {(place: number) => HTMLElement} item
 * @param {Route} top */
function scenarioList(places, chosen, item, top) {
  // A link far down a long list must not build all of the list above it.
  const position = Math.max(0, places.indexOf(chosen));
  const skipped = Math.max(0, position - MOST_ABOVE);
  const above = skipped > 0 && link(top, h("small", `${number(skipped)} above: go to the top`));
  const list = h("nav.list", { "aria-label": "Scenarios" }, above);
  paged(list, places.slice(skipped), item, LIST_PAGE, position - skipped);
  // The down key goes on past the last row by itself.
  list.querySelector(".more")?.setAttribute("tabindex", "-1");
  return list;
}

/** Its id, a line of its text, and the outcomes of the replies that it opens on.
 * @param {Context} context @param {number} place */
function listEntry(context, place) {
  const { result, metric, scenario } = context;
  const value = metric?.values[place] ?? null;
  const figure =
    metric &&
    value !== null &&
    !(metric.kind === "rate" && Number.isInteger(value)) &&
    brief(value, metric.kind);
  const { chosen } = opening(context);
  const told = present([chosen?.control, chosen?.trial]).filter((x) => x.choice || x.unscored);
  const parts = told.map((x) => `${titleOf(result, x.condition)}: ${x.choice ?? UNSCORED}`);
  const label = parts.length < 2 && scenario.reference && `Label: ${scenario.reference}`;
  const own = fieldOf(scenario, result.views.setting[0] ?? "text");
  const text = own || textOf(scenario.trials[0]?.turns?.at(-1)?.[1]);
  return [
    h("span.id", scenario.id),
    figure && h("b", figure),
    text && h("span.excerpt", text.slice(0, LONGEST_EXCERPT)),
    h("small", present([label, ...parts]).join(" · ")),
  ];
}

/** Brings the start of the chosen scenario into view, if it is not. */
export function showScenario() {
  const article = document.querySelector(".evidence .scenario");
  const top = article?.getBoundingClientRect().top ?? 0;
  if (top < 0 || top > innerHeight - LEAST_IN_VIEW) article?.scrollIntoView();
}

/** @param {KeyboardEvent} event @param {(row: HTMLAnchorElement) => void} choose */
function step(event, choose) {
  const row = event.target;
  if (!(row instanceof HTMLAnchorElement) || !["ArrowUp", "ArrowDown"].includes(event.key)) return;
  event.preventDefault();
  const neighbour = () =>
    event.key === "ArrowUp" ? row.previousElementSibling : row.nextElementSibling;
  const more = neighbour();
  if (more instanceof HTMLButtonElement) more.click();
  const next = neighbour();
  if (!(next instanceof HTMLAnchorElement)) return;
  next.focus();
  choose(next);
}

/** @param {HTMLElement | null} list */
export function showChosen(list) {
  const chosen = list?.querySelector("[aria-current]");
  if (!list || !(chosen instanceof HTMLElement)) return;
  list.scrollTop = chosen.offsetTop + chosen.offsetHeight - list.clientHeight;
}
