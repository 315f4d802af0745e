/** Shows a second look's new wording calmly: nothing moves up, and only the new words are marked. */

import { element } from "./dom.js";

const WORDS = /([\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[\p{L}\p{M}\p{N}]+)/u;

/** Shorter words then leave a space, and no other line moves. @param {HTMLElement} block */
export function holdHeight(block) {
  const size = parseFloat(getComputedStyle(block).fontSize);
  block.style.minHeight = `${block.getBoundingClientRect().height / size}em`;
}

/** @param {Element} node Its text is the new wording. @param {string} before */
export function markNewWords(node, before) {
  const known = new Set(before.split(WORDS));
  // Splitting leaves the words at the odd places.
  const parts = (node.textContent ?? "").split(WORDS);
  node.replaceChildren(
    ...parts.map((part, at) => (at % 2 && !known.has(part) ? element("span", { className: "reworded" }, part) : part)),
  );
}
