import englishNames from "./names.js";

/** @type {Map<string, string>} English names from the server, for languages that the browser does not know. */
export const serversNames = new Map(Object.entries(englishNames));

/** A language's name, or its code if the browser knows none. @param {string} code @param {string} locale */
export function languageName(code, locale = "en") {
  try {
    const name = new Intl.DisplayNames([locale], { type: "language", fallback: "none" }).of(code);
    if (name) return name[0].toLocaleUpperCase(locale) + name.slice(1);
    const [base, ...rest] = code.split("-");
    return serversNames.get(code) ?? serversNames.get(base)?.concat(` (${rest.join(", ")})`) ?? code;
  } catch {
    return code; // A model may name its languages as it likes.
  }
}

/** The name that its own speakers look for. @param {string} code */
export function ownName(code) {
  return languageName(code, code);
}

/**
 * The offered language that a reader of `tag` can use. Case and region do not count, but the script does.
 * @param {string} tag @param {string[]} offered
 */
export function closestLanguage(tag, offered) {
  const same = offered.filter((each) => inWriting(each) === inWriting(tag));
  return same.find((each) => each.toLowerCase() === tag.toLowerCase()) ?? same.at(0);
}

/** @param {string} tag */
function inWriting(tag) {
  try {
    const { language, script } = new Intl.Locale(tag).maximize();
    return `${language}-${script}`;
  } catch {
    return tag.toLowerCase();
  }
}

/**
 * A line's first letter is a poor guide, since Arabic or Hebrew may begin with a Latin name.
 * @param {string} code
 */
function direction(code) {
  try {
    const script = new Intl.Locale(code).maximize().script;
    return script ? (RIGHT_TO_LEFT.has(script) ? "rtl" : "ltr") : "auto";
  } catch {
    return "auto";
  }
}

/** The attributes of an element with text in this language, which may be unknown. @param {string} code */
export function writtenIn(code) {
  return code === "auto" ? { lang: "", dir: "auto" } : { lang: code, dir: direction(code) };
}

const RIGHT_TO_LEFT = new Set([
  "Adlm",
  "Arab",
  "Aran",
  "Hebr",
  "Mand",
  "Nkoo",
  "Rohg",
  "Samr",
  "Syrc",
  "Thaa",
]);
const UNSPACED = ["Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan"]
  .map((script) => `\\p{Script=${script}}`)
  .join("");
const WORD = new RegExp(`\\s*(?:[${UNSPACED}]\\p{M}*|[^\\s${UNSPACED}]+)`, "gu");

/**
 * Each word with the space before it. In a script without spaces, each character.
 * @param {string} text @returns {string[]}
 */
export function splitWords(text) {
  return text.match(WORD) ?? [];
}
