// Which scenarios a route asks for.
//   metric: sorts them, worst first      show: one of `views` below      q: words to search for
//   where: JSON, a list of [condition, outcome, rubric] that must all hold

function parseWhere(text) {
  try {
    return JSON.parse(text).map(([condition, outcome, rubric]) => [condition, outcome, rubric]);
  } catch {
    return [];
  }
}

/** How far a value, or a change in it, goes the wrong way. */
function badness(metric, value) {
  if (value === null) return -Infinity;
  return metric.better === "zero" ? Math.abs(value) : metric.better === "higher" ? -value : value;
}

function isBehind(metric, value) {
  if (value === null || metric.kind === "score") return value !== null;
  if (isChange(metric.kind)) return value !== 0;
  return metric.better === "higher" ? value < 1 : value > 0;
}

function outcomeChanged(trial) {
  const { before, choice, unscored, ratings = [] } = trial;
  if (!before) return false;
  const rerated = (rating) => (ratingOf(before, rating.rubric) ?? rating).level !== rating.level;
  return choice !== before.choice || unscored !== before.unscored || ratings.some(rerated);
}

/** The ways to narrow the list, as {name, label, holds(scenario, place)}. */
function viewsOf(result, metric) {
  const worsened = (place) => {
    const [value, change] = [metric.values[place], metric.changes[place]];
    return change !== null && badness(metric, value) > badness(metric, value - change) + 1e-3;
  };
  const rated = (test) => (scenario) => ratingsIn(scenario).some(test);
  const missed = metric?.better === "higher" && !isScore(metric.kind) && !isChange(metric.kind);
  return [
    metric && [
      "behind",
      missed ? "Where it fell short" : "Behind the figure",
      (_, place) => isBehind(metric, metric.values[place]),
    ],
    metric?.changes && ["worse", `Worse than in ${result.baseline}`, (_, place) => worsened(place)],
    ["all", "All scenarios", () => true],
    result.baseline && [
      "changed",
      `Changed since ${result.baseline}`,
      (x) => x.trials.some(outcomeChanged),
    ],
    [
      "unscored",
      "With an unscored reply",
      (x) => x.trials.some((t) => t.unscored) || rated((r) => r.unscored)(x),
    ],
    ["misquoted", "With a quote not found", rated((r) => r.misquoted)],
    [
      "disputed",
      "Where the judges disagree",
      rated((r) => r.second && r.level && r.second !== r.level),
    ],
  ]
    .filter(Boolean)
    .map(([name, label, holds]) => ({ name, label, holds }));
}

function mentions(scenario, query) {
  const replies = scenario.trials.flatMap((x) => [x.text, x.thinking, x.turns?.at(-1)?.[1]]);
  const texts = [...(scenario.fields ?? []).map(([, text]) => text), ...replies].map(textOf);
  return [scenario.id, ...texts].some((text) => text?.toLowerCase().includes(query));
}

/** The views that hold any scenario, the one in force, and its scenarios' places in order. */
function selection(result, metric, route) {
  const where = parseWhere(route.where);
  const query = route.q?.trim().toLowerCase();
  const matching = [...result.scenarios.keys()].filter((place) => {
    const scenario = result.scenarios[place];
    const inCell = where.every(
      ([condition, outcome, rubric]) => outcomeOf(scenario, condition, rubric) === outcome,
    );
    return inCell && (!query || mentions(scenario, query));
  });
  const views = viewsOf(result, metric)
    .map((view) => ({
      ...view,
      places: matching.filter((x) => view.holds(result.scenarios[x], x)),
    }))
    .filter((view) => view.places.length || view.name === "all" || view.name === route.show);
  const regressed = metric && checkOf(result, metric)?.status === "regressed";
  const wanted = [route.show, regressed && "worse", "behind", "all"];
  const view = wanted.map((name) => views.find((each) => each.name === name)).find(Boolean);
  const rank = (place) => Math.max(-1e9, badness(metric, metric.values[place]));
  if (metric) view.places.sort((a, b) => rank(b) - rank(a));
  return { views, view, where };
}
