import { splitWords } from "./languages.js";

/**
 * @typedef {"kept" | "reopened" | "withdrawn" | "cleared"} Fate What the speaker has done with sent words.
 * @typedef {{ words: string[], fate: Fate }} Run
 */

/** @param {Fate} fate */
export function isShown(fate) {
  return fate === "kept" || fate === "reopened";
}

/** The source words in no finished segment yet. The server sends a segment's source only at its end. */
export class PendingWords {
  /** @type {Run[]} A flush ends each run of words but the last. */
  #runs;
  /** @type {string[]} */
  #partial;
  /** @type {number} Words that segments took from a partial, before the recognizer confirmed them. */
  #takenEarly;

  /** @param {Partial<ReturnType<PendingWords["snapshot"]>>} saved */
  constructor({ runs = [{ words: [], fate: "kept" }], partial = [], takenEarly = 0 } = {}) {
    this.#runs = runs;
    this.#partial = partial;
    this.#takenEarly = takenEarly;
  }

  snapshot() {
    return { runs: this.#runs, partial: this.#partial, takenEarly: this.#takenEarly };
  }

  get text() {
    const words = this.#runs.flatMap(({ words, fate }) => (isShown(fate) ? words : words.map(() => "")));
    return words.slice(this.#takenEarly).join("").trimStart();
  }

  get partial() {
    const sent = this.#runs.flatMap(({ words }) => words).length;
    return this.#partial.slice(Math.max(0, this.#takenEarly - sent)).join("");
  }

  /** Of the words that the server is translating now. */
  get fate() {
    return this.#runs[0].fate;
  }

  /** Whether words have come since the last flush that no segment has taken. */
  get isMidSentence() {
    return this.#open.words.length > 0;
  }

  get isGuessing() {
    return this.#partial.length > 0;
  }

  /** Whether words that come now would be taken back with those before them. */
  get needsFlush() {
    return !isShown(this.#open.fate);
  }

  /** @param {string} text */
  add(text) {
    this.#open.words = this.#open.words.concat(splitWords(text));
    this.#partial = [];
  }

  /** @param {string} text */
  guess(text) {
    this.#partial = splitWords(text);
  }

  /** Gives the text of the last run that is shown, if there is one. */
  reopen() {
    const run = this.#runs.filter(({ words, fate }) => words.length && isShown(fate)).at(-1);
    if (run) run.fate = "reopened";
    return run?.words.join("").trimStart();
  }

  /** @param {Fate} fate That of the run that was reopened. */
  settle(fate) {
    for (const run of this.#runs) if (run.fate === "reopened") run.fate = fate;
  }

  clear() {
    for (const run of this.#runs) run.fate = "cleared";
  }

  flushSent() {
    this.#runs.push({ words: [], fate: "kept" });
  }

  /** @param {string} source */
  segmentFinished(source) {
    const taken = this.#takenEarly + splitWords(source).length;
    this.#takenEarly = taken - this.#runs[0].words.splice(0, taken).length;
  }

  /** The server has finished with a run, so a count that a refusal or a revision put off is right again. */
  flushAnswered() {
    this.#runs.shift();
    this.#takenEarly = 0;
  }

  get #open() {
    return this.#runs[this.#runs.length - 1];
  }
}
