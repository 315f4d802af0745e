/** @import { Client } from "../client/abreast.js" */
/** @import { Talk } from "../client/types.js" */
/** @import { Caption } from "./captions.js" */
import { AbreastError } from "../client/abreast.js";
import { byId, element, setText } from "./dom.js";
import { doubtAbout, isDoubtful, isFromWeakModel } from "./doubts.js";
import { closestLanguage, languageName, writtenIn } from "./languages.js";
import { Mending } from "./mending.js";
import { reasonOf } from "./notices.js";
import { showProblem } from "./status.js";

const MISSING = "Part of the recording is missing here.";
const UNFINISHED = "A speaker's recording has no proper end, so its last words may be missing.";

/**
 * @typedef {object} Entry A segment of a JSON export.
 * @property {string} stream
 * @property {number} segment
 * @property {number} start
 * @property {string | null} speaker
 * @property {string} source_language
 * @property {string} source
 * @property {string} text
 * @property {string[]} [warnings]
 * @property {boolean} [missing]
 */

/** A recorded talk's segments beside one of their translations. It shows only what the server has confirmed. */
export class Proofreading {
  #client;
  #rows = byId("segments");
  #language = byId("proof-language", HTMLSelectElement);
  #mending = new Mending();
  #talk = "";
  /** Counts the loads, so that a slow one cannot replace a later one. */
  #loads = 0;

  /** @param {() => Client} client @param {() => void} closed */
  constructor(client, closed) {
    this.#client = client;
    this.#language.addEventListener("change", () => this.#load());
    byId("proof-refresh").addEventListener("click", () => this.#load());
    byId("proof-close").addEventListener("click", () => {
      byId("talk-list").hidden = !(byId("proofreading").hidden = true);
      closed();
    });
  }

  /** @param {Talk} talk @param {string} title */
  open({ id, languages, source_languages: spoken }, title) {
    this.#talk = id;
    const options = languages.map((value) => element("option", { value }, languageName(value)));
    this.#language.replaceChildren(...options);
    this.#language.value = languages.find((each) => !closestLanguage(each, spoken)) ?? languages[0] ?? "";
    setText(byId("proof-title"), title);
    byId("talk-list").hidden = !(byId("proofreading").hidden = false);
    byId("proof-title").focus();
    void this.#load();
  }

  async #load() {
    const load = ++this.#loads;
    const language = this.#language.value;
    this.#rows.replaceChildren();
    setText(byId("proof-summary"), "Loading");
    showProblem("", "proof-problem");
    try {
      // An export joins segments that it has to translate, so the rows are those of the original.
      const [original, translated] = await Promise.all([this.#export(undefined), this.#export(language)]);
      if (load !== this.#loads) return;
      const translations = new Map(translated.segments.map((each) => [keyOf(each), each]));
      for (const entry of original.segments) {
        const found = translations.get(keyOf(entry));
        const { text, warnings } = found?.source === entry.source ? found : { text: "", warnings: ["untranslated"] };
        this.#rows.append(entry.missing ? gap(MISSING) : this.#row({ ...entry, text, warnings }, language));
      }
      if (original.unfinished) this.#rows.append(gap(UNFINISHED));
      this.#summarize();
    } catch (error) {
      if (!(error instanceof AbreastError)) throw error;
      if (load !== this.#loads) return;
      setText(byId("proof-summary"), "");
      showProblem(reasonOf(error), "proof-problem");
    }
  }

  /** @param {string | undefined} language @returns {Promise<{ segments: Entry[], unfinished?: boolean }>} */
  async #export(language) {
    return JSON.parse(await this.#client().exportTalk(this.#talk, { format: "json", language: language || undefined }));
  }

  /** @param {string} [news] */
  #summarize(news = "") {
    const count = (/** @type {string} */ selector) => this.#rows.querySelectorAll(selector).length;
    const counts = `Segments: ${count("li:not(.gap)")}. Doubtful: ${count(".doubtful")}.`;
    const advice = count(".weak") ? " The model for this language often gets words wrong, so check them all." : "";
    setText(byId("proof-summary"), news + counts + advice);
  }

  /** @param {Entry} entry @param {string} language */
  #row(entry, language) {
    const place = { stream: entry.stream, segment: entry.segment };
    /** @type {Caption} */
    const caption = {
      source: { language: entry.source_language, text: entry.source },
      target: { language, text: entry.text },
      warnings: entry.warnings,
    };
    const isOriginal = !language || Boolean(closestLanguage(entry.source_language, [language]));
    const source = element("p", { className: "source", ...writtenIn(entry.source_language) });
    const target = element("p", { className: "target", ...writtenIn(language) });
    const doubt = element("p", { className: "doubt note" });
    const [editSource, editTarget] = ["Edit original", "Edit translation"].map((label) => element("button", {}, label));
    const row = element(
      "li",
      {},
      element("p", { className: "note" }, [clock(entry.start), entry.speaker].filter(Boolean).join(" · ")),
      element("div", {}, source, editSource),
      element("div", { hidden: isOriginal }, target, doubt, editTarget),
    );
    const fill = () => {
      setText(source, caption.source.text);
      setText(target, caption.target.text);
      setText(doubt, caption.target.text ? doubtAbout(caption) : "Not translated.");
      row.classList.toggle("doubtful", !isOriginal && isDoubtful(caption));
      row.classList.toggle("weak", !isOriginal && isFromWeakModel(caption));
    };
    /** @param {{ source: string } | { language: string, text: string }} change */
    const save = async (change) => {
      const saved = await this.#client().correctTalk(this.#talk, { ...place, ...change });
      caption.source.text = saved.source;
      caption.target.text = saved.texts[language] ?? "";
      caption.warnings = caption.target.text ? saved.warnings[language] : ["untranslated"];
      if (saved.source) fill();
      else row.remove();
      this.#summarize("Saved. ");
    };
    editSource.addEventListener("click", () => this.#mending.original(caption, (source) => save({ source })));
    editTarget.addEventListener("click", () => this.#mending.translation(caption, (text) => save({ language, text })));
    fill();
    return row;
  }
}

/** @param {Entry} entry */
function keyOf({ stream, segment }) {
  return `${stream}/${segment}`;
}

/** @param {string} text */
function gap(text) {
  return element("li", { className: "gap problem" }, text);
}

/** @param {number} seconds */
function clock(seconds) {
  const [hours, minutes] = [Math.floor(seconds / 3600), new Date(1000 * (seconds % 3600)).toISOString().slice(14, 19)];
  return hours ? `${hours}:${minutes}` : minutes;
}
