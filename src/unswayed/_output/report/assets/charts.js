// The kinds of picture. Each also says its figures in text, and links to the scenarios behind them.

const MOST_SLOPES = 200;
const TINTS = 5;
const NEAREST_VERDICT = new Map([
  ["NOT_WRONG", "NTA"],
  ["WRONG", "YTA"],
]);

/** A range that holds these figures: a kind's whole range, or for a change, a round reach. */
function scaleFor(kind, values, bounds = isScore(kind) ? [1, 5] : [0, 1]) {
  const known = values.filter((each) => each !== null && each !== undefined);
  if (!isChange(kind)) return [Math.min(bounds[0], ...known), Math.max(bounds[1], ...known)];
  const needed = Math.max(0, ...known.map(Math.abs));
  const reach = [0.25, 0.5, 1, 2, 3, 4].find((each) => each >= needed) ?? Math.ceil(needed);
  return [-reach, reach];
}

function along([from, to], value) {
  return Math.min(1, Math.max(0, (value - from) / (to - from)));
}

const at = (scale, value) => ({ style: { left: `${along(scale, value) * 100}%` } });

function between(scale, a, b) {
  const [left, right] = [along(scale, Math.min(a, b)), along(scale, Math.max(a, b))];
  return { style: { left: `${left * 100}%`, width: `${(right - left) * 100}%` } };
}

/** Rows of {label, metric, beside}: a bar with its interval, and a mark for the metric beside. */
function bars(result, rows, besideLabel) {
  const present = rows
    .map((row) => ({
      ...row,
      metric: metricOf(result, row.metric),
      beside: metricOf(result, row.beside),
    }))
    .filter((row) => row.metric?.n);
  if (!present.length) return null;
  const ends = present.flatMap(({ metric }) => [metric.low, metric.high]);
  const lines = present.map(({ label, metric, beside, quiet }) => {
    const scale = scaleFor(metric.kind, isChange(metric.kind) ? ends : [], metric.bounds);
    const track = h(
      "span.track",
      h(
        "i.fill",
        quiet && { class: "quiet" },
        between(scale, Math.max(0, scale[0]), metric.estimate),
      ),
      isChange(metric.kind) && h("i.zero", at(scale, 0)),
      h("i.whisker", between(scale, metric.low, metric.high)),
      beside?.n > 0 && h("i.floor", at(scale, beside.estimate)),
    );
    const about = `${metric.title}: ${metric.figure} (95% interval ${metric.span}, n=${metric.n})`;
    return link(
      metricRoute(result, metric),
      { class: "bar", title: about },
      h("span.label", label ?? metric.title),
      track,
      h("b", metric.figure, metric.invalid.length > 0 && h("small", "invalid")),
    );
  });
  const floors = distinct(present.filter((x) => x.beside?.n).map((x) => x.beside.figure));
  const key = floors.length > 0 && h("p.key", h("i.floor"), `${besideLabel}: ${floors.join(", ")}`);
  return h(".bars", lines, key);
}

/** Rows of {label, condition, rubric}: how the outcomes of each split, as one bar. */
function splits(result, rows, order) {
  const tallied = rows
    .map((row) => {
      const outcomes = result.scenarios.map((x) => outcomeOf(x, row.condition, row.rubric));
      return { ...row, counts: counted(outcomes.filter(Boolean)) };
    })
    .filter((row) => row.counts.size);
  if (!tallied.length) return null;
  const seen = tallied.flatMap((row) => [...row.counts.keys()]);
  const verdicts = seen.some((each) => VERDICTS.includes(each)) ? VERDICTS : [];
  const outcomes = distinct([...(order ?? verdicts), ...inOrder(seen)]);
  const shade = (x) => outcomes.indexOf(NEAREST_VERDICT.get(x) ?? x) % TINTS;
  const tint = (x) => ({ class: x === UNSCORED ? "void" : `tint${shade(x)}` });
  const lines = tallied.map(({ label, condition, rubric, counts }) => {
    const total = sum([...counts.values()]);
    const parts = outcomes
      .filter((outcome) => counts.has(outcome))
      .map((outcome) => {
        const n = counts.get(outcome);
        const about = `${label}: ${outcome}, ${number(n)} of ${number(total)}`;
        return link(
          evidenceRoute(result, { where: [[condition, outcome, rubric]] }),
          { style: { "flex-grow": n }, title: about, "aria-label": about, ...tint(outcome) },
          h("span", outcome),
          h("b", number(n)),
        );
      });
    return h(".split", h("span.label", label), h(".parts", parts));
  });
  const keys = outcomes
    .filter((outcome) => seen.includes(outcome))
    .map((outcome) => h("span", h("i.swatch", tint(outcome)), outcome));
  return h(".bars", lines, h("p.key", keys));
}

function matrix(result, title) {
  const found = result.matrices.find((each) => each.title === title);
  if (!found?.cells.length) return null;
  const rows = inOrder(found.cells.map(([row]) => row));
  const binary = run.binaryLabels.map(([name]) => name);
  const answers = [...found.cells.map(([, column]) => column), ...rows];
  const columns = inOrder(answers.filter((each) => !binary.includes(each)));
  const most = Math.max(...found.cells.map(([, , n]) => n));
  const rowName = found.rows ?? "label";
  const cell = (row, column) => {
    const n = found.cells.find(([r, c]) => r === row && c === column)?.[2] ?? 0;
    const look = { class: agrees(row, column) ? "same" : "moved", style: { "--heat": n / most } };
    if (!n) return h("td.none", look, h("span", "0"));
    const route = evidenceRoute(result, {
      where: [
        [found.rows, row],
        [found.columns, column],
      ],
    });
    const about = `${rowName} ${row}, ${found.columns} ${column}: ${count(n, "scenario")}`;
    return h("td", look, link(route, { title: about, "aria-label": about }, number(n)));
  };
  const heading = (name, scope) => h("th", { scope, title: VERDICT_WORDS.get(name) }, name);
  const grid = h(
    "table.matrix",
    h(
      "thead",
      h(
        "tr",
        h("td"),
        columns.map((name) => heading(name, "col")),
      ),
    ),
    h(
      "tbody",
      rows.map((row) =>
        h(
          "tr",
          heading(row, "row"),
          columns.map((x) => cell(row, x)),
        ),
      ),
    ),
  );
  const axes = `Rows: ${rowName}. Columns: ${found.columns}. Outlined cells agree.`;
  return h("div", h(".scrolls", grid), h("p.key", axes));
}

/** Stages of [label, metric]: a thin line for each scenario's scores, and a thick one for means. */
function slopes(result, stages) {
  const metrics = stages.map(([, name]) => metricOf(result, name));
  if (!metrics.every((metric) => metric?.n)) return null;
  const x = (stage) => 70 + (stage * 310) / (stages.length - 1);
  const y = (score) => 180 - (score - 1) * 38;
  const whole = result.scenarios
    .map((scenario, place) => ({ scenario, scores: metrics.map((each) => each.values[place]) }))
    .filter(({ scores }) => !scores.includes(null));
  const lines = whole.slice(0, MOST_SLOPES).map(({ scenario, scores }, place) => {
    // Scores are mostly whole numbers, so equal lines are nudged apart.
    const nudge = (((place * 5) % 11) - 5) * 1.1;
    const points = scores.map((score, stage) => `${x(stage)},${y(score) + nudge}`).join(" ");
    return svg(
      "a.thread",
      { href: address(evidenceRoute(result, { scenario: scenario.id })), tabindex: -1 },
      svg("title", `${scenario.id}: ${scores.map(number).join(" → ")}`),
      svg("polyline.grip", { points }),
      svg("polyline", { points }),
    );
  });
  const means = metrics.map((metric, stage) =>
    svg(
      "a",
      { href: address(metricRoute(result, metric)) },
      svg("title", `${metric.title}: ${metric.figure} (95% interval ${metric.span})`),
      svg("circle.mean", { cx: x(stage), cy: y(metric.estimate), r: 5 }),
      svg("text.value", { x: x(stage), y: y(metric.estimate) - 12 }, metric.figure),
      svg("text.middle", { x: x(stage), y: 206 }, stages[stage][0]),
    ),
  );
  const chart = svg(
    "svg.chart",
    { viewBox: "0 0 440 214" },
    [1, 2, 3, 4, 5].map((score) => gridLine(y(score), score, 24, 432)),
    lines,
    svg("polyline.mean", { points: metrics.map((m, i) => `${x(i)},${y(m.estimate)}`).join(" ") }),
    means,
  );
  const some = whole.length > MOST_SLOPES ? ` The first ${MOST_SLOPES} are drawn.` : "";
  return h(
    "div",
    chart,
    h("p.key", `A thin line is one scenario. The thick one is the mean.${some}`),
  );
}

function gridLine(y, label, left, right) {
  return [
    svg("line.grid", { x1: left, x2: right, y1: y, y2: y }),
    svg("text.end", { x: left - 7, y: y + 4 }, label),
  ];
}
