const TEMPORARY = new Set([
  "connection_failed",
  "connection_lost",
  "not_ready",
  "overloaded",
  "rate_limited",
  "restarting",
  "slow_reader",
  "too_many_streams",
  "unavailable",
]);

/** A refusal or a failure. `code` is the server's, or else one of the client's own. */
export class AbreastError extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message, retryAfter = 0) {
    super(message);
    this.name = "AbreastError";
    this.code = code;
    this.retryAfter = retryAfter;
    this.isTemporary = TEMPORARY.has(code);
  }
}
