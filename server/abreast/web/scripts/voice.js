/** @import { Voice as Clause } from "../client/types.js" */
import { useAudioSession } from "./audiosession.js";

/** Plays a stream's clauses in order, a sentence at a time, whenever it is told that it may. */
export class Voice {
  #changed;
  /** @type {AudioContext | undefined} */
  #context;
  /** @type {(Clause & { key: string })[]} The first stays until it has been played to its end. */
  #clauses = [];
  /** @type {AudioBufferSourceNode | undefined} */
  #source;
  /** @type {string | undefined} The sentence of which the rest is not to be said. */
  #skipped;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
    // A browser lets a page make sound only from a gesture on, and a phone suspends it again after a call.
    for (const type of ["click", "keydown"]) addEventListener(type, () => this.#wake(), true);
  }

  /** The language that it is speaking now, if any. */
  get speaking() {
    return this.#source && this.#clauses[0].language;
  }

  /** The seconds for which a loudspeaker goes on after the page has finished. */
  get latency() {
    return this.#context?.outputLatency ?? 0;
  }

  /** @param {string} key Names its sentence. @param {Clause} clause */
  add(key, clause) {
    // What came before the first gesture, as after a reload, would be said long after its time.
    if (clause.audio.length && key !== this.#skipped && this.#context) this.#clauses.push({ ...clause, key });
    this.#changed();
  }

  /** Say the next sentence, as far as it has come. */
  play() {
    const [clause, context] = [this.#clauses.at(0), this.#context];
    if (this.#source || !clause || context?.state !== "running") return;
    const buffer = new AudioBuffer({ length: clause.audio.length, sampleRate: clause.sample_rate });
    buffer.copyToChannel(clause.audio, 0);
    const source = (this.#source = new AudioBufferSourceNode(context, { buffer }));
    source.onended = () => {
      this.#source = undefined;
      this.#clauses.shift();
      if (this.#clauses[0]?.key === clause.key) this.play();
      else this.#changed();
    };
    source.connect(context.destination);
    source.start();
    this.#changed();
  }

  /** The clause that it was in is said again from its start. */
  pause() {
    if (this.#source) this.#source.onended = null;
    this.#source?.stop();
    this.#source = undefined;
    this.#changed();
  }

  /** Drop all that is still to be said. */
  stop() {
    this.#skipped = this.#clauses.at(-1)?.key ?? this.#skipped;
    this.#clauses = [];
    this.pause();
  }

  #wake() {
    if (!this.#context) {
      useAudioSession("playback"); // The microphone needs a gesture too, so it is not on yet.
      this.#context = new AudioContext();
      this.#context.onstatechange = this.#changed;
    }
    void this.#context.resume();
  }
}
