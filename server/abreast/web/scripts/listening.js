/** The viewer's Listen button. An <audio> element plays the channel, since nothing else goes on in a locked phone. */

import { audioUrl, channel } from "./audience.js";
import { useAudioSession } from "./audiosession.js";
import { byId, setText } from "./dom.js";
import { attachEndless } from "./endless.js";
import { closestLanguage, languageName, ownName } from "./languages.js";
import { connect, persist, serverUrl } from "./server.js";

const CHECK_MS = 1000;
const RETRY_MS = 2000;
const LONGEST_POLL_MS = 60_000;
/** A connection can die without a word. Some browsers take several seconds to start. */
const STALLED_SECONDS = 15;
/** Later than the first, it plays faster. Later than the second, it starts again from now. */
const [LATE_SECONDS, LOST_SECONDS] = [1.5, 12];
const CATCH_UP_RATE = 1.15;
/** With less sound than this in hand, playing faster would only make it stall. */
const RESERVE_SECONDS = 1;

export class Listening {
  #button = byId("listen");
  #note = byId("voice-note");
  #outage = byId("voice-outage");
  #audio = byId("voice", HTMLAudioElement);
  /** @type {string[]} */
  #voiced = [];
  /** @type {string | undefined} */
  #language;
  #isWanted = false;
  #connection = new AbortController();
  /** By `Date.now()`, which also counts the time for which a phone sleeps. */
  #beganAt = Infinity;
  #progress = { time: 0, at: 0 };
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;

  constructor() {
    const audio = this.#audio;
    this.#button.addEventListener("click", () => (this.#isWanted ? this.stop() : this.#start()));
    for (const type of ["error", "ended"]) audio.addEventListener(type, () => this.#retry());
    audio.addEventListener("playing", () => this.#isWanted && setText(this.#outage, ""));
    // A call, another player or the lock screen has paused it. It keeps its source, and so its controls there.
    audio.addEventListener("pause", () => audio.paused && !audio.ended && !audio.error && this.#want(false));
    audio.addEventListener("play", () => this.#isWanted || audio.paused || this.#start());
    navigator.mediaSession?.setActionHandler("play", () => this.#start());
    navigator.mediaSession?.setActionHandler("stop", () => this.stop());
    void this.#learnVoices();
  }

  /** @param {string | undefined} language */
  follow(language) {
    this.#language = language;
    this.#offer();
    if (this.#isWanted) this.#connect();
  }

  stop() {
    this.#want(false);
    this.#disconnect();
  }

  async #learnVoices() {
    this.#voiced = await persist(() => connect().voiced(), () => {});
    this.#offer();
  }

  #offer() {
    this.#button.hidden = !(this.#language && this.#voiced.length);
  }

  #start() {
    useAudioSession("playback");
    this.#want(true);
    this.#connect();
  }

  /** @param {boolean} isWanted */
  #want(isWanted) {
    this.#isWanted = isWanted;
    this.#button.setAttribute("aria-pressed", String(isWanted));
    clearTimeout(this.#timer);
    this.#connection.abort();
    for (const line of [this.#note, this.#outage]) setText(line, "");
  }

  #connect() {
    const language = this.#language;
    if (!language || !this.#voiced.includes(language)) {
      this.#want(true);
      setText(this.#note, language ? `There is no voice for ${languageName(language)} here. The captions go on.` : "");
      return this.#disconnect();
    }
    this.#connection.abort();
    const { signal } = (this.#connection = new AbortController());
    this.#beganAt = Infinity;
    this.#progress = { time: 0, at: Date.now() };
    setText(this.#note, "");
    attachEndless(this.#audio, audioUrl(language), signal, () => {
      this.#beganAt = Date.now();
      void this.#awaitVoice(language, signal);
    });
    // Any other failure is an event too, or comes of a newer source.
    this.#audio.play().catch((error) => error.name === "NotAllowedError" && this.stop());
    if (navigator.mediaSession) {
      const artwork = [{ src: serverUrl("static/logo.svg"), sizes: "any", type: "image/svg+xml" }];
      navigator.mediaSession.metadata = new MediaMetadata({ title: channel, artist: ownName(language), artwork });
    }
    this.#after(CHECK_MS, () => this.#keepUp());
  }

  /** The stream is silent while its voice is fetched, or cannot be. @param {string} language @param {AbortSignal} signal */
  async #awaitVoice(language, signal) {
    for (let delayMs = RETRY_MS; ; delayMs = Math.min(2 * delayMs, LONGEST_POLL_MS)) {
      const voices = await persist(() => connect().voices(), () => {});
      const atHand = voices.filter(({ state }) => state !== "remote").map((voice) => voice.language);
      if (signal.aborted) return;
      if (closestLanguage(language, atHand)) return setText(this.#note, "");
      setText(this.#note, `The server has no voice for ${languageName(language)} yet. The captions go on.`);
      await new Promise((resolve) => setTimeout(resolve, delayMs));
    }
  }

  #disconnect() {
    this.#audio.removeAttribute("src");
    this.#audio.load();
  }

  #retry() {
    if (!this.#isWanted) return;
    setText(this.#outage, "The sound has stopped. The page keeps trying.");
    // Jitter keeps an audience from all coming back at one moment.
    this.#after(RETRY_MS * (0.5 + Math.random() / 2), () => this.#connect());
  }

  /** Sentences come ahead of their time, so only the clock tells how late it is. */
  #keepUp() {
    const audio = this.#audio;
    const [now, time] = [Date.now(), audio.currentTime];
    if (time !== this.#progress.time) this.#progress = { time, at: now };
    if (now - this.#progress.at > 1000 * STALLED_SECONDS) return this.#retry();
    const late = (now - this.#beganAt) / 1000 - time;
    if (late > LOST_SECONDS) return this.#connect();
    const reserve = audio.buffered.length ? audio.buffered.end(audio.buffered.length - 1) - time : 0;
    audio.playbackRate = late > LATE_SECONDS && reserve > RESERVE_SECONDS ? CATCH_UP_RATE : 1;
    this.#after(CHECK_MS, () => this.#keepUp());
  }

  /** @param {number} delayMs @param {() => void} action It replaces the one that was waiting. */
  #after(delayMs, action) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(action, delayMs);
  }
}
