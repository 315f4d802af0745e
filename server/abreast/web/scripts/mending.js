/** @import { Caption, Side } from "./captions.js" */
import { AbreastError } from "../client/abreast.js";
import { byId, setText } from "./dom.js";
import { languageName, writtenIn } from "./languages.js";
import { reasonOf } from "./notices.js";
import { showProblem } from "./status.js";

const RETRANSLATED = "Saving translates it again into every recorded language, which replaces edits to those.";

/** @typedef {(text: string) => Promise<void>} Save */

/** The dialog in which a recorded segment is changed. It keeps what was typed until the server has stored it. */
export class Mending {
  #dialog = byId("mend-dialog", HTMLDialogElement);
  #fields = byId("mend-fields", HTMLFieldSetElement);
  #box = byId("mended", HTMLTextAreaElement);
  /** @type {Save} */
  #save = async () => {};

  constructor() {
    byId("mend-form").addEventListener("submit", (event) => {
      event.preventDefault();
      const text = this.#box.value.trim();
      if (text) void this.#attempt(text);
      else showProblem("Not saved: it is empty. To remove the segment, withdraw its original.", "mend-problem");
    });
    byId("withdraw").addEventListener("click", () => {
      if (confirm("Withdraw this segment in every language? This cannot be undone.")) void this.#attempt("");
    });
    byId("mend-cancel").addEventListener("click", () => this.#dialog.close());
    this.#dialog.addEventListener("cancel", (event) => this.#fields.disabled && event.preventDefault());
    addEventListener("beforeunload", (event) => this.#dialog.open && event.preventDefault());
  }

  /** @param {Caption} caption @param {Save} save */
  original({ source }, save) {
    this.#open(source, RETRANSLATED, save);
    byId("withdraw").hidden = false;
  }

  /** @param {Caption} caption @param {Save} save */
  translation({ source, target }, save) {
    this.#open(target, `The original: ${source.text}`, save);
    byId("withdraw").hidden = true;
  }

  /** @param {Side} side @param {string} note @param {Save} save */
  #open({ language, text }, note, save) {
    this.#save = save;
    setText(byId("mend-label"), `The text in ${languageName(language)}`);
    setText(byId("mend-note"), note);
    showProblem("", "mend-problem");
    Object.assign(this.#box, writtenIn(language), { value: text });
    this.#dialog.showModal();
  }

  /** @param {string} text */
  async #attempt(text) {
    this.#fields.disabled = true;
    showProblem("", "mend-problem");
    try {
      await this.#save(text);
      this.#dialog.close();
    } catch (error) {
      if (!(error instanceof AbreastError)) throw error;
      // With no answer, the server may or may not have stored it.
      const outcome = error.code === "connection_failed" ? "Not known to be saved" : "Not saved";
      showProblem(`${outcome}: ${reasonOf(error)}`, "mend-problem");
      if (!this.#dialog.open) this.#dialog.showModal(); // A browser lets a second Escape through.
    } finally {
      this.#fields.disabled = false;
    }
  }
}
