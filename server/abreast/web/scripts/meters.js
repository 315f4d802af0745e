/** @import { Side } from "./captions.js" */
/** @import { Delta } from "../client/types.js" */
import { byId, setText } from "./dom.js";
import { splitWords } from "./languages.js";
import { drawPath } from "./path.js";

/** More than a segment holds: a pasted text may be far ahead of its translation. */
const MOST_WORDS_DRAWN = 100;

/**
 * Shows a segment's lag, latency and path.
 * @param {Side} source @param {Delta[]} deltas
 * @param {number} [averageLagging] The server's figure, once the segment has ended.
 */
export function showMeters(source, deltas, averageLagging) {
  const written = deltas.flatMap(({ text, read }) => splitWords(text).map((word) => ({ word, read })));
  // A partial's words have been read only if they were committed early.
  const readCount = Math.max(splitWords(source.text).length, deltas.at(-1)?.read ?? 0);
  const words = splitWords(source.text + (source.draft ?? "")).slice(
    0,
    Math.min(readCount, MOST_WORDS_DRAWN),
  );
  drawPath(byId("path", SVGSVGElement), words, written);
  if (!written.length) return;
  // Until the end gives the ratio of the two lengths, it is taken to be 1.
  const lag = averageLagging ?? mean(written.map(({ read }, index) => read - index));
  setText(byId("lag"), lag.toFixed(1));
  setText(byId("latency"), mean(deltas.map((delta) => delta.compute_ms)).toFixed(0));
}

/** @param {number[]} values */
function mean(values) {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}
