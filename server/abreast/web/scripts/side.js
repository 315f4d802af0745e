/** @import { Caption } from "./captions.js" */
import { Captions } from "./captions.js";
import { byId } from "./dom.js";
import { languageName, ownName, writtenIn } from "./languages.js";

/** One person's half of a conversation. It has every turn in that person's language. */
export class Side {
  #name;
  #section;
  #choice;
  #field;
  #captions;

  /** @param {string} name @param {(text: string, language: string) => void} typed */
  constructor(name, typed) {
    this.#name = name;
    this.#section = byId(name);
    this.#choice = byId(`${name}-language`, HTMLSelectElement);
    this.#field = byId(`${name}-typed`, HTMLInputElement);
    this.#captions = new Captions({ prefix: `${name}-` });
    byId(`${name}-form`).addEventListener("submit", (event) => {
      event.preventDefault();
      const text = this.#field.value.trim();
      this.#field.value = "";
      if (text) typed(text, this.language);
      // The keyboard would hide the answer, and keep this side from turning round again.
      if (document.body.classList.contains("facing")) this.#field.blur();
    });
    // If the field lost the focus, the button would turn away before the click is over.
    byId(`${name}-send`).addEventListener("mousedown", (event) => event.preventDefault());
  }

  get language() {
    return this.#choice.value;
  }

  /** @param {boolean} isSpokenTo */
  set isSpokenTo(isSpokenTo) {
    this.#section.classList.toggle("spoken-to", isSpokenTo);
  }

  /** Start again in the language that is chosen now. @param {Caption[]} turns */
  show(turns) {
    const { language } = this;
    Object.assign(byId(`${this.#name}-name`), writtenIn(language), { textContent: ownName(language) });
    Object.assign(this.#field, writtenIn(language), { ariaLabel: `Type in ${languageName(language)}` });
    this.#section.hidden = false;
    this.#captions.clear();
    this.#captions.restore(turns.flatMap((turn) => this.#asRead(turn)));
  }

  /** @param {Caption[]} unfinished */
  update(unfinished) {
    this.#captions.update(...unfinished.flatMap((turn) => this.#asRead(turn)));
  }

  /** @param {Caption} turn */
  finish(turn) {
    for (const caption of this.#asRead(turn)) this.#captions.finish(caption);
  }

  /** @param {Caption} turn */
  reword(turn) {
    for (const caption of this.#asRead(turn)) this.#captions.reword(caption);
  }

  clear() {
    this.#captions.clear();
    this.#field.value = "";
  }

  /** Nothing, while its language is not known yet. @param {Caption} turn @returns {Caption[]} */
  #asRead(turn) {
    if (turn.source.language === this.language) return [{ ...turn, target: turn.source, isOwn: true }];
    return turn.target.language === this.language ? [turn] : [];
  }
}
