/** The choice of languages, and of a model where the pair has several. */

/** @import { CatalogueEntry, Language, Model } from "../client/types.js" */
import { byId } from "./dom.js";
import { languageName, serversNames } from "./languages.js";

export const AUTO = "auto";

export class PairChoice {
  #source = byId("source", HTMLSelectElement);
  #target = byId("target", HTMLSelectElement);
  #model = byId("model", HTMLSelectElement);
  #own;
  #models;
  #languages;

  /**
   * @param {Model[]} own @param {CatalogueEntry[]} catalogue @param {Language[]} languages
   * @param {() => void} changed
   */
  constructor(own, catalogue, languages, changed) {
    for (const { code, name } of languages) serversNames.set(code, name);
    this.#own = own;
    this.#models = [...own, ...catalogue];
    this.#languages = languages.filter(({ targets }) => targets.length);
    const { source, target } = own[0].pairs[0];
    const detect = this.#languages.length > 1 ? [new Option("Detect the language", AUTO)] : [];
    this.#source.append(...detect, ...byName(this.#languages.map(({ code }) => code)));
    this.#source.value = source;
    this.#offerTargets(target);
    this.#source.addEventListener("change", () => this.#offerTargets(this.target));
    this.#target.addEventListener("change", () => this.#offerModels());
    for (const control of [this.#source, this.#target, this.#model])
      control.addEventListener("change", changed);
  }

  get source() {
    return this.#source.value;
  }

  get target() {
    return this.#target.value;
  }

  /** None leaves the choice to the server. */
  get model() {
    return this.#model.value || undefined;
  }

  /** Every language that the source is translated into. */
  get targets() {
    const sources = this.#languages.filter(({ code }) => [code, AUTO].includes(this.source));
    return [...new Set(sources.flatMap(({ targets }) => targets))];
  }

  /** The targets that need no model beyond those that the server started with. */
  get targetsAtHand() {
    const pairs = this.#own.flatMap(({ pairs }) => pairs);
    return pairs.filter(({ source }) => source === this.source).map(({ target }) => target);
  }

  /** @param {string} wanted It stays chosen if it can. */
  #offerTargets(wanted) {
    const { source, targets } = this;
    const captions = new Option(`${languageName(source)} (captions)`, source);
    this.#target.replaceChildren(
      ...byName(targets),
      ...([AUTO, ...targets].includes(source) ? [] : [captions]),
    );
    this.#target.value =
      [wanted, "en", ...this.targetsAtHand].find((each) => targets.includes(each)) ?? targets[0];
    this.#offerModels();
  }

  #offerModels() {
    const names = this.#direct().map(({ name }) => name);
    this.#model.replaceChildren(
      new Option("The best available", ""),
      ...names.map((name) => new Option(name)),
    );
    byId("model-choice").hidden = names.length < 2;
  }

  #direct() {
    return this.#models.filter(({ pairs }) =>
      pairs.some(({ source, target }) => source === this.source && target === this.target),
    );
  }
}

/** @param {string[]} codes */
function byName(codes) {
  const options = codes.map((code) => new Option(languageName(code), code));
  return options.sort((first, second) => first.text.localeCompare(second.text, "en"));
}
