// The frame of the page, and drawing whichever view the URL names.

import { comparePage } from "#compare";
import { experimentNames, experimentOf, lookUp, resultsOf, run } from "#data";
import { h, joined, present } from "#dom";
import { evidencePage, showChosen, showScenario } from "#evidence";
import { experimentPage } from "#experiment";
import { findingsPage } from "#findings";
import { historyPage } from "#history";
import { hasRaters, judgesPage } from "#judges";
import { overviewPage } from "#overview";
import { currentRoute, link } from "#route";
import { sourcesPage } from "#sources";

const MOST_VIEWS_KEPT = 20;
/** @type {Pairs<(route: Route) => Part>} */
const PAGES = [
  ["compare", comparePage],
  ["experiment", experimentPage],
  ["evidence", evidencePage],
  ["findings", findingsPage],
  ["judges", judgesPage],
  ["history", historyPage],
  ["sources", sourcesPage],
];

/** @param {Route} route */
function pageFor(route) {
  const stale =
    route.page && h("aside.notice.weak", "The link names something that is not in this run.");
  return lookUp(PAGES, route.page)?.(route) ?? [stale, overviewPage()];
}

/** @param {string} name */
function alertOn(name) {
  const n = run.checks.filter((x) => experimentOf(x.metric) === name && x.failures.length).length;
  return n > 0 && h("span.alert.bad", { title: `${n} failing`, "aria-label": `${n} failing` }, n);
}

function tabs() {
  /** @param {Route} route @param {Part[]} label */
  const tab = (route, ...label) => ({ route, element: link(route, label) });
  const experiments = experimentNames().map((name) =>
    tab({ page: "experiment", experiment: name }, resultsOf(name)[0].title, alertOn(name)),
  );
  return present([
    tab({}, "Overview"),
    run.choosing && tab({ page: "compare" }, "Compare"),
    ...experiments,
    run.findings.length + run.editTallies.length && tab({ page: "findings" }, "Counterexamples"),
    hasRaters() && tab({ page: "judges" }, "Judges"),
    run.history.length && tab({ page: "history" }, "History"),
    tab({ page: "sources" }, "Sources"),
  ]);
}

/** @param {Part} links */
function masthead(links) {
  const targets = run.targets.map(({ name, heads }) => [
    h("b", name),
    heads.length > 0 && ` against ${heads.join(" and ")}`,
  ]);
  const when = `${run.created.slice(0, 16).replace("T", " ")} UTC`;
  return h(
    "header.masthead",
    h(
      ".inner",
      link({}, { class: "brand" }, "Unswayed"),
      h("p", joined([...targets, !run.strict && "not strict", when])),
    ),
    h("nav.inner.tabs", { "aria-label": "Pages" }, links),
  );
}

/** @param {string} text */
function testsLink(text) {
  const href = URL.createObjectURL(new Blob([text], { type: "text/html" }));
  return h("a", { href, download: "tests.html" }, "Save pytest's own table of tests and logs");
}

function start() {
  const pages = tabs();
  const main = h("main.inner", { tabindex: -1 });
  const about = `Unswayed ${run.version}. This file needs no server and loads nothing.`;
  const footer = h(
    "footer.inner.colophon",
    joined([about, run.tests && testsLink(run.tests)], " "),
  );
  document.body.replaceChildren(masthead(pages.map((each) => each.element)), main, footer);

  /** The views last left, by history entry, so that Back finds each as it was.
   * @type {Map<number, {view: HTMLElement, offsets: [Element, number][], focus: Element | null}>} */
  const left = new Map();
  /** @type {{entry: number, view: HTMLElement} | undefined} */
  let shown;
  const draw = () => {
    if (shown) {
      const scrollers = [document.documentElement, ...main.querySelectorAll(".list")];
      /** @type {[Element, number][]} */
      const offsets = scrollers.map((each) => [each, each.scrollTop]);
      left.set(shown.entry, { view: shown.view, offsets, focus: document.activeElement });
      if (left.size > MOST_VIEWS_KEPT) left.delete([...left.keys()][0]);
    }
    const [route, first] = [currentRoute(), !shown];
    const entry = history.state ?? Math.random();
    history.replaceState(entry, "");
    const was = left.get(entry);
    left.delete(entry);
    shown = { entry, view: was?.view ?? h("div", pageFor(route)) };
    main.replaceChildren(shown.view);
    markCurrent(pages, route);
    scrollTo(0, 0);
    for (const [element, top] of was?.offsets ?? []) element.scrollTop = top;
    if (!was) showChosen(main.querySelector(".list"));
    if (!was && route.scenario) showScenario();
    const focus = was?.focus instanceof HTMLElement ? was.focus : main;
    if (!first) focus.focus({ preventScroll: true });
  };
  history.scrollRestoration = "manual";
  addEventListener("hashchange", draw);
  draw();
}

/** @param {ReturnType<typeof tabs>} pages @param {Route} route */
function markCurrent(pages, route) {
  for (const { route: own, element } of pages) {
    const current = own.experiment ? own.experiment === route.experiment : own.page === route.page;
    element.setAttribute("aria-current", current ? "page" : "false");
    if (current) element.scrollIntoView({ inline: "center", block: "nearest" });
  }
}

start();
