// Building elements. A string always becomes a text node, never markup.

function build(element, classes, parts) {
  if (classes.length) element.setAttribute("class", classes.join(" "));
  for (const part of parts.flat(Infinity)) {
    if (part === null || part === undefined || part === false || part === "") continue;
    if (part instanceof Node || typeof part !== "object") element.append(part);
    else for (const [name, value] of Object.entries(part)) setAttribute(element, name, value);
  }
  return element;
}

function setAttribute(element, name, value) {
  if (value === null || value === undefined || value === false) return;
  if (name === "style")
    for (const each of Object.entries(value)) element.style.setProperty(...each);
  else if (name === "class") element.classList.add(...value.split(" "));
  else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
  else element.setAttribute(name, value === true ? "" : value);
}

/** h("p.muted", {title: "..."}, "text", [more, children]) */
function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag || "div"), classes, parts);
}

function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, parts);
}

/** A disclosure whose content is built when it is first opened. */
function fold(summary, content) {
  const details = h("details.fold", h("summary", summary));
  details.addEventListener("toggle", () => build(details, [], [content()]), { once: true });
  return details;
}

/** Fills `list` with the first items, and a button that adds more. */
function paged(list, items, render, size, atLeast = 0) {
  let shown = 0;
  const button = h("button.more", { type: "button" });
  const add = (n) => {
    const added = items.slice(shown, shown + n).map(render);
    button.before(...added);
    shown += added.length;
    if (shown === items.length) button.remove();
    button.textContent = `Show more (${number(items.length - shown)} left)`;
    return added;
  };
  button.addEventListener("click", () => add(size)[0].focus());
  list.append(button);
  add(Math.max(size, atLeast));
  return list;
}

function table(headings, rows) {
  const head = h(
    "thead",
    h(
      "tr",
      headings.map((each) => h("th", { scope: "col" }, each)),
    ),
  );
  const body = h(
    "tbody",
    rows.map((cells) =>
      h(
        "tr",
        cells.map((each) => h("td", each)),
      ),
    ),
  );
  return h(".scrolls", { tabindex: 0 }, h("table.plain", head, body));
}

function section(title, lead, ...content) {
  return h("section", h("h2", title), lead && h("p.lead", lead), content);
}

function pageHeading(title, ...lead) {
  return h("header.heading", h("h1", title), h("p.lead", lead));
}

function notice(tone, title, ...content) {
  return h(`aside.notice.${tone}`, h("h2", title), content);
}

function bullets(items) {
  return h(
    "ul",
    items.map((each) => h("li", typeof each === "string" ? prose(each) : each)),
  );
}

/** One of the gate's messages, with its `commands` set as code. */
function prose(message) {
  return message.split(/`([^`]+)`/).map((part, place) => (place % 2 ? h("code", part) : part));
}

function joined(items, between = " · ") {
  return items.filter(Boolean).flatMap((each, place) => (place ? [between, each] : [each]));
}

const NUMBERS = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });
const number = (n) => NUMBERS.format(n);
const count = (n, noun, plural = `${noun}s`) => `${number(n)} ${n === 1 ? noun : plural}`;
const percent = (fraction) => `${Math.round(fraction * 100)}%`;
const inWords = (name) => name.replaceAll("_", " ");
const capitalized = (words) => words.charAt(0).toUpperCase() + words.slice(1);
const distinct = (items) => [...new Set(items)];
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

function counted(items) {
  const counts = new Map();
  for (const each of items) counts.set(each, (counts.get(each) ?? 0) + 1);
  return counts;
}
