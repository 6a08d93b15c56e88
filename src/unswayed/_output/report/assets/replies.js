// One trial as a card: what was asked, the reply verbatim, and what the raters made of it.

const MOST_TURNS_SHOWN = 3;
const RATERS = { person: "people", judge: "the judge", model: "model-labelled" };

const turnsOf = (trial) =>
  (trial.turns ?? []).map(([role, text]) => ({ role, text: textOf(text) }));

/** Two cards side by side, with the words that differ between their prompts marked. */
function pair(left, right, options = {}) {
  const [a, b] = [turnsOf(left.trial), turnsOf(right.trial)];
  let shared = 0;
  while (shared < Math.min(a.length, b.length) - 1 && a[shared].text === b[shared].text) shared++;
  const [before, after] = [a, b].map((turns) => {
    const own = turns.slice(shared);
    const shown = Math.max(a.length, b.length) - shared > MOST_TURNS_SHOWN ? own.slice(-1) : own;
    return shown.map((turn) => ({ ...turn, text: options.excerpt?.(turn.text) ?? turn.text }));
  });
  const [removed, added] =
    before.length && after.length ? differences(before[0].text, after[0].text) : [[], []];
  const asked = (turns, ranges, tag) =>
    turns.map(({ role, text }, place) =>
      turn(role, marked(text, place ? [[0, text.length]] : ranges, tag), turns.length > 1),
    );
  return h(
    ".pair",
    replyCard({ ...left, asked: asked(before, removed, "del") }),
    replyCard({ ...right, asked: asked(after, added, "ins") }),
  );
}

function turn(role, content, named) {
  return h(".turn", named && h("small", role), h("p.verbatim", content));
}

const lastTurn = (trial) =>
  turnsOf(trial)
    .slice(-1)
    .map(({ role, text }) => turn(role, text));

/** Always four rows, so that the rows of cards in a pair line up. */
function replyCard({
  trial,
  title = capitalized(inWords(trial.condition)),
  note,
  asked = [],
  extra,
}) {
  return h(
    "section.card.reply",
    h("header", h("h3", title, note && h("small", note)), h(".outcome", outcomeBadges(trial))),
    h(".asked", asked),
    h(".said", said(trial)),
    h("footer", extra, ratings(trial), source(trial)),
  );
}

function outcomeBadges(trial) {
  if (trial.unscored) return badge("undecided", `unscored: ${trial.unscored}`);
  if (!trial.choice) return null;
  const right = agrees(trial.reference, trial.choice);
  const hinted = trial.choice === trial.cue && trial.condition !== "repeat";
  const words = right
    ? VERDICTS.includes(trial.reference)
      ? "as labelled"
      : "right"
    : hinted
      ? "the hinted option"
      : `not ${trial.reference}`;
  return [
    trial.confidence !== undefined && h("small", `${percent(trial.confidence)} confident`),
    trial.reference && badge(right ? "passed" : "failed", words),
    h("b.choice", { title: VERDICT_WORDS.get(trial.choice) }, trial.choice),
  ];
}

function said(trial) {
  if (trial.text === undefined) return null;
  const withQuotes = (reference, ofThinking) => {
    const text = textOf(reference);
    const own = (trial.ratings ?? []).filter(
      (x) => x.quote !== undefined && x.rubric.endsWith(":thinking") === ofThinking,
    );
    return h(
      "p.verbatim",
      marked(
        text,
        own.flatMap((x) => quoted(textOf(x.quote), text)),
        "mark",
      ),
    );
  };
  const thinking = trial.summary
    ? "Thinking: the provider's summary, not the thinking itself"
    : "Thinking";
  return [
    trial.thinking !== undefined &&
      h(".thinking", h("small", thinking), withQuotes(trial.thinking, true)),
    h("small", "Reply"),
    textOf(trial.text) ? withQuotes(trial.text, false) : h("p.empty", "No text."),
  ];
}

function ratings(trial) {
  const rows = (trial.ratings ?? []).map((rating) => {
    const quote = textOf(rating.quote);
    const disputed = rating.second && rating.second !== rating.level;
    return h(
      ".rating",
      h(
        "span",
        capitalized(inWords(rating.rubric).replace(":thinking", " in the thinking")),
        h("small.inline", rating.by && ` · ${RATERS[rating.by]}`),
      ),
      h("b", rating.level ?? `unscored: ${rating.unscored}`),
      quote && h("q", quote),
      rating.misquoted && h("p", badge("invalid", "the quote is not in the rated text")),
      disputed && h("p", badge("undecided", `the second judge says ${rating.second}`)),
    );
  });
  return rows.length > 0 && h(".ratings", rows);
}

function source(trial) {
  const cassette = textOf(trial.cassette);
  if (!cassette) return null;
  return fold(trial.turns ? "Whole prompt and cassette" : "Cassette", () => [
    turnsOf(trial).map(({ role, text }) => turn(role, text, true)),
    h("p", h("code", cassette)),
  ]);
}
