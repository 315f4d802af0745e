/** Following the channel that the page's address names, for the viewer's page and the overlay alike. */

/** @import { ChannelDelta, ChannelSegment, ChannelStatus, Viewer } from "../client/types.js" */
/** @import { Caption } from "./captions.js" */
/** @import { State } from "./status.js" */
import { AbreastError } from "../client/abreast.js";
import { connect, persist } from "./server.js";

export const channel = location.pathname.split("/").at(-1) ?? "";
/** A link may have picked up the full stop of the sentence that it stood in. */
export const query = new URLSearchParams(location.search.replace(/[.,;:!)]+$/, ""));
export const viewerClient = connect({ token: query.get("token") ?? undefined });

const BAD_LINK = "This link has expired, or is not complete. Ask the speaker for a new one.";

/**
 * @typedef {object} Screen
 * @property {(state: State, problem?: string) => void} connection
 * @property {(status: ChannelStatus) => void} [described]
 * @property {() => void} [caughtUp] The history has been given, and what follows is live.
 * @property {() => void} [missed] Segments came before the next one that the server no longer has.
 * @property {(captions: Caption[]) => void} progressed With all that are unfinished.
 * @property {(caption: Caption) => void} corrected
 * @property {() => void} cleared
 * @property {(caption: Caption) => void} finished
 */

/**
 * @param {string | undefined} language By default, the speaker's choice.
 * @param {Screen} screen @param {AbortSignal} [signal]
 */
export async function watch(language, screen, signal) {
  try {
    const viewer = await persist(
      () => viewerClient.follow(channel, { language, markCaughtUp: Boolean(screen.caughtUp) }),
      () => screen.connection("reconnecting"),
    );
    if (signal?.aborted) return viewer.close();
    signal?.addEventListener("abort", () => viewer.close());
    await relay(viewer, screen);
  } catch (error) {
    if (!(error instanceof AbreastError)) throw error;
    screen.connection(
      "failed",
      ["unauthorized", "forbidden"].includes(error.code) ? BAD_LINK : error.message,
    );
  }
}

/** @param {Omit<ChannelSegment, "type">} segment @returns {Caption} */
export function captionOf({ talk, segment, speaker, source, source_language = "", language, text, warnings }) {
  const sides = { source: { language: source_language, text: source }, target: { language, text } };
  return { key: `${talk}/${segment}`, speaker, warnings, ...sides };
}

/** @param {Viewer} viewer @param {Screen} screen */
async function relay(viewer, screen) {
  /** @type {Partial<ChannelStatus>} */
  let status = {};
  /** @type {Map<string, Caption>} Each talk's unfinished caption. */
  const open = new Map();
  /** @type {Map<string, number>} Each talk's last segment. */
  const reached = new Map();

  /** @param {ChannelDelta | ChannelSegment} event */
  function take(event) {
    const caption = captionOf({ source: "", source_language: status.source ?? "", ...event });
    for (const [talk, each] of open) {
      // A speaker who left in the middle of a sentence never ends it.
      const isSpeaking = talk !== event.talk && status.speakers?.includes(each.speaker ?? "");
      if (each.key !== caption.key && !isSpeaking && open.delete(talk)) screen.finished(each);
    }
    const last = reached.get(event.talk);
    // Where a shared channel's history starts, one mark stands for all of its speakers.
    const isMarked = last === undefined && event.speaker && reached.size;
    if (event.segment > (last ?? -1) + 1 && !isMarked) screen.missed?.();
    reached.set(event.talk, event.segment);
    if (event.type === "delta") {
      caption.target.text = (open.get(event.talk)?.target.text ?? "") + event.text;
      open.set(event.talk, caption);
    } else {
      open.delete(event.talk);
      screen.finished(caption);
    }
    screen.progressed([...open.values()]);
  }

  for await (const event of viewer) {
    if (event.type === "connection") {
      if (event.state === "reconnecting") screen.connection("reconnecting");
    } else if (event.type === "channel") {
      status = event;
      screen.connection(event.live ? "live" : "waiting");
      screen.described?.(event);
    } else if (event.type === "caught_up") {
      screen.caughtUp?.();
    } else if (event.type === "correction") {
      screen.corrected(captionOf(event));
    } else if (event.type === "clear") {
      open.clear();
      screen.cleared();
    } else {
      take(event);
    }
  }
}
