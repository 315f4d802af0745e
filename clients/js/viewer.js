/** @import { Route } from "./connection.js" */
/** @import { ChannelEvent } from "./types.js" */
import { Connection, PING } from "./connection.js";
import { EventQueue } from "./queue.js";

/** More than a channel's history can hold, with its corrections and clears. */
const REMEMBERED = 1000;

/** Follows a channel. Each connection brings the recent history again, and only what is new is passed on. */
export class Viewer {
  /** @type {EventQueue<ChannelEvent>} */
  #events = new EventQueue();
  /** @type {Map<string, number | string>} Each segment's last delta's index, or its wording once it is finished. */
  #seen = new Map();
  /** @type {string | undefined} */
  #sitting;
  #connection;
  #isCatchingUp = false;

  /**
   * @param {Route} route @param {(viewer: Viewer) => void} resolve @param {(error: Error) => void} reject
   * @param {boolean} markCaughtUp
   */
  constructor(route, resolve, reject, markCaughtUp) {
    this.#connection = new Connection(route, {
      greeting: "channel",
      accepted: (status) => {
        this.#take(status);
        this.#isCatchingUp = markCaughtUp;
        if (markCaughtUp) this.#connection.send(PING); // Its answer is queued behind the history.
        resolve(this);
      },
      received: (message) => {
        if (message.type === "pong" && this.#isCatchingUp) {
          this.#isCatchingUp = false;
          this.#events.push({ type: "caught_up" });
        }
        this.#take(message);
      },
      changed: (change) => this.#events.push(change),
      failed: (error) => {
        this.#events.end(error);
        reject(error);
      },
    });
  }

  close() {
    this.#connection.close();
    this.#events.abandon();
  }

  [Symbol.asyncIterator]() {
    return this.#events[Symbol.asyncIterator]();
  }

  /** @param {ChannelEvent} message */
  #take(message) {
    if (this.#isNews(message)) this.#events.push(message);
    if (this.#seen.size > REMEMBERED) this.#seen.delete([...this.#seen.keys()][0]);
  }

  /** Notes what it says, too. @param {ChannelEvent} message */
  #isNews(message) {
    if (message.type === "channel") {
      if (message.sitting && message.sitting !== this.#sitting) this.#seen.clear();
      this.#sitting = message.sitting ?? this.#sitting;
      return true;
    }
    if (message.type === "clear") return this.#changes(`clear ${message.talk}`, message.before);
    if (message.type !== "delta" && message.type !== "segment" && message.type !== "correction") return false;
    const key = `${message.talk}/${message.segment}`;
    const seen = this.#seen.get(key) ?? -1;
    const isFinished = typeof seen === "string";
    if (message.type === "delta") return !isFinished && message.index > seen && this.#changes(key, message.index);
    const wording = JSON.stringify([message.source, message.text, message.warnings ?? []]);
    // A correction may name a segment that is yet to come, as part of the history.
    return this.#changes(message.type === "correction" && !isFinished ? `correction ${key}` : key, wording);
  }

  /** @param {string} key @param {number | string} value */
  #changes(key, value) {
    const before = this.#seen.get(key);
    this.#seen.set(key, value);
    return value !== before;
  }
}
