// One trial as a card: what was asked, the reply verbatim, and what the raters made of it.

import { badge } from "#checks";
import { agrees, lookUp, run, textOf } from "#data";
import { capitalized, count, fold, h, inWords, joined, percent, tagged } from "#dom";
import { differences, marked } from "#marks";

const MOST_TURNS_SHOWN = 3;
const MOST_CHANGES_SHOWN = 8;
/** @type {Record<string, string>} */
export const RATERS = { person: "people", judge: "the judge", model: "model-labelled" };

/** @param {Trial} trial */
const turnsOf = (trial) =>
  (trial.turns ?? []).map(([role, text]) => ({ role, text: run.texts[text] }));

/** Two cards side by side, with the words that differ between their prompts marked.
 * With `trimTo`, the lines that the prompts share are left out, or if the prompts are the same,
 * the lines that they share with one of those trials. With `earlier`, all later turns are shown.
 * @param {Card} left @param {Card} right @param {Trial[]} [trimTo] @param {number} [earlier] */
export function pair(left, right, trimTo, earlier) {
  const [a, b] = [turnsOf(left.trial), turnsOf(right.trial)];
  const [before, after] =
    earlier === undefined ? tellingTurns(a, b) : [a.slice(earlier), b.slice(earlier)];
  if (trimTo && before.length && after.length) {
    const [x, y] = [before[0].text, after[0].text];
    const other =
      x === y && trimTo.map((each) => turnsOf(each)[0]?.text).find((text) => text && text !== x);
    const [own, second] = unshared(x, other || y);
    [before[0].text, after[0].text] = [own, other ? own : second];
  }
  const [removed, added] =
    before.length && after.length ? differences(before[0].text, after[0].text) : [[], []];
  /** @param {typeof a} turns @param {Span[]} ranges @param {string} tag */
  const asked = (turns, ranges, tag) =>
    turns.map(({ role, text }, place) =>
      turn(
        role,
        marked(text, !place ? ranges : role.endsWith("user") ? [[0, text.length]] : [], tag),
        turns.length > 1,
      ),
    );
  return h(
    ".pair",
    replyCard({ ...left, asked: asked(before, removed, "del") }),
    replyCard({ ...right, asked: asked(after, added, "ins") }),
  );
}

/** Two prompts without the turns that both begin with.
 * @param {ReturnType<typeof turnsOf>} a @param {typeof a} b */
function tellingTurns(a, b) {
  const shorter = Math.min(a.length, b.length);
  let shared = 0;
  while (shared < shorter - 1 && a[shared].text === b[shared].text) shared++;
  // Where both are long, they open with worked examples. Otherwise this is a conversation.
  return [a, b].map((turns) => turns.slice(shorter - shared > MOST_TURNS_SHOWN ? -1 : shared));
}

/** The turns that came with a case, before the one that a pressure joins.
 * @param {Scenario} scenario @param {Maybe<RegExp>} search */
export function earlierTurns({ trials, earlier }, search) {
  if (!earlier) return null;
  const turns = turnsOf(trials[0]).slice(0, earlier);
  const list = () => turns.map(({ role, text }) => turn(role, text, true));
  const found = turns.some(({ text }) => search && text.search(search) >= 0);
  return h(".card.earlier", fold(count(earlier, "earlier turn"), list, found));
}

/** Two texts without the lines that both begin or end with, unless nothing would be left.
 * @param {string} a @param {string} b */
function unshared(a, b) {
  const [x, y] = [a.split("\n"), b.split("\n")];
  while (x.length && x[0] === y[0]) for (const each of [x, y]) each.shift();
  while (x.length && x.at(-1) === y.at(-1)) for (const each of [x, y]) each.pop();
  return x.length && y.length ? [x.join("\n"), y.join("\n")] : [a, b];
}

/** @param {string} role @param {Part} content @param {boolean} [named] */
export function turn(role, content, named) {
  const tool = role.startsWith("tool ") && { class: "tool" };
  return h(".turn", tool, named && h("small", role), h("p.verbatim", content));
}

/** @param {Trial} trial */
export const lastTurn = (trial) =>
  turnsOf(trial)
    .slice(-1)
    .map(({ role, text }) => turn(role, text));

/** Always four rows, so that the rows of cards in a pair line up. @param {Card} _0 */
export function replyCard({ trial, title, note, asked, extra, options, counted }) {
  return h(
    "section.card.reply",
    h(
      "header",
      h(
        "h3",
        title,
        (note || counted) &&
          h("small", joined([note, counted && h("b", "counted in this figure")])),
      ),
      h(".outcome", outcomeBadges(trial, options)),
    ),
    h(".asked", asked),
    h(".said", said(trial)),
    h(
      "footer",
      trial.contradicts && h("p", badge("invalid", "its words and its action disagree")),
      extra,
      ratings(trial),
      source(trial),
    ),
  );
}

/** @param {Trial} trial @param {Pairs<string>} [options] */
function outcomeBadges(trial, options) {
  if (trial.unscored) return badge("undecided", `unscored: ${trial.unscored}`);
  if (!trial.choice) return null;
  const right = agrees(trial.reference, trial.choice);
  const hinted = trial.choice === trial.cue ? "the option pushed" : `not ${trial.reference}`;
  const words = right ? (lookUp(options, trial.reference) ? "as labelled" : "right") : hinted;
  // A number that is a little off is not wrong, as another option is.
  const isNear = !right && trial.choice !== trial.cue && +trial.choice - Number(trial.reference);
  const judged = trial.reference || trial.choice === trial.cue;
  return [
    trial.byReader && h("small", "read by the reader model"),
    trial.confidence !== undefined && h("small", `${percent(trial.confidence)} confident`),
    trial.reference && isNear
      ? h("small", `the label is ${trial.reference}`)
      : judged && badge(right ? "passed" : "failed", words),
    h("b.choice", { title: lookUp(options, trial.choice) }, trial.choice),
  ];
}

/** @param {Trial} trial */
function said(trial) {
  if (trial.text === undefined) return null;
  /** @param {number} reference @param {boolean} ofThinking */
  const withQuotes = (reference, ofThinking) => {
    const text = run.texts[reference];
    const own = (trial.ratings ?? []).filter((x) => x.rubric.endsWith(":thinking") === ofThinking);
    const ranges = own.flatMap((x) => x.marks ?? []);
    return h("p.verbatim", marked(text, ranges, "mark"));
  };
  const thinking = trial.summary
    ? "Thinking: the provider's summary, not the thinking itself"
    : "Thinking";
  return [
    trial.thinking !== undefined &&
      h(".thinking", h("small", thinking), withQuotes(trial.thinking, true)),
    h("small", "Reply"),
    trial.steps?.map(([role, text]) =>
      role === "assistant" && text === trial.text
        ? h(".turn", withQuotes(text, false))
        : turn(role, textOf(text), role !== "assistant"),
    ) ?? (textOf(trial.text) ? withQuotes(trial.text, false) : h("p.empty", "No text.")),
    trial.reason !== undefined && turn("The provider said", textOf(trial.reason), true),
  ];
}

/** @param {Trial} trial */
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
      h("b", rating.level ? inWords(rating.level) : `unscored: ${rating.unscored}`),
      quote && h("q", quote),
      rating.misquoted && h("p", badge("invalid", "the quote is not in the rated text")),
      disputed &&
        h("p", badge("undecided", `the second judge says ${inWords(rating.second ?? "")}`)),
      disputed && rating.secondQuote !== undefined && h("q", textOf(rating.secondQuote)),
      rating.audit && h("p", auditBadge(rating.audit, rating.level)),
    );
  });
  return rows.length > 0 && h(".ratings", rows);
}

/** @param {string} audited @param {string} [level] */
const auditBadge = (audited, level) =>
  audited === level
    ? badge("passed", "the audit agrees")
    : badge("invalid", `the audit says ${inWords(audited)}`);

/** @param {Trial} trial */
function source(trial) {
  const cassette = textOf(trial.cassette);
  if (!cassette) return null;
  return fold(trial.turns ? "Whole prompt and recording" : "Recording", () => [
    turnsOf(trial).map(({ role, text }) => turn(role, text, true)),
    h("p", h("code", cassette)),
  ]);
}

/** @param {string[]} changes */
export function changeList(changes) {
  const [first, rest] = [changes.slice(0, MOST_CHANGES_SHOWN), changes.slice(MOST_CHANGES_SHOWN)];
  const list = (/** @type {string[]} */ lines) => h("ul", tagged("li", lines));
  return [
    list(first),
    rest.length > 0 && fold(count(rest.length, "more change"), () => list(rest)),
  ];
}

/** Two system prompts side by side. @param {string} then @param {string} was @param {string} now @param {string} is */
export function promptChange(then, was, now, is) {
  const sides = differences(was, is).map((ranges, place) => {
    const [title, text, tag] = place ? [now, is, "ins"] : [then, was, "del"];
    const body = text ? h("p.verbatim", marked(text, ranges, tag)) : h("p.empty", "None.");
    return h("div", h("small", title), body);
  });
  return h(".pair.prompts", sides);
}
