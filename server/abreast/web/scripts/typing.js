/** @import { Speech } from "./speech.js" */
/** @import { TimedCaption } from "./transcript.js" */
import { byId } from "./dom.js";
import { unfinishedWork } from "./tab.js";

/** A pasted text that ends like this has no half word at its end, so all of it is sent. */
const ENDS_IN_PUNCTUATION = /\p{Terminal_Punctuation}\p{P}*$/u;

/** Each word leaves the box when a space completes it. Backspace brings its sentence back. */
export class Typing {
  #box = byId("typed", HTMLInputElement);
  #speech;

  /**
   * @param {Speech} speech @param {() => TimedCaption | undefined} lastCaption
   * @param {(caption: TimedCaption) => void} edit For a sentence that cannot be brought back.
   */
  constructor(speech, lastCaption, edit) {
    this.#speech = speech;
    this.#box.value = unfinishedWork("typed", () => this.#box.value) ?? "";
    this.#box.addEventListener("keydown", (event) => {
      if (event.key === "Escape") this.leaveAsItWas();
      if (event.key !== "Backspace" || event.repeat || this.#box.value || speech.reopened) return;
      event.preventDefault();
      const elsewhere = speech.reopen(lastCaption());
      if (elsewhere) edit(elsewhere);
      this.#box.value = speech.reopened ?? "";
    });
    this.#box.addEventListener("input", (event) => {
      const { isComposing, inputType } = /** @type {InputEvent} */ (event);
      if (inputType === "insertFromPaste" && ENDS_IN_PUNCTUATION.test(this.#box.value))
        this.#box.value += " ";
      const isMending = inputType?.startsWith("delete") || (this.#box.selectionEnd ?? 0) < this.#box.value.length;
      if (!(speech.reopened && isMending)) this.#take(isComposing);
    });
    this.#box.addEventListener("compositionend", () => this.#take(false));
    byId("type-panel").addEventListener("submit", (event) => {
      event.preventDefault();
      this.stop();
      this.#box.focus();
    });
  }

  /** Go on with what was in the box before a reload. */
  resume() {
    if (!this.#speech.reopened) this.#take(false);
  }

  stop() {
    this.#settle();
    this.#speech.say(` ${this.#box.value}`, true);
    this.#box.value = "";
  }

  /** Give up mending a sentence. */
  leaveAsItWas() {
    if (this.#speech.reopened) this.#box.value = "";
    this.#speech.settle("kept");
  }

  /** A sentence that was changed is withdrawn, and then said again. */
  #settle() {
    const text = this.#speech.reopened;
    if (!text) return;
    const isKept = `${this.#box.value} `.startsWith(`${text} `);
    if (isKept) this.#box.value = this.#box.value.slice(text.length);
    this.#speech.settle(isKept ? "kept" : "withdrawn");
  }

  /** @param {boolean} isComposing Changing the box then would break an input method's word. */
  #take(isComposing) {
    if (this.#speech.reopened && (isComposing || !/\s$/.test(this.#box.value))) return;
    this.#settle();
    const { value } = this.#box;
    const cut = isComposing ? 0 : value.search(/\s\S*$/) + 1;
    if (cut) this.#box.value = value.slice(cut);
    if (value.slice(0, cut).trim()) this.#speech.say(` ${value.slice(0, cut)}`);
    this.#speech.guess(` ${this.#box.value}`);
  }
}
