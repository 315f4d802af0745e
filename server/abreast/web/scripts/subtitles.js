/**
 * The server's way of making subtitles, for downloads that must work while it cannot be reached.
 * A test checks on generated talks that both give the same files, so change them together.
 */

const LINE_WIDTH = 42;
const [LEAST_SECONDS, SHORTEST_SECONDS, LONGEST_SECONDS] = [0.3, 1, 7];
const LONGEST_PAUSE = 3;
/** Letters a second. Text that came much faster was pasted, or held up on its way. */
const READING_SPEED = 15;
const FASTEST_SPEECH = 2.5 * READING_SPEED;

const UNSPACED = /[\u0e00-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff\uf900-\ufaff\uff01-\uff9f\u{20000}-\u{3134f}]/u;
/** A word, a character of a script without spaces, or part of a long word, with its punctuation. */
const TOKEN = new RegExp(
  String.raw`(\s*)((?:[\p{Ps}\p{Pi}]*${UNSPACED.source}|(?:(?!${UNSPACED.source})\S){1,20})` +
    String.raw`(?:[、。，！？：；\p{Pe}]|\s[!?:;»](?!\S))*|\S)`,
  "gu",
);
const CLAUSE_END = /[,;:.!?…–—、。，！？：；،؛]$/;
const WIDE = /(?!\p{Regional_Indicator})[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff01-\uff60\u{20000}-\u{3fffd}\p{Emoji_Presentation}]/u;
/** SRT has no escapes, so an invisible character goes where a player would see a tag or a time. */
const MARKUP = /(?<=[<{])(?=[^\s\d])|(?<=\\)(?=[\p{L}\p{N}_])|(?<=--)(?=>)/gu;

/**
 * @typedef {{ text: string, start: number, end: number }} Timed Its times are in seconds.
 * @typedef {Timed & { endsSentence: boolean }} Token Its text has the space before it, if there is one.
 */

/** @param {Timed[]} sentences In order, and none of them empty. @param {"srt" | "vtt"} format */
export function writeSubtitles(sentences, format) {
  const isVtt = format === "vtt";
  /** @param {string} text */
  const escape = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  const blocks = makeCues(paced(sentences)).map(({ start, end, text }, index) => {
    const timing = `${clock(start)} --> ${clock(end)}`.replaceAll(".", isVtt ? "." : ",");
    return `${index + 1}\n${timing}\n${(isVtt ? escape(text) : text).replace(MARKUP, "\u2060")}\n\n`;
  });
  return (isVtt ? "WEBVTT\n\n" : "") + blocks.join("");
}

/** None overlaps the last, or is too short to read. @param {Timed[]} sentences */
function paced(sentences) {
  let freeFrom = 0;
  return sentences.map(({ text, start, end }) => {
    const { length } = [...text];
    start = Math.max(start, freeFrom);
    if (end - start < length / FASTEST_SPEECH) {
      const wanted = Math.max(length / READING_SPEED, SHORTEST_SECONDS);
      start = Math.max(end - wanted, freeFrom);
      end = Math.max(end, start + Math.max((wanted * 3) / 4, SHORTEST_SECONDS));
    }
    freeFrom = end;
    return { text, start, end };
  });
}

/** At most two lines each. @param {Timed[]} sentences @returns {Timed[]} */
function makeCues(sentences) {
  const tokens = sentences.flatMap(tokensOf);
  const layout = new Layout(tokens);
  let shownUntil = 0;
  return layout.cheapestCuts().map(([first, end]) => {
    const start = Math.max(tokens[first].start, shownUntil);
    const reading = Math.max(layout.width(first, end) / READING_SPEED, SHORTEST_SECONDS);
    const wanted = Math.max(tokens[end - 1].end, start + reading);
    shownUntil = Math.max(Math.min(wanted, start + LONGEST_SECONDS, layout.startOf(end)), start + LEAST_SECONDS);
    return { start, end: shownUntil, text: layout.lines(first, end).join("\n") };
  });
}

/** They share the sentence's time by their lengths. @param {Timed} sentence @returns {Token[]} */
function tokensOf({ text, start, end }) {
  const line = text.trim().replace(/\s+/g, " ");
  const size = sizeOf(line);
  let done = 0;
  const now = () => start + (done / size) * (end - start);
  // A pattern cannot match whole letters with their marks, so it is given each one's first character.
  const letters = [...new Intl.Segmenter().segment(line)].map(({ segment }) => segment);
  const firsts = letters.map(([first]) => first).join("");
  return [...firsts.matchAll(TOKEN)].map(([whole, space]) => {
    const word = letters.splice(0, [...whole].length).join("").trim();
    const isSpaced = done ? space : line.search(UNSPACED) !== 0;
    const from = now();
    done += sizeOf(word);
    return { text: isSpaced ? ` ${word}` : word, start: from, end: now(), endsSentence: done === size };
  });
}

/** Chooses where cues and lines end, by the lowest sum of costs. A place is a token's index. */
class Layout {
  #tokens;
  #offsets = [0];
  #breakCosts;

  /** @param {Token[]} tokens */
  constructor(tokens) {
    this.#tokens = tokens;
    tokens.forEach(({ text }, place) => this.#offsets.push(this.#offsets[place] + widthOf(text)));
    this.#breakCosts = [0, ...tokens.slice(1).map((after, place) => breakCost(tokens[place], after)), 0];
  }

  /** @param {number} first @param {number} end */
  width(first, end) {
    return this.#offsets[end] - this.#offsets[first] - Number(this.#tokens[first].text.startsWith(" "));
  }

  /** @param {number} place */
  startOf(place) {
    return this.#tokens[place]?.start ?? Infinity;
  }

  cheapestCuts() {
    const best = this.#offsets.map((_, place) => ({ cost: place ? Infinity : 0, first: 0 }));
    for (const first of this.#tokens.keys()) {
      for (const [end, own] of this.#possibleCues(first)) {
        const cost = best[first].cost + own;
        if (cost < best[end].cost) best[end] = { cost, first };
      }
    }
    const cuts = [];
    for (let end = this.#tokens.length; end; end = best[end].first) cuts.push([best[end].first, end]);
    return cuts.reverse();
  }

  /** @param {number} first @param {number} end */
  lines(first, end) {
    const lineEnd = this.#lineEnd(first);
    let [cut, least] = [end, Infinity];
    for (let at = first + 1; end > lineEnd && at <= lineEnd; at++) {
      const cost = this.#breakCosts[at] + Math.abs(this.width(first, at) - this.width(at, end)) / 10;
      if (this.#lineEnd(at) >= end && cost < least) [cut, least] = [at, cost];
    }
    const lines = [this.#tokens.slice(first, cut), this.#tokens.slice(cut, end)].filter((line) => line.length);
    return lines.map((line) => line.map(({ text }) => text).join("").trim());
  }

  /** The furthest that a line from here can reach. @param {number} first */
  #lineEnd(first) {
    const last = Math.min(this.#tokens.length, first + LINE_WIDTH);
    let end = Math.min(first + 1, last);
    while (end < last && this.width(first, end + 1) <= LINE_WIDTH) end++;
    return end;
  }

  /** Each one's end and cost. @param {number} first */
  *#possibleCues(first) {
    const tokens = this.#tokens;
    const { start } = tokens[first];
    const opensSentence = !first || tokens[first - 1].endsSentence;
    const furthest = this.#lineEnd(this.#lineEnd(first));
    let inside = 0;
    for (let end = first + 1; end <= furthest; end++) {
      const last = tokens[end - 1];
      if (end > first + 1) {
        const pause = last.start - tokens[end - 2].end;
        if (last.end - start > LONGEST_SECONDS || pause > LONGEST_PAUSE) return;
        inside += 3 * Number(tokens[end - 2].endsSentence) + 4 * Math.max(pause - 0.5, 0);
      }
      const hurry = 20 * Math.max(SHORTEST_SECONDS - Math.max(this.startOf(end) - start, 0), 0);
      const isWhole = opensSentence && last.endsSentence;
      const stub = isWhole ? 0 : 4 * (1 - this.width(first, end) / (2 * LINE_WIDTH)) ** 2;
      yield [end, 1 + inside + hurry + stub + this.#breakCosts[end]];
    }
  }
}

/** @param {Token} before @param {Token} after */
function breakCost(before, after) {
  if (before.endsSentence) return 0;
  if (CLAUSE_END.test(before.text)) return 0.5;
  if (UNSPACED.test([...before.text].pop() + [...after.text][0])) return 3;
  if (!after.text.startsWith(" ")) return 1000; // Inside a long word.
  // A short word is often an article or a preposition, and belongs with the next.
  return [...before.text.trim()].length <= 3 ? 5 : 3;
}

/** @param {string} text */
function sizeOf(text) {
  return [...text.replace(/\s/g, "")].length;
}

/** In Latin letters. @param {string} text */
function widthOf(text) {
  const letters = [...text.replace(/[\p{Mn}\p{Cf}]/gu, "")];
  return letters.length + letters.filter((letter) => WIDE.test(letter)).length;
}

/** @param {number} seconds */
function clock(seconds) {
  const ms = Math.round(seconds * 1000);
  return String(Math.floor(ms / 3_600_000)).padStart(2, "0") + new Date(ms).toISOString().slice(13, 23);
}
