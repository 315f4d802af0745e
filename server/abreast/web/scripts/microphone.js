/** @import { Capture } from "./capture.js" */
/** @import { Speech } from "./speech.js" */
import { AbreastError } from "../client/abreast.js";
import { CaptureError, SHARED_TAB, canShareTab, capture, microphones, obstacle } from "./capture.js";
import { byId, onSingleClick, setText } from "./dom.js";
import { Level } from "./level.js";
import { acrossReloads, preference, setPreference } from "./memory.js";
import { showProblem } from "./status.js";
import { keepAwake } from "./wakelock.js";

const UNPLUGGED = "the microphone was unplugged or turned off. Choose one, and start again.";
const UNSHARED = "the tab is no longer shared.";
const OUT_OF_ROOM = "the microphone has stopped: minutes of sound are already waiting for the server.";
const RELOADED = "reloading the page turned the microphone off. Start it again.";
const DEAD = "No sound is arriving. Is the microphone muted?";

/** Sends sound to the server's own recognizer. */
export class Microphone {
  #button = byId("capture");
  #source = byId("device", HTMLSelectElement);
  #meter = byId("level", HTMLMeterElement);
  #note = byId("microphone-note");
  #usualNote = this.#note.textContent ?? "";
  #speech;
  #isBesideVoice;
  /** @type {Capture | undefined} */
  #capture;
  /** @type {AbortController | undefined} Set from the click on, while the browser may still be asking. */
  #session;

  /**
   * @param {Pick<Speech, "hear" | "restart">} speech
   * @param {{ isBesideVoice?: boolean }} [placing] Whether the page speaks into the room that it listens to.
   */
  constructor(speech, { isBesideVoice = false } = {}) {
    this.#isBesideVoice = isBesideVoice;
    this.#speech = speech;
    onSingleClick(this.#button, () => (this.#session ? this.stop() : this.#start()));
    this.#source.addEventListener("change", () => {
      setPreference("microphone", this.#source.value);
      if (!this.#session) return;
      this.stop();
      void this.#start();
    });
    navigator.mediaDevices?.addEventListener("devicechange", () => this.#offerSources());
    void this.#offerSources();
    /** What the speaker should know on opening this input. */
    this.notice = acrossReloads("listening", () => Boolean(this.#session)) ? RELOADED : obstacle;
  }

  get isOn() {
    return Boolean(this.#capture);
  }

  /** While it is off, a channel is held by a text stream, which costs the server far less. */
  get streamOptions() {
    return this.#capture
      ? { audio: /** @type {const} */ ("pcm16"), sample_rate: this.#capture.sampleRate }
      : {};
  }

  stop() {
    this.#session?.abort();
    this.#session = undefined;
    this.#showListening(false);
    if (!this.#capture) return;
    this.#capture.stop();
    this.#capture = undefined;
    this.#speech.restart();
  }

  async #start() {
    const { signal } = (this.#session = new AbortController());
    const isTab = this.#source.value === SHARED_TAB;
    const level = new Level();
    this.notice = obstacle;
    this.#showListening(true);
    try {
      const started = await capture(
        this.#source.value,
        (frame) => this.#hear(frame, level, isTab),
        () => this.#fail(isTab ? UNSHARED : UNPLUGGED),
        this.#isBesideVoice,
      );
      if (signal.aborted) return started.stop();
      this.#capture = started;
      this.#speech.restart();
      await this.#offerSources();
    } catch (error) {
      if (!(error instanceof CaptureError)) throw error;
      if (!signal.aborted) this.#fail(error.message);
    }
  }

  /** @param {Float32Array} frame @param {Level} level @param {boolean} isTab A tab may well be silent. */
  #hear(frame, level, isTab) {
    level.measure(frame);
    this.#meter.value = level.decibels;
    setText(this.#note, level.isDead && !isTab ? DEAD : this.#usualNote);
    try {
      this.#speech.hear(frame, level.isPause);
    } catch (error) {
      if (!(error instanceof AbreastError)) throw error;
      this.#fail(error.code === "buffer_full" ? OUT_OF_ROOM : error.message);
    }
  }

  /** @param {string} problem */
  #fail(problem) {
    this.stop();
    showProblem(problem);
  }

  /** @param {boolean} isListening */
  #showListening(isListening) {
    this.#button.textContent = isListening ? "Stop listening" : "Start listening";
    this.#button.classList.toggle("primary", !isListening);
    this.#meter.value = this.#meter.min;
    setText(this.#note, this.#usualNote);
    keepAwake(isListening);
  }

  async #offerSources() {
    const options = [
      new Option("Default microphone", ""),
      ...(await microphones()).map(({ label, deviceId }) => new Option(label, deviceId)),
      ...(canShareTab && !this.#isBesideVoice ? [new Option("A shared tab's sound", SHARED_TAB)] : []),
    ];
    // While it listens, the list must go on naming what it listens to.
    const wanted = this.#session ? this.#source.value : (preference("microphone") ?? this.#source.value);
    this.#source.replaceChildren(...options);
    this.#source.value = options.some(({ value }) => value === wanted) ? wanted : "";
  }
}
