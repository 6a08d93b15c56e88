// Marking text: the words that differ between two versions, and the passages that a rater quoted.

import { h } from "#dom";

const WORD = /[\p{L}\p{N}_]+/gu;
const TOKEN = /[\p{L}\p{N}_'’]+|\S|\n/gu;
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

/** Where a quote stands, by the judging code's rule: its words in order, an ellipsis skipping.
 * @param {string} quote @param {string} text */
export function quoted(quote, text) {
  const words = tokens(text, WORD);
  const haystack = words.map((each) => each.word.toLowerCase());
  const ranges = [];
  let from = 0;
  for (const piece of quote.split(/\.\.\.|…/)) {
    const needle = tokens(piece, WORD).map((each) => each.word.toLowerCase());
    if (!needle.length) continue;
    while (from < words.length && needle.some((word, k) => haystack[from + k] !== word)) from++;
    if (from >= words.length) return [];
    ranges.push([words[from].start, words[from + needle.length - 1].end]);
    from += needle.length;
  }
  return ranges;
}
