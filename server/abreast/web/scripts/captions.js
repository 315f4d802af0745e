import { byId, element, keepLast, setText } from "./dom.js";
import { doubtAbout, isDoubtful, isFromWeakModel, isUntranslated, shownSide } from "./doubts.js";
import { ownName, writtenIn } from "./languages.js";
import { ReadingPlace } from "./place.js";
import { holdHeight, markNewWords } from "./rewording.js";

const ROWS_KEPT = 200;
const ROWS_KEPT_WHILE_READING = 5000;
const ANNOUNCED_AT_ONCE = 3;
const ANNOUNCE_DELAY_MS = 300;

/**
 * @typedef {object} Side One language of a segment.
 * @property {string} language
 * @property {string} text
 * @property {string} [draft] What may still change.
 * @property {number[][]} [unsure] Where in the text the words start and end that the recognizer doubts.
 *
 * @typedef {object} Caption
 * @property {string} [key] Names its segment, as TALK/NUMBER.
 * @property {string} [speaker]
 * @property {boolean} [isOwn] Whether its reader said it.
 * @property {Side} source
 * @property {Side} target
 * @property {string[]} [warnings] Signs that the target is no translation. If it is empty too, the source is shown.
 */

/** The latest segments, a row each. A screen reader hears whole sentences, from a region of their own. */
export class Captions {
  #view;
  #rows;
  #place;
  #announcer;
  /** @type {HTMLElement[]} */
  #openRows = [];
  /** @type {Caption[]} */
  #unannounced = [];
  /** @type {string[]} The languages that the columns are headed with, if they have headings. */
  #headings = [];

  #edit;
  #gapAbove;

  /**
   * @param {object} hooks
   * @param {(key: string) => void} [hooks.edit] If it is given, finished rows have a button for it.
   * @param {() => HTMLElement | undefined} [hooks.gapAbove] What stands in for rows that were let go.
   * @param {string} [hooks.prefix] That of its elements' ids, where a page has several.
   */
  constructor({ edit, gapAbove, prefix = "" } = {}) {
    this.#view = byId(`${prefix}captions`);
    this.#rows = byId(`${prefix}rows`);
    this.#place = new ReadingPlace(this.#view, this.#rows);
    this.#announcer = byId(`${prefix}announcer`);
    this.#edit = edit;
    this.#gapAbove = gapAbove;
    this.#rows.addEventListener("keydown", moveBetweenButtons);
    const button = byId(`${prefix}to-live`);
    this.#view.addEventListener("scroll", () => (button.hidden = !this.#place.isScrolledBack));
    button.addEventListener("click", () => {
      this.#view.scrollTop = 0;
      this.#view.focus();
    });
  }

  /** Show the unfinished segments as they now stand. @param {Caption[]} captions */
  update(...captions) {
    const shown = captions.filter(hasText);
    this.#keepingPlace(() => {
      for (const row of this.#openRows.splice(shown.length)) row.remove();
      shown.forEach((caption, index) =>
        this.#fill((this.#openRows[index] ??= this.#addRow("open")), caption),
      );
    });
  }

  /** It takes the place of the first unfinished one. @param {Caption} caption */
  finish(caption) {
    this.#keepingPlace(() => {
      const row = this.#openRows.shift() ?? this.#addRow("");
      if (hasText(caption)) this.#complete(row, caption);
      else row.remove();
    });
    if (caption.isOwn) return;
    if (this.#unannounced.push(caption) === 1) setTimeout(() => this.#announce(), ANNOUNCE_DELAY_MS);
  }

  /** Show finished segments without announcing them again. @param {Caption[]} captions */
  restore(captions) {
    for (const caption of captions.slice(-ROWS_KEPT)) this.#complete(this.#addRow(""), caption);
  }

  /** Change the finished row that has its key. With no text, the row goes. @param {Caption} caption */
  correct(caption) {
    const row = this.#rowOf(caption);
    this.#keepingPlace(() => row && (hasText(caption) ? this.#fill(row, caption) : row.remove()));
    if (row && !hasText(caption)) this.#forgetAnnouncements((key) => key === caption.key);
  }

  /** A second look's wording. A sentence that has been read out is not read again. @param {Caption} caption */
  reword(caption) {
    this.#unannounced = this.#unannounced.map((each) => (each.key === caption.key ? caption : each));
    const row = this.#rowOf(caption);
    const target = row?.children[1];
    if (!row || !(target instanceof HTMLElement)) return;
    const before = target.textContent ?? "";
    if (before === caption.target.text) return; // It may come again after a resume.
    this.#keepingPlace(() => {
      holdHeight(target);
      this.#fill(row, caption);
      markNewWords(target.children[0], before);
    });
  }

  /** Take rows away, and the gaps that lead up to them. @param {(key: string) => boolean} isGone */
  remove(isGone) {
    this.#keepingPlace(() => {
      const gone = [...this.#rows.children].filter((row) => isGone(row.getAttribute("data-key") ?? ""));
      for (const row of gone) {
        if (row.previousElementSibling?.matches(".gap:not(:first-child)")) row.previousElementSibling.remove();
        row.remove();
      }
      this.#openRows = this.#openRows.filter((row) => row.isConnected);
      // The first gap may stand for other speakers' segments too.
      if (!this.#rows.querySelector("[data-key]")) this.clear();
    });
    this.#forgetAnnouncements(isGone);
  }

  /** Say that segments are missing here. @param {HTMLElement} gap */
  markGap(gap) {
    this.#keepingPlace(() => this.#rows.append(gap));
  }

  /** @param {HTMLElement} gap */
  keyAfter(gap) {
    return gap.nextElementSibling?.getAttribute("data-key");
  }

  /** @param {HTMLElement} gap @param {Caption[]} captions Those just before its end. @param {boolean} hasMore */
  fillGap(gap, captions, hasMore) {
    const missing = captions.filter((caption) => !this.#rowOf(caption));
    for (const caption of captions) this.correct(caption); // The last row before the gap may have broken off.
    this.#place.keep(() => {
      for (const caption of [...missing].reverse()) {
        const row = this.#addRow("");
        this.#complete(row, caption);
        gap.after(row);
      }
      if (!hasMore || missing.length < captions.length) gap.remove();
    });
  }

  /** A row in other languages than these is labelled with its own. @param {string[]} languages */
  setHeadings(...languages) {
    this.#headings = languages;
    for (const row of this.#rows.children) this.#label(row);
  }

  clear() {
    this.#rows.replaceChildren();
    this.#openRows = [];
    this.#forgetAnnouncements(() => true);
  }

  /** Make a change, and let the oldest rows go. @param {() => void} change */
  #keepingPlace(change) {
    const most = this.#place.isScrolledBack ? ROWS_KEPT_WHILE_READING : ROWS_KEPT;
    this.#place.keep(() => {
      change();
      if (this.#rows.childElementCount <= most) return;
      const gap = this.#gapAbove?.();
      keepLast(this.#rows, gap ? most - 1 : most);
      if (gap) this.#rows.prepend(gap);
    });
  }

  /**
   * Words that were taken back must not stay where a screen reader finds them.
   * @param {(key: string) => boolean} isGone
   */
  #forgetAnnouncements(isGone) {
    this.#unannounced = this.#unannounced.filter(({ key = "" }) => !isGone(key));
    this.#announcer.replaceChildren();
  }

  /** @param {string} className */
  #addRow(className) {
    const doubt = element("p", { className: "doubt", lang: "en", translate: true });
    return this.#rows.appendChild(element("li", { className }, cell("source"), cell("target"), doubt));
  }

  /** @param {Caption} caption */
  #rowOf({ key = "" }) {
    return this.#rows.querySelector(`li:not(.open)[data-key="${CSS.escape(key)}"]`);
  }

  /** Only the last row's button is reached by Tab. @param {Element} row @param {Caption} caption */
  #complete(row, caption) {
    row.classList.remove("open");
    this.#fill(row, caption);
    if (!this.#edit) return;
    this.#rows.querySelector('.edit:not([tabindex="-1"])')?.setAttribute("tabindex", "-1");
    const button = row.appendChild(element("button", { className: "edit" }, "Edit"));
    button.addEventListener("click", () => this.#edit?.(caption.key ?? ""));
  }

  /** @param {Element} row @param {Caption} caption */
  #fill(row, caption) {
    const { key = "", speaker, source } = caption;
    row.setAttribute("data-key", key);
    if (speaker) row.children[1].setAttribute("data-speaker", speaker);
    [source, shownSide(caption)].forEach(({ language, text, draft = "", unsure }, column) => {
      const cell = Object.assign(row.children[column], writtenIn(language));
      markUnsure(cell.children[0], text, unsure);
      setText(cell.children[1], draft);
    });
    setText(row.children[2], doubtAbout(caption));
    row.classList.toggle("doubtful", isDoubtful(caption));
    row.classList.toggle("unheard", Boolean(caption.warnings?.includes("unheard")));
    row.classList.toggle("own", Boolean(caption.isOwn));
    row.classList.toggle("weak", isFromWeakModel(caption));
    row.classList.toggle("untranslated", isUntranslated(caption));
    this.#label(row);
  }

  /** @param {Element} row */
  #label(row) {
    this.#headings.forEach((heading, column) => {
      const cell = /** @type {HTMLElement} */ (row.children[column]);
      if (cell.lang && cell.lang !== heading) cell.dataset.label = ownName(cell.lang);
      else delete cell.dataset.label;
    });
  }

  /** Of a burst, such as a channel's history, only the end is read out. */
  #announce() {
    const latest = this.#unannounced.splice(0).slice(-ANNOUNCED_AT_ONCE);
    this.#announcer.append(...latest.map(announcement));
    keepLast(this.#announcer, ANNOUNCED_AT_ONCE);
  }
}

/** @param {Element} node @param {string} text @param {number[][]} unsure */
function markUnsure(node, text, unsure = []) {
  if (node.textContent === text && node.childElementCount === unsure.length) return;
  const cuts = [0, ...unsure.flat(), text.length];
  const parts = cuts.slice(1).map((end, index) => text.slice(cuts[index], end));
  const marked = { className: "unsure", title: "The recognizer is not sure of this word." };
  node.replaceChildren(...parts.map((part, index) => (index % 2 ? element("span", marked, part) : part)));
}

/** @param {Caption} caption */
function announcement(caption) {
  const { language, text } = shownSide(caption);
  const doubt = doubtAbout(caption);
  return element("p", writtenIn(language), text, doubt && element("span", { lang: "en" }, ` ${doubt}`));
}

/** @param {KeyboardEvent} event */
function moveBetweenButtons({ key, target }) {
  const row = /** @type {Element} */ (target).closest("li");
  const next = { ArrowUp: row?.previousElementSibling, ArrowDown: row?.nextElementSibling }[key];
  next?.querySelector("button")?.focus();
}

/** @param {Caption} caption */
function hasText({ source, target }) {
  return [source, target].some((side) => side.text || side.draft);
}

/** @param {string} className */
function cell(className) {
  const parts = ["committed", "draft"].map((part) => element("span", { className: part }));
  return element("p", { className }, ...parts);
}
