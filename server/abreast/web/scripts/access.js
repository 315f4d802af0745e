import { AbreastError } from "../client/abreast.js";
import { byId } from "./dom.js";
import { acrossReloads } from "./memory.js";
import { connect } from "./server.js";
import { showProblem } from "./status.js";

/** The longest that a speaker's token can last. */
const TOKEN_SECONDS = 3600;
/** The longest that a viewer's can. */
const STANDING_SECONDS = 30 * 24 * 3600;
const RENEW_MS = 5 * 60_000;

/**
 * Gets the page its tokens, and asks for a key whenever the server wants one. Streams wait meanwhile, so
 * no word is lost. The key is never stored: a reloaded page goes on with its last token, while that lasts.
 */
export class Access {
  client = connect({ token: () => this.token() });
  #form = byId("key-form");
  #field = byId("key", HTMLInputElement);
  #key = "";
  /** @type {string | undefined} */
  #token = acrossReloads("token", () => this.#token, "");
  /** @type {Promise<string> | undefined} */
  #obtaining;
  #changed;

  /** @param {(isLocked: boolean) => void} changed */
  constructor(changed) {
    this.#changed = changed;
    // If it fails, the next connection finds out why.
    setInterval(() => this.#key && this.#fetchToken().catch(() => {}), RENEW_MS);
  }

  /** One that the server accepts now. */
  token() {
    return (this.#obtaining ??= this.#obtain().finally(() => (this.#obtaining = undefined)));
  }

  /** For every sitting of a channel. Only a key gets one, and a reloaded page has none. @param {string} channel */
  async standingToken(channel) {
    if (!this.#key) return undefined;
    return connect({ apiKey: this.#key }).token({ role: "viewer", channel, seconds: STANDING_SECONDS });
  }

  async #obtain() {
    for (;;) {
      try {
        const token = await this.#fetchToken();
        this.#lock(false);
        return token;
      } catch (error) {
        if (!(error instanceof AbreastError && error.code === "unauthorized")) throw error;
      }
      if (this.#key) showProblem("the server does not accept this API key.");
      this.#lock(true);
      await new Promise((resolve) => (this.#form.onsubmit = (event) => resolve(event.preventDefault())));
      this.#key = this.#field.value.trim();
    }
  }

  async #fetchToken() {
    const kept = this.#key ? undefined : this.#token;
    try {
      return (this.#token = await connect({ apiKey: this.#key, token: kept }).token({
        seconds: TOKEN_SECONDS,
      }));
    } catch (error) {
      // A token cannot get another, but only a valid one is told so.
      if (kept && error instanceof AbreastError && error.code === "forbidden") return kept;
      throw error;
    }
  }

  /** @param {boolean} isLocked */
  #lock(isLocked) {
    if (!isLocked && this.#form.hidden) return;
    this.#form.hidden = !isLocked;
    this.#field.value = "";
    if (!isLocked) showProblem("");
    // In the middle of a talk, the speaker's next words would go into the field.
    else if (document.activeElement === document.body) this.#field.focus();
    this.#changed(isLocked);
  }
}
