/** A segment's warnings in plain words, for every page that shows segments. */

/** @import { Caption, Side } from "./captions.js" */

/** @type {Record<string, string>} */
const REASONS = {
  wrong_source_language: "this seems to have been said in another language",
  untranslated: "some of this seems not to have been translated",
  too_short: "part of what was said may be missing",
  too_long: "this may have words that were not said",
  negation: "a “not” may have been lost or added",
};

/** Whether it comes from a model that often goes wrong. A page says so once, not on each line. @param {Caption} caption */
export function isFromWeakModel({ warnings }) {
  return Boolean(warnings?.includes("weak_model"));
}

/** Whether a warning singles it out. @param {Pick<Caption, "warnings">} caption */
export function isDoubtful({ warnings }) {
  return Boolean(warnings?.some((code) => code !== "weak_model"));
}

/** Whether a finished segment has no translation at all. @param {Caption} caption */
export function isUntranslated({ source, target, warnings }) {
  return Boolean(warnings?.length && source.text && !target.text);
}

/** What to show as a caption's translation: for want of one, its source. @param {Caption} caption @returns {Side} */
export function shownSide(caption) {
  return isUntranslated(caption) ? caption.source : caption.target;
}

/** Empty if there is no doubt. @param {Caption} caption */
export function doubtAbout(caption) {
  if (isUntranslated(caption)) return "Not translated: this is the original.";
  if (!caption.warnings || !isDoubtful(caption)) return "";
  if (caption.warnings.includes("unheard")) return "Someone seemed to speak here, but no words were recognized.";
  const reasons = caption.warnings.flatMap((code) => REASONS[code] ?? []).join(", and ");
  return reasons ? `May be wrong: ${reasons}.` : "May be wrong.";
}
