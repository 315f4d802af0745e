/** @import { Talk } from "./talk.js" */
import { byId } from "./dom.js";
import { splitWords } from "./languages.js";

/** Speaks a pasted text, a word at a time. A blank line ends a sentence, as the end of the text does. */
export class Replay {
  #script = byId("script", HTMLTextAreaElement);
  #pace = byId("pace", HTMLSelectElement);
  #button = byId("play");
  #talk;
  /** @type {number | undefined} */
  #timer;

  /** @param {Talk} talk */
  constructor(talk) {
    this.#talk = talk;
    byId("replay-panel").addEventListener("submit", (event) => {
      event.preventDefault();
      if (this.#timer === undefined) this.#start();
      else this.stop();
    });
  }

  stop() {
    if (this.#timer === undefined) return;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#button.textContent = "Play";
    this.#talk.say("", true);
  }

  #start() {
    const steps = this.#script.value.split(/\n\s*\n/).flatMap((paragraph) => {
      const words = splitWords(` ${paragraph}`);
      return words.map((word, index) => ({ word, final: index === words.length - 1 }));
    });
    if (!steps.length) return this.#script.focus();
    this.#button.textContent = "Stop";
    this.#speak(steps, 0);
  }

  /** @param {{ word: string, final: boolean }[]} steps @param {number} index */
  #speak(steps, index) {
    this.#timer = setTimeout(() => this.#speak(steps, index + 1), 60_000 / Number(this.#pace.value));
    this.#talk.say(steps[index].word, steps[index].final);
    if (index === steps.length - 1) this.stop();
  }
}
