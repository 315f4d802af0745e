/** @import { Client } from "../client/abreast.js" */
/** @import { Retranslation, Settings } from "./passage.js" */
/** @import { Speech } from "./speech.js" */
/** @import { TimedCaption } from "./transcript.js" */
import { AbreastError } from "../client/abreast.js";
import { byId, setText } from "./dom.js";
import { reasonOf } from "./notices.js";
import { unfinishedWork } from "./tab.js";
import { persist } from "./server.js";
import { showProblem } from "./status.js";

const OUT_OF_REACH = "Corrected only on this page: the stream that published this sentence has ended.";

/** @typedef {{ key: string, source: string, from: string, to: string }} Correction In its row's own languages. */

/** Saves corrections in order, wherever their sentences went. A row changes only once that is done. */
export class Corrections {
  /** @type {Correction[]} */
  #waiting = unfinishedWork("corrections", () => this.#waiting) ?? [];
  #isSaving = false;
  #client;
  #speech;
  #settings;
  #saved;

  /**
   * @param {Client} client @param {Speech} speech @param {() => Settings} settings
   * @param {(key: string, source: string, translation: Retranslation) => void} saved
   */
  constructor(client, speech, settings, saved) {
    this.#client = client;
    this.#speech = speech;
    this.#settings = settings;
    this.#saved = saved;
  }

  get count() {
    return this.#waiting.length;
  }

  /** @param {TimedCaption} caption @param {string} source Empty to withdraw it. */
  add(caption, source) {
    const [from, to] = [caption.source.language, caption.target.language];
    this.#waiting.push({ key: caption.key ?? "", source, from, to });
    void this.saveAll();
  }

  /** The caption with the source that it will have. @param {TimedCaption} caption */
  foresee(caption) {
    const latest = this.#waiting.filter(({ key }) => key === caption.key).at(-1);
    return latest ? { ...caption, source: { ...caption.source, text: latest.source } } : caption;
  }

  /** After a Clear, they would put its words back on air. */
  dropPublished() {
    this.#waiting = this.#waiting.filter(({ key }) => !this.#speech.isOnAir(key.split("/")[0]));
    this.#show();
  }

  async saveAll() {
    this.#show();
    if (this.#isSaving) return;
    this.#isSaving = true;
    while (this.#waiting.length) {
      const [correction] = this.#waiting;
      try {
        const translation = await persist(() => this.#save(correction), () => {});
        if (translation) this.#saved(correction.key, correction.source, translation);
      } catch (error) {
        if (error instanceof AbreastError) showProblem(`The correction was not saved: ${reasonOf(error)}.`);
        else reportError(error);
      }
      this.#waiting = this.#waiting.filter((each) => each !== correction);
      this.#show();
    }
    this.#isSaving = false;
  }

  /** @param {Correction} correction @returns {Promise<Retranslation | undefined>} */
  async #save(correction) {
    const { key, source, from, to } = correction;
    const [thread, place] = key.split("/");
    const segment = Number(place);
    const isOnServer = Number.isInteger(segment);
    let answer;
    while (isOnServer && !answer && this.#speech.isOnAir(thread)) {
      if (!this.#waiting.includes(correction)) return undefined;
      answer = await this.#speech.correct(segment, source, from === "auto" ? undefined : from);
    }
    const bookmark = isOnServer && !answer && (await this.#speech.endOfRecording(thread));
    if (bookmark) answer = await this.#saveInRecord(bookmark, segment, correction);
    else if (!answer && this.#speech.wasPublished(thread)) showProblem(OUT_OF_REACH);
    if (answer?.language === to) return answer;
    if (!source) return { language: to, text: "" };
    const [{ text, warnings }] = await this.#client.translations(source, to, this.#options(from));
    return { language: to, text, warnings };
  }

  /** @param {string} source */
  #options(source) {
    const { glossary, context, formality } = this.#settings();
    return { source, glossary, context, formality };
  }

  /**
   * The page may hold only a token, which reaches a finished talk through a stream that goes on from its end.
   * @param {object} after @param {number} segment @param {Correction} correction
   */
  async #saveInRecord(after, segment, { source, from, to }) {
    const stream = await this.#client.stream(to, { ...this.#options(from), record: true, after });
    stream.correct(segment, source);
    stream.end();
    let answer, refusal;
    for await (const event of stream) {
      if (event.type === "correction") answer = { language: to, text: event.text, warnings: event.warnings };
      if (event.type === "error") refusal = event;
      if (event.type === "recorded") refusal = undefined;
    }
    if (refusal?.code === "recording_failed") showProblem(`Corrected only on this page: ${refusal.message}.`);
    else if (refusal?.code === "recording_delayed") throw new AbreastError("unavailable", refusal.message);
    else if (refusal) throw new AbreastError(refusal.code, refusal.message, refusal.retry_after);
    return answer;
  }

  #show() {
    const { count } = this;
    byId("unsaved").hidden = !count;
    setText(byId("unsaved"), `${count === 1 ? "A correction is" : `${count} corrections are`} not saved yet.`);
    const keys = new Set(this.#waiting.map(({ key }) => key));
    for (const row of byId("rows").children)
      row.classList.toggle("unsaved", keys.has(row.getAttribute("data-key") ?? "/"));
  }
}
