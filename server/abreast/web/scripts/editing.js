/** @import { TimedCaption } from "./transcript.js" */
import { byId } from "./dom.js";
import { writtenIn } from "./languages.js";
import { unfinishedWork } from "./tab.js";

/** The dialog in which a finished sentence is corrected or withdrawn. */
export class Editing {
  #dialog = byId("edit-dialog", HTMLDialogElement);
  #box = byId("edited", HTMLInputElement);
  /** @type {TimedCaption | undefined} */
  #caption;
  #interrupted = unfinishedWork("editing", () =>
    this.#dialog.open && this.#caption ? { caption: this.#caption, text: this.#box.value } : undefined,
  );

  /** @param {(caption: TimedCaption, source: string) => void} correct @param {() => void} closed */
  constructor(correct, closed) {
    this.#dialog.addEventListener("close", () => {
      const choice = this.#dialog.returnValue;
      const source = choice === "withdraw" ? "" : this.#box.value.trim();
      const caption = this.#caption;
      // Saving a sentence as it is asks again for a translation that is missing.
      if (caption && choice && (source !== caption.source.text || !caption.target.text)) correct(caption, source);
      closed();
    });
  }

  /** Go on with what was being edited before a reload. */
  resume() {
    if (this.#interrupted) this.open(this.#interrupted.caption, this.#interrupted.text);
  }

  /** @param {TimedCaption} caption */
  open(caption, text = caption.source.text) {
    this.#caption = caption;
    Object.assign(this.#box, writtenIn(caption.source.language), { value: text });
    this.#dialog.returnValue = "";
    this.#dialog.showModal();
  }
}
