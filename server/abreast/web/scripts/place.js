/** A reader who has scrolled back less than this is still following. */
const SLACK_PIXELS = 8;
/** The row that is being read may itself be taken away, so a few more are noted. */
const ROWS_NOTED = 5;

/** Holds the text still for a reader who has scrolled back. Not every browser does so itself. */
export class ReadingPlace {
  #view;
  #rows;
  /** @type {{ row: Element, offset: number }[]} The first rows in view, and how far down it they are. */
  #noted = [];
  #notedSize = "";

  /** @param {HTMLElement} view It scrolls from its end. @param {HTMLElement} rows */
  constructor(view, rows) {
    this.#view = view;
    this.#rows = rows;
    // A change of size can scroll the view too, and must not be taken for the reader's doing.
    const settle = () => (this.#size === this.#notedSize ? this.#note() : this.#restore());
    view.addEventListener("scroll", settle);
    const sizes = new ResizeObserver(settle);
    sizes.observe(view);
    sizes.observe(rows);
  }

  get isScrolledBack() {
    return this.#view.scrollTop < -SLACK_PIXELS;
  }

  /** @param {() => void} change */
  keep(change) {
    if (this.#size !== this.#notedSize) this.#restore();
    this.#note();
    change();
    this.#restore();
  }

  get #size() {
    return [this.#view.clientWidth, this.#view.clientHeight, this.#rows.offsetHeight].join();
  }

  /** @param {Element} row */
  #offsetOf(row) {
    const [own, view] = [row, this.#view].map((each) => each.getBoundingClientRect());
    const isTurnedRound = getComputedStyle(this.#view.parentElement ?? this.#view).rotate === "180deg";
    return isTurnedRound ? view.bottom - own.bottom : own.top - view.top;
  }

  #note() {
    this.#notedSize = this.#size;
    this.#noted = [];
    if (!this.isScrolledBack) return;
    const rows = this.#rows.children;
    let [first, last] = [0, rows.length - 1];
    while (first < last) {
      const middle = Math.floor((first + last) / 2);
      if (this.#offsetOf(rows[middle]) < -SLACK_PIXELS) first = middle + 1;
      else last = middle;
    }
    for (let at = first; at < Math.min(first + ROWS_NOTED, rows.length); at++) {
      // A gap stays above the rows that fill it.
      if (!rows[at].matches(".gap")) this.#noted.push({ row: rows[at], offset: this.#offsetOf(rows[at]) });
    }
  }

  #restore() {
    const place = this.#noted.find(({ row }) => row.isConnected);
    const moved = place ? this.#offsetOf(place.row) - place.offset : 0;
    if (moved) this.#view.scrollTop += moved;
    this.#note();
  }
}
