/**
 * @typedef {object} Entry One input message.
 * @property {string | Uint8Array<ArrayBuffer>} frame
 * @property {number} time The seconds of sound that came before it.
 */

/** Of sound in a snapshot: 45 s at 16 kHz, which a browser's storage still takes. */
const MOST_SAVED_BYTES = 1_440_000;

/** What another server needs to take a stream over: the last resume point, and all that came after it. */
export class Journal {
  /** @type {Entry[]} The input messages, from number `point.message` on. */
  #entries = [];
  /** How many of them the current connection has been given. */
  #sent = 0;
  #point = { message: 0 };
  /** @type {{ text: string, read: number }[]} */
  #committed = [];
  /** @type {{ segment: number, until: number } | undefined} How far the voice has got since the point. */
  #spoken;

  /** @param {ReturnType<Journal["snapshot"]>} [saved] */
  constructor(saved) {
    if (!saved) return;
    this.#point = saved.point;
    this.#committed = [...saved.committed];
    this.#spoken = saved.spoken;
    this.#entries = saved.entries.map(({ text, sound = "", time }) => ({
      frame: text ?? Uint8Array.from(atob(sound), (byte) => byte.charCodeAt(0)),
      time,
    }));
  }

  get point() {
    return this.#point;
  }

  /** @param {Entry} entry */
  add(entry) {
    this.#entries.push(entry);
  }

  /** The frames that the connection has yet to get, up to this time in the sound. @param {number} until */
  *unsent(until) {
    while (this.#entries[this.#sent]?.time <= until) yield this.#entries[this.#sent++].frame;
  }

  /** A new connection needs everything again. */
  rewind() {
    this.#sent = 0;
  }

  /** @param {any} message */
  note({ type, text, read, segment, until, resume }) {
    if (type === "delta") this.#committed.push({ text, read });
    if (type === "voice" || type === "unspoken") this.#spoken = { segment, until };
    if (resume) {
      this.#sent -= this.#entries.splice(0, resume.message - this.#point.message).length;
      this.#point = resume;
      this.#committed = [];
      this.#spoken = undefined;
    }
  }

  snapshot() {
    /** @type {{ text?: string, sound?: string, time: number }[]} */
    const entries = [];
    let [bytes, end] = [0, 0];
    for (const { frame, time } of this.#entries) {
      if (bytes <= MOST_SAVED_BYTES) end = time;
      if (typeof frame === "string") entries.push({ text: frame, time: end });
      else if ((bytes += frame.length) <= MOST_SAVED_BYTES)
        entries.push({ sound: btoa(String.fromCharCode(...frame)), time });
    }
    return { point: this.#point, committed: [...this.#committed], spoken: this.#spoken, entries };
  }

  resumeFrame() {
    const since = { committed: this.#committed, spoken: this.#spoken };
    return JSON.stringify({ type: "resume", point: this.#point, ...since });
  }
}
