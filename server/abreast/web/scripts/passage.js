/** The part of a speech that one stream carries. It takes input at once, and connects when its turn comes. */

/** @import { Client } from "../client/abreast.js" */
/** @import { Notices } from "./notices.js" */
/** @import { Fate } from "./pending.js" */
/** @import { TimedCaption } from "./transcript.js" */
/** @import * as types from "../client/types.js" */
import { AbreastError } from "../client/abreast.js";
import { randomName } from "./memory.js";
import { isShown } from "./pending.js";

const HANDOVER_MS = 1000;
const RETRY_SECONDS = 2;
const PRIVATE = { channel: undefined, languages: undefined, shared: undefined };

/**
 * @typedef {types.StreamOptions & { source: string, target: string }} Settings With `between`, the target is not used.
 *
 * @typedef {object} Thread Streams that follow one another, with one sitting, run of segments and recorded talk.
 * @property {string} name
 * @property {number} began By `Date.now()`.
 * @property {object} [bookmark]
 * @property {boolean} [wasPublished]
 * @property {number} nextSegment
 * @property {number} missed How many of its segments another tab said, which this one does not have.
 * @property {{ state: "on" | "delayed" | "failed", problem?: string }} [recording] As the server last told it.
 *
 * @typedef {{ language: string, text: string, warnings?: string[] }} Retranslation Of a corrected segment.
 *
 * @typedef {object} Listener
 * @property {Notices} notices
 * @property {(passage: Passage, ready: types.Ready) => void} opened
 * @property {(cause: AbreastError) => void} delayed The stream could not be opened yet.
 * @property {() => void} changed Its caption, or the state of its recording, has.
 * @property {(caption: TimedCaption, fate: Fate, deltas: types.Delta[], segment?: types.Segment) => void} finished
 * @property {() => void} paused A sentence has ended.
 * @property {(key: string, source: string, translation: Retranslation) => void} corrected Without being asked.
 * @property {(key: string, source: string, translation: Retranslation) => void} reworded By a second look.
 * @property {(key: string, event: types.Voice | types.Unspoken) => void} [voiced]
 * @property {(error: types.Refusal) => void} refused
 * @property {(passage: Passage, error: AbreastError) => void} unpublished It may not publish or record.
 * @property {(error: AbreastError) => void} failed
 *
 * @typedef {"sendText" | "sendPartial" | "sendAudio" | "correct" | "flush" | "clear" | "end"} Method
 */

/** A subclass sends its kind of input, and knows the source words that no segment has taken yet. */
export class Passage {
  takesInput = true;
  /** @type {types.Delta[]} */
  deltas = [];
  /** @type {types.Stream | undefined} */
  stream;
  isConnected = false;
  /** Whether the deltas and the draft together translate all of the input. */
  isUpToDate = false;
  /** The server has refused its settings, so its input waits for others. */
  isBlocked = false;
  /** It still completes its recording, but the page shows and says no more of it. */
  isDismissed = false;
  /** @type {Promise<void>} */
  over;
  #markOver = () => {};
  #wake = () => {};
  #draft = "";
  /** @type {number | undefined} When the open segment's first word was seen. */
  #since;
  /** @type {[Method, unknown[]][]} */
  #unsent = [];
  /** @type {object | undefined} Its stream before a reload. */
  #resumeFrom;
  /** @type {{ segment: number, resolve: (answer?: Retranslation) => void, reject: (error: Error) => void } | undefined} */
  #correcting;

  /** @param {Settings} settings @param {Thread} thread @param {Listener} listener @param {any} [saved] A snapshot. */
  constructor(settings, thread, listener, saved) {
    this.settings = settings;
    this.thread = thread;
    this.listener = listener;
    this.over = new Promise((resolve) => (this.#markOver = resolve));
    if (!saved) return;
    ({ takesInput: this.takesInput, deltas: this.deltas, since: this.#since } = saved);
    ({ unsent: this.#unsent, resumeFrom: this.#resumeFrom, isDismissed: this.isDismissed } = saved);
  }

  snapshot() {
    const { settings, takesInput, deltas, isDismissed } = this;
    const unsent = this.#unsent.filter(([method]) => method !== "sendAudio");
    const resumeFrom = this.stream?.snapshot() ?? this.#resumeFrom;
    const [thread, since] = [this.thread.name, this.#since];
    return { settings, thread, takesInput, deltas, since, unsent, resumeFrom, isDismissed };
  }

  /** @returns {{ text: string, draft: string, unsure?: number[][], language?: string }} */
  get source() {
    return { text: "", draft: "" };
  }

  /** @returns {Fate} That of the open segment. */
  get fate() {
    return "kept";
  }

  /** Whether its input may hold words that the page does not know yet. */
  get hasUnheardSound() {
    return false;
  }

  /** Its settings are fixed from then on. */
  get hasBegun() {
    return Boolean(this.stream ?? this.#resumeFrom);
  }

  /** @returns {TimedCaption} */
  get caption() {
    const { source, settings } = this;
    const now = Date.now();
    const hasWords = Boolean(source.text || source.draft);
    this.#since = hasWords ? (this.#since ?? now) : undefined;
    const text = this.deltas.map((delta) => delta.text).join("");
    const language = source.language ?? settings.source;
    const translation = isShown(this.fate) ? { text, draft: this.#draft } : { text: "" };
    return {
      source: { ...source, language },
      target: { language: this.#targetFor(language), ...translation },
      start: this.#since ?? now,
      end: now,
      isIncomplete: this.hasUnheardSound || (hasWords && !this.isUpToDate),
    };
  }

  /** By `Date.now()`, what the stream's times count from. */
  get origin() {
    return this.thread.began;
  }

  end() {
    this.send("end");
    this.takesInput = false;
  }

  /**
   * One at a time. There is no answer if the stream is over first.
   * @param {number} segment @param {string} source @param {string | undefined} language
   * @returns {Promise<Retranslation | undefined>}
   */
  correct(segment, source, language) {
    this.send("correct", segment, source, { language });
    return new Promise((resolve, reject) => (this.#correcting = { segment, resolve, reject }));
  }

  /** If it has yet to connect, it will do so with these. @param {Partial<Settings>} changes */
  change(changes) {
    if (this.hasBegun) return;
    this.settings = { ...this.settings, ...changes };
    this.#wake();
  }

  /** If it has yet to connect, no viewer gets its words. They still complete a recording that has begun. */
  unpublish() {
    this.change({ ...PRIVATE, record: this.settings.record && this.thread.recording && true });
  }

  /** Resolves when the stream is over. @param {Client} client @returns {Promise<void>} */
  async run(client) {
    const { listener } = this;
    listener.notices.connection("connecting");
    try {
      const stream = (this.stream = await this.#open(client));
      this.thread.bookmark = stream.bookmark;
      this.thread.missed += Math.max(stream.ready.segment - this.thread.nextSegment, 0);
      this.thread.nextSegment = stream.ready.segment;
      if (stream.ready.channel) this.thread.wasPublished = true;
      if (stream.ready.talk) this.thread.recording ??= { state: "on" };
      this.#connected();
      for (const [method, values] of this.#unsent.splice(0)) this.send(method, ...values);
      listener.opened(this, stream.ready);
      for await (const event of stream) {
        this.thread.bookmark = stream.bookmark;
        this.receive(event);
        listener.changed();
        if (event.type === "segment") listener.paused();
      }
      listener.notices.connection("ready");
    } catch (error) {
      const wasIdle = error instanceof AbreastError && error.code === "idle_timeout";
      if (wasIdle && (this.settings.channel || this.source.text)) return this.#resumeAfterSilence(client);
      this.takesInput = false;
      this.stream?.close();
      if (this.source.text && !this.isDismissed) this.#abandon();
      if (!(error instanceof AbreastError)) reportError(error);
      else if (wasIdle) listener.notices.connection("ready");
      else if (this.settings.channel && !mayPass(error)) listener.unpublished(this, error);
      else listener.failed(error);
    }
    this.#correcting?.resolve();
    this.#markOver();
  }

  /** @param {Method} method @param {unknown[]} values */
  send(method, ...values) {
    if (this.stream) Reflect.apply(this.stream[method], this.stream, values);
    else this.#unsent.push([method, values]);
  }

  /** Where a finished segment has doubtful words. @param {types.Segment} _segment @returns {number[][] | undefined} */
  unsureIn(_segment) {
    return undefined;
  }

  /** Words have been refused. */
  inputRefused() {}

  /** @param {types.StreamEvent} event */
  receive(event) {
    const { notices } = this.listener;
    if (event.type === "connection") {
      this.#draft = "";
      this.isConnected = this.isUpToDate = false;
      if (event.state === "connected") this.#connected();
      else notices.connection("reconnecting", event.cause);
    } else if (event.type === "delta") {
      notices.flowing();
      this.deltas.push(event);
      this.#draft = "";
      this.isUpToDate = false;
    } else if (event.type === "draft") {
      this.#draft = event.text;
      this.isUpToDate = true;
    } else if (event.type === "segment") {
      this.#finish(event);
    } else if (event.type === "behind") {
      notices.behind(event);
    } else if (event.type === "correction") {
      const translation = { language: this.settings.target, text: event.text, warnings: event.warnings };
      const key = `${this.thread.name}/${event.segment}`;
      const asked = !event.second_look && this.#takeCorrecting(event.segment);
      if (asked) asked.resolve(translation);
      else this.listener[event.second_look ? "reworded" : "corrected"](key, event.source, translation);
    } else if (event.type === "voice" || event.type === "unspoken") {
      if (!this.isDismissed) this.listener.voiced?.(`${this.thread.name}/${event.segment}`, event);
    } else if (event.type === "recorded") {
      this.#recordingCaughtUp();
    } else if (event.type === "error") {
      this.#refused(event);
    }
  }

  /** In a conversation, it is not known until the source is. @param {string} source */
  #targetFor(source) {
    const { between, target } = this.settings;
    return between?.includes(source) ? between[1 - between.indexOf(source)] : target;
  }

  /** On air, that keeps the sitting and its links. Otherwise it only ends the sentence. @param {Client} client */
  #resumeAfterSilence(client) {
    this.#resumeFrom = this.stream?.snapshot();
    this.stream = undefined;
    this.isConnected = false;
    if (this.takesInput && !this.settings.channel) this.end();
    return this.run(client);
  }

  /** @param {types.Refusal} error */
  #refused(error) {
    const { code, message, retry_after, segment } = error;
    if (code === "idle_timeout") return; // It refuses no input, and `run` deals with the close that follows.
    if (code.startsWith("recording_")) {
      const state = code === "recording_delayed" ? "delayed" : "failed";
      if (this.thread.recording?.state !== "failed") this.thread.recording = { state, problem: message };
      return;
    }
    const asked = this.#takeCorrecting(segment);
    if (asked) return asked.reject(new AbreastError(code, message, retry_after));
    this.listener.refused(error);
    if (segment === undefined) this.inputRefused();
  }

  /** @param {number} [segment] None for a message that the server could not read. */
  #takeCorrecting(segment) {
    const asked = this.#correcting;
    if (segment !== undefined && segment !== asked?.segment) return undefined;
    this.#correcting = undefined;
    return asked;
  }

  #connected() {
    this.isConnected = true;
    this.listener.notices.connection("live");
    this.#recordingCaughtUp(); // If it has not, the new connection is told so at once.
  }

  #recordingCaughtUp() {
    if (this.thread.recording?.state === "delayed") this.thread.recording = { state: "on" };
  }

  /** Input waits, until the server is ready for these settings or is given others. @param {Client} client */
  async #open(client) {
    for (;;) {
      const { settings, listener } = this;
      try {
        return await this.#connect(client);
      } catch (error) {
        if (!(error instanceof AbreastError)) throw error;
        if (settings !== this.settings) continue;
        this.settings = withoutRefused(settings, error);
        if (settings !== this.settings) continue;
        if (!mayPass(error) && !this.hasBegun && (settings.channel || settings.record)) {
          listener.unpublished(this, error);
          continue;
        }
        // A microphone is stopped, since its sound would pile up.
        if (!error.isTemporary && (settings.audio || (this.hasBegun && !mayPass(error)))) throw error;
        this.isBlocked = !error.isTemporary;
        if (this.isBlocked) listener.notices.blocked(error);
        else listener.notices.connection("reconnecting", error);
        listener.delayed(error);
        const seconds = error.retryAfter + RETRY_SECONDS * (0.5 + Math.random() / 2);
        await new Promise((resolve) => {
          this.#wake = () => resolve(undefined);
          if (mayPass(error)) setTimeout(resolve, seconds * 1000);
        });
      }
    }
  }

  /** @param {Client} client */
  async #connect(client) {
    const open = () => {
      const { target, ...options } = this.settings;
      return client.stream(options.between ? null : target, {
        ...options,
        drafts: true,
        second_look: true,
        after: this.thread.bookmark,
        resumeFrom: this.#resumeFrom,
        onLoading: (loading) => this.listener.notices.loading(loading),
      });
    };
    return open().catch(async (error) => {
      if (error.code !== "channel_busy") throw error;
      // The server may still be letting go of the last passage's channel.
      await new Promise((resolve) => setTimeout(resolve, HANDOVER_MS));
      return open();
    });
  }

  /** @param {types.Segment} segment */
  #finish(segment) {
    const { start = 0, end = 0, warnings } = segment;
    const language = segment.source_language ?? this.settings.source;
    const caption = {
      key: `${this.thread.name}/${segment.segment}`,
      source: { language, text: segment.source, unsure: this.unsureIn(segment) },
      target: { language: this.#targetFor(language), text: segment.text },
      ...{ warnings, start: this.origin + 1000 * start, end: this.origin + 1000 * end },
    };
    this.thread.nextSegment = segment.segment + 1;
    if (!this.isDismissed) this.listener.finished(caption, this.fate, this.deltas, segment);
    this.deltas = [];
    this.#draft = "";
    this.#since = undefined;
    this.isUpToDate = false;
  }

  /** The words of a stream that has failed stay on the page, where Edit can have them translated. */
  #abandon() {
    const { source, target, start, end } = this.caption;
    const sides = { source: { ...source, draft: "" }, target: { language: target.language, text: "" } };
    const key = `${this.thread.name}/unnumbered-${randomName()}`;
    this.listener.finished({ key, ...sides, warnings: ["untranslated"], start, end }, "kept", []);
  }
}

/** Whether the same request may be granted later. @param {AbreastError} error */
function mayPass(error) {
  return error.isTemporary || error.code === "model_unavailable";
}

/**
 * Captions can do without some settings, and only the server knows whether its models have what those need.
 * @param {Settings} settings @param {AbreastError} error @returns {Settings} The same, if none of those is to blame.
 */
function withoutRefused(settings, { code }) {
  if (code === "invalid_option" && settings.policy === "adaptive") return { ...settings, policy: "wait-k" };
  return code === "no_voice" && settings.voice ? { ...settings, voice: undefined } : settings;
}
