/** A language's name, or its code if the browser knows none. @param {string} code @param {string} locale */
export function languageName(code, locale = "en") {
  try {
    const name = new Intl.DisplayNames([locale], { type: "language" }).of(code) ?? code;
    return name === code ? code : name[0].toLocaleUpperCase(locale) + name.slice(1);
  } catch {
    return code; // A model may name its languages as it likes.
  }
}

/** The name that its own speakers look for. @param {string} code */
export function ownName(code) {
  return languageName(code, code);
}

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
