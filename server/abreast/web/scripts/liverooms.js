/** @import { LiveChannel } from "../client/types.js" */
import { byId, element, offerCopy, setText } from "./dom.js";
import { languageName } from "./languages.js";
import { acrossReloads } from "./memory.js";
import { serverUrl } from "./server.js";

const SPEAKING_SECONDS = 20;
/** The server lists a dropped room for a minute. A page that slept for nearly as long may have missed that. */
const LONGEST_SLEEP_MS = 50_000;

/**
 * @typedef {object} Room
 * @property {LiveChannel} channel As it was last listed.
 * @property {string} [fault] How it lost its speaker.
 * @property {boolean} [isDismissed]
 */

/** The operator's list of channels. One that ended properly goes, and one that dropped stays until it is dismissed. */
export class LiveRooms {
  /** @type {Map<string, Room>} */
  #rooms = new Map(acrossReloads("dropped-rooms", () => this.#dropped()));
  /** @type {Map<string, HTMLTableRowElement>} Rows stay, so that a refresh takes no focus or selection. */
  #rows = new Map();
  /** When the last listing came, or 0 if the server has failed to answer since. */
  #listedAt = 0;

  /** @param {LiveChannel[]} channels */
  show(channels) {
    const now = new Date();
    const time = now.toLocaleTimeString(undefined, { timeStyle: "short" });
    const hasWatched = Number(now) - this.#listedAt < LONGEST_SLEEP_MS;
    this.#listedAt = Number(now);
    for (const [name, room] of this.#rooms) {
      if (channels.some((each) => each.name === name)) continue;
      if (room.isDismissed || (hasWatched && !room.fault)) this.#rooms.delete(name);
      room.fault ??= `Gone by ${time}, while this page was out of touch`;
      room.channel = { ...room.channel, viewers: NaN, latency_ms: null };
    }
    for (const channel of channels) {
      const { fault = `Dropped at ${time}`, isDismissed } = this.#rooms.get(channel.name) ?? {};
      this.#rooms.set(channel.name, channel.live ? { channel } : { channel, fault, isDismissed });
    }
    this.#render();
  }

  /** The server does not answer, so nothing is known of any room. */
  loseTouch() {
    this.#listedAt = 0;
    this.#render();
  }

  /** Without their tokens, since they are stored. @returns {[string, Room][]} */
  #dropped() {
    return [...this.#rooms]
      .filter(([, room]) => room.fault)
      .map(([name, room]) => [name, { ...room, channel: { ...room.channel, viewer_token: null } }]);
  }

  #render() {
    const shown = [...this.#rooms.values()].filter((room) => !room.isDismissed);
    for (const [name, row] of this.#rows) {
      if (!shown.some(({ channel }) => channel.name === name) && this.#rows.delete(name)) row.remove();
    }
    for (const room of shown) this.#fill(this.#rows.get(room.channel.name) ?? this.#addRow(room), room);
    byId("channels").hidden = !shown.length;
    byId("no-channels").hidden = shown.length > 0;
    const dropped = shown.filter((room) => room.fault).map(({ channel }) => channel.name);
    setText(byId("dropped"), dropped.length ? `Lost its speaker: ${dropped.join(", ")}.` : "");
    document.title = `${dropped.length ? `(${dropped.length} dropped) ` : ""}Rooms · Abreast`;
  }

  /** @param {HTMLTableRowElement} row @param {Room} room */
  #fill(row, { channel, fault }) {
    const { name, source, languages, speakers, viewers, latency_ms, viewer_token: token } = channel;
    const spoken = source === "auto" ? "Several" : languageName(source);
    [
      fault ?? (this.#listedAt ? activityOf(channel) : "Not known"),
      speakers.join(", ") || "–",
      `${spoken} → ${languages.map((code) => languageName(code)).join(", ")}`,
      Number.isFinite(viewers) ? String(viewers) : "–",
      latency_ms === null ? "–" : `${Math.round(latency_ms)} ms`,
    ].forEach((text, column) => setText(row.cells[column + 1], text));
    row.classList.toggle("dropped", Boolean(fault));
    // Each sitting has its own token.
    const [watchLink, overlayLink] = row.querySelectorAll("a");
    watchLink.href = serverUrl(`watch/${name}`, { token });
    overlayLink.href = serverUrl(`overlay/${name}`, { language: languages[0], token });
  }

  /** @param {Room} room */
  #addRow({ channel: { name } }) {
    const links = ["Viewers", "Overlay"].map((label) => {
      const link = element("a", { target: "_blank" }, label);
      const copy = element("button", { title: `Copy the link: ${label}` }, "Copy");
      offerCopy(copy, link);
      return element("span", {}, link, copy);
    });
    const dismiss = element("button", { className: "dismiss" }, "Dismiss");
    dismiss.addEventListener("click", () => {
      Object.assign(this.#rooms.get(name) ?? {}, { isDismissed: true });
      this.#render();
    });
    const cells = Array.from({ length: 5 }, () => element("td"));
    const actions = element("td", {}, element("div", { className: "actions" }, ...links, dismiss));
    const row = element("tr", {}, element("th", { scope: "row" }, name), ...cells, actions);
    this.#rows.set(name, row);
    return byId("channel-rows").appendChild(row);
  }
}

/** @param {LiveChannel} channel */
function activityOf({ recorded, spoke_at }) {
  const isSpeaking = Date.now() / 1000 - (spoke_at ?? 0) < SPEAKING_SECONDS;
  return (isSpeaking ? "Speaking" : "Quiet") + (recorded ? ", recorded" : "");
}
