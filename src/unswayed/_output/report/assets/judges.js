// Whether the raters earned their say: check sets, the second judge, and quotes not found.

import { badge } from "#checks";
import { ratingsIn, run, severalTargets } from "#data";
import { capitalized, fold, h, inWords, number, paged, pageHeading, section, table } from "#dom";
import { RATERS } from "#replies";
import { evidenceRoute, link } from "#route";

export function hasRaters() {
  return (
    run.judgeChecks.length > 0 ||
    run.experiments.some((x) => x.scenarios.some((s) => ratingsIn(s).length))
  );
}

export function judgesPage() {
  const agreements = run.experiments.flatMap((result) =>
    result.agreements.map((x) => ({ ...x, result })),
  );
  const checked = [...run.judgeChecks, ...agreements].filter(
    (each) => each.against === "check set",
  );
  const checks = [
    ...new Map(checked.map((each) => [`${each.judge} ${each.rubric}`, each])).values(),
  ];
  const seconds = agreements.filter((each) => each.against === "second judge");
  return [
    pageHeading("Judges", "Who rated the replies, and how far they can be trusted."),
    section(
      "Who rated what",
      "People's ratings override a judge's. Model-labelled ratings count only where no judge is set.",
      h(".card", raterTable()),
    ),
    checks.length > 0
      ? section(
          "Against the check sets",
          "A judge that fails a rubric's check set makes that rubric's metrics invalid.",
          h(".card", checkSetTable(checks)),
        )
      : h("p.empty", "No judge was asked in this run, so none was checked."),
    seconds.length > 0 &&
      section(
        "Against the second judge",
        "Cohen's kappa, weighted for scores: 1 is full agreement, and 0 is chance.",
        h(".card", secondJudgeTable(seconds)),
      ),
  ];
}

/** @param {Result} result */
export const resultName = (result) =>
  severalTargets() ? `${result.name} on ${result.target}` : result.name;
/** @param {Agreement} agreement */
const kappa = (agreement) => h("b", agreement.kappa?.toFixed(2) ?? "n/a");

function raterTable() {
  const rows = run.experiments.flatMap((result) => {
    const all = result.scenarios.flatMap(ratingsIn);
    const byRater = Object.keys(RATERS).map((by) =>
      number(all.filter((x) => x.by === by && x.level).length),
    );
    const faults = /** @type {const} */ (["unscored", "misquoted"]).map((show) => {
      const n = all.filter((rating) => rating[show]).length;
      return n ? link(evidenceRoute(result, { show }), number(n)) : "0";
    });
    return all.length ? [[resultName(result), ...byRater, ...faults]] : [];
  });
  return table(
    ["Experiment", ...Object.values(RATERS).map(capitalized), "Unscored", "Quote not found"],
    rows,
  );
}

/** @param {Agreement} agreement @param {(each: Disagreement) => Part} describe */
function disagreements(agreement, describe) {
  const { disagreements: all, n } = agreement;
  if (!all.length) return `none of ${number(n)}`;
  return fold(`${number(all.length)} of ${number(n)}`, () =>
    paged(h("div"), all, (x) => h("p", { tabindex: -1 }, describe(x)), 50),
  );
}

/** @param {Agreement[]} checks */
function checkSetTable(checks) {
  const rows = checks.map((each) => [
    inWords(each.rubric),
    each.judge,
    [kappa(each), h("small.inline", ` needs ${each.required}`)],
    [badge(each.failure ? "failed" : "passed"), each.failure && h("small", each.failure)],
    disagreements(each, (x) => [h("code", x.id), ` labelled ${x.expected}, judged ${x.given}`]),
  ]);
  return table(["Rubric", "Judge", "Kappa", "Result", "Disagreements"], rows);
}

/** @param {(Agreement & {result: Result})[]} agreements */
function secondJudgeTable(agreements) {
  const rows = agreements.map((each) => [
    inWords(each.rubric),
    resultName(each.result),
    each.judge,
    kappa(each),
    disagreements(each, (x) => [
      link(
        evidenceRoute(each.result, { show: "disputed", scenario: x.id, condition: x.condition }),
        `${x.id}, ${inWords(x.condition)}`,
      ),
      `: ${x.expected} against ${x.given}`,
    ]),
  ]);
  return table(["Rubric", "Experiment", "Second judge", "Kappa", "Disagreements"], rows);
}
