/** @import { AbreastError } from "../client/abreast.js" */
/** @import { Ready } from "../client/types.js" */
/** @import { Speech } from "./speech.js" */
import { byId, element, offerCopy, setText } from "./dom.js";
import { languageName } from "./languages.js";
import { acrossReloads, randomName } from "./memory.js";
import { reasonOf } from "./notices.js";
import { isCopy } from "./tab.js";
import { qrUrl, serverUrl } from "./server.js";
import { showProblem } from "./status.js";

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;
const BUTTON_LABELS = { off: "Publish", starting: "Cancel", on: "Stop publishing" };
const RECORDING_LABELS = { on: ", recording", delayed: ", recording delayed", failed: ", recording failed" };

/** The dialog that opens a channel, and gives the links to it. */
export class Publishing {
  #name = byId("channel", HTMLInputElement);
  #record = byId("record", HTMLInputElement);
  #shared = byId("shared", HTMLInputElement);
  #speaker = byId("speaker", HTMLInputElement);
  #choices = byId("channel-languages");
  #button = byId("publish");
  /** @type {keyof typeof BUTTON_LABELS} It is on only once the server has said so. */
  #state = "off";
  /** @type {Map<string, boolean>} The languages that the speaker has ticked or unticked. */
  #chosen = new Map();
  /** @type {{ channel: string, token: string } | undefined} */
  #standing = acrossReloads("standing", () => this.#standing);
  #standingToken;

  /**
   * @param {() => void} changing The settings are still the old ones.
   * @param {(isTakeover: boolean) => void} changed
   * @param {(channel: string) => Promise<string | undefined>} standingToken
   */
  constructor(changing, changed, standingToken) {
    this.#standingToken = standingToken;
    const earlier = acrossReloads("channel", () => ({
      name: this.#name.value,
      chosen: [...this.#chosen],
      record: this.#record.checked,
      shared: this.#shared.checked,
      speaker: this.#speaker.value,
      isOn: this.#state !== "off",
    }));
    // On a server without keys, the name is all that keeps strangers from watching.
    this.#name.value = earlier?.name ?? `talk-${randomName()}`;
    this.#chosen = new Map(earlier?.chosen);
    this.#record.checked = earlier?.record ?? false;
    this.#shared.checked = earlier?.shared ?? false;
    this.#speaker.value = earlier?.speaker ?? "";
    const showSharing = () => (byId("speaker-choice").hidden = !(this.#speaker.required = this.#shared.checked));
    this.#shared.addEventListener("change", showSharing);
    showSharing();
    this.#turn(earlier?.isOn && !isCopy ? "starting" : "off");
    byId("copied").hidden = !(earlier?.isOn && isCopy);
    setText(byId("copied-channel"), this.#name.value);
    byId("take-over").addEventListener("click", () => {
      changing();
      this.#name.value = earlier?.name ?? "";
      this.#turn("starting");
      changed(true);
    });

    byId("loopback-note").hidden = !LOOPBACK.test(location.hostname);
    byId("share").addEventListener("click", () => byId("share-dialog", HTMLDialogElement).showModal());
    // The second click of a double click would undo the first.
    this.#button.addEventListener("click", (event) => event.detail > 1 && event.preventDefault());
    byId("publish-form").addEventListener("submit", (event) => {
      event.preventDefault();
      changing();
      this.#turn(this.#state === "off" ? "starting" : "off");
      changed(false);
    });
    for (const page of ["watch", "standing", "overlay"]) offerCopy(byId(`copy-${page}-link`), byId(`${page}-link`));
  }

  /** @param {string} target */
  streamOptions(target) {
    if (this.#state === "off") return {};
    const ticked = [...this.#choices.querySelectorAll("input")].filter((box) => box.checked);
    const languages = ticked.map((box) => box.value).filter((language) => language !== target);
    const sharing = this.#shared.checked ? { shared: true, speaker: this.#speaker.value } : {};
    return { channel: this.#name.value, languages, record: this.#record.checked || undefined, ...sharing };
  }

  /**
   * @param {string[]} languages @param {string} target It is always published.
   * @param {string[]} usual They start ticked. Each other language would have its own model fetched.
   */
  offer(languages, target, usual) {
    const choices = [...new Set([target, ...usual, ...languages])].map((value) => {
      const checked = value === target || (this.#chosen.get(value) ?? usual.includes(value));
      const box = element("input", { type: "checkbox", value, checked, disabled: value === target });
      box.addEventListener("change", () => this.#chosen.set(value, box.checked));
      return element("label", { className: "tick" }, box, languageName(value));
    });
    this.#choices.replaceChildren(...choices);
  }

  /** @param {Ready} ready */
  opened({ channel }) {
    if (!channel || this.#state === "off") return;
    const { name, languages, viewer_token: token } = channel;
    // A language that viewers or an overlay may be showing stays, whatever the speaker reads next.
    for (const language of languages) this.#chosen.set(language, true);
    for (const [page, query] of Object.entries({
      watch: { token },
      overlay: { language: languages[0], token },
    })) {
      showLink(`${page}-link`, serverUrl(`${page}/${name}`, query));
    }
    for (const id of ["qr", "stage-qr"]) byId(id, HTMLImageElement).src = qrUrl(name, token);
    this.#turn("on");
    // Without keys, the viewer link has no token, and so is a standing one.
    byId("link-note").hidden = !token;
    if (token) void this.#offerStandingLink(name);
  }

  /** @param {Speech["recording"]} recording */
  showRecording(recording) {
    const { state = "on", problem = "", isOver = true } = recording ?? {};
    setText(byId("on-air-recording"), isOver ? "" : RECORDING_LABELS[state]);
    byId("record-note").hidden = isOver;
    const ending = state === "failed" ? "is incomplete" : "was not all stored yet when it stopped";
    showProblem(problem && isOver ? `The last recording ${ending}: ${problem}` : problem, "recording-problem");
  }

  /** @param {AbreastError} cause */
  delayed(cause) {
    if (this.#state === "off") return;
    this.#turn("starting");
    showProblem(`Not published yet: ${reasonOf(cause)}. The page keeps trying.`, "publish-problem");
  }

  /** @param {AbreastError} error */
  failed(error) {
    const channel = `the channel “${this.#name.value}”`;
    const busy =
      this.#state === "on"
        ? `Someone else, or another tab, has taken over ${channel}`
        : `Someone else is using ${channel}. Wait until they have finished, or choose another name`;
    const reasons = { channel_busy: busy, sitting_over: `This meeting is over, and another has begun on ${channel}` };
    const problem = `Not on air. ${Reflect.get(reasons, error.code) ?? `The server says: ${reasonOf(error)}`}.`;
    this.#turn("off");
    showProblem(problem, "publish-problem");
    showProblem(problem, "off-air");
  }

  /** @param {string} channel */
  async #offerStandingLink(channel) {
    if (this.#standing?.channel !== channel) {
      byId("standing").hidden = true;
      const token = await this.#standingToken(channel).catch(() => undefined); // The next stream asks again.
      if (!token) return;
      this.#standing = { channel, token };
    }
    showLink("standing-link", serverUrl(`watch/${channel}`, { token: this.#standing.token }));
    byId("standing").hidden = false;
  }

  /** @param {keyof typeof BUTTON_LABELS} state */
  #turn(state) {
    this.#state = state;
    byId("channel-settings", HTMLFieldSetElement).disabled = state !== "off";
    this.#button.textContent = BUTTON_LABELS[state];
    this.#button.classList.toggle("primary", state === "off");
    byId("links").hidden = byId("invitation").hidden = byId("on-air").hidden = state !== "on";
    setText(byId("on-air-channel"), this.#name.value);
    byId("copied").hidden = true;
    for (const place of ["publish-problem", "off-air"]) showProblem("", place);
  }
}

/** @param {string} id @param {string} address */
function showLink(id, address) {
  Object.assign(byId(id), { href: address, textContent: address });
}
