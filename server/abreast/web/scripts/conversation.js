/** The conversation page: joins two people's sides, the microphone and the voice to one speech. */

/** @import { Caption } from "./captions.js" */
/** @import { Display } from "./speech.js" */
import { Access } from "./access.js";
import { Briefing } from "./briefing.js";
import { byId, onToggle, setText } from "./dom.js";
import { Glossary } from "./glossary.js";
import { languageName } from "./languages.js";
import { acrossReloads, preference, setPreference } from "./memory.js";
import { Microphone } from "./microphone.js";
import { Notices, reasonOf } from "./notices.js";
import { connect } from "./server.js";
import { Side } from "./side.js";
import { Speech } from "./speech.js";
import { showProblem } from "./status.js";
import { restoreControls } from "./tab.js";
import { TurnTaking } from "./turntaking.js";
import { offerTwoLanguages } from "./twolanguages.js";
import { Voice } from "./voice.js";

const TURNS_KEPT = 200;
const RECORDING_LABELS = { on: "Recording", delayed: "Recording delayed", failed: "Recording failed" };

const recordBox = byId("record", HTMLInputElement);
const notices = new Notices();
const access = new Access((isLocked) => notices.locked(isLocked));
const glossary = new Glossary(() => hasStarted && speech.settingsChanged());
const briefing = new Briefing(() => hasStarted && speech.settingsChanged());
const sides = ["first", "second"].map((name) => new Side(name, type));
/** @type {Caption[]} */
const turns = acrossReloads("turns", () => turns.slice(-TURNS_KEPT)) ?? [];
const voice = new Voice(voiceChanged);

/** @type {Display} */
const display = {
  notices,
  opened() {},
  delayed() {},
  withdrawn() {},
  corrected: replaceTranslation,
  reworded: replaceTranslation,
  progressed(unfinished) {
    for (const side of sides) side.update(unfinished);
    turnTaking.noteWords(unfinished.map(({ source }) => source.text + source.draft).join(""));
    showRecording();
  },
  finished(turn) {
    turns.push(turn);
    for (const side of sides) side.finish(turn);
  },
  voiced(key, event) {
    if (event.type === "voice") {
      voiceless.delete(event.language);
      if (isAloud) voice.add(key, event);
    } else if (event.reason !== "behind") {
      voiceless.add(turns.find((turn) => turn.key === key)?.target.language);
    }
    showVoice();
  },
  refused: (error) => showProblem(reasonOf(error)),
  unpublished(error) {
    recordBox.checked = false;
    showProblem(`This conversation is not recorded: ${reasonOf(error)}.`);
    notices.connection("ready");
  },
  failed(error) {
    notices.failed(error);
    microphone.stop();
  },
};

/** Until then, settings are being restored, and no stream may open. */
let hasStarted = false;
let isAloud = true;
/** @type {Set<string | undefined>} The languages that the server has no voice for, or could not get it. */
const voiceless = new Set();
/** @type {string | undefined} The language of the turn that is being sent as text. */
let typedIn;
const speech = new Speech(access.client, settings, display);
/** @type {TurnTaking} */
const turnTaking = new TurnTaking(voice, (frame, isPause) => speech.hear(frame, isPause));
/** @type {Microphone} */
const microphone = new Microphone(
  {
    hear: (frame, isPause) => turnTaking.hear(frame, isPause),
    restart() {
      turnTaking.reset();
      speech.restart();
      voiceChanged();
    },
  },
  { isBesideVoice: true },
);

/** Whole sentences translate best, and drafts show them as they grow. @returns {import("./passage.js").Settings} */
function settings() {
  return {
    ...{ between: sides.map((side) => side.language), source: typedIn ?? "auto", target: "auto" },
    ...{ k: "full", glossary: glossary.terms, voice: isAloud ? "auto" : undefined },
    ...briefing.options(),
    ...(typedIn ? {} : microphone.streamOptions),
    record: recordBox.checked || undefined,
  };
}

/** A typed turn has a stream of its own, whose language need not be guessed. @param {string} text @param {string} language */
function type(text, language) {
  typedIn = language;
  speech.restart();
  speech.say(` ${text}`, true);
  typedIn = undefined;
  speech.restart();
}

/** @type {Display["reworded"]} */
function replaceTranslation(key, _source, { text, warnings }) {
  const turn = turns.find((each) => each.key === key);
  if (!turn) return;
  Object.assign(turn, { target: { ...turn.target, text }, warnings });
  for (const side of sides) side.reword(turn);
}

function voiceChanged() {
  if (!microphone.isOn) voice.play();
  showVoice();
}

function showVoice() {
  byId("skip").hidden = !voice.speaking;
  for (const side of sides) side.isSpokenTo = side.language === voice.speaking;
  const names = sides.filter((side) => voiceless.has(side.language)).map((side) => languageName(side.language));
  const note = `There is no voice for ${names.join(" or ")} here. The text goes on.`;
  setText(byId("voice-note"), isAloud && names.length ? note : "");
}

function showRecording() {
  const { state = "on", problem = "", isOver = false } = speech.recording ?? {};
  byId("recorded").hidden = !recordBox.checked;
  setText(byId("recorded"), RECORDING_LABELS[isOver ? "on" : state]);
  showProblem(problem && isOver ? `The last recording may be incomplete: ${problem}` : problem, "recording-problem");
}

function languagesChanged() {
  for (const side of sides) side.show(turns);
  voice.stop();
  speech.settingsChanged();
}

/** The next person at a desk must see and hear nothing of the last. */
function startAfresh() {
  turns.length = 0;
  for (const side of sides) side.clear();
  speech.dismiss();
  voice.stop();
}

function offerControls() {
  // They capture, so that they come before whatever a control then has to say.
  for (const type of ["input", "click"]) document.addEventListener(type, () => hasStarted && showProblem(""), true);
  byId("new").addEventListener("click", startAfresh);
  byId("skip").addEventListener("click", () => {
    voice.stop();
    byId("capture").focus();
  });
  byId("more").addEventListener("click", () => byId("settings", HTMLDialogElement).showModal());
  recordBox.addEventListener("change", () => hasStarted && speech.startOver());
  onToggle(byId("aloud"), (pressed) => {
    setPreference("aloud", (isAloud = pressed));
    voice.stop();
    if (hasStarted) speech.settingsChanged();
  });
  if (preference("aloud") === false) byId("aloud").click();

  /** @param {boolean} isFacing */
  const face = (isFacing) => {
    document.body.classList.toggle("facing", isFacing);
    byId("facing").setAttribute("aria-pressed", String(isFacing));
  };
  onToggle(byId("facing"), (pressed) => {
    face(pressed);
    setPreference("facing", pressed);
  });
  face(preference("facing") ?? matchMedia("(pointer: coarse) and (orientation: portrait)").matches);
}

offerControls();
restoreControls(["record", "glossary", "context", "formality"]);
const visitor = connect();
const [languages, [model], voiced, languageModel] = await notices.waitFor(() =>
  Promise.all([visitor.languages(), visitor.models(), visitor.voiced(), visitor.languageModel()]),
);
briefing.offerFor(languageModel);
for (const { code } of languages) if (!voiced.includes(code)) voiceless.add(code);
await notices.waitFor(() => access.token());
notices.connection("ready");
showProblem(microphone.notice);
if (offerTwoLanguages(languages, model.pairs[0], languagesChanged)) {
  for (const side of sides) side.show(turns);
  showVoice();
  byId("controls").hidden = false;
  hasStarted = true;
  speech.start(false);
  addEventListener("beforeunload", (event) => speech.isWaiting && event.preventDefault());
}
