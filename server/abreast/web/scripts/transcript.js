import { splitWords } from "./languages.js";

const LINE_LENGTH = 42;
const SHORTEST_MS = 1000;
const LINGER_MS = 2000;

/** @typedef {{ start: number, end: number, text: string }} Cue Its times are in milliseconds. */

/** The whole talk's translation, timed from its first word. */
export class Transcript {
  /** @type {Cue[]} */
  #segments = [];
  /** @type {number | undefined} */
  #origin;
  /** @type {number | undefined} */
  #openedAt;

  /** A segment is under way. The first call for each sets its start. @param {number} now */
  hear(now) {
    this.#origin ??= now;
    this.#openedAt ??= now - this.#origin;
  }

  /** @param {string} text @param {number} now */
  finish(text, now) {
    this.#origin ??= now;
    const start = Math.max(this.#openedAt ?? now - this.#origin, this.#segments.at(-1)?.end ?? 0);
    if (text) this.#segments.push({ start, end: Math.max(now - this.#origin, start + SHORTEST_MS), text });
    this.#openedAt = undefined;
  }

  txt() {
    return this.#segments.map(({ text }) => `${text}\n`).join("");
  }

  srt() {
    return this.#cues()
      .map((cue, index) => `${index + 1}\n${timing(cue, ",")}\n${cue.text}\n\n`)
      .join("");
  }

  vtt() {
    /** @param {string} text */
    const escape = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
    return ["WEBVTT\n\n", ...this.#cues().map((cue) => `${timing(cue, ".")}\n${escape(cue.text)}\n\n`)].join(
      "",
    );
  }

  /** A segment stays up a little into the silence after it. */
  #cues() {
    return this.#segments.flatMap(({ start, end, text }, index) => {
      const nextStart = this.#segments[index + 1]?.start ?? Infinity;
      return splitCue({ start, end: Math.min(end + LINGER_MS, nextStart), text });
    });
  }
}

/** Cues of two lines, which share the time by their lengths. @param {Cue} cue @returns {Cue[]} */
function splitCue({ start, end, text }) {
  const lines = wrap(text);
  /** @param {number} line */
  const timeOf = (line) =>
    start + ((end - start) * lines.slice(0, line).join("").length) / lines.join("").length;
  return Array.from({ length: Math.ceil(lines.length / 2) }, (_, pair) => ({
    start: timeOf(2 * pair),
    end: timeOf(2 * pair + 2),
    text: lines.slice(2 * pair, 2 * pair + 2).join("\n"),
  }));
}

/** @param {string} text */
function wrap(text) {
  /** @type {string[]} */
  const lines = [];
  for (const word of splitWords(text)) {
    const last = lines.length - 1;
    if (last >= 0 && lines[last].length + word.length <= LINE_LENGTH) lines[last] += word;
    else lines.push(word.trimStart());
  }
  return lines;
}

/** @param {Cue} cue @param {string} decimalMark */
function timing({ start, end }, decimalMark) {
  /** @param {number} ms */
  const clock = (ms) =>
    String(Math.floor(ms / 3_600_000)).padStart(2, "0") + new Date(ms).toISOString().slice(13, 23);
  return `${clock(start)} --> ${clock(end)}`.replaceAll(".", decimalMark);
}
