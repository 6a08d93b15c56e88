// The first page: the decision, what lies behind it, and every check.

import {
  badge,
  checkKey,
  checkRows,
  doubtAbout,
  icon,
  openQuestion,
  releaseName,
  sinceBaseline,
  toneOf,
} from "#checks";
import { checkName, experimentOf, resultsOf, run, severalTargets, stageOf } from "#data";
import { build, bullets, count, distinct, fold, h, joined, notice, number, prose, sum } from "#dom";
import { earlyStop } from "#experiment";
import { changeList, promptChange } from "#replies";
import { checkLink, link } from "#route";

const MOST_ENTRIES = 6;
const SEALS = {
  "no worse": "passed",
  undecided: "undecided",
  failed: "failed",
  "no verdict": "invalid",
};

export function overviewPage() {
  const groups = distinct(run.checks.map((each) => experimentOf(each.metric))).map((name) => {
    const title = resultsOf(name)[0]?.title;
    const heading = title ? link({ page: "experiment", experiment: name }, title, " ›") : name;
    const checks = run.checks.filter((each) => experimentOf(each.metric) === name);
    return h(".card.checks", h("h3", heading), checkRows(checks));
  });
  return [
    decision(),
    alarms(),
    standings(),
    waysOut(),
    cautions(),
    groups.length > 0 &&
      h("section", h(".section-head", h("h2", "Every check"), checkKey()), groups),
  ];
}

function decision() {
  const status = SEALS[run.outcome];
  const weak = run.checks.filter((each) => each.status === "known weakness").length;
  const tile = (/** @type {Check} */ check) => {
    const about = `${checkName(check)}: ${check.status}`;
    const label = { title: about, "aria-label": about, class: "tile", tabindex: -1 };
    return checkLink(check, label, toneOf(check.status), icon(check.status));
  };
  const tiles = run.targets.map(({ name }) =>
    h(
      ".tiles",
      run.checks.filter((x) => x.target === name).map(tile),
      severalTargets() &&
        h("small.target", name, !run.checks.some((x) => x.target === name) && ": no results"),
    ),
  );
  return h(
    "header.decision",
    h("span.seal", toneOf(status), icon(status)),
    h(
      "div",
      h("h1", run.decision),
      run.brief.length > 0 &&
        h(
          ".brief",
          run.brief.map((line) => h("p", line)),
        ),
      run.checks.length > 0 && h("p.tally", run.tally),
      run.outcome === "no worse" &&
        weak > 0 &&
        h(
          "p.lead",
          `No worse does not mean good: it has ${count(weak, "known weakness", "known weaknesses")}, which a release accepted.`,
        ),
      h(".strips", tiles),
    ),
  );
}

function alarms() {
  const withheld =
    !run.transcripts &&
    h(
      "p",
      "Without transcripts, only each message's first line is here. The terminal has the rest.",
    );
  return [
    run.errors.length > 0 &&
      notice(
        "bad",
        "Why it could not run",
        run.errors.map((x) => h("pre", x)),
        withheld,
      ),
    run.nextStep && notice("open", "What to run next", h("p", prose(run.nextStep))),
    run.eased.length > 0 &&
      notice("bad", `The gate was eased since ${run.baseRef}`, bullets(run.eased)),
    run.toReview.length > 0 &&
      notice(
        "weak",
        `Changed since ${run.baseRef}: read these for their effect on the gate`,
        bullets(run.toReview.map((x) => h("code", x))),
      ),
    run.otherFailures.length > 0 &&
      notice("bad", "Other tests failed", bullets(run.otherFailures.map((x) => h("code", x)))),
  ];
}

function standings() {
  const having = (/** @type {string} */ status) =>
    run.checks.filter((each) => each.status === status);
  const toFindings = (/** @type {string} */ status) => {
    const n = run.findings.filter((each) => each.status === status).length;
    const words = count(n, `${status} counterexample`);
    return n > 0 && link({ page: "findings" }, { class: "chip" }, words);
  };
  const where = (/** @type {keyof Check} */ key) => run.checks.filter((each) => each[key]);
  const rows = [
    standing("regressed", "Regressed", having("regressed"), failure),
    standing("failed", "Failed", having("failed"), failure, toFindings("returned")),
    standing("invalid", "Could not be judged", having("invalid"), failure),
    standing("undecided", "Undecided", where("isUndecided"), undecided),
    standing("worse, within the margin", "Worse, within the margin", where("isWorse"), moved),
    standing(
      "known weakness",
      "Known weaknesses",
      having("known weakness"),
      weakness,
      toFindings("open"),
    ),
    standing("improved", "Improved", where("improved"), moved),
    cause(),
    whatChanged(),
  ].filter(Boolean);
  return rows.length > 0 && h(".card.standings", rows);
}

/** What `unswayed blame` found, if it has been run on these replies. */
function cause() {
  if (!run.blame) return null;
  const { causes, conclusion, resolved, metric, target } = run.blame;
  const found = causes.map(({ change, effect, span }) =>
    h(
      "div",
      h("p", h("b", change)),
      h(
        "small",
        `Undoing it: ${effect} in ${metric}`,
        severalTargets() && ` on ${target}`,
        ` (95% interval ${span})`,
      ),
    ),
  );
  const title = resolved ? "The cause" : "The cause is unresolved";
  return h(
    ".standing.cause",
    h("h2.since", title),
    h(".changes", found, h("p", conclusion.join(" "))),
  );
}

function whatChanged() {
  const compared = run.targets.filter((target) => target.changed?.length || target.suspects);
  const lines = compared.map(({ name, baseline, changed = [], suspects }) => {
    const stage = stageOf(null, name);
    const since = suspects?.release ?? baseline;
    const parent = stage?.parents.find((each) => each.release === since);
    const before =
      stageOf(since, parent?.target ?? name) ?? run.stages.find((x) => x.release === since);
    const listed = [...(suspects?.changes ?? parent?.settings ?? []), ...(parent?.files ?? [])];
    const kinds = new Intl.ListFormat("en").format(changed.map((each) => `the ${each}`));
    const whose = severalTargets() ? `For ${name}, since` : "Since";
    const [was, is] = [before?.system ?? "", stage?.system ?? ""];
    const sides = () => promptChange(`In ${since}`, was, "This run", is);
    return [
      h("p", `${whose} ${since}:`, !suspects && ` ${kinds}.`),
      listed.length > 0 && changeList(listed),
      was !== is && fold(h("u", "Compare the system prompts"), sides),
      suspects?.offer && run.blame?.target !== name && h("p", prose(suspects.offer)),
    ];
  });
  return lines.length > 0 && h(".standing", h("h2.since", "What changed"), h(".changes", lines));
}

/** @param {string} status @param {string} title @param {Check[]} checks @param {(check: Check) => HTMLElement} render @param {Part} [extra] */
function standing(status, title, checks, render, extra) {
  const notable = checks.filter((each) => each.isNotable || status === "improved");
  if (!notable.length && !extra) return null;
  const shown = notable.map(render);
  const items = h(".items", shown);
  const hidden = render === failure ? [] : shown.slice(MOST_ENTRIES);
  if (hidden.length > 1) {
    for (const each of hidden) each.hidden = true;
    const more = h("button.chip", { type: "button" }, `${hidden.length} more`);
    more.addEventListener("click", () => {
      for (const each of hidden) each.hidden = false;
      hidden[0].focus();
      more.remove();
    });
    items.append(more);
  }
  const heading = h(
    "h2",
    badge(status, title),
    checks.length > 0 && h("small", number(checks.length)),
  );
  const quiet = checks.length - notable.length;
  const rest =
    quiet > 0 &&
    h("small.rest", `And ${count(quiet, "more part")} of the same, under “Every check”.`);
  return h(".standing", heading, build(items, [], [extra, rest]));
}

/** @param {Check} check */
function failure(check) {
  const { baseline, audit } = check;
  const regressed = check.status === "regressed" && baseline?.status === "regressed";
  const facts = regressed
    ? [sinceBaseline(check), `the margin is ${check.margin}`]
    : [prose(check.failures.join(" ").replace(/\.$/, ""))];
  return checkLink(
    check,
    { class: "failure", title: check.failures.join(" ") },
    h("span.what", h("b", check.title), severalTargets() && ` on ${check.target}`),
    h("b.moved", regressed ? baseline.moved : check.figure),
    h("small", joined([h("code", check.metric), ...facts, check.beside, audit?.words])),
    check.where &&
      !run.brief.some((line) => line.endsWith(check.where ?? "")) &&
      h("small.where", check.where),
  );
}

/** @param {Check} check @param {Part} figure */
function entry(check, figure) {
  const about = [`${checkName(check)}.`, ...check.weaknesses, ...check.undecided].join(" ");
  const name = [check.title, severalTargets() && h("small.inline", ` on ${check.target}`)];
  return checkLink(check, { class: "entry", title: about }, h("span", name), figure);
}

/** @param {Check} check */
function weakness(check) {
  const doubt = doubtAbout(check);
  return entry(check, doubt ? h("small", doubt) : h("b", check.figure));
}

/** @param {Check} check */
function moved(check) {
  const shown = (check.isWorse ? check.baseline : check.comparisons[0]) ?? check.comparisons[0];
  const since = check.comparisons.length > 1 && h("small", `since ${releaseName(shown)}`);
  return entry(check, h("b", { title: "On the cases that both runs scored" }, shown.moved, since));
}

/** @param {Check} check */
const undecided = (check) => entry(check, h("small", openQuestion(check) || check.figure));

function waysOut() {
  const lines = run.waysOut.flatMap((text) => text.split("\n"));
  const step = (/** @type {string} */ x) => h(x.startsWith(" ") ? "p.step" : "p", prose(x.trim()));
  return lines.length > 0 && notice("open", "What to do next", lines.map(step));
}

function cautions() {
  const cut = run.transcripts
    ? sum(run.experiments.map((x) => x.scenarios.filter((s) => !s.fields).length))
    : 0;
  const lines = [
    run.incomplete.length > 0 &&
      `This is less than the whole suite: ${run.incomplete.join(", and ")}.`,
    ...run.cautions,
    ...run.experiments.map(earlyStop),
    !run.transcripts &&
      "This report was written without transcripts: it holds no story, prompt or reply.",
    cut > 0 &&
      `To keep this file small, the text of ${count(cut, "scenario")} is left out, starting with those that no check is concerned with. Every figure still counts them.`,
  ].filter(Boolean);
  return lines.length > 0 && notice("weak", "Before you trust the figures", bullets(lines));
}
