/** @import { Talk } from "./talk.js" */
import { byId } from "./dom.js";

/** Each word leaves the box when a space completes it. Until then it can be corrected. */
export class Typing {
  #box = byId("typed", HTMLInputElement);
  #talk;

  /** @param {Talk} talk */
  constructor(talk) {
    this.#talk = talk;
    this.#box.addEventListener("input", (event) =>
      this.#take(event instanceof InputEvent && event.isComposing),
    );
    this.#box.addEventListener("compositionend", () => this.#take(false));
    byId("type-panel").addEventListener("submit", (event) => {
      event.preventDefault();
      this.stop();
    });
  }

  stop() {
    this.#talk.say(` ${this.#box.value}`, true);
    this.#box.value = "";
  }

  /** @param {boolean} isComposing Changing the box then would break an input method's word. */
  #take(isComposing) {
    const { value } = this.#box;
    const cut = isComposing ? 0 : value.search(/\s\S*$/) + 1;
    if (cut) this.#box.value = value.slice(cut);
    if (value.slice(0, cut).trim()) this.#talk.say(` ${value.slice(0, cut)}`);
    this.#talk.guess(` ${this.#box.value}`);
  }
}
