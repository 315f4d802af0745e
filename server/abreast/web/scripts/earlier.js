/** Marks where a viewer has missed captions, and fetches them if the talk is recorded. */

/** @import { Captions } from "./captions.js" */
import { AbreastError } from "../client/abreast.js";
import { captionOf, fetchEarlier } from "./audience.js";
import { element } from "./dom.js";

const UNAVAILABLE = "Earlier captions are not available.";

export class Earlier {
  isRecorded = false;
  /** @type {string | undefined} */
  language;
  #captions;
  #isCaughtUp = false;
  #approaching = new IntersectionObserver((entries) => {
    for (const { isIntersecting, target } of entries) {
      if (isIntersecting && this.#isCaughtUp) target.querySelector("button")?.click();
    }
  });

  /** @param {Captions} captions */
  constructor(captions) {
    this.#captions = captions;
  }

  /** A gap is filled when it comes into view, unless the history is about to push it out again. */
  set isCaughtUp(/** @type {boolean} */ value) {
    this.#isCaughtUp = value;
    this.#approaching.disconnect();
    for (const gap of document.querySelectorAll(".gap")) this.#approaching.observe(gap);
  }

  gap() {
    const gap = element("li", { className: "gap" }, UNAVAILABLE);
    if (!this.isRecorded) return gap;
    const button = element("button", {}, "Show earlier captions");
    button.addEventListener("click", () => this.#fill(gap, button));
    gap.replaceChildren(button);
    this.#approaching.observe(gap);
    return gap;
  }

  /** @param {HTMLElement} gap @param {HTMLButtonElement} button */
  async #fill(gap, button) {
    const [talk, segment] = this.#captions.keyAfter(gap)?.split("/") ?? [];
    if (!talk || !this.language) return;
    button.disabled = true;
    try {
      const place = { language: this.language, talk, segment: Number(segment) };
      const { segments, more } = await fetchEarlier(place);
      if (!gap.isConnected) return; // The language or the sitting has changed meanwhile.
      if (!segments.length) gap.textContent = UNAVAILABLE;
      else this.#captions.fillGap(gap, segments.map(captionOf), more);
    } catch (error) {
      if (!(error instanceof AbreastError)) throw error;
      button.textContent = "They could not be fetched. Try again";
    }
    button.disabled = false;
  }
}
