/** The speaker's page: joins the controls and the inputs to the speech, and that to what shows it. */

/** @import { Display } from "./speech.js" */
import { Access } from "./access.js";
import { Briefing } from "./briefing.js";
import { Captions } from "./captions.js";
import { Corrections } from "./corrections.js";
import { Dictation } from "./dictation.js";
import { byId, saveFile, setText } from "./dom.js";
import { Editing } from "./editing.js";
import { Glossary } from "./glossary.js";
import { languageName, ownName, writtenIn } from "./languages.js";
import { acrossReloads } from "./memory.js";
import { showMeters } from "./meters.js";
import { Microphone } from "./microphone.js";
import { Notices, reasonOf } from "./notices.js";
import { AUTO, PairChoice } from "./pair.js";
import { offerPresenting } from "./presenting.js";
import { Publishing } from "./publishing.js";
import { restoreControls } from "./tab.js";
import { Replay } from "./replay.js";
import { connect } from "./server.js";
import { Speech } from "./speech.js";
import { showProblem } from "./status.js";
import { Transcript } from "./transcript.js";
import { Typing } from "./typing.js";

/** Each input's control that takes the keyboard. */
const MAIN_CONTROLS = { type: "typed", microphone: "capture", replay: "play", dictate: "listen" };
const MODES = /** @type {(keyof typeof MAIN_CONTROLS)[]} */ (Object.keys(MAIN_CONTROLS));

const adaptiveBox = byId("adaptive", HTMLInputElement);
const kSlider = byId("k", HTMLInputElement);
const notices = new Notices();
const editing = new Editing((caption, source) => corrections.add(caption, source), focusInput);
const captions = new Captions({
  edit(key) {
    const caption = transcript.find(key);
    if (caption) editing.open(corrections.foresee(caption));
  },
});
const access = new Access((isLocked) => notices.locked(isLocked));
const glossary = new Glossary(settingsChanged);
const briefing = new Briefing(settingsChanged);
const publishing = new Publishing(
  endSentence,
  (isTakeover) => {
    if (isTakeover) speech.takeOver();
    else speech.startOver();
    if (isTakeover) focusInput();
  },
  (channel) => access.standingToken(channel),
);

/** @type {Display} */
const display = {
  notices,
  opened: (ready) => publishing.opened(ready),
  delayed: (cause) => publishing.delayed(cause),
  progressed(unfinished, deltas) {
    captions.update(...unfinished);
    const source = unfinished[0]?.source;
    if (source?.text || deltas.length) showMeters(source, deltas);
    offerTranscript();
    publishing.showRecording(speech.recording);
    showMissed();
  },
  finished(caption, deltas, segment) {
    captions.finish(caption);
    transcript.captions.push(caption);
    showMeters(caption.source, deltas, segment?.latency.al);
  },
  withdrawn: (caption) => corrections.add(caption, ""),
  corrected(key, source, translation) {
    const caption = transcript.correct(key, source, translation);
    if (caption) captions.correct(caption);
    offerTranscript();
  },
  reworded(key, source, translation) {
    const caption = transcript.reword(key, source, translation);
    if (caption) captions.reword(caption);
  },
  refused: (error) => showProblem(reasonOf(error)),
  unpublished(error) {
    publishing.failed(error);
    notices.connection("ready");
  },
  failed(error) {
    notices.failed(error);
    if (mode === "type") return;
    inputs[mode].stop();
    showProblem(`The input has stopped: ${reasonOf(error)}.`);
  },
};

/** @type {(typeof MODES)[number]} */
let mode = "type";
/** Until then, settings are being restored, and no stream may open. */
let hasStarted = false;
const speech = new Speech(access.client, settings, display);
const corrections = new Corrections(access.client, speech, settings, display.corrected);
const inputs = {
  type: new Typing(speech, lastCaption, (caption) => editing.open(caption)),
  microphone: new Microphone(speech),
  replay: new Replay(speech),
  dictate: new Dictation(speech, () => (pair.source === AUTO ? navigator.language : pair.source)),
};
/** @type {Transcript} */
const transcript = new Transcript(acrossReloads("transcript", () => transcript.captions));

const visitor = connect();
const [languageModel, ...listings] = await notices.waitFor(() =>
  Promise.all([visitor.languageModel(), visitor.models(), visitor.catalogue(), visitor.languages()]),
);
briefing.offerFor(languageModel);
const pair = new PairChoice(...listings, () => {
  showPair();
  settingsChanged();
  inputs.dictate.restart();
});

/** The slider's last stop is the whole sentence. */
function chosenK() {
  return kSlider.value === kSlider.max ? /** @type {const} */ ("full") : kSlider.valueAsNumber;
}

/** @returns {import("./passage.js").Settings} */
function settings() {
  const { source, target, model } = pair;
  return {
    ...{ source, target, model, k: chosenK(), glossary: glossary.terms },
    ...briefing.options(model),
    policy: adaptiveBox.checked ? "adaptive" : "wait-k",
    ...(mode === "dictate" ? Dictation.streamOptions : inputs.microphone.streamOptions),
    ...publishing.streamOptions(target),
  };
}

/** As it will be once the corrections are saved. */
function lastCaption() {
  const foreseen = transcript.captions.map((caption) => corrections.foresee(caption));
  return foreseen.filter(({ source }) => source.text).at(-1);
}

/** Its last word, which no space has sent yet, belongs to the same audience as the rest. */
function endSentence() {
  if (mode === "type") inputs.type.stop();
  inputs.dictate.restart();
}

function settingsChanged() {
  if (hasStarted) speech.settingsChanged();
}

function focusInput() {
  // On a phone it would open the keyboard.
  if (matchMedia("(hover: hover)").matches) byId(MAIN_CONTROLS[mode]).focus();
}

function showPair() {
  const { source, target, targets } = pair;
  const sourceName = source === AUTO ? "Any language" : ownName(source);
  Object.assign(byId("source-name"), writtenIn(source), { textContent: sourceName });
  Object.assign(byId("target-name"), writtenIn(target), { textContent: ownName(target) });
  captions.setHeadings(source, target);
  for (const id of ["typed", "script"]) Object.assign(byId(id), writtenIn(source));
  const original = source === AUTO ? [] : [source];
  const offered = targets.sort((first, second) =>
    languageName(first).localeCompare(languageName(second), "en"),
  );
  publishing.offer(offered, target, [...pair.targetsAtHand, ...original]);
}

function showK() {
  const k = chosenK();
  const meaning = k === "full" ? "whole sentence" : `${k} ${k === 1 ? "word" : "words"}`;
  byId("k-value").textContent = meaning;
  kSlider.setAttribute("aria-valuetext", meaning);
}

function offerSettings() {
  for (const type of ["input", "change"]) kSlider.addEventListener(type, showK);
  for (const control of [kSlider, adaptiveBox]) control.addEventListener("change", settingsChanged);
  showPair();
  showK();
}

function offerInputs() {
  // They capture, so that they come before whatever a control then has to say.
  for (const type of ["input", "click"]) byId("composer").addEventListener(type, () => showProblem(""), true);
  byId("dictate-choice").hidden = !Dictation.isAvailable;
  for (const name of MODES) {
    byId(`${name}-mode`).addEventListener("change", () => {
      if (hasStarted) inputs[mode].stop();
      byId(`${mode}-panel`).hidden = true;
      byId(`${name}-panel`).hidden = false;
      const changesOptions = [mode, name].includes("dictate");
      document.body.dataset.mode = mode = name;
      if (changesOptions && hasStarted) speech.restart();
    });
  }
  byId("microphone-mode").addEventListener("change", () => showProblem(inputs.microphone.notice));
}

function offerTranscript() {
  const isEmpty = !transcript.captions.length && !new Transcript(speech.unfinished).languages.length;
  byId("downloads", HTMLFieldSetElement).disabled = isEmpty;
}

function showMissed() {
  const { missed } = speech;
  const [sentences, are] = missed === 1 ? ["A sentence", "is"] : [`${missed} sentences`, "are"];
  byId("missed").hidden = !missed;
  setText(byId("missed"), `${sentences} that another tab published ${are} not on this page.`);
}

/** @param {"txt" | "srt" | "vtt"} format */
function download(format) {
  const shown = new Transcript([...transcript.captions, ...speech.unfinished]);
  // Swedish writes the local time as 2025-12-31 23:59:59.
  const time = new Date().toLocaleString("sv").replace(" ", "-").replaceAll(":", "");
  saveFile(`${settings().channel ?? "transcript"}-${time}.${shown.languages.join("+")}.${format}`, shown.write(format));
  const lacks = [
    ...(shown.captions.some((each) => each.isIncomplete) ? ["its end is not translated yet, and is marked so"] : []),
    ...(corrections.count ? ["it lacks the corrections that are not saved yet"] : []),
    ...(speech.missed ? ["it lacks what another tab published"] : []),
  ];
  showProblem(lacks.length ? `The download is incomplete: ${lacks.join(", and ")}.` : "");
}

function clear() {
  const { channel, record } = settings();
  const published = record ? "here, for the viewers and in the recording" : "here and for the viewers";
  if (!confirm(`Clear the captions and the transcript ${channel ? published : "on this page"}?`)) return;
  inputs.dictate.restart();
  inputs.type.leaveAsItWas();
  corrections.dropPublished();
  transcript.captions.length = 0;
  captions.clear();
  speech.clear();
  if (mode === "type") inputs.type.resume();
  focusInput();
}

function offerDownloads() {
  for (const format of /** @type {const} */ (["txt", "srt", "vtt"])) {
    byId(`download-${format}`).addEventListener("click", () => download(format));
  }
  byId("clear").addEventListener("click", clear);
}

function start() {
  hasStarted = true;
  notices.connection("ready");
  byId("composer").hidden = byId("share").hidden = false;
  focusInput();
  speech.start(mode === "type" || mode === "replay");
  if (mode === "type") inputs.type.resume();
  editing.resume();
  void corrections.saveAll();
  // A reload would lose none of it, but the browser does not say which of the two is coming.
  addEventListener("beforeunload", (event) => (speech.isWaiting || corrections.count) && event.preventDefault());
}

offerSettings();
offerInputs();
offerDownloads();
offerPresenting(focusInput);
restoreControls([
  ...["source", "target", "model", "k", "adaptive", "glossary", "context", "formality"],
  ...[...MODES.map((name) => `${name}-mode`), "script", "pace"],
]);
captions.restore(transcript.captions);
offerTranscript();
showMeters({ language: "", text: "" }, []);
await notices.waitFor(() => access.token());
start();
