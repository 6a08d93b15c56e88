// One scenario. Each layout gives {content, shown}, where `shown` are the trials on display.

import { badge } from "#checks";
import { fieldOf, lookUp, run, titleOf, trialOf } from "#data";
import { capitalized, count, distinct, fold, h, inWords, joined, present, tagged } from "#dom";
import { outcomeChanged, TRIAL_TESTS } from "#filters";
import { lastTurn, pair, replyCard } from "#replies";
import { evidenceRoute, link, switcher } from "#route";

/** @param {Context} context */
export function scenarioView(context) {
  const { result, scenario } = context;
  const { setting, options } = result.views;
  const { content, shown } = contrast(context) ?? inSequence(context);
  const words = lookUp(options, scenario.reference);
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
    scenario.fields && setting.length > 0 && h(".card.setting", fieldList(scenario, setting)),
    content,
    besideBaseline(result, shown),
    scenario.fields &&
      h(
        ".card",
        fold("The scenario's line in its fixture file", () =>
          fieldList(scenario, scenario.fields?.map(([name]) => name) ?? []),
        ),
      ),
  ];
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

/** @param {Context} context @param {Trial} trial @returns {Card} */
function cardOf({ result, scenario }, trial) {
  const { notes, options, checklist } = result.views;
  return {
    trial,
    options,
    title: titleOf(result, trial.condition),
    note: lookUp(notes, trial.condition) ?? (trial.cue && `pushes toward ${trial.cue}`),
    extra: checklist && checklistOf(scenario, checklist, trial),
  };
}

/** The trial that matters most beside its control, with a switch to the others.
 * @param {Context} context */
function contrast(context) {
  const { result, scenario, route, conditions, view } = context;
  const { controls, titles, trim } = result.views;
  const order = distinct([...titles.map(([name]) => name), ...result.conditions]);
  const pairs = order.flatMap((name) => {
    const [trial, control] = [name, lookUp(controls, name)].map((x) => trialOf(scenario, x));
    if (!trial || !control || controls.some(([, each]) => each === name)) return [];
    const moved = Boolean(trial.choice && control.choice && trial.choice !== control.choice);
    const inView = lookUp(TRIAL_TESTS, view === "worse" ? "changed" : view)?.(trial);
    const reasons = [name === route.condition, conditions.includes(name), inView, moved];
    const interest = [...reasons, !trial.repeats].reduce((n, x) => 2 * Number(n) + (x ? 1 : 0), 0);
    return [{ trial, control, moved, interest: Number(interest) }];
  });
  if (!pairs.length) return null;
  const chosen = pairs.reduce((best, each) => (each.interest > best.interest ? each : best));
  const choices = pairs.map(({ trial, moved }) => ({
    route: { ...route, condition: trial.condition },
    current: trial === chosen.trial,
    content: [
      titleOf(result, trial.condition),
      moved && h("b", { title: "The answer changed" }, ` → ${trial.choice}`),
    ],
  }));
  const cards = pair(cardOf(context, chosen.control), cardOf(context, chosen.trial), trim);
  const content = [pairs.length > 1 && switcher("Condition", choices), cards];
  return { content, shown: [chosen.control, chosen.trial] };
}

/** @param {Context} context */
function inSequence(context) {
  const { result, scenario } = context;
  const order = distinct([...result.views.titles.map(([name]) => name), ...result.conditions]);
  const shown = present(order.map((name) => trialOf(scenario, name)));
  // A setting stands above the cards in place of their prompts.
  const cards = shown.map((trial) =>
    replyCard({
      ...cardOf(context, trial),
      asked: !result.views.setting.length && lastTurn(trial),
    }),
  );
  return { content: cards.length > 1 ? h(".pair", cards) : cards, shown };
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

/** @param {Result} result @param {Trial[]} shown */
function besideBaseline(result, shown) {
  const { options } = result.views;
  const pairs = shown.flatMap((trial) => {
    if (!trial.before) return [];
    const note = titleOf(result, trial.condition);
    const why = "Its cassette is gone, damaged or recorded again, so the reply cannot be shown.";
    const extra = trial.text !== undefined && trial.before.text === undefined && h("p.empty", why);
    const then = { trial: trial.before, title: `In ${result.baseline}`, note, options, extra };
    const cards = h(".pair", [then, { trial, title: "This run", note, options }].map(replyCard));
    return [{ cards, changed: outcomeChanged(trial) }];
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
