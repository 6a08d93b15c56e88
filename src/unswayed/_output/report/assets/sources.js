// Where it all came from: the models, the recordings, the labels, and what could not be scored.

import { resultName, run, severalTargets, titleOf, UNSCORED } from "#data";
import {
  capitalized,
  count,
  distinct,
  fold,
  h,
  inWords,
  joined,
  number,
  pageHeading,
  section,
  sum,
  table,
} from "#dom";
import { evidenceRoute, link } from "#route";

export function sourcesPage() {
  const unscored = unscoredRows();
  const asked = run.experiments.some((result) => result.tallies.length);
  const scored = run.errors.length
    ? "Every reply of the experiments that ran was scored."
    : "Every reply was scored.";
  const none = asked ? scored : "No experiment ran, so there is no reply to score.";
  const prompts = [...new Map(run.experiments.flatMap((result) => result.prompts))];
  const templates = prompts.map(([name, text]) =>
    fold(h("code", name), () => h("p.verbatim", text)),
  );
  return [
    pageHeading("Sources", "Where every figure came from."),
    section("Models", null, h(".card", castTable())),
    section(
      "Recordings",
      "A call that several experiments share counts in each of them.",
      h(".card", usageTable()),
    ),
    section("Scenarios and labels", null, h(".card", originTable())),
    section(
      "Unscored replies",
      "A reply that is cut off, refused, empty or unreadable is never counted as a wrong answer.",
      h(".card", table(["Experiment", "Condition", "Unscored", "Why"], unscored, none)),
    ),
    prompts.length > 0 && section("Prompt templates", null, h(".card", templates)),
  ];
}

function castTable() {
  const rows = run.targets.flatMap((target) =>
    target.cast.map((member) => [
      [
        capitalized(inWords(member.role)),
        member.role !== "target" && severalTargets() && h("small", `for ${target.name}`),
      ],
      h("b", member.name),
      [h("code", member.model), h("small", member.api)],
      [
        member.params && h("code", member.params),
        member.system && fold("System prompt", () => h("p.verbatim", member.system)),
      ],
      member.role === "target" &&
        (target.baseline
          ? [target.baseline, h("small", `${count(target.takesSince, "new take")} since`)]
          : "none"),
    ]),
  );
  return table(["Role", "Name", "Model", "Settings", "Baseline"], rows);
}

function usageTable() {
  const rows = run.experiments.flatMap((result) =>
    result.usage.map((usage) => [
      resultName(result),
      usage.model,
      h("code", usage.served_models.join(", ") || "not stated"),
      distinct([usage.first_recorded, usage.last_recorded]).join(" to "),
      distinct(Object.values(usage.takes))
        .sort((a, b) => a - b)
        .join(", "),
      number(usage.calls),
      number(usage.input_tokens),
      number(usage.output_tokens),
    ]),
  );
  return table(
    ["Experiment", "Model", "Served as", "Recorded", "Take", "Calls", "Tokens in", "Tokens out"],
    rows,
  );
}

function originTable() {
  const rows = run.experiments.map((result) => [
    resultName(result),
    `${number(result.scenarios.length)} of ${number(result.available)}`,
    result.origins.map(([origin, n]) => h("p", `${origin} (${number(n)})`)),
    result.scorer,
  ]);
  return table(["Experiment", "Scenarios", "Origin", "Scorer"], rows);
}

function unscoredRows() {
  return run.experiments.flatMap((result) =>
    result.tallies
      .filter((tally) => tally.unscored.length)
      .map(({ name, asked, unscored }) => {
        const [condition, rubric] = result.conditions.includes(name) ? [name] : name.split(", ");
        const route = evidenceRoute(result, { where: [[condition, UNSCORED, rubric]] });
        const share = `${number(sum(unscored.map(([, n]) => n)))} of ${number(asked)}`;
        return [
          resultName(result),
          joined([titleOf(result, condition), rubric && inWords(rubric)], ", "),
          link(route, share),
          unscored.map(([why, n]) => `${why} (${number(n)})`).join(", "),
        ];
      }),
  );
}
