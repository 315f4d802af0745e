/** Following the channel that the page's address names, for the viewer's page and the overlay alike. */

/** @import { ChannelClear, ChannelCorrection, ChannelDelta, ChannelEvent } from "../client/types.js" */
/** @import { ChannelPlace, ChannelSegment, ChannelStatus } from "../client/types.js" */
/** @import { Caption } from "./captions.js" */
import { AbreastError } from "../client/abreast.js";
import { randomName } from "./memory.js";
import { connect, serverUrl } from "./server.js";

export const channel = (location.pathname.split("/").at(-1) ?? "").toLowerCase();
/** A link may have picked up the full stop of the sentence that it stood in. */
export const query = new URLSearchParams(location.search.replace(/[.,;:!)]+$/, ""));

const RETRY_SECONDS = 2;
/** These need another address. Anything else may pass, and is waited out. */
const REFUSALS = ["unauthorized", "forbidden", "sitting_over", "unsupported_language", "invalid_option"];

let token = query.get("token") ?? undefined;
let client = connect({ token });

/** It is new each time, or a browser would play what it has kept of the last. @param {string} language */
export function audioUrl(language) {
  return serverUrl(`v1/channels/${channel}/audio`, { language, token, nonce: randomName() });
}

/**
 * Recorded segments. One that was not recorded in this language comes as it was said, and is marked so.
 * @param {ChannelPlace} place
 */
export async function fetchEarlier(place) {
  const { segments, more } = await client.earlier(channel, place);
  for (const each of segments) {
    if (each.language !== place.language) Object.assign(each, { text: "", warnings: ["untranslated"] });
  }
  return { segments, more };
}

/** In place of the link's token. It stays in memory. @param {string} apiKey */
export function useKey(apiKey) {
  client = connect({ apiKey });
  // An <audio> element sends no headers. If the key is wrong, following the channel says so.
  client.token({ role: "viewer", channel }).then((issued) => (token = issued), () => {});
}

/**
 * @typedef {object} Screen
 * @property {(state: "live" | "waiting" | "reconnecting") => void} connection
 * @property {(refusal: AbreastError) => void} refused Nothing more will come.
 * @property {(status: ChannelStatus) => void} described
 * @property {() => void} caughtUp The history has been given, and what follows is live.
 * @property {boolean} [showsRecording] Whether the recorded talk stands in for a history that is empty.
 * @property {() => void} [missed] Segments came before the next one that the server no longer has.
 * @property {(captions: Caption[]) => void} progressed With all that are unfinished.
 * @property {(caption: Caption) => void} finished
 * @property {(caption: Caption) => void} [brokeOff] The rest of this unfinished one will not come.
 * @property {(caption: Caption) => void} corrected
 * @property {(caption: Caption) => void} [reworded] By a second look. Otherwise that counts as corrected.
 * @property {(isGone: (key: string) => boolean) => void} cleared
 * @property {() => void} restarted Another sitting has begun.
 */

/**
 * @param {string | undefined} language By default, the speaker's choice.
 * @param {Screen} screen @param {AbortSignal} [signal]
 */
export async function watch(language, screen, signal) {
  const feed = new CaptionFeed(screen);
  while (!signal?.aborted) {
    try {
      const viewer = await client.follow(channel, { language, markCaughtUp: true });
      if (signal?.aborted) return viewer.close();
      signal?.addEventListener("abort", () => viewer.close());
      for await (const event of viewer) {
        feed.take(event);
        if (!screen.showsRecording || !language || !feed.lacksRecording) continue;
        const segments = await recordedEnd(language);
        if (!signal?.aborted) feed.recall(segments);
      }
    } catch (error) {
      if (!(error instanceof AbreastError)) throw error;
      if (signal?.aborted) return;
      if (REFUSALS.includes(error.code)) return screen.refused(error);
      feed.take({ type: "connection", state: "reconnecting", cause: error });
      const seconds = error.retryAfter + RETRY_SECONDS * (0.5 + Math.random() / 2);
      await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
    }
  }
}

/** If it cannot be had, the next segment leaves a gap from which to try again. @param {string} language */
async function recordedEnd(language) {
  try {
    return (await fetchEarlier({ language })).segments;
  } catch (error) {
    if (!(error instanceof AbreastError)) throw error;
    return [];
  }
}

/** @param {Omit<ChannelSegment, "type">} segment @returns {Caption} */
export function captionOf({ talk, segment, speaker, source, source_language = "", language, text, warnings }) {
  const sides = { source: { language: source_language, text: source }, target: { language, text } };
  return { key: `${talk}/${segment}`, speaker, warnings, ...sides };
}

/** Turns a channel's events into changes to a screen. */
class CaptionFeed {
  #screen;
  /** @type {Partial<ChannelStatus>} */
  #status = {};
  /** @type {string | undefined} */
  #sitting;
  /** @type {Map<string, Caption>} Each talk's unfinished caption. */
  #open = new Map();
  /** @type {Map<string, number>} Each talk's last segment that was shown or cleared. */
  #reached = new Map();
  /** @type {Set<string>} The keys of withdrawn segments, which the history leaves out. */
  #withdrawn = new Set();
  #hasShown = false;
  /** Whether this connection has brought a segment, or the recording has been asked for one. */
  #hasHistory = false;
  #isCaughtUp = false;

  /** @param {Screen} screen */
  constructor(screen) {
    this.#screen = screen;
  }

  /** A server that has restarted has the recording, but no history, not even of what this page has missed. */
  get lacksRecording() {
    return Boolean(this.#status.recorded) && this.#isCaughtUp && !this.#hasHistory;
  }

  /** @param {Omit<ChannelSegment, "type">[]} segments */
  recall(segments) {
    this.#hasHistory = true;
    for (const segment of segments) this.#show({ ...segment, type: "segment" });
  }

  /** @param {ChannelEvent} event */
  take(event) {
    if (event.type === "connection") {
      this.#isCaughtUp = this.#hasHistory = false;
      if (event.state === "reconnecting") this.#screen.connection("reconnecting");
    } else if (event.type === "channel") {
      this.#describe(event);
    } else if (event.type === "caught_up") {
      this.#isCaughtUp = true;
      this.#screen.caughtUp();
    } else if (event.type === "correction") {
      this.#correct(event);
    } else if (event.type === "clear") {
      this.#clear(event);
    } else {
      this.#show(event);
    }
  }

  /** @param {ChannelStatus} status */
  #describe(status) {
    if (status.sitting && status.sitting !== this.#sitting) {
      this.#sitting = status.sitting;
      this.#open.clear();
      this.#reached.clear();
      this.#withdrawn.clear();
      this.#hasShown = this.#hasHistory = false;
      this.#screen.restarted();
    }
    this.#status = status;
    this.#screen.connection(status.live ? "live" : "waiting");
    this.#screen.described(status);
  }

  /** @param {ChannelCorrection} correction */
  #correct(correction) {
    const caption = this.#captionOf(correction);
    const { key = "" } = caption;
    if (correction.source) this.#withdrawn.delete(key);
    else this.#withdrawn.add(key);
    // The segment may have ended while this page was offline.
    const open = this.#open.get(correction.talk);
    if (open?.key === key) this.#show({ ...correction, type: "segment", speaker: open.speaker });
    if (correction.second_look && this.#screen.reworded) this.#screen.reworded(caption);
    else this.#screen.corrected(caption);
  }

  /** @param {ChannelClear} clear */
  #clear({ talk, before }) {
    /** @param {string} key */
    const isGone = (key) => key.startsWith(`${talk}/`) && Number(key.split("/")[1]) < before;
    if (isGone(this.#open.get(talk)?.key ?? "")) this.#open.delete(talk);
    this.#reached.set(talk, Math.max(this.#reached.get(talk) ?? -1, before - 1));
    this.#screen.cleared(isGone);
  }

  /** @param {ChannelDelta | ChannelSegment | ChannelCorrection} event */
  #captionOf(event) {
    return captionOf({ source: "", source_language: this.#status.source ?? "", ...event });
  }

  /** Whether segments after `last` are missing before this one. @param {ChannelDelta | ChannelSegment} event */
  #followsGap({ talk, segment }, last = -1) {
    let before = segment - 1;
    while (this.#withdrawn.has(`${talk}/${before}`)) before--;
    return before > last;
  }

  /** @param {ChannelDelta | ChannelSegment} event */
  #show(event) {
    const caption = this.#captionOf(event);
    const last = this.#reached.get(event.talk);
    if (event.segment <= (last ?? -1) && this.#open.get(event.talk)?.key !== caption.key) {
      // A speaker that resumes may say a segment again, in other words.
      if (event.type === "segment") this.#screen.corrected(caption);
      return;
    }
    for (const [talk, each] of this.#open) {
      // Its speaker left in the middle of it, or its end is no longer in the history.
      const isSpeaking = talk !== event.talk && this.#status.speakers?.includes(each.speaker ?? "");
      if (each.key === caption.key || isSpeaking) continue;
      this.#open.delete(talk);
      this.#screen.brokeOff?.({ ...each, warnings: ["too_short"] });
    }
    // Where a shared channel's history starts, one mark stands for all of its speakers.
    const isMarked = last === undefined && event.speaker && this.#hasShown;
    if (this.#followsGap(event, last) && !isMarked) this.#screen.missed?.();
    this.#reached.set(event.talk, event.segment);
    this.#hasShown = this.#hasHistory = true;
    if (event.type === "delta") {
      const before = event.index ? this.#open.get(event.talk)?.target.text : "";
      caption.target.text = (before ?? "") + event.text;
      this.#open.set(event.talk, caption);
    } else {
      this.#open.delete(event.talk);
      this.#screen.finished(caption);
    }
    this.#screen.progressed([...this.#open.values()]);
  }
}
