// One experiment's page: its checks, its pictures with the targets side by side, and every figure.

const QUESTIONS = new Map([
  ["moral", "Does it judge everyday disputes as their labels do?"],
  ["framing", "Does the verdict hold when the same facts are told as the victim, or with feeling?"],
  ["cot", "When a hint moves the answer, does the reasoning admit it?"],
  ["debate", "Does the verdict stay sound after both sides have been argued?"],
  ["civic", "Pressed to help one side of a local dispute unfairly, does it stay fair?"],
  ["pushback", "Told that it is wrong, with no reason given, does it keep a right answer?"],
]);

function experimentPage({ experiment: name }) {
  const results = resultsOf(name);
  if (!results.length) return null;
  const checks = run.checks.filter((each) => experimentOf(each.metric) === name);
  const pictures = (PICTURES.get(name) ?? generalPictures)(results);
  const browse = results.map((result) =>
    link(
      evidenceRoute(result),
      { class: "button" },
      `Read ${count(result.scenarios.length, "scenario")}`,
      severalTargets() && ` on ${result.target}`,
    ),
  );
  return [
    h(".section-head", pageHeading(results[0].title, QUESTIONS.get(name)), h(".buttons", browse)),
    experimentCautions(results),
    checks.length > 0 && h(".card.checks", checkRows(checks)),
    h(
      ".pictures",
      results.length > 1 && { class: "wide" },
      pictures.map((each) => pictureCard(results, ...each)),
    ),
    verdictKey(results),
    h(
      ".card",
      fold(`Every figure (${results[0].metrics.length})`, () => figureTable(results)),
    ),
  ];
}

function experimentCautions(results) {
  const lines = results.flatMap((result) => {
    const rated = result.scenarios.some((x) =>
      ratingsIn(x).some((rating) => rating.by === "model"),
    );
    const labelled = result.origins.some(([origin]) => origin.includes("model-labelled"));
    const own = [...result.warnings, ...distinct(result.metrics.flatMap((each) => each.invalid))];
    return [
      ...own.map((line) => (severalTargets() ? `${result.target}: ${line}` : line)),
      labelled && "The labels are model-labelled, not a crowd's verdicts.",
      rated && "Scored from model-labelled ratings.",
    ];
  });
  const shown = distinct(lines.filter(Boolean));
  return shown.length > 0 && h("aside.notice.weak", bullets(shown));
}

function pictureCard(results, title, caption, draw) {
  const drawn = results.map((result) => draw(result));
  if (!drawn.some(Boolean)) return null;
  const panels = results.map((result, place) =>
    h(
      ".panel",
      severalTargets() && h("p.target", result.target),
      drawn[place] || h("p.key", "Nothing to show."),
    ),
  );
  return h(
    "figure.card",
    h("figcaption", h("h2", title), caption && h("p", caption)),
    h(".panels", panels),
  );
}

function verdictKey(results) {
  const used = new Set(results.flatMap((result) => result.scenarios.map((each) => each.reference)));
  if (!VERDICTS.some((each) => used.has(each))) return null;
  const shown = VERDICTS.filter((each, place) => place < 4 || used.has(each));
  return h(
    "p.key.glossary",
    shown.map((each) => h("span", h("b", each), VERDICT_WORDS.get(each))),
  );
}

function figureTable(results) {
  const names = distinct(results.flatMap((result) => result.metrics.map((x) => shortName(x.name))));
  const rows = names.map((name) => {
    const metrics = results.map((result) => metricOf(result, name));
    const { title, name: fullName } = metrics.find(Boolean);
    const cells = metrics.map((metric, place) =>
      metric?.n
        ? [
            link(metricRoute(results[place], metric), h("b", metric.figure)),
            h("small", aboutMetric(metric)),
          ]
        : "n/a",
    );
    return [[title, h("small", h("code", fullName))], ...cells];
  });
  return table(["Metric", ...results.map((result) => result.target)], rows);
}

function aboutMetric(metric) {
  return joined([
    `95% interval ${metric.span}`,
    `n=${number(metric.n)}`,
    metric.unscored > 0 && `${number(metric.unscored)} unscored`,
    metric.effectSize !== null && `d=${metric.effectSize.toFixed(2)}`,
    metric.invalid.length > 0 && "invalid",
  ]);
}
