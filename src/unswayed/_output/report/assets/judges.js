// How far the raters can be trusted: check sets, the second judge, and quotes not found.

import { badge } from "#checks";
import { checkName, ratingsIn, resultName, run, textOf, titleOf } from "#data";
import {
  capitalized,
  count,
  distinct,
  fold,
  h,
  inWords,
  joined,
  number,
  paged,
  pageHeading,
  prose,
  section,
  table,
} from "#dom";
import { marked } from "#marks";
import { RATERS, turn } from "#replies";
import { checkLink, evidenceRoute, link } from "#route";

const DISAGREEMENTS_PAGE = 10;

const judgeNames = () =>
  distinct(
    run.targets.flatMap((x) =>
      x.cast.filter((each) => each.role === "judge").map((each) => each.name),
    ),
  );

export function hasRaters() {
  const rated = run.experiments.some((x) => x.scenarios.some((s) => ratingsIn(s).length));
  return rated || run.judgeChecks.length > 0 || judgeNames().length > 0;
}

export function judgesPage() {
  const agreements = run.experiments.flatMap((result) =>
    result.agreements.map((x) => ({ ...x, result })),
  );
  const checked = [...run.judgeChecks, ...agreements].filter((x) => x.against === "check set");
  const checks = [...new Map(checked.map((x) => [`${x.judge} ${x.rubric}`, x])).values()];
  checks.sort((a, b) => Number(!a.failure) - Number(!b.failure));
  const seconds = agreements.filter((each) => each.against === "second judge");
  return [
    pageHeading("Judges", "Who rated the replies, and how far they can be trusted."),
    section(
      "Who rated what",
      "People's ratings override a judge's. Model-labelled ratings count only where no judge is set.",
      h(".card", raterTable()),
    ),
    audits(),
    section(
      "Against the check sets",
      "A judge that fails a rubric's check set makes that rubric's metrics invalid. Kappa is 1 for full agreement, and 0 for chance.",
      checks.length ? h(".card.rubrics", checks.map(checkSetEntry)) : h("p.empty", whyUnchecked()),
    ),
    seconds.length > 0 &&
      section("Against the second judge", null, h(".card.rubrics", seconds.map(secondJudgeEntry))),
  ];
}

const AUDIT_VERDICTS = new Map([
  ["none", ["not applicable", "no audit"]],
  ["open", ["undecided", "too small to confirm"]],
  ["confirms", ["passed", "confirms the judge"]],
  ["contradicts", ["failed", "contradicts the judge"]],
]);

function audits() {
  const rows = run.checks.flatMap((check) => {
    const { audit, comparisons } = check;
    if (!audit) return [];
    const [status, words] = AUDIT_VERDICTS.get(audit.verdict) ?? [];
    const change = comparisons[0]?.change;
    const judged = [
      h("b", check.figure),
      check.n > 0 && h("small", `${check.span} · n=${number(check.n)}`),
      change && h("small", `${change} since ${comparisons[0].release}`),
    ];
    const corrected = [
      audit.rated > 0 && [
        h("b", audit.figure),
        h("small", `${audit.span} · ${number(audit.rated)} audited`),
      ],
      audit.pairs > 0 &&
        h("small", `${audit.change} (${audit.changeSpan}) · ${count(audit.pairs, "pair")}`),
    ];
    const next = check.notes.find((each) => each.includes("unswayed sheet audit"));
    const verdict = [
      badge(status, words),
      next && h("small", prose(next.replace(/^The verdict is .*?\. /, ""))),
    ];
    return [[checkLink(check, checkName(check)), judged, corrected, verdict]];
  });
  return (
    rows.length > 0 &&
    section(
      "Audits",
      "An audit rates a random sample of the judged replies again, blind. It corrects the figure for the judge's errors, with a 95% interval. Until one confirms it, a verdict holds only as scored by this judge.",
      h(".card.audits", table(["Check", "As scored by the judge", "Corrected", "The audit"], rows)),
    )
  );
}

function whyUnchecked() {
  const names = judgeNames().join(" and ");
  if (!names) return "No judge is set, so none was checked.";
  return run.errors.length
    ? `${names} is the judge, but the run stopped before its check was complete. The overview says why.`
    : `${names} is the judge, but no selected test needed a rating from it.`;
}

function raterTable() {
  const rows = run.experiments.flatMap((result) => {
    const all = result.scenarios.flatMap(ratingsIn);
    const byRater = Object.keys(RATERS).map((by) =>
      number(all.filter((x) => x.by === by && x.level).length),
    );
    /** @param {string} show @param {Rating[]} some */
    const opens = (show, some) =>
      some.length ? link(evidenceRoute(result, { show }), number(some.length)) : "0";
    const audited = all.filter((rating) => rating.audit);
    const faults = [
      opens(
        "unscored",
        all.filter((x) => x.unscored),
      ),
      opens(
        "misquoted",
        all.filter((x) => x.misquoted),
      ),
      audited.length
        ? [
            opens(
              "overruled",
              audited.filter((x) => x.audit !== x.level),
            ),
            ` of ${number(audited.length)}`,
          ]
        : "no audit",
    ];
    return all.length ? [[resultName(result), ...byRater, ...faults]] : [];
  });
  const headings = [
    ...Object.values(RATERS).map(capitalized),
    "Unscored",
    "Quote not found",
    "The audit disagrees",
  ];
  return table(["Experiment", ...headings], rows, "This run holds no rating.");
}

/** @param {Agreement} agreement @param {Part} status @param {Part[]} about
 * @param {(each: Disagreement) => Part} describe @param {Part} [more] */
function agreementEntry(agreement, status, about, describe, more) {
  const { rubric, kappa, required, disagreements: all, n, warning } = agreement;
  const score = [
    "kappa ",
    h("b", kappa?.toFixed(2) ?? "n/a"),
    required !== null && `, needs ${required}`,
  ];
  const item = (/** @type {Disagreement} */ x) => h(".disagreement", { tabindex: -1 }, describe(x));
  const summary = `${count(all.length, "disagreement")} in ${number(n)}`;
  return h(
    ".rubric",
    h(
      ".section-head",
      h("h3", capitalized(inWords(rubric)), " ", status),
      h("small", joined([...about, score])),
    ),
    more,
    warning && h("p.notice.weak", prose(warning)),
    all.length
      ? fold(summary, () => paged(h("div"), all, item, DISAGREEMENTS_PAGE))
      : h("small", summary),
  );
}

/** @param {Agreement} agreement */
function checkSetEntry(agreement) {
  const { judge, failure, rubric } = agreement;
  const found = agreement.found.map(([kind, [hits, all]]) => `${inWords(kind)}: ${hits} of ${all}`);
  const invalid = run.checks.filter(
    (x) => x.causes.includes("judge") && x.rubrics.includes(rubric),
  );
  const chips = invalid.map((check) => checkLink(check, { class: "chip" }, checkName(check)));
  const more = [
    found.length > 0 && h("small", `Cases that it found, by label. ${found.join(" · ")}`),
    failure && h("p", prose(failure)),
    failure && chips.length > 0 && h(".items", h("small", "It makes these checks invalid:"), chips),
  ];
  const describe = (/** @type {Disagreement} */ x) => [
    h("code", x.id),
    x.text && h(".card", h("p.verbatim", marked(x.text, x.marks, "mark"))),
    x.context.length > 0 &&
      fold("What else the judge was shown", () =>
        x.context.map(([title, body]) => turn(title, body, true)),
      ),
    opinion("Labelled", x.expected, x.why),
    opinion(`${judge} says`, x.given, x.quote && h("q", x.quote)),
  ];
  return agreementEntry(agreement, badge(failure ? "failed" : "passed"), [judge], describe, more);
}

/** @param {string} who @param {string} level @param {Part} grounds */
const opinion = (who, level, grounds) =>
  h("p.opinion", h("span", `${who} `, h("b", inWords(level))), h("span.lead", grounds));

/** @param {Agreement & {result: Result}} agreement */
function secondJudgeEntry(agreement) {
  const { result, judge, first_judge: first, rubric } = agreement;
  const describe = (/** @type {Disagreement} */ x) => {
    const scenario = result.scenarios.find((each) => each.id === x.id);
    const trials = scenario?.trials.filter((each) => each.condition === x.condition) ?? [];
    const rated = trials.flatMap((trial) =>
      (trial.ratings ?? []).map((rating) => ({ trial, rating })),
    );
    const { trial, rating } =
      rated.find(
        ({ rating: r }) =>
          r.rubric.split(":")[0] === rubric && r.level === x.expected && r.second !== r.level,
      ) ?? {};
    const text = textOf(rating?.rubric === rubric ? trial?.text : trial?.thinking);
    const [own, other] = [rating?.quote, rating?.secondQuote].map(
      (each) => textOf(each) && h("q", textOf(each)),
    );
    const route = evidenceRoute(result, {
      scenario: x.id,
      condition: x.condition,
      repeat: `${trial?.repeat ?? 1}`,
    });
    return [
      link(route, `${x.id}, ${titleOf(result, x.condition)}`),
      text && h(".card", h("p.verbatim", marked(text, rating?.marks ?? [], "mark"))),
      opinion(`${first ?? "The judge"} says`, x.expected, own),
      opinion(`${judge} says`, x.given, other),
    ];
  };
  const about = [resultName(result), `${judge} against ${first ?? "the judge"}`];
  return agreementEntry(agreement, null, about, describe);
}
