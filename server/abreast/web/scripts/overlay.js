/** Captions on a transparent page, to lay over video. It is on air, so it tells of no fault that may pass. */

/** @import { AbreastError, ChannelStatus } from "../client/types.js" */
/** @import { Caption } from "./captions.js" */
import { channel, query, watch } from "./audience.js";
import { byId, element, keepLast, setText } from "./dom.js";
import { isDoubtful, isUntranslated, shownSide } from "./doubts.js";
import { closestLanguage, languageName, writtenIn } from "./languages.js";
import { preference, setPreference } from "./memory.js";

/** Each number's default, and the most that it can be. */
const NUMBERS = { lines: [2, 100], size: [5, 100], hold: [6, 3600] };
const SETTINGS = ["language", ...Object.keys(NUMBERS), "token"];
/** For so long after it is loaded, the page shows doubts about its address to whoever is setting it up. */
const SETUP_MS = 20_000;
const COPY = "Copy the overlay's link from the speaker's page or from Rooms.";

const language = query.get("language")?.replaceAll("_", "-") || undefined;
const lines = byId("lines");
/** An address that has worked in this browser is not doubted when its speaker takes a break. */
const workedBefore = `overlay ${channel} ${language ?? ""}`;
const notes = { settings: "", silence: "", language: "", refusal: "" };
let isBeingSetUp = true;
let hasWorked = false;
/** @type {number | undefined} */
let timer;

/** @param {Partial<typeof notes>} [changes] */
function tell(changes) {
  Object.assign(notes, changes);
  const shown = [notes.refusal || notes.language, ...(isBeingSetUp ? [notes.settings, notes.silence] : [])];
  setText(byId("problem"), shown.filter(Boolean).join(" "));
}

/** @param {keyof typeof NUMBERS} name */
function setting(name) {
  const [fallback, most] = NUMBERS[name];
  const value = Number(query.get(name) ?? fallback);
  if (value > 0 && value <= most) return value;
  tell({ settings: `In this address, ${name} must be a number above 0 and up to ${most}.` });
  return fallback;
}

/** @param {ChannelStatus} status */
function checkAddress({ live, languages }) {
  if (live && (!language || closestLanguage(language, languages))) {
    hasWorked = true;
    setPreference(workedBefore, true);
  }
  const offered = languages.map((code) => `${languageName(code)} (language=${code})`).join(", ");
  const isSilent = !live && !hasWorked && !preference(workedBefore);
  tell({
    silence: isSilent ? `Nobody is speaking on the channel “${channel}”. If the talk has begun, check the name.` : "",
    language: live && !hasWorked ? `This channel does not offer ${languageName(language ?? "")}. It has ${offered}.` : "",
  });
}

/** @param {AbreastError} refusal */
function explain({ code, message }) {
  if (code === "sitting_over") return `The talk that this overlay's link was for has ended. ${COPY}`;
  if (code === "forbidden") return `The server refuses this overlay: ${message}.`;
  if (code === "unauthorized") {
    const fault = query.has("token") ? "has expired or is not complete" : "is missing";
    return `The token in this address ${fault}. ${COPY}`;
  }
  return `In this address, language=${language} names no language. Give a code, as in language=de.`;
}

/** @param {Caption} caption */
function lineOf({ key }) {
  return [...lines.children].find((line) => line.getAttribute("data-key") === key);
}

/** @param {Caption} caption */
function show(caption) {
  // Each connection begins with the channel's history, which must not go on air.
  if (!document.body.hasAttribute("data-caught-up") && !lineOf(caption)) return;
  const side = shownSide(caption);
  const line = lineOf(caption) ?? lines.appendChild(element("p", {}, element("span")));
  Object.assign(line, writtenIn(side.language));
  line.setAttribute("data-key", caption.key ?? "");
  if (caption.speaker) line.setAttribute("data-speaker", caption.speaker);
  line.classList.toggle("doubtful", isDoubtful(caption));
  line.classList.toggle("untranslated", isUntranslated(caption));
  const label = line.getAttribute("data-speaker");
  setText(line.children[0], label ? `${label}: ${side.text}` : side.text);
  keepLast(lines, lineCount);
  clearTimeout(timer);
  timer = setTimeout(() => lines.replaceChildren(), holdSeconds * 1000);
}

const lineCount = Math.ceil(setting("lines"));
const holdSeconds = setting("hold");
document.body.style.setProperty("--lines", String(lineCount));
document.body.style.setProperty("--size", String(setting("size")));
const unknown = [...query.keys()].find((name) => !SETTINGS.includes(name));
if (unknown) tell({ settings: `“${unknown}” is not a setting of the overlay. It has ${SETTINGS.join(", ")}.` });
setTimeout(() => {
  isBeingSetUp = false;
  tell();
}, SETUP_MS);

await watch(language, {
  connection(state) {
    if (state === "reconnecting") document.body.toggleAttribute("data-caught-up", false);
    document.body.dataset.state = state;
  },
  refused(refusal) {
    document.body.dataset.state = "failed";
    tell({ refusal: explain(refusal), silence: "" });
  },
  described: checkAddress,
  caughtUp: () => document.body.toggleAttribute("data-caught-up", true),
  progressed: (unfinished) => unfinished.forEach(show),
  finished: show,
  corrected(caption) {
    if (!shownSide(caption).text) lineOf(caption)?.remove();
    else if (lineOf(caption)) show(caption);
  },
  cleared(isGone) {
    for (const line of [...lines.children]) if (isGone(line.getAttribute("data-key") ?? "")) line.remove();
  },
  restarted: () => lines.replaceChildren(),
});
