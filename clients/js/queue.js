/**
 * Holds events from their arrival until a loop takes them.
 * @template T
 */
export class EventQueue {
  /** @type {T[]} */
  #events = [];
  /** @type {(() => void)[]} */
  #waiting = [];
  #ended = false;
  /** @type {Error | undefined} */
  #failure;

  /** @param {T} event */
  push(event) {
    this.#events.push(event);
    this.#wake();
  }

  /** @param {Error} [failure] Thrown after the events that came before it. */
  end(failure) {
    this.#ended = true;
    this.#failure = failure;
    this.#wake();
  }

  /** End now: not even the events that have arrived are given. */
  abandon() {
    this.#events = [];
    this.end();
  }

  /** @returns {AsyncGenerator<T, void, void>} */
  async *[Symbol.asyncIterator]() {
    while (this.#events.length || !this.#ended) {
      if (this.#events.length) yield /** @type {T} */ (this.#events.shift());
      else await new Promise((resolve) => this.#waiting.push(() => resolve(undefined)));
    }
    if (this.#failure) throw this.#failure;
  }

  #wake() {
    for (const resolve of this.#waiting.splice(0)) resolve();
  }
}
