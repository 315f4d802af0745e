/** @import { LanguageModel, StreamOptions } from "../client/types.js" */
import { byId } from "./dom.js";

/** What a language model is told about the talk. The fields show only if one interprets. */
export class Briefing {
  #context = byId("context", HTMLInputElement);
  #formality = byId("formality", HTMLSelectElement);

  /** @param {() => void} changed */
  constructor(changed) {
    for (const control of [this.#context, this.#formality]) control.addEventListener("change", changed);
  }

  /** @param {LanguageModel | undefined} model */
  offerFor(model) {
    byId("briefing").hidden = model?.role !== "live";
  }

  /**
   * The server would refuse them where no language model takes part.
   * @param {string} [localModel] One that the speaker has chosen.
   * @returns {Pick<StreamOptions, "context" | "formality">}
   */
  options(localModel) {
    if (localModel || byId("briefing").hidden) return {};
    const formality = /** @type {StreamOptions["formality"]} */ (this.#formality.value || undefined);
    return { context: this.#context.value.trim() || undefined, formality };
  }
}
