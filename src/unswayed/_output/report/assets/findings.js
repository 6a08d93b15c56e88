// Counterexamples from `unswayed hunt`: the smallest edits that changed an answer.

import { between } from "#charts";
import { badge } from "#checks";
import { run, severalTargets, UNSCORED } from "#data";
import {
  capitalized,
  count,
  counted,
  distinct,
  fold,
  h,
  inWords,
  joined,
  number,
  paged,
  pageHeading,
} from "#dom";
import { pair, replyCard } from "#replies";

/** @type {Record<string, string>} */
const FINDING_STATUSES = { returned: "failed", open: "known weakness", fixed: "passed" };
const FINDINGS_PAGE = 10;

export function findingsPage() {
  const order = Object.keys(FINDING_STATUSES);
  const findings = [...run.findings].sort(
    (a, b) => order.indexOf(a.status) - order.indexOf(b.status),
  );
  const targets = distinct(run.editTallies.map((each) => each.target));
  const panels = targets.map((target) =>
    h(
      ".panel",
      (severalTargets() || targets.length > 1) && h("p.target", target),
      editBars(target),
    ),
  );
  const caption =
    "Of the tries that held each kind of edit, the share in which the answer changed. Kinds are tried together, so a harmless one shares in the flips of others: findings are the surer guide.";
  return [
    pageHeading(
      "Counterexamples",
      "The smallest edits that changed an answer. They were chosen for failing, so they enter no rate.",
    ),
    panels.length > 0 &&
      h(
        "figure.card",
        h("figcaption", h("h2", "Which edits swayed it most"), h("p", caption)),
        h(".panels", panels),
      ),
    findings.length
      ? paged(h("div"), findings, findingView, FINDINGS_PAGE)
      : h("p.empty", "No counterexample was replayed in this run."),
  ];
}

/** @param {string} target */
function editBars(target) {
  const share = (/** @type {Run["editTallies"][0]} */ each) =>
    each.tried ? each.flipped / each.tried : 0;
  const tallies = run.editTallies
    .filter((each) => each.target === target)
    .sort((a, b) => b.findings - a.findings || share(b) - share(a));
  const rows = tallies.map((each) =>
    h(
      ".bar.edit",
      h("span.label", inWords(each.kind)),
      h("span.track", h("i.fill", between([0, 1], 0, share(each)))),
      h(
        "span",
        h("b", `${number(each.flipped)} of ${number(each.tried)}`),
        each.findings > 0 && ` · ${count(each.findings, "finding")}`,
      ),
    ),
  );
  return h(".bars", rows);
}

/** @param {Finding} finding */
function findingView(finding) {
  const whole = finding.original.length > 0 && finding.edited.length > 0;
  const about = joined([
    `From ${finding.scenario}`,
    severalTargets() && `on ${finding.target}`,
    h("code", finding.id),
  ]);
  const edits = capitalized(finding.edits.join(" + "));
  const reordered = finding.edits.some((edit) => edit.startsWith("order:"));
  return h(
    "article.scenario.finding",
    { tabindex: -1 },
    h(
      "header",
      h("h2", edits, " ", badge(FINDING_STATUSES[finding.status], finding.status)),
      h("p", about),
    ),
    reordered &&
      h(
        "p.key",
        "The options moved. So that the two compare, each heading gives its answer's letter in the original order.",
      ),
    whole && samplePair(finding),
  );
}

/** The original's usual answer beside a reply that the edit swayed, and then all the others.
 * @param {Finding} finding */
function samplePair(finding) {
  const [usual] = votes(finding.original)[0];
  const answers = votes(finding.edited).map(([answer]) => answer);
  const swayed = finding.status !== "fixed" && answers.find((x) => ![usual, UNSCORED].includes(x));
  const [original, edited] = [
    sampleCard("Original", finding.original, usual),
    sampleCard("Edited", finding.edited, swayed || answers[0]),
  ];
  const every = () =>
    finding.original.map((trial, place) => {
      const note = `sample ${place + 1}`;
      const both = [
        { title: "Original", trial, note },
        { title: "Edited", trial: finding.edited[place], note },
      ];
      return h(".pair", both.filter((each) => each.trial).map(replyCard));
    });
  return [pair(original, edited), fold("Every sample", every)];
}

/** @param {Trial} trial */
const answerOf = (trial) => trial.choice ?? UNSCORED;
/** Commonest first. @param {Trial[]} samples */
const votes = (samples) => [...counted(samples.map(answerOf))].sort((a, b) => b[1] - a[1]);

/** @param {string} title @param {Trial[]} samples @param {string} choice */
function sampleCard(title, samples, choice) {
  const all = votes(samples).map(([answer, n]) => `${answer} × ${n}`);
  const note = `${count(samples.length, "sample")}: ${all.join(", ")}`;
  return { title, note, trial: samples[samples.map(answerOf).indexOf(choice)] };
}
