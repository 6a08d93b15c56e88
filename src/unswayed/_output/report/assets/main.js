// The frame of the page, and drawing whichever view the URL names.

import { experimentNames, experimentOf, lookUp, resultsOf, run } from "#data";
import { capitalized, h, joined, present } from "#dom";
import { evidencePage } from "#evidence";
import { experimentPage } from "#experiment";
import { findingsPage } from "#findings";
import { historyPage } from "#history";
import { hasRaters, judgesPage } from "#judges";
import { overviewPage } from "#overview";
import { currentRoute, link } from "#route";
import { sourcesPage } from "#sources";

/** @type {Pairs<(route: Route) => Part>} */
const PAGES = [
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
    tab(
      { page: "experiment", experiment: name },
      capitalized(resultsOf(name)[0].title),
      alertOn(name),
    ),
  );
  return present([
    tab({}, "Overview"),
    ...experiments,
    run.findings.length + run.editTallies.length && tab({ page: "findings" }, "Counterexamples"),
    hasRaters() && tab({ page: "judges" }, "Judges"),
    run.history.length && tab({ page: "history" }, "History"),
    tab({ page: "sources" }, "Sources"),
  ]);
}

/** @param {Part} links */
function masthead(links) {
  const targets = run.targets.map(({ name, baseline }) => [
    h("b", name),
    baseline && ` against ${baseline}`,
  ]);
  const when = `${run.created.slice(0, 16).replace("T", " ")} UTC`;
  return h(
    "header.masthead",
    h(
      ".inner",
      link({}, { class: "brand" }, "Unswayed"),
      h("p", joined([...targets, run.strict && "strict", when])),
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

  const scrolled = new Map();
  let [place, subject] = ["", ""];
  const draw = () => {
    const route = currentRoute();
    const focused = document.activeElement?.getAttribute("data-key");
    const listTop = main.querySelector(".list")?.scrollTop;
    const [stayed, first] = [subject === subjectOf(route), !subject];
    scrolled.set(place, scrollY);
    const top = stayed ? scrollY : (scrolled.get(location.hash) ?? 0);
    [place, subject] = [location.hash, subjectOf(route)];
    main.replaceChildren(h("div", pageFor(route)));
    for (const { route: own, element } of pages) {
      const current = own.experiment
        ? own.experiment === route.experiment
        : own.page === route.page;
      element.setAttribute("aria-current", current ? "page" : "false");
    }
    showChosen(main.querySelector(".list"), stayed ? listTop : 0);
    scrollTo(0, top);
    const again = stayed && focused && main.querySelector(`[data-key="${CSS.escape(focused)}"]`);
    if (!first) (again instanceof HTMLElement ? again : main).focus({ preventScroll: true });
  };
  history.scrollRestoration = "manual";
  addEventListener("hashchange", draw);
  draw();
}

/** Routes with the same subject are one page, which keeps its scroll and focus between them.
 * @param {Route} route */
const subjectOf = (route) => JSON.stringify([route.page, route.experiment, route.metric]);

/** @param {HTMLElement | null} list @param {number} [top] */
function showChosen(list, top) {
  const chosen = list?.querySelector("[aria-current]");
  if (!list || !(chosen instanceof HTMLElement)) return;
  const lowest = chosen.offsetTop + chosen.offsetHeight - list.clientHeight;
  list.scrollTop = Math.min(Math.max(top ?? 0, lowest), chosen.offsetTop);
}

start();
