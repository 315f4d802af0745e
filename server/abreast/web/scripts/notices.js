/** @import { AbreastError } from "../client/abreast.js" */
/** @import { Behind, Loading } from "../client/types.js" */
/** @import { State } from "./status.js" */
import { byId, setText } from "./dom.js";
import { isServerReady, persist } from "./server.js";
import { showProblem, showState } from "./status.js";

const CHECK_MS = 3000;
const UNREACHABLE = "the server cannot be reached";
const RESTARTING = "the server is restarting";
const NO_MODEL = "the server could not get a model that this needs";
const LARGER_STEPS = "No word is lost, but captions come in larger steps.";
const KEEP_GOING = "Keep going: your words will be translated when it is back.";

/** Tells the speaker how things stand with the server. */
export class Notices {
  /** @type {State} */
  #state = "connecting";
  #problem = "";
  #isLocked = false;
  #isDown = false;

  constructor() {
    void this.#watchServer();
  }

  /** For a request that the page cannot start without. @template T @param {() => Promise<T>} request */
  waitFor(request) {
    return persist(request, () => this.connection("reconnecting")).catch((error) => {
      this.failed(error);
      throw error;
    });
  }

  /** @param {State} state @param {AbreastError} [cause] */
  connection(state, cause) {
    this.#show(state, cause ? `${reasonOf(cause)}. ${KEEP_GOING}` : "");
  }

  /** @param {AbreastError} error */
  failed(error) {
    this.#show("failed", reasonOf(error));
  }

  /** The server cannot work with the chosen settings. @param {AbreastError} error */
  blocked(error) {
    const retry = error.retryAfter ? ", or wait while the page tries again" : "";
    this.#show("failed", `${reasonOf(error)}. Your words are kept: choose other languages or settings${retry}.`);
  }

  /** @param {Loading} loading */
  loading({ model, downloaded, size }) {
    this.#show("loading", "");
    setText(byId("loading-text"), `Fetching ${model} for its first use. Keep going: your words will wait.`);
    Object.assign(byId("loaded", HTMLProgressElement), { max: size, value: downloaded });
  }

  /** @param {Behind} behind */
  behind({ seconds }) {
    const problem = `the server is ${Math.ceil(seconds)} s behind you. ${LARGER_STEPS}`;
    if (seconds) this.#show("behind", problem);
    else this.#show("live", "");
  }

  /** Output has come, so a model that the stream was waiting for is there. */
  flowing() {
    if (this.#state === "loading") this.#show("live", "");
  }

  /** @param {boolean} isLocked */
  locked(isLocked) {
    this.#isLocked = isLocked;
    this.#render();
  }

  /** @param {State} state @param {string} problem */
  #show(state, problem) {
    this.#state = state;
    this.#problem = problem;
    this.#isDown = false;
    this.#render();
  }

  #render() {
    showState(this.#isLocked ? "locked" : this.#isDown ? "reconnecting" : this.#state);
    const problem = this.#isDown ? `${UNREACHABLE}. ${KEEP_GOING}` : this.#problem;
    showProblem(this.#isLocked ? "" : problem, "outage");
    byId("loading").hidden = this.#state !== "loading";
  }

  /** While no stream is open, nothing else would notice that the server has gone. */
  async #watchServer() {
    for (;;) {
      await new Promise((resolve) => setTimeout(resolve, CHECK_MS));
      if (this.#state !== "ready" || document.hidden) continue;
      this.#isDown = !(await isServerReady()) && this.#state === "ready";
      this.#render();
    }
  }
}

/** @param {{ code: string, message: string }} cause */
export function reasonOf({ code, message }) {
  if (code === "model_unavailable") return NO_MODEL;
  if (code === "restarting") return RESTARTING;
  return code.startsWith("connection_") ? UNREACHABLE : message;
}
