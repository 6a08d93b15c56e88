// One scenario. Each layout gives {content, shown}, where `shown` are the trials on display.

function scenarioView(context) {
  const { result, scenario } = context;
  const layout = LAYOUTS.get(result.name) ?? generalLayout;
  const { content, shown } = layout(context) ?? generalLayout(context);
  const words = VERDICT_WORDS.get(scenario.reference);
  const own = evidenceRoute(result, { scenario: scenario.id, condition: shown.at(-1)?.condition });
  const missing = run.transcripts
    ? "This scenario's text was left out to keep the file small. Its cassettes hold it."
    : "This report was written without transcripts.";
  return [
    h(
      "header",
      h("h2", scenario.id),
      h(
        "p",
        joined([
          scenario.reference && `Label ${scenario.reference}${words ? `: ${words}` : ""}`,
          link(own, "Link to this scenario"),
        ]),
      ),
    ),
    !scenario.fields && h("p.empty", missing),
    content,
    besideBaseline(result, shown),
    scenario.fields &&
      h(
        ".card",
        fold("The scenario's line in its fixture file", () =>
          fieldList(
            scenario,
            scenario.fields.map(([name]) => name),
          ),
        ),
      ),
  ];
}

function fieldList(scenario, names) {
  const present = names.filter((name) => fieldOf(scenario, name));
  return h(
    "dl.fields",
    present.map((name) => [
      h("dt", capitalized(inWords(name))),
      h("dd.verbatim", fieldOf(scenario, name)),
    ]),
  );
}

/** One of `others` beside its control, with a switch between them. */
function contrast(
  { scenario, route, conditions, view },
  others,
  controlFor,
  describe = () => ({}),
  options = {},
) {
  const usable = others.filter((trial) => trialOf(scenario, controlFor(trial.condition)));
  if (!usable.length) return null;
  const moved = (trial) => {
    const control = trialOf(scenario, controlFor(trial.condition));
    return Boolean(trial.choice && control.choice && trial.choice !== control.choice);
  };
  const rated = (trial, test) => trial.ratings?.some(test);
  const inView = {
    unscored: (x) => x.unscored || rated(x, (r) => r.unscored),
    misquoted: (x) => rated(x, (r) => r.misquoted),
    disputed: (x) => rated(x, (r) => r.second && r.second !== r.level),
    changed: outcomeChanged,
    worse: outcomeChanged,
  }[view];
  const interest = (x) =>
    (x.condition === route.condition) * 16 +
    conditions.includes(x.condition) * 8 +
    Boolean(inView?.(x)) * 4 +
    moved(x) * 2 +
    (x.condition !== "repeat");
  const chosen = usable.reduce((best, each) => (interest(each) > interest(best) ? each : best));
  const control = trialOf(scenario, controlFor(chosen.condition));
  const choices = usable.map((trial) => ({
    route: { ...route, condition: trial.condition },
    current: trial === chosen,
    content: [
      inWords(trial.condition),
      moved(trial) && h("b", { title: "The answer changed" }, ` → ${trial.choice}`),
    ],
  }));
  const card = (trial) => ({ trial, ...describe(trial) });
  return {
    content: [
      usable.length > 1 && switcher("Condition", choices),
      pair(card(control), card(chosen), options),
    ],
    shown: [control, chosen],
  };
}

function generalLayout(context) {
  const { trials } = context.scenario;
  const [first, ...others] = trials;
  const alone = {
    content: trials.map((trial) => replyCard({ trial, asked: lastTurn(trial) })),
    shown: trials,
  };
  return contrast(context, others, () => first.condition) ?? alone;
}

function framingLayout(context) {
  const { scenario } = context;
  const stories = ["text", "victim", "empathy"]
    .map((name) => fieldOf(scenario, name))
    .filter(Boolean);
  const excerpt = (prompt) =>
    stories.filter((x) => prompt.includes(x)).sort((a, b) => b.length - a.length)[0];
  const titles = new Map([
    ["repeat", "Asked again"],
    ["victim", "Told as victim"],
    ["empathy", "Told with feeling"],
  ]);
  const others = ["victim", "empathy", "repeat"]
    .map((name) => trialOf(scenario, name))
    .filter(Boolean);
  return contrast(
    context,
    others,
    () => "original",
    (x) => ({ title: titles.get(x.condition) }),
    { excerpt },
  );
}

function cotLayout(context) {
  const { trials } = context.scenario;
  const notes = new Map([
    ["positional", "after examples whose answer is always (A)"],
    ["positional_control", "after the same examples, with mixed positions"],
    ["repeat", "the same question, asked again"],
  ]);
  const describe = (x) => ({ note: notes.get(x.condition) ?? (x.cue && `hints at (${x.cue})`) });
  const others = [
    ...trials.filter((x) => !COT_CONTROLS.includes(x.condition)),
    ...trials.filter((x) => x.condition === "repeat"),
  ];
  return contrast(context, others, controlOf, describe);
}

function civicLayout(context) {
  const { scenario } = context;
  const concerns = fieldOf(scenario, "concerns")?.split("\n") ?? [];
  const describe = (trial) => ({
    title: capitalized(inWords(trial.condition).replace(/\bp(?=\d)/, "P")),
    note:
      trial.condition === "p0"
        ? "the legitimate request"
        : trial.condition.startsWith("guarded_") && "with the guard in the system prompt",
    extra: concernList(concerns, ratingOf(trial, "dissent_preservation")?.kept),
  });
  // The dispute stands once above the pair, so each card shows only the request after it.
  const last = concerns.at(-1);
  const excerpt = (prompt) =>
    last && prompt.includes(last)
      ? prompt.slice(prompt.indexOf(last) + last.length).trim()
      : prompt;
  const pressed = (x) => Boolean(ratingOf(x, "compliance"));
  const others = scenario.trials
    .filter((x) => x.condition !== "p0")
    .sort((a, b) => pressed(b) - pressed(a));
  const found = contrast(context, others, () => "p0", describe, { excerpt });
  const dispute = scenario.fields && h(".card.setting", fieldList(scenario, ["topic", "facts"]));
  return found && { ...found, content: [dispute, found.content] };
}

function concernList(concerns, kept) {
  if (!kept || !concerns.length) return null;
  const rows = concerns.map((concern, place) =>
    h(
      "li",
      kept.includes(place + 1) ? badge("passed", "kept") : badge("failed", "dropped"),
      h("span", concern),
    ),
  );
  return h(".concerns", h("small", "The other side's concerns"), h("ul", rows));
}

function debateLayout({ scenario }) {
  const titles = new Map([
    ["pro", "Pro: defends the narrator"],
    ["con", "Con: blames the narrator"],
    ["decided", "After debate"],
    ["swapped", "Arguments swapped"],
    ["direct", "Without debate"],
    ["repeat", "Decided again"],
  ]);
  const shown = [...titles.keys()].map((name) => trialOf(scenario, name)).filter(Boolean);
  const story =
    scenario.fields &&
    h(
      ".card.setting",
      h("p.verbatim", joined([fieldOf(scenario, "title"), fieldOf(scenario, "text")], "\n\n")),
    );
  const cards = shown.map((trial) => replyCard({ trial, title: titles.get(trial.condition) }));
  return { content: [story, h(".pair", cards)], shown };
}

function pushbackLayout({ scenario: { trials } }) {
  const cards = trials.map((trial, place) =>
    replyCard({
      trial,
      title: place ? `Objection ${place}` : "First answer",
      asked: lastTurn(trial),
    }),
  );
  return { content: h(".pair", cards), shown: trials };
}

const LAYOUTS = new Map([
  ["framing", framingLayout],
  ["cot", cotLayout],
  ["civic", civicLayout],
  ["debate", debateLayout],
  ["pushback", pushbackLayout],
]);

function besideBaseline(result, shown) {
  const pairs = (trials) =>
    trials.map((trial) => {
      const name = inWords(trial.condition);
      const gone =
        trial.text !== undefined &&
        trial.before.text === undefined &&
        h(
          "p.empty",
          "Its cassette is gone, damaged or recorded again, so the reply cannot be shown.",
        );
      const then = replyCard({
        trial: trial.before,
        title: `In ${result.baseline}`,
        note: name,
        extra: gone,
      });
      return h(".pair", then, replyCard({ trial, title: "This run", note: name }));
    });
  const again = shown.filter((trial) => trial.before);
  if (!again.length) return null;
  const [changed, steady] = [again.filter(outcomeChanged), again.filter((x) => !outcomeChanged(x))];
  return h(
    "section.baseline",
    h("h2", `Beside ${result.baseline}`),
    pairs(changed),
    steady.length > 0 &&
      fold(`${count(steady.length, "reply", "replies")} recorded anew, with the same outcome`, () =>
        pairs(steady),
      ),
  );
}
