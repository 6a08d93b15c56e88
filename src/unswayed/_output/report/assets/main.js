// The frame of the page, and drawing whichever view the URL names.

const PAGES = new Map([
  ["experiment", experimentPage],
  ["evidence", evidencePage],
  ["findings", findingsPage],
  ["judges", judgesPage],
  ["history", historyPage],
  ["sources", sourcesPage],
]);

function pageFor(route) {
  const stale =
    route.page && h("aside.notice.weak", "The link names something that is not in this run.");
  return PAGES.get(route.page)?.(route) ?? [stale, overviewPage()];
}

function tabs() {
  const failing = (name) =>
    run.checks.filter((x) => experimentOf(x.metric) === name && x.failures.length).length;
  const alert = (n) =>
    n > 0 && h("span.alert.bad", { title: `${n} failing`, "aria-label": `${n} failing` }, n);
  const experiments = experimentNames().map((name) => [
    { page: "experiment", experiment: name },
    [name === "cot" ? "Chain of thought" : capitalized(inWords(name)), alert(failing(name))],
  ]);
  return [
    [{}, "Overview"],
    ...experiments,
    run.findings.length + run.editTallies.length > 0 && [{ page: "findings" }, "Counterexamples"],
    hasRaters() && [{ page: "judges" }, "Judges"],
    run.history.length > 0 && [{ page: "history" }, "History"],
    [{ page: "sources" }, "Sources"],
  ]
    .filter(Boolean)
    .map(([route, label]) => ({ route, element: link(route, label) }));
}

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

function start() {
  lockPage();
  run = JSON.parse(document.getElementById("unswayed-data").textContent);
  document.title = `Unswayed: ${run.decision}`;
  const pages = tabs();
  const main = h("main.inner", { tabindex: -1 });
  const footer = h(
    "footer.inner.colophon",
    foldedTests(),
    h("p", `Unswayed ${run.version}. This file needs no server and loads nothing.`),
  );
  document.body.replaceChildren(masthead(pages.map((each) => each.element)), main, footer);

  const scrolled = new Map();
  let [place, subject] = [null, null];
  const draw = () => {
    const route = currentRoute();
    const focused = document.activeElement.dataset.key;
    const listTop = main.querySelector(".list")?.scrollTop;
    const [stayed, first] = [subject === subjectOf(route), subject === null];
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
    const again =
      stayed && [...main.querySelectorAll("[data-key]")].find((x) => x.dataset.key === focused);
    if (!first) (again || main).focus({ preventScroll: true });
  };
  history.scrollRestoration = "manual";
  addEventListener("hashchange", draw);
  draw();
  document.documentElement.classList.add("ready");
}

/** Routes with the same subject are one page, which keeps its scroll and focus between them. */
const subjectOf = (route) => JSON.stringify([route.page, route.experiment, route.metric]);

function showChosen(list, top) {
  const chosen = list?.querySelector("[aria-current]");
  if (!chosen) return;
  const lowest = chosen.offsetTop + chosen.offsetHeight - list.clientHeight;
  list.scrollTop = Math.min(Math.max(top ?? 0, lowest), chosen.offsetTop);
}

claimPage();
addEventListener("DOMContentLoaded", start);
