/** @import { Listener, Settings, Thread } from "./passage.js" */
/** @import { Heard, Segment, StreamEvent } from "../client/types.js" */
import { AbreastError } from "../client/abreast.js";
import { Passage } from "./passage.js";

/** Less than the client takes, so that all of it can be handed over once there is a stream. */
const MOST_UNSENT_SECONDS = 240;
/** A word with less confidence is marked. */
const UNSURE = 0.4;

/** A passage that the server recognizes from sound. */
export class SoundPassage extends Passage {
  /** A pause decides: by the time the server reports a sentence's end, the next may have begun. */
  isMidSentence = false;
  /** @type {(Heard["words"][number] & { language?: string })[]} */
  #words;
  #tail = "";
  #seconds = 0;
  #isBehind = false;
  /** @type {number | undefined} */
  #startedAt;
  /** @type {number} Until the server has answered them all, what it sends has been cleared. */
  #clears;

  /** @param {Settings} settings @param {Thread} thread @param {Listener} listener @param {any} [saved] */
  constructor(settings, thread, listener, saved) {
    super(settings, thread, listener, saved);
    this.#words = saved?.words ?? [];
    this.#startedAt = saved?.startedAt;
    this.#clears = saved?.clears ?? 0;
  }

  snapshot() {
    return { ...super.snapshot(), words: this.#words, startedAt: this.#startedAt, clears: this.#clears };
  }

  get source() {
    if (this.#clears) return { text: "", draft: "" };
    // Words in another language are the next turn's, and wait until this one is finished.
    const language = this.#words[0]?.language;
    const next = this.#words.findIndex((word) => word.language !== language);
    const words = next < 0 ? this.#words : this.#words.slice(0, next);
    const text = words.map((word) => word.text).join("").trimStart();
    return { language, text, draft: next < 0 ? this.#tail : "", unsure: this.#unsure(text) };
  }

  /** @param {Segment} segment */
  unsureIn({ source }) {
    return this.#unsure(source);
  }

  /** @param {string} text It starts with the words that no segment has taken yet. */
  #unsure(text) {
    const spans = [];
    let end = 0;
    for (const { text: spaced, confidence } of this.#words) {
      const word = spaced.trim();
      const start = text.indexOf(word, end);
      if (start < 0) break;
      end = start + word.length;
      if (confidence < UNSURE) spans.push([start, end]);
    }
    return spans;
  }

  get fate() {
    return this.#clears ? "cleared" : "kept";
  }

  get hasUnheardSound() {
    return !this.isConnected || this.#isBehind || !this.takesInput;
  }

  get origin() {
    return this.#startedAt ?? 0;
  }

  /** @param {Float32Array} samples @param {boolean} isPause */
  hear(samples, isPause) {
    if (!this.stream && this.#seconds > MOST_UNSENT_SECONDS) {
      throw new AbreastError("buffer_full", "too much sound is waiting for a stream");
    }
    this.#startedAt ??= Date.now();
    this.#seconds += samples.length / Number(this.settings.sample_rate);
    this.isMidSentence = !isPause;
    this.send("sendAudio", samples);
  }

  clear() {
    this.#clears++;
    if (this.takesInput) this.send("clear");
  }

  /** @param {StreamEvent} event */
  receive(event) {
    super.receive(event);
    if (event.type === "heard")
      this.#words.push(...event.words.map((word) => ({ ...word, language: event.source_language })));
    if (event.type === "segment")
      this.#words = this.#words.filter(({ end }) => end > (event.end ?? Infinity));
    if (event.type === "flushed") this.#clears--;
    if (event.type === "behind") this.#isBehind = event.seconds > 0;
    if (event.type === "tail") this.#tail = event.text;
    else if (["heard", "connection", "flushed", "done"].includes(event.type)) this.#tail = "";
  }
}
