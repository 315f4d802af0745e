/** @import { Caption } from "./captions.js" */
/** @import { Retranslation } from "./passage.js" */
import { isDoubtful, isUntranslated } from "./doubts.js";
import { writeSubtitles } from "./subtitles.js";

const DOUBTFUL = "[?]";
const NOT_TRANSLATED = "[not translated]";
const UNHEARD = "[speech that was not recognized]";

/**
 * @typedef {Caption & { start: number, end: number, isIncomplete?: boolean, isCorrected?: boolean }} TimedCaption
 * Its times are those of `Date.now()`. It is incomplete while some of its input has not even a draft of a translation.
 */

/** The translation of all that was said, timed from its first word. */
export class Transcript {
  /** @param {TimedCaption[]} captions */
  constructor(captions = []) {
    this.captions = captions;
  }

  get languages() {
    return [...new Set(this.captions.filter(textOf).map(({ target }) => target.language))];
  }

  /** @param {string} key */
  find(key) {
    return this.captions.find((caption) => caption.key === key);
  }

  /**
   * With no source, the caption is taken out. A translation into another language than its own is ignored.
   * @param {string} key @param {string} text @param {Retranslation} translation
   */
  correct(key, text, { warnings, ...target }) {
    const caption = this.find(key);
    if (!caption || (text && target.language !== caption.target.language)) return undefined;
    if (!text) this.captions.splice(this.captions.indexOf(caption), 1);
    const source = { language: caption.source.language, text };
    return Object.assign(caption, { source, target, warnings, isCorrected: true });
  }

  /**
   * A second look gives way to a correction, which the server does not hear of unless the page is on air.
   * @param {string} key @param {string} source @param {Retranslation} translation
   */
  reword(key, source, { warnings, ...target }) {
    const caption = this.find(key);
    if (!caption || caption.isCorrected || caption.source.text !== source) return undefined;
    return Object.assign(caption, { target, warnings });
  }

  /** @param {"txt" | "srt" | "vtt"} format */
  write(format) {
    const origin = this.captions[0]?.start;
    const sentences = this.captions.filter(textOf).map((caption) => ({
      text: textOf(caption),
      start: (caption.start - origin) / 1000,
      end: (caption.end - origin) / 1000,
    }));
    return format === "txt" ? sentences.map(({ text }) => `${text}\n`).join("") : writeSubtitles(sentences, format);
  }
}

/** An unfinished caption counts as it is shown, with its draft. @param {TimedCaption} caption */
function textOf(caption) {
  const [source, target] = [caption.source, caption.target].map(({ text, draft = "" }) => (text + draft).trim());
  if (caption.isIncomplete || isUntranslated(caption)) return `${target} ${NOT_TRANSLATED} ${source}`.trim();
  if (caption.warnings?.includes("unheard")) return UNHEARD;
  return isDoubtful(caption) ? `${DOUBTFUL} ${target}` : target;
}
