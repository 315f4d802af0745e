/** The viewer's page. */

/** @import { AbreastError, ChannelStatus } from "../client/types.js" */
import { channel, query, useKey, watch } from "./audience.js";
import { Captions } from "./captions.js";
import { byId, element, onToggle } from "./dom.js";
import { Earlier } from "./earlier.js";
import { closestLanguage, languageName, ownName } from "./languages.js";
import { offerChannelChoice } from "./links.js";
import { Listening } from "./listening.js";
import { preference, setPreference } from "./memory.js";
import { qrUrl } from "./server.js";
import { showProblem, showState } from "./status.js";
import { keepAwake } from "./wakelock.js";

const TEXT_SCALES = [0.7, 0.85, 1, 1.25, 1.5, 2, 2.5];
const ASK = "Ask the speaker or the organizer for";
/** @type {Record<string, string>} Why the server will not show this channel. */
const REFUSALS = {
  no_token: `This server shows a talk only to those who have its link. ${ASK} the link or the QR code.`,
  wrong_token: `This link has expired, or is not complete. ${ASK} a new one.`,
  wrong_key: "The server does not accept this API key.",
  sitting_over: `The talk that this link was for has ended, and another has begun here. ${ASK} its link.`,
};

const choice = byId("language", HTMLSelectElement);
/** @type {Captions} */
const captions = new Captions({ gapAbove: () => (earlier.isRecorded ? earlier.gap() : undefined) });
const earlier = new Earlier(captions);
const listening = new Listening();
/** What the viewer asked for, or was reading when it went away. It is shown whenever it is offered. */
let wanted = query.get("language")?.replaceAll("_", "-") || undefined;
/** @type {string | undefined} */
let following;
let hasKey = false;
let subscription = new AbortController();

/** @param {string | undefined} language */
function follow(language) {
  earlier.language = following = language;
  listening.follow(language);
  subscription.abort();
  subscription = new AbortController();
  captions.clear();
  earlier.isCaughtUp = false;
  void watch(
    language,
    {
      connection(state) {
        showState(state);
        showProblem("");
        keepAwake(state === "live" || state === "reconnecting");
        if (state === "reconnecting") earlier.isCaughtUp = false;
      },
      refused: askForAccess,
      described: offerLanguages,
      caughtUp: () => (earlier.isCaughtUp = true),
      showsRecording: true,
      missed: () => captions.markGap(earlier.gap()),
      progressed: (unfinished) => captions.update(...unfinished),
      corrected: (caption) => captions.correct(caption),
      reworded: (caption) => captions.reword(caption),
      cleared: (isGone) => captions.remove(isGone),
      restarted: () => captions.clear(),
      finished: (caption) => captions.finish(caption),
      brokeOff: (caption) => captions.finish(caption),
    },
    subscription.signal,
  );
}

/** @param {AbreastError} refusal */
function askForAccess({ code, message }) {
  const credential = hasKey ? "wrong_key" : query.has("token") ? "wrong_token" : "no_token";
  const reason = code === "unauthorized" ? credential : code;
  showState(reason === "no_token" || reason === "wrong_key" ? "locked" : "failed");
  showProblem(REFUSALS[reason] ?? `This talk cannot be shown here. Tell the organizer that the server says: ${message}.`);
  // No link or key opens a server that has no keys.
  byId("access").hidden = code === "forbidden" && credential === "no_token";
  showProblem("", "notice");
  keepAwake(false);
  listening.stop();
  listening.follow(undefined);
  document.body.classList.add("refused");
  choice.disabled = true;
}

/** @param {ChannelStatus} status */
function offerLanguages({ source, languages, recorded = false }) {
  document.body.classList.remove("refused");
  earlier.isRecorded = recorded;
  byId("unknown-channel").hidden = languages.length > 0 || Boolean(following);
  // The server has nothing of a sitting that is over, so another language would only empty the page.
  choice.disabled = !languages.length;
  if (!languages.length) return;
  if (following && !languages.includes(following)) wanted ??= following;
  const wishes = [wanted, following, preference("language"), ...navigator.languages];
  const best = wishes.map((tag) => tag && closestLanguage(tag, languages)).find(Boolean) ?? languages[0];
  const original = closestLanguage(source ?? "", languages);
  choice.replaceChildren(
    ...languages.map((code) =>
      element(
        "option",
        { value: code, lang: code },
        ownName(code) + (code === original ? " (original)" : ""),
      ),
    ),
  );
  choice.value = best;
  choice.hidden = false;
  const missing = wanted && !closestLanguage(wanted, languages) ? languageName(wanted) : "";
  showProblem(
    missing && `The speaker is not offering ${missing} now, so this is ${languageName(best)}.`,
    "notice",
  );
  if (best !== following) follow(best);
}

function offerLanguageChoice() {
  choice.addEventListener("change", () => {
    wanted = choice.value;
    setPreference("language", wanted);
    query.set("language", wanted);
    history.replaceState(null, "", `?${query}`);
    follow(wanted);
  });
}

function offerOriginal() {
  onToggle(byId("original"), (pressed) => {
    document.body.classList.toggle("with-source", pressed);
    setPreference("original", pressed);
  });
  if (preference("original")) byId("original").click();
}

function offerTextSize() {
  let scale = TEXT_SCALES.find((each) => each === preference("text-scale")) ?? 1;
  const apply = () => document.body.style.setProperty("--text-scale", String(scale));
  for (const [id, step] of Object.entries({ smaller: -1, larger: 1 })) {
    byId(id).addEventListener("click", () => {
      scale = TEXT_SCALES[TEXT_SCALES.indexOf(scale) + step] ?? scale;
      setPreference("text-scale", scale);
      apply();
    });
  }
  apply();
}

function offerKey() {
  const field = byId("key", HTMLInputElement);
  byId("key-form").addEventListener("submit", (event) => {
    event.preventDefault();
    useKey(field.value.trim());
    field.value = "";
    hasKey = byId("share").hidden = true; // There is no link to pass on.
    follow(undefined);
  });
}

byId("share").addEventListener("click", () => {
  byId("qr", HTMLImageElement).src = qrUrl(channel, query.get("token"));
  byId("share-dialog", HTMLDialogElement).showModal();
});
offerLanguageChoice();
offerOriginal();
offerTextSize();
offerKey();
offerChannelChoice(byId("channel", HTMLInputElement), "watch");
offerChannelChoice(byId("link", HTMLInputElement), "watch");
byId("channel", HTMLInputElement).value = channel;
byId("title").textContent = channel;
document.title = `${channel} · Abreast`;
follow(undefined); // To learn which languages there are.
