// Marking text: the words that differ between two versions, and the passages that a rater quoted.

import { h } from "#dom";

// A script with no capitals may have no spaces either, so there each letter stands alone.
const TOKEN = /[\p{Lu}\p{Ll}\p{N}_'’][\p{Lu}\p{Ll}\p{N}\p{M}_'’]*|\S\p{M}*|\n/gu;
const LARGEST_DIFF_TABLE = 4e6;

/** @param {string} text @param {RegExp} pattern @returns {Token[]} */
function tokens(text, pattern) {
  return Array.from(text.matchAll(pattern), (match) => ({
    word: match[0],
    start: match.index,
    end: match.index + match[0].length,
  }));
}

/** `text` with each of the [start, end] ranges wrapped in `tag`. Ranges that touch are merged.
 * @param {string} text @param {Span[]} ranges @param {string} tag */
export function marked(text, ranges, tag) {
  /** @type {Span[]} */
  const merged = [];
  for (const [start, end] of [...ranges].sort((a, b) => a[0] - b[0])) {
    const last = merged.at(-1);
    if (last && (start <= last[1] || /^ +$/.test(text.slice(last[1], start)))) {
      last[1] = Math.max(last[1], end);
    } else merged.push([start, end]);
  }
  let done = 0;
  const parts = merged.flatMap(([start, end]) => {
    const plain = text.slice(done, start);
    done = end;
    const passage = text.slice(start, end);
    return [plain, h(tag, !passage.trim() && { class: "break" }, passage)];
  });
  return [...parts, text.slice(done)];
}

/** The ranges of `before` and of `after` that are outside their longest common run of words.
 * @param {string} before @param {string} after */
export function differences(before, after) {
  let [a, b] = [tokens(before, TOKEN), tokens(after, TOKEN)];
  const shorter = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < shorter && a[head].word === b[head].word) head++;
  while (tail < shorter - head && a.at(-1 - tail)?.word === b.at(-1 - tail)?.word) tail++;
  [a, b] = [a, b].map((each) => each.slice(head, each.length - tail));
  if (a.length * b.length <= LARGEST_DIFF_TABLE) keepCommon(a, b);
  return [a, b].map((each) => each.filter((x) => !x.common).map((x) => [x.start, x.end]));
}

/** @param {Token[]} a @param {Token[]} b */
function keepCommon(a, b) {
  const longest = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      longest[i][j] =
        a[i].word === b[j].word
          ? longest[i + 1][j + 1] + 1
          : Math.max(longest[i + 1][j], longest[i][j + 1]);
    }
  }
  for (let i = 0, j = 0; i < a.length && j < b.length; ) {
    if (a[i].word === b[j].word) a[i++].common = b[j++].common = true;
    else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
    else j++;
  }
}

/** A pattern for each word of a search, in any case and with either kind of quotation mark.
 * @param {string} [query] */
export function searchWords(query = "") {
  return (query.match(/\S+/g) ?? []).map((word) => {
    const plain = word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
    return new RegExp(plain.replace(/['‘’]/g, "['‘’]").replace(/["“”]/g, '["“”]'), "giu");
  });
}

/** Matches any of them, the longest first. @param {RegExp[]} words */
export function anyOf(words) {
  const sources = words.map((each) => each.source).sort((a, b) => b.length - a.length);
  return words.length ? new RegExp(sources.join("|"), "giu") : null;
}

/** Marks each match, also where it runs across other marks. @param {Element} root @param {RegExp} pattern */
export function markHits(root, pattern) {
  for (const block of root.querySelectorAll(".verbatim:not(:has(.hit))")) {
    const hits = tokens(block.textContent, pattern);
    const walker = document.createTreeWalker(block, NodeFilter.SHOW_TEXT);
    const nodes = [];
    while (hits.length && walker.nextNode()) nodes.push(/** @type {Text} */ (walker.currentNode));
    let offset = 0;
    for (const node of nodes) {
      const own = hits.map(({ start, end }) => [
        Math.max(0, start - offset),
        Math.min(node.length, end - offset),
      ]);
      offset += node.length;
      node.replaceWith(
        ...marked(
          node.data,
          own.filter(([from, to]) => from < to),
          "mark.hit",
        ),
      );
    }
  }
}
