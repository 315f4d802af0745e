/** @import { Route } from "./connection.js" */
/** @import { Loading, Ready, Sound, Stamp, StreamEvent } from "./types.js" */
import { Connection } from "./connection.js";
import { AbreastError } from "./errors.js";
import { Journal } from "./journal.js";
import { EventQueue } from "./queue.js";
import { BYTES_PER_SAMPLE, fromBase64, toFrames } from "./sound.js";

export const EVENT_TYPES = /** @type {const} */ ([
  "delta",
  "draft",
  "segment",
  "correction",
  "recorded",
  "flushed",
  "error",
  "done",
  "heard",
  "unheard",
  "tail",
  "progress",
  "behind",
  "voice",
  "unspoken",
]);
/** How far sound is sent ahead of the recognizer. A WebSocket would queue any amount without a word. */
const LEAD_SECONDS = 60;

/** A speaker's stream. No word is lost or doubled when its connection drops. */
export class Stream {
  /** @type {EventQueue<StreamEvent>} */
  #events = new EventQueue();
  #journal;
  #connection;
  /** @type {Ready | undefined} */
  #ready;
  /** @type {Error | undefined} Why no more input is taken. */
  #refusal;
  #bufferSeconds;
  /** @type {number} */
  #secondsGiven;
  /** @type {number} */
  #secondsRecognized;
  /** @type {(() => void)[]} */
  #waitingForRoom = [];

  /**
   * @param {Route} route @param {(stream: Stream) => void} resolve @param {(error: Error) => void} reject
   * @param {{ loading?: (loading: Loading) => void, setup?: object, after?: object, resumeFrom?: any }} opening
   */
  constructor(route, resolve, reject, { loading, setup, after, resumeFrom }) {
    this.#journal = new Journal(resumeFrom?.journal);
    this.#secondsGiven = resumeFrom?.secondsGiven ?? 0;
    this.#secondsRecognized = resumeFrom?.secondsRecognized ?? 0;
    this.#bufferSeconds = Math.max(route.bufferSeconds, LEAD_SECONDS);
    this.#connection = new Connection(route, {
      greeting: "ready",
      loading,
      opened: (again) => {
        if (setup) this.#connection.send(JSON.stringify(setup));
        if (again || resumeFrom) this.#connection.send(this.#journal.resumeFrame());
        else if (after) this.#connection.send(JSON.stringify({ type: "resume", point: after, afresh: true }));
      },
      accepted: (ready, again) => {
        if (!again && !resumeFrom) this.#journal.note(ready);
        this.#journal.rewind();
        this.#transmit();
        this.#ready ??= ready;
        resolve(this);
      },
      received: (message) => this.#receive(message),
      changed: (change) => this.#events.push(change),
      failed: (error) => {
        this.#refusal = error;
        this.#makeRoom();
        this.#events.end(error);
        reject(error);
      },
    });
  }

  get ready() {
    return /** @type {Ready} */ (this.#ready);
  }

  get bookmark() {
    return this.#journal.point;
  }

  /** @returns {object} */
  snapshot() {
    const journal = this.#journal.snapshot();
    return { journal, secondsGiven: this.#secondsGiven, secondsRecognized: this.#secondsRecognized };
  }

  /** @param {string | Iterable<string>} words @param {Stamp & { final?: boolean }} options */
  sendWords(words, { final = false, ...stamp } = {}) {
    this.#send({ ...stamp, type: "words", words: typeof words === "string" ? [words] : [...words], final });
  }

  /** @param {string} text @param {Stamp & { final?: boolean }} options */
  sendText(text, { final = false, ...stamp } = {}) {
    this.#send({ ...stamp, type: "text", text, final });
  }

  /** @param {string} text @param {Stamp} [stamp] */
  sendPartial(text, stamp) {
    this.#send({ ...stamp, type: "partial", text });
  }

  /** @param {number} segment @param {string} source @param {{ language?: string }} options */
  correct(segment, source, { language } = {}) {
    this.#send({ type: "correct", segment, source, language });
  }

  clear() {
    this.#send({ type: "clear" });
  }

  /** @param {Sound} sound @returns {Promise<void>} */
  sendAudio(sound) {
    if (this.#refusal) throw this.#refusal;
    const { audio, sample_rate } = this.ready.options;
    if (!audio)
      throw new AbreastError("invalid_option", 'to send sound, open the stream with audio: "pcm16"');
    if (this.#secondsWaiting > this.#bufferSeconds) {
      const problem = `more than ${this.#bufferSeconds} s of sound are waiting for the server`;
      throw new AbreastError("buffer_full", problem);
    }
    for (const frame of toFrames(sound)) {
      this.#journal.add({ frame, time: this.#secondsGiven });
      this.#secondsGiven += frame.length / BYTES_PER_SAMPLE / Number(sample_rate);
    }
    this.#transmit();
    return new Promise((resolve) => {
      this.#waitingForRoom.push(resolve);
      this.#makeRoom();
    });
  }

  flush() {
    this.#send({ type: "flush" });
  }

  end() {
    this.#send({ type: "end" });
    this.#refuseInput();
  }

  close() {
    this.#refuseInput();
    this.#connection.close();
    this.#events.abandon();
  }

  [Symbol.asyncIterator]() {
    return this.#events[Symbol.asyncIterator]();
  }

  /** @param {object} message */
  #send(message) {
    if (this.#refusal) throw this.#refusal;
    this.#journal.add({ frame: JSON.stringify(message), time: this.#secondsGiven });
    this.#transmit();
  }

  #transmit() {
    if (!this.#connection.isConnected) return;
    for (const frame of this.#journal.unsent(this.#secondsRecognized + LEAD_SECONDS)) {
      this.#connection.send(frame);
    }
  }

  get #secondsWaiting() {
    return this.#secondsGiven - this.#secondsRecognized;
  }

  /** Senders also go on when the stream is over, to be told so by their next call. */
  #makeRoom() {
    if (!this.#refusal && this.#secondsWaiting > LEAD_SECONDS) return;
    for (const resolve of this.#waitingForRoom.splice(0)) resolve();
  }

  /** @param {any} message */
  #receive(message) {
    if (!EVENT_TYPES.includes(message.type)) return;
    this.#journal.note(message);
    const { resume, ...event } = message;
    if (event.type === "voice") event.audio = fromBase64(event.audio);
    this.#events.push(event);
    if (event.type === "progress") {
      this.#secondsRecognized = Math.max(this.#secondsRecognized, event.time);
      this.#transmit();
      this.#makeRoom();
    } else if (event.type === "done") {
      this.#connection.close();
      this.#events.end();
    }
  }

  #refuseInput() {
    this.#refusal ??= new AbreastError("stream_ended", "the stream has ended and takes no more input");
    this.#makeRoom();
  }
}
