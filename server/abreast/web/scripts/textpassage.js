/** @import { Listener, Settings, Thread } from "./passage.js" */
/** @import { Fate } from "./pending.js" */
/** @import { StreamEvent } from "../client/types.js" */
import { Passage } from "./passage.js";
import { PendingWords } from "./pending.js";

/** A passage of typed, replayed or dictated words. */
export class TextPassage extends Passage {
  #words;

  /** @param {Settings} settings @param {Thread} thread @param {Listener} listener @param {any} [saved] */
  constructor(settings, thread, listener, saved) {
    // A pause does not end a sentence, so that a slow typist's are not cut.
    super({ ...settings, idle_flush_ms: 0 }, thread, listener, saved);
    this.#words = new PendingWords(saved?.words);
  }

  snapshot() {
    return { ...super.snapshot(), words: this.#words.snapshot() };
  }

  get source() {
    return { text: this.#words.text, draft: this.#words.partial };
  }

  get fate() {
    return this.#words.fate;
  }

  /** A new stream would be sent again what this one has committed early from a guess. */
  get isMidSentence() {
    return this.#words.isMidSentence || Boolean(this.settings.stable_partials && this.#words.isGuessing);
  }

  /** @param {string} text @param {boolean} final */
  say(text, final) {
    this.#words.add(text);
    // A space completes the last word, unless the script has none.
    const ending = /^\s/.test(text) ? " " : "";
    this.send("sendText", text + ending, { final, ...this.#stamp() });
    if (final) this.#flush();
    this.isUpToDate = false;
    this.listener.changed();
  }

  /** @param {string} text */
  guess(text) {
    const before = this.#words.partial;
    this.#words.guess(text);
    this.send("sendPartial", text, this.#stamp());
    this.isUpToDate &&= this.#words.partial === before;
    this.listener.changed();
  }

  /** Gives its last unfinished sentence, which `settle` then keeps or withdraws. */
  reopen() {
    return this.#words.reopen();
  }

  /** @param {Fate} fate */
  settle(fate) {
    this.#words.settle(fate);
    if (this.takesInput && this.#words.needsFlush) this.#flush();
  }

  clear() {
    this.#words.clear();
    if (this.takesInput) this.#flush("clear");
  }

  end() {
    this.guess("");
    super.end();
  }

  /** The answer to a flush takes them off the page. */
  inputRefused() {
    if (this.takesInput) this.#flush();
  }

  /** @param {StreamEvent} event */
  receive(event) {
    super.receive(event);
    if (event.type === "segment") this.#words.segmentFinished(event.source);
    else if (event.type === "flushed") this.#words.flushAnswered();
  }

  /** Words may wait for a connection, so the page says when they were typed. */
  #stamp() {
    if (this.settings.between) return {}; // They must sort among spoken turns, which the server times.
    return { end: Math.max(Date.now() - this.origin, 0) / 1000 };
  }

  /** @param {"flush" | "clear"} kind The server answers both with `flushed`. */
  #flush(kind = "flush") {
    this.#words.flushSent();
    this.send(kind);
  }
}
