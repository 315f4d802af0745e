/** @import { Speech } from "./speech.js" */
import { byId, onSingleClick } from "./dom.js";
import { splitWords } from "./languages.js";
import { acrossReloads } from "./memory.js";

/** @typedef {{ word: string, final: boolean }} Step */

/** Speaks a pasted text, a word at a time. A blank line ends a sentence, as the end of the text does. */
export class Replay {
  #script = byId("script", HTMLTextAreaElement);
  #pace = byId("pace", HTMLSelectElement);
  #button = byId("play");
  #rewind = byId("rewind");
  #speech;
  /** @type {number} How many of the script's words have been spoken. */
  #position = acrossReloads("replayed", () => this.#position) ?? 0;
  /** @type {Step[]} The script as it was when `#position` was counted. */
  #steps = [];
  /** @type {number | undefined} */
  #timer;

  /** @param {Speech} speech */
  constructor(speech) {
    this.#speech = speech;
    onSingleClick(this.#button, () => (this.#timer === undefined ? this.#play() : this.#pause()));
    this.#rewind.addEventListener("click", () => {
      this.#backToTop();
      this.#button.focus();
    });
    this.#script.addEventListener("input", () => this.#keepPlace());
    this.#script.addEventListener("change", () => (this.#steps = this.#readScript()));
    this.#steps = this.#readScript();
    this.#pause();
  }

  /** Unlike a pause, it ends the sentence. */
  stop() {
    this.#pause();
    if (this.#position) this.#speech.say("", true);
  }

  /** @returns {Step[]} */
  #readScript() {
    return this.#script.value.split(/\n\s*\n/).flatMap((paragraph) => {
      const words = splitWords(` ${paragraph}`);
      return words.map((word, index) => ({ word, final: index === words.length - 1 }));
    });
  }

  /** The next word stays the next after an edit. If the edit took it away, the new words come next. */
  #keepPlace() {
    const [old, steps] = [this.#steps, (this.#steps = this.#readScript())];
    const shorter = Math.min(old.length, steps.length);
    let [before, after] = [0, 0];
    while (before < shorter && old[before].word === steps[before].word) before++;
    while (before + after < shorter && old.at(-1 - after)?.word === steps.at(-1 - after)?.word) after++;
    if (before >= this.#position && this.#position < steps.length) return;
    const position = this.#position >= old.length - after ? this.#position + steps.length - old.length : before;
    if (position && position < steps.length) this.#position = position;
    else this.#backToTop();
  }

  #play() {
    if (!this.#steps.length) return this.#script.focus();
    if (this.#position >= this.#steps.length) this.#position = 0;
    this.#button.textContent = "Pause";
    this.#rewind.hidden = true;
    this.#speak();
  }

  #speak() {
    this.#timer = setTimeout(() => this.#speak(), 60_000 / Number(this.#pace.value));
    const { word, final } = this.#steps[this.#position++];
    this.#speech.say(word, final);
    if (this.#position === this.#steps.length) this.#backToTop();
  }

  #pause() {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#button.textContent = this.#position ? "Continue" : "Play";
    this.#rewind.hidden = !this.#position;
  }

  #backToTop() {
    this.stop();
    this.#position = 0;
    this.#pause();
  }
}
