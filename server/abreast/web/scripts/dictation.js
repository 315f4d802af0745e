/** @import { Speech } from "./speech.js" */
import { byId, onSingleClick } from "./dom.js";
import { showProblem } from "./status.js";

/** @type {any} TypeScript's own types leave it out. */
const Recognition =
  Reflect.get(window, "SpeechRecognition") ?? Reflect.get(window, "webkitSpeechRecognition");

/** @type {Record<string, string>} */
const PROBLEMS = {
  "audio-capture": "no microphone was found",
  "language-not-supported": "the browser cannot recognize this language",
  network: "the browser could not reach its speech service",
  "not-allowed": "the browser may not use the microphone",
  "service-not-allowed": "the browser's speech service is turned off",
};

/** Listens through the browser's own speech recognition. */
export class Dictation {
  static isAvailable = Boolean(Recognition);
  /** A browser may hold a final result back for a whole minute, so words that have settled go ahead of it. */
  static streamOptions = { stable_partials: 3 };

  #button = byId("listen");
  #speech;
  #language;
  /** @type {any} */
  #recognition;
  #partial = "";

  /** @param {Speech} speech @param {() => string} language */
  constructor(speech, language) {
    this.#speech = speech;
    this.#language = language;
    onSingleClick(this.#button, () => (this.#recognition ? this.stop() : this.#listen()));
  }

  stop() {
    if (!this.#recognition) return;
    Object.assign(this.#recognition, { onresult: null, onerror: null, onend: null }).abort();
    this.#recognition = undefined;
    this.#button.textContent = "Start listening";
    this.#confirm(this.#partial);
  }

  /** End the sentence here, and go on listening in the language now chosen. */
  restart() {
    if (!this.#recognition) return;
    this.stop();
    this.#listen();
  }

  #listen() {
    this.#button.textContent = "Stop listening";
    this.#recognition = Object.assign(new Recognition(), {
      lang: this.#language(),
      // In a continuous session, Chrome on Android calls every guess a final result.
      continuous: !/Android/.test(navigator.userAgent),
      interimResults: true,
      /** @param {{ results: SpeechRecognitionResultList, resultIndex: number }} event */
      onresult: ({ results, resultIndex }) => this.#hear(Array.from(results), resultIndex),
      /** @param {{ error: string }} event */
      onerror: ({ error }) => {
        if (error === "no-speech") return;
        this.stop();
        showProblem(`Dictation stopped: ${PROBLEMS[error] ?? error}.`);
      },
      // Browsers end a session by themselves, after a silence or about a minute.
      onend: () => {
        this.#confirm(this.#partial);
        this.#listen();
      },
    });
    this.#recognition.start();
  }

  /** @param {SpeechRecognitionResult[]} results All of the session's. @param {number} firstChanged */
  #hear(results, firstChanged) {
    for (const result of results.slice(firstChanged)) if (result.isFinal) this.#confirm(result[0].transcript);
    const unstable = results.filter((result) => !result.isFinal);
    const partial = unstable.map((result) => result[0].transcript).join("");
    if (partial !== this.#partial) this.#speech.guess(` ${partial}`);
    this.#partial = partial;
  }

  /** @param {string} text */
  #confirm(text) {
    if (text || this.#partial) this.#speech.say(` ${text}`, true);
    this.#partial = "";
  }
}
