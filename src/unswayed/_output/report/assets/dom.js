// Building elements. A string always becomes a text node, never markup.

/** @template {HTMLElement | SVGElement} E
 * @param {E} element @param {string[]} classes @param {Part[]} parts */
export function build(element, classes, parts) {
  if (classes.length) element.setAttribute("class", classes.join(" "));
  for (const part of /** @type {unknown[]} */ (parts).flat(Infinity)) {
    if (part === null || part === undefined || part === false || part === "") continue;
    if (part instanceof Node) element.append(part);
    else if (typeof part !== "object") element.append(String(part));
    else for (const [name, value] of Object.entries(part)) setAttribute(element, name, value);
  }
  return element;
}

/** @param {HTMLElement | SVGElement} element @param {string} name @param {any} value */
function setAttribute(element, name, value) {
  if (value === null || value === undefined || value === false) return;
  if (name === "style")
    for (const each of Object.entries(value)) element.style.setProperty(...each);
  else if (name === "class") element.classList.add(...value.split(" "));
  else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
  else element.setAttribute(name, value === true ? "" : value);
}

/** h("p.muted", {title: "..."}, "text", [more, children])
 * @param {string} selector @param {Part[]} parts */
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag || "div"), classes, parts);
}

/** `h` for an element whose own properties are needed.
 * @template {keyof HTMLElementTagNameMap} T @param {T} tag @param {Part[]} parts */
export const control = (tag, ...parts) => build(document.createElement(tag), [], parts);

/** @param {string} selector @param {Part[]} parts */
export function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, parts);
}

/** A disclosure whose content is built when it is first opened.
 * @param {Part} summary @param {() => Part} content */
export function fold(summary, content, open = false) {
  const details = h("details.fold", { open }, h("summary", summary), open && content());
  if (!open)
    details.addEventListener("toggle", () => build(details, [], [content()]), { once: true });
  return details;
}

/** Fills `list` with the first items, and a button that adds more.
 * @template T @param {HTMLElement} list @param {T[]} items
 * @param {(item: T) => HTMLElement} render @param {number} size */
export function paged(list, items, render, size, atLeast = 0) {
  let shown = 0;
  const button = h("button.more", { type: "button" });
  const add = (/** @type {number} */ n) => {
    const added = items.slice(shown, shown + n).map(render);
    button.before(...added);
    shown += added.length;
    if (shown === items.length) button.remove();
    button.textContent = `Show more (${number(items.length - shown)} left)`;
    return added;
  };
  button.addEventListener("click", () => add(size)[0].focus());
  list.append(button);
  add(size * (1 + Math.floor(atLeast / size)));
  return list;
}

/** @param {string} tag @param {Part[]} items */
export const tagged = (tag, items) => items.map((each) => h(tag, each));

/** On a narrow screen each row becomes a block, and each cell shows its heading.
 * @param {string[]} headings @param {Part[][]} rows */
export function table(headings, rows, empty = "None in this run.") {
  if (!rows.length) return h("p.empty", empty);
  const names = headings.map((each) => h("th", { scope: "col" }, each));
  /** @param {Part} content @param {number} place */
  const cell = (content, place) => h("td", { "data-heading": headings[place] }, h("div", content));
  const body = rows.map((cells) => h("tr", cells.map(cell)));
  return h(
    ".scrolls",
    { tabindex: 0 },
    h("table.plain", h("thead", h("tr", names)), h("tbody", body)),
  );
}

/** @param {string} title @param {Part} lead @param {Part[]} content */
export function section(title, lead, ...content) {
  return h("section", h("h2", title), lead && h("p.lead", lead), content);
}

/** @param {string} title @param {Part[]} lead */
export function pageHeading(title, ...lead) {
  return h("header.heading", h("h1", title), h("p.lead", lead));
}

/** @param {string} tone @param {string} title @param {Part[]} content */
export function notice(tone, title, ...content) {
  return h(`aside.notice.${tone}`, h("h2", title), content);
}

/** @param {Part[]} items */
export function bullets(items) {
  const lines = items.map((each) => (typeof each === "string" ? prose(each) : each));
  return h("ul", tagged("li", lines));
}

const LAST_COMMAND = /: ((?:unswayed|pytest)\b[^`]*)$/;
/** One of the gate's messages, with its commands set as code. @param {string} message */
export function prose(message) {
  const parts = message.replace(LAST_COMMAND, ": `$1`").split(/`([^`]+)`/);
  return parts.map((part, place) => (place % 2 ? h("code", part) : part));
}

/** @param {Part[]} items @returns {Part[]} */
export function joined(items, between = " · ") {
  return items.filter(Boolean).flatMap((each, place) => (place ? [between, each] : [each]));
}

const NUMBERS = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });
/** @param {number} n */
export const number = (n) => NUMBERS.format(n);
/** @param {number} n @param {string} noun */
export const count = (n, noun, plural = `${noun}s`) => `${number(n)} ${n === 1 ? noun : plural}`;
/** @param {number} fraction */
export const percent = (fraction) => `${Math.round(fraction * 100)}%`;
/** @param {string} name */
export const inWords = (name) => name.replaceAll("_", " ");
/** @param {string} words */
export const capitalized = (words) => words.charAt(0).toUpperCase() + words.slice(1);
/** @template T @param {T[]} items */
export const distinct = (items) => [...new Set(items)];
/** Without those that are false, null, empty or 0. @template T @param {T[]} items */
export const present = (items) =>
  /** @type {Exclude<T, false | 0 | "" | null | undefined>[]} */ (items.filter(Boolean));
/** @param {number[]} numbers */
export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/** @param {string[]} items */
export function counted(items) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const each of items) counts.set(each, (counts.get(each) ?? 0) + 1);
  return counts;
}
