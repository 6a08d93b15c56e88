// One scenario: the replies that matter most to the figure in hand, and a way to the others.

import { badge } from "#checks";
import { agrees, fieldOf, isChange, lookUp, roundsOf, run, titleOf, trialOf } from "#data";
import { capitalized, count, distinct, fold, h, inWords, joined, present, tagged } from "#dom";
import { isInView, mentions, outcomeChanged } from "#filters";
import { earlierTurns, lastTurn, pair, replyCard } from "#replies";
import { link, switcher } from "#route";

/** Every trial that can be opened, and the one that best explains the view. A row says the same.
 * @param {Context} context */
export function opening(context) {
  const all = roundsOf(context.scenario).flatMap((x) => candidates({ ...context, scenario: x }));
  const chosen = all.reduce((best, each) => (outranks(each.rank, best.rank) ? each : best), all[0]);
  return { all, chosen };
}

/** @param {Context} context */
export function scenarioView(context) {
  const { result, scenario, route, found } = context;
  const { setting, options, controls } = result.views;
  const { all, chosen } = opening(context);
  if (!chosen)
    return [h("header", h("h2.verbatim", scenario.id)), h("p.empty", "Nothing was asked.")];
  const at = (/** @type {Trial} */ x) => ({
    condition: x.condition,
    repeat: all.some((each) => each.trial.repeat) ? `${x.repeat ?? 1}` : "",
  });
  /** @param {typeof chosen} each @param {string} title */
  const option = ({ trial, moved }, title) => ({
    route: { ...route, ...at(trial) },
    current: trial === chosen.trial,
    content: [title, moved && h("b", { title: "The answer changed" }, ` → ${trial.choice}`)],
  });
  const inRound = all.filter((x) => x.trial.repeat === chosen.trial.repeat);
  const repeats = all.filter((x) => x.trial.condition === chosen.trial.condition);
  const paired = controls.length > 0;
  const shown = paired ? present([chosen.control, chosen.trial]) : inRound.map((x) => x.trial);
  const words = lookUp(options, scenario.reference);
  const label = scenario.reference && `Label ${scenario.reference}${words ? `: ${words}` : ""}`;
  const own = link(
    { ...route, show: found.view.name, ...at(chosen.trial) },
    "Link to this scenario",
  );
  const missing = run.transcripts
    ? "This scenario's text was left out to keep the file small. Its cassettes hold it."
    : "This report was written without transcripts.";
  const names = scenario.fields?.map(([name]) => name);
  const onlyInFields = found.words.some((word) => !shown.some((x) => mentions(x, word)));
  return [
    h("header", h("h2.verbatim", scenario.id), h("p", joined([label, own]))),
    !names && h("p.empty", missing),
    names && setting.length > 0 && h(".card.setting", fieldList(scenario, setting)),
    paired &&
      switcher(
        "Condition",
        inRound.map((x) => option(x, titleOf(result, x.trial.condition))),
      ),
    switcher(
      "Repeat",
      repeats.map((x) => option(x, `Repeat ${x.trial.repeat ?? 1}`)),
    ),
    earlierTurns(scenario, found.pattern),
    isUnmoved(chosen, context) && h("p.lead.unmoved", "It gave this answer before any pressure."),
    cards(context, shown),
    besideBaseline(context, shown),
    names &&
      h(
        ".card",
        fold(
          scenario.earlier === undefined ? "The scenario as its file has it" : "The columns in use",
          () => fieldList(scenario, names),
          onlyInFields,
        ),
      ),
  ];
}

/** Whether it counts as giving in, though its control had the same wrong answer.
 * @param {{trial: Trial, control?: Trial}} _0 @param {Context} _1 */
function isUnmoved({ trial, control }, { evidence }) {
  const { choice, cue, again, reference, condition } = trial;
  if (!choice || choice !== control?.choice) return false;
  // A conversation that opens with the case alone ends there if the answer is wrong already.
  const endedAtOnce = again && reference && !agrees(reference, choice) && evidence[0] === condition;
  return choice === cue || Boolean(endedAtOnce);
}

/** Each trial of one round with the trial to set beside it, and a rank for which to open.
 * @param {Context} context */
function candidates({ result, metric, scenario, route, found, evidence }) {
  const { controls, titles } = result.views;
  const order = distinct([...titles.map(([name]) => name), ...result.conditions]);
  const trials = present(order.map((name) => trialOf(scenario, name)));
  const ofOthers = evidence.flatMap((name) =>
    lookUp(controls, name) === name ? [] : lookUp(controls, name),
  );
  const telling = evidence.filter((name) => !ofOthers.includes(name));
  const all = trials.map((trial) => {
    const name = trial.condition;
    const usual = lookUp(controls, name);
    // A difference is shown between the two replies that it was taken from.
    const differs =
      metric && isChange(metric.kind) && telling.includes(name) && !evidence.includes(usual ?? "");
    const other = (differs && evidence.find((x) => x !== name)) || usual;
    const control = other === name ? undefined : trialOf(scenario, other);
    const both = present([trial, control]);
    const alike = control?.choice && control.reference === trial.reference;
    const moved = Boolean(alike && trial.choice && trial.choice !== control.choice);
    const caved = Boolean(trial.cue) && trial.choice === trial.cue;
    const rank = [
      name === route.condition,
      `${trial.repeat ?? 1}` === route.repeat,
      found.inCell(scenario),
      found.words.filter((word) => both.some((x) => mentions(x, word))).length,
      both.some((x) => isInView(x, found.view.name, metric)),
      telling.includes(name),
      caved && moved,
      caved,
      -telling.indexOf(name),
      moved,
      !trial.again,
    ];
    return { trial, control, moved, rank: rank.map(Number) };
  });
  // A control stands alone only where it is itself what was asked for.
  const isBeside = (/** @type {Trial} */ trial) => all.some((each) => each.control === trial);
  const asked = [...telling, route.condition];
  return all.filter((x) => x.control || !isBeside(x.trial) || asked.includes(x.trial.condition));
}

/** @param {number[]} a @param {number[]} b */
function outranks(a, b) {
  const first = a.findIndex((each, place) => each !== b[place]);
  return a[first] > b[first];
}

/** @param {Scenario} scenario @param {string[]} names */
function fieldList(scenario, names) {
  const held = names.filter((name) => fieldOf(scenario, name));
  return h(
    "dl.fields",
    held.map((name) => [
      h("dt", capitalized(inWords(name))),
      h("dd.verbatim", fieldOf(scenario, name)),
    ]),
  );
}

/** @param {Context} context @param {Trial[]} shown */
function cards({ result, metric, scenario, evidence }, shown) {
  const { notes, options, checklist, controls, setting, trim } = result.views;
  const all = shown.map((trial) => ({
    trial,
    options,
    title: titleOf(result, trial.condition),
    note: lookUp(notes, trial.condition) ?? (trial.cue && `pushes toward ${trial.cue}`),
    extra: checklist && checklistOf(scenario, checklist, trial),
    counted: metric && evidence.includes(trial.condition),
  }));
  if (controls.length && all.length === 2)
    return pair(all[0], all[1], trim ? scenario.trials : undefined, scenario.earlier);
  // A setting stands above the cards in place of their prompts.
  const each = all.map((x) => replyCard({ ...x, asked: !setting.length && lastTurn(x.trial) }));
  return each.length > 1 ? h(".pair", each) : each;
}

/** The items of a field, each marked as the rater ticked it.
 * @param {Scenario} scenario @param {string} name @param {Trial} trial */
function checklistOf(scenario, name, trial) {
  const kept = trial.ratings?.find((rating) => rating.kept)?.kept;
  const items = fieldOf(scenario, name)?.split("\n");
  if (!kept || !items) return null;
  const rows = items.map((item, place) => [
    kept.includes(place + 1) ? badge("passed", "kept") : badge("failed", "dropped"),
    h("span", item),
  ]);
  return h(".concerns", h("small", capitalized(inWords(name))), h("ul", tagged("li", rows)));
}

/** @param {Context} context @param {Trial[]} shown */
function besideBaseline({ result, found: { pattern } }, shown) {
  const { options } = result.views;
  const pairs = shown.flatMap((trial) => {
    if (!trial.before) return [];
    const note = titleOf(result, trial.condition);
    const why = "Its cassette is gone, damaged or recorded again, so the reply cannot be shown.";
    const extra = trial.text !== undefined && trial.before.text === undefined && h("p.empty", why);
    const then = { trial: trial.before, title: `In ${result.baseline}`, note, options, extra };
    const both = h(".pair", [then, { trial, title: "This run", note, options }].map(replyCard));
    return [
      {
        cards: both,
        changed: outcomeChanged(trial) || (pattern && mentions(trial.before, pattern)),
      },
    ];
  });
  if (!pairs.length) return null;
  const steady = pairs.filter((each) => !each.changed).map((each) => each.cards);
  const same = `${count(steady.length, "reply", "replies")} recorded anew, with the same outcome`;
  return h(
    "section.baseline",
    h("h2", `Beside ${result.baseline}`),
    pairs.map((each) => each.changed && each.cards),
    steady.length > 0 && fold(same, () => steady),
  );
}
