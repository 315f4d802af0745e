/** @import { ConnectionChange, Loading } from "./types.js" */
import { AbreastError } from "./errors.js";

const FINAL_CLOSE_CODES = new Set([1000, 1008, 1009, 1011]);
/** A server takes the first to mean that the client has left for good. */
const [LEAVING, COMING_BACK] = [1000, 4000];
const OPENING_MS = 15_000;
const FIRST_DELAY_MS = 50;
const LONGEST_DELAY_MS = 2000;
export const PING = JSON.stringify({ type: "ping" });

/**
 * @typedef {object} Route How to reach one of a server's sockets.
 * @property {string} server Names it in errors, which must not show a token.
 * @property {(again: boolean) => Promise<string>} address
 * @property {new (url: string) => object} WebSocket
 * @property {number} reconnectMs
 * @property {number} heartbeatMs
 * @property {number} bufferSeconds
 *
 * @typedef {object} Conversation What is said over a connection.
 * @property {string} greeting The type of the message with which the server accepts a socket.
 * @property {(again: boolean) => void} [opened] A new socket is open, and has not been accepted yet.
 * @property {(message: Loading) => void} [loading]
 * @property {(message: any, again: boolean) => void} accepted
 * @property {(message: any) => void} received
 * @property {(change: ConnectionChange) => void} changed
 * @property {(error: Error) => void} failed
 */

/** One WebSocket after another, each watched by a heartbeat, for as long as the server can be reached. */
export class Connection {
  #route;
  #conversation;
  /** @type {WebSocket | undefined} */
  #socket;
  /** Aborted when the current socket is given up, so that nothing more is heard from it. */
  #attempt = new AbortController();
  /** @type {"opening" | "connected" | "reconnecting" | "closed"} */
  #state = "opening";
  /** @type {AbreastError | undefined} The last message, if it was an error: it explains a close. */
  #refusal;
  /** @type {object | undefined} A temporary error, until it is known whether the socket closes after it. */
  #heldBack;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  #delayMs = FIRST_DELAY_MS;
  #giveUpAt = 0;

  /** @param {Route} route @param {Conversation} conversation */
  constructor(route, conversation) {
    this.#route = route;
    this.#conversation = conversation;
    this.#giveUpAt = performance.now() + route.reconnectMs;
    void this.#connect();
  }

  get isConnected() {
    return this.#state === "connected";
  }

  /** @param {string | Uint8Array<ArrayBuffer>} frame Dropped if no socket is open. */
  send(frame) {
    if (this.#socket && this.#socket.readyState === this.#socket.OPEN) this.#socket.send(frame);
  }

  close() {
    this.#state = "closed";
    this.#hangUp(LEAVING);
  }

  async #connect() {
    const again = this.#state === "reconnecting";
    const { signal } = (this.#attempt = new AbortController());
    this.#refusal = this.#heldBack = undefined;
    this.#awaitGreeting();
    try {
      const address = await this.#route.address(again);
      if (signal.aborted) return;
      const socket = (this.#socket = /** @type {WebSocket} */ (new this.#route.WebSocket(address)));
      socket.onopen = () => signal.aborted || this.#conversation.opened?.(again);
      socket.onmessage = ({ data }) => signal.aborted || this.#receive(data);
      socket.onclose = ({ code }) => signal.aborted || this.#closed(code);
      // Node's own WebSocket sends no close after a failure to connect.
      socket.onerror = () => signal.aborted || this.#closed(1006);
    } catch (error) {
      if (signal.aborted) return;
      const cause = error instanceof AbreastError ? error : this.#lost(String(error));
      this.#dropped(cause, cause.isTemporary);
    }
  }

  /** @param {string} frame */
  #receive(frame) {
    const message = parse(frame);
    if (!message) return this.#dropped(this.#lost("it does not answer as an Abreast server does"), false);
    this.#refusal =
      message.type === "error" && message.segment === undefined
        ? new AbreastError(message.code, message.message, message.retry_after)
        : undefined;
    if (message.type === "loading") this.#conversation.loading?.(message);
    if (this.isConnected) {
      this.#awaitHeartbeat();
      this.#passOn(message);
    } else if (message.type === this.#conversation.greeting) {
      const again = this.#state === "reconnecting";
      this.#state = "connected";
      this.#awaitHeartbeat();
      if (again) this.#conversation.changed({ type: "connection", state: "connected" });
      this.#conversation.accepted(message, again);
    } else if (message.type === "loading") {
      this.#awaitGreeting();
    }
  }

  /**
   * A temporary error that closes the socket is reported with the close. If any message follows it instead,
   * it refused only one of ours. The ping makes sure that one or the other happens.
   * @param {object} message
   */
  #passOn(message) {
    if (this.#heldBack) this.#conversation.received(this.#heldBack);
    this.#heldBack = this.#refusal?.isTemporary || this.#refusal?.retryAfter ? message : undefined;
    if (this.#heldBack) this.send(PING);
    else this.#conversation.received(message);
  }

  #awaitGreeting() {
    this.#after(OPENING_MS, () => this.#dropped(this.#lost("it does not answer"), true));
  }

  /** Any message is a sign of life: a pong may wait behind much input, but output comes meanwhile. */
  #awaitHeartbeat() {
    const { heartbeatMs } = this.#route;
    this.#after(heartbeatMs, () => {
      this.send(PING);
      this.#after(2 * heartbeatMs, () => this.#dropped(this.#lost("it has gone silent"), true));
    });
  }

  /** @param {number} code */
  #closed(code) {
    const cause = this.#refusal ?? this.#lost(`the socket closed with code ${code}`);
    this.#dropped(cause, !FINAL_CLOSE_CODES.has(code));
  }

  /** @param {AbreastError} cause @param {boolean} mayRetry */
  #dropped(cause, mayRetry) {
    const wasConnected = this.isConnected;
    if (wasConnected) {
      this.#giveUpAt = performance.now() + this.#route.reconnectMs;
      this.#delayMs = FIRST_DELAY_MS;
    }
    // A first connection is tried again only if it met a replica that its balancer had yet to give up.
    const isFirst = this.#state === "opening";
    if (!mayRetry || (isFirst && cause.code !== "restarting")) return this.#fail(cause);
    if (performance.now() >= this.#giveUpAt) {
      return this.#fail(new AbreastError("connection_lost", `gave up reconnecting: ${cause.message}`));
    }
    this.#hangUp(COMING_BACK);
    if (!isFirst) this.#state = "reconnecting";
    if (wasConnected) this.#conversation.changed({ type: "connection", state: "reconnecting", cause });
    // Jitter keeps an audience from all coming back at one moment.
    const jitteredMs = (this.#delayMs * (1 + Math.random())) / 2;
    this.#after(cause.retryAfter * 1000 + jitteredMs, () => this.#connect());
    this.#delayMs = Math.min(2 * this.#delayMs, LONGEST_DELAY_MS);
  }

  /** @param {AbreastError} error */
  #fail(error) {
    this.close();
    this.#conversation.failed(error);
  }

  /** @param {string} reason */
  #lost(reason) {
    return this.isConnected
      ? new AbreastError("connection_lost", `lost the connection to ${this.#route.server}: ${reason}`)
      : new AbreastError("connection_failed", `could not connect to ${this.#route.server}: ${reason}`);
  }

  /** @param {number} code */
  #hangUp(code) {
    clearTimeout(this.#timer);
    this.#attempt.abort();
    this.#socket?.close(code);
    this.#socket = undefined;
  }

  /** @param {number} delayMs @param {() => unknown} action It replaces the one that was waiting. */
  #after(delayMs, action) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(action, delayMs);
  }
}

/** @param {string} frame */
function parse(frame) {
  try {
    const message = JSON.parse(frame);
    return typeof message.type === "string" ? message : undefined;
  } catch {
    return undefined;
  }
}
