/** All that the speaker says is one stream after another: new settings need a new one, as does a long silence. */

/** @import { AbreastError, Client } from "../client/abreast.js" */
/** @import { Delta, Ready, Segment } from "../client/types.js" */
/** @import { Listener, Passage, Settings, Thread } from "./passage.js" */
/** @import { TimedCaption } from "./transcript.js" */
import { acrossReloads, randomName, save } from "./memory.js";
import { isShown } from "./pending.js";
import { isCopy, unfinishedWork, whenLeaving } from "./tab.js";
import { SoundPassage } from "./soundpassage.js";
import { TextPassage } from "./textpassage.js";

/**
 * @typedef {Pick<Listener, "notices" | "delayed" | "corrected" | "reworded" | "voiced" | "refused" | "failed"> & OwnEvents} Display
 *
 * @typedef {object} OwnEvents
 * @property {(ready: Ready) => void} opened
 * @property {(captions: TimedCaption[], deltas: Delta[]) => void} progressed With the first one's deltas.
 * @property {(caption: TimedCaption, deltas: Delta[], segment?: Segment) => void} finished
 * @property {(caption: TimedCaption) => void} withdrawn
 * @property {(error: AbreastError) => void} unpublished The server has taken the page off the air.
 */

export class Speech {
  #client;
  #settings;
  #display;
  /** @type {Listener} */
  #listener;
  /** @type {(TextPassage | SoundPassage)[]} The first has the stream, and the others wait their turn. */
  #passages;
  /** @type {Thread[]} The current one is the last. */
  #threads = acrossReloads("threads", () => this.#threads) ?? [newThread()];
  /** @type {string | undefined} The thread that was published or recorded last. */
  #aired = acrossReloads("aired", () => this.#aired);
  /** @type {boolean} */
  #hasNewSettings = unfinishedWork("new-settings", () => this.#hasNewSettings) ?? false;
  /** @type {string} */
  #guess = unfinishedWork("guess", () => this.#guess) ?? "";
  /** @type {{ text: string, captions: TimedCaption[] } | undefined} With those of its words that are finished. */
  #reopened = unfinishedWork("reopened", () => this.#reopened);

  /** @param {Client} client @param {() => Settings} settings @param {Display} display */
  constructor(client, settings, display) {
    this.#client = client;
    this.#settings = settings;
    this.#display = display;
    this.#listener = {
      ...display,
      opened: (passage, ready) => this.#opened(passage, ready),
      changed: () => this.#show(),
      paused: () => this.#changeBetweenSentences(),
      finished: (caption, fate, deltas, segment) => {
        if (isShown(fate)) display.finished(caption, deltas, segment);
        if (fate === "reopened") this.#reopened?.captions.push(caption);
        if (fate === "withdrawn") display.withdrawn(caption);
      },
      unpublished: (passage, error) => this.#unpublished(passage, error),
    };
    const saved = unfinishedWork("passages", () => this.#passages.map((each) => each.snapshot())) ?? [];
    this.#passages = saved.map((each) =>
      this.#newPassage(each.settings, this.#threadNamed(each.thread) ?? this.#thread, each),
    );
    if (isCopy) this.#threads.push(newThread());
    whenLeaving(() => this.#leave());
  }

  /** What has been said, but is in no finished segment yet. */
  get unfinished() {
    return this.#passages.filter((passage) => !passage.isDismissed).map((passage) => passage.caption);
  }

  /** Whether there is input that the server cannot have been sent. */
  get isWaiting() {
    return this.#passages.some((passage) => !passage.isConnected && passage.caption.isIncomplete);
  }

  /** That of the last thread that was published or recorded. */
  get recording() {
    const thread = this.#threadNamed(this.#aired);
    return thread?.recording && { ...thread.recording, isOver: thread !== this.#thread };
  }

  /** How many sentences another tab published before this one took over. */
  get missed() {
    return this.#threads.reduce((sum, { missed }) => sum + missed, 0);
  }

  get reopened() {
    return this.#reopened?.text;
  }

  /** Goes on where a reload stopped. @param {boolean} hasSameInput Otherwise the sentence ends here. */
  start(hasSameInput) {
    if (this.#passages.length) void this.#carryPassages();
    if (hasSameInput) this.#changeBetweenSentences();
    else {
      if (this.#guess.trim()) this.say(this.#guess, true);
      this.restart();
    }
    if (this.#settings().channel) this.#open();
    this.#show();
  }

  /** Whole words, with the space before them. `final` ends the sentence. @param {string} text */
  say(text, final = false) {
    this.#guess = "";
    if (text.trim() || this.#current) /** @type {TextPassage} */ (this.#open()).say(text, final);
    this.#changeBetweenSentences();
  }

  /** Words that may still change. @param {string} text */
  guess(text) {
    this.#guess = text;
    if (text.trim() || this.#current) /** @type {TextPassage} */ (this.#open()).guess(text);
  }

  /** The settings must ask for sound. @param {Float32Array} samples @param {boolean} isPause */
  hear(samples, isPause) {
    /** @type {SoundPassage} */ (this.#open()).hear(samples, isPause);
    this.#changeBetweenSentences();
  }

  /** @param {string} thread */
  isOnAir(thread) {
    return thread === this.#thread.name && Boolean(this.#settings().channel);
  }

  /** @param {string} thread */
  wasPublished(thread) {
    return Boolean(this.#threadNamed(thread)?.wasPublished);
  }

  /** A segment of the thread that is on air. @type {Passage["correct"]} */
  correct(segment, source, language) {
    return this.#open().correct(segment, source, language);
  }

  /** Where a thread that is over ended, if it was recorded. @param {string} name */
  async endOfRecording(name) {
    const thread = this.#threadNamed(name);
    if (!thread?.recording) return undefined;
    await Promise.all(this.#passages.filter((each) => each.thread === thread).map((each) => each.over));
    return thread.bookmark;
  }

  /**
   * Offers the unfinished sentence for mending, or else the last one. It is said again once it is mended, so
   * it is offered only if that would be to the same audience and in the same languages.
   * @param {TimedCaption} [last] @returns {TimedCaption | undefined} The last one, if it must be edited instead.
   */
  reopen(last) {
    const passage = this.#textPassages.filter((each) => each.source.text).at(-1);
    if (passage) {
      const { source, target } = passage.settings;
      const text = this.#comesNext(passage.thread.name, source, target) && passage.reopen();
      if (text) this.#reopened = { text, captions: [] };
    } else if (last) {
      if (!this.#comesNext(last.key?.split("/")[0], last.source.language, last.target.language)) return last;
      this.#reopened = { text: last.source.text, captions: [last] };
    }
    return undefined;
  }

  /** @param {"kept" | "withdrawn"} fate That of the sentence that was reopened. */
  settle(fate) {
    for (const passage of this.#textPassages) passage.settle(fate);
    if (fate === "withdrawn") this.#reopened?.captions.forEach((caption) => this.#display.withdrawn(caption));
    this.#reopened = undefined;
  }

  /** Erase what has been said, from the channel and the recorded talk too. The sitting goes on. */
  clear() {
    if (this.#settings().channel) this.#open();
    for (const passage of this.#passages) passage.clear();
    for (const thread of this.#threads) thread.missed = 0;
    this.#show();
  }

  /** What follows is another sitting for viewers, and another talk in the record. */
  startOver() {
    this.#threads.push(newThread());
    this.restart();
  }

  /** Start over, and show no more of what was said before. A recording keeps it. */
  dismiss() {
    for (const passage of this.#passages) passage.isDismissed = true;
    this.startOver();
  }

  /** What follows belongs to the sitting and the talk that the original of this copy was publishing. */
  takeOver() {
    const aired = this.#threadNamed(this.#aired) ?? newThread();
    this.#threads = [...this.#threads.filter((each) => each !== aired), aired];
    this.restart();
  }

  /** They take effect from the next sentence, since one that is cut in two translates badly. */
  settingsChanged() {
    if (this.#passages[0]?.isBlocked) {
      const { source, target, between, model, k, policy, glossary, context, formality, voice, languages } =
        this.#settings();
      const changes = { source, target, between, model, k, policy, glossary, context, formality, voice };
      for (const passage of this.#passages) {
        passage.change(passage.settings.channel ? { ...changes, languages } : changes);
      }
      this.#show();
    }
    this.#hasNewSettings = true;
    this.#changeBetweenSentences();
  }

  /** Take up the settings now. A channel opens at once; otherwise a stream waits for its first word. */
  restart() {
    this.#hasNewSettings = false;
    this.#current?.end();
    if (this.#settings().channel) this.#open();
    else for (const passage of this.#passages) if (passage.settings.channel) passage.unpublish();
    if (this.#guess.trim()) this.guess(this.#guess);
    this.#show();
  }

  get #thread() {
    return this.#threads[this.#threads.length - 1];
  }

  /** @param {string | undefined} name */
  #threadNamed(name) {
    return this.#threads.find((thread) => thread.name === name);
  }

  get #current() {
    const last = this.#passages.at(-1);
    return last?.takesInput ? last : undefined;
  }

  get #textPassages() {
    return this.#passages.filter((passage) => passage instanceof TextPassage);
  }

  /**
   * Whether the next words have this thread and these languages.
   * @param {string | undefined} thread @param {string} source @param {string} target
   */
  #comesNext(thread, source, target) {
    const next = this.#current?.settings ?? this.#settings();
    return thread === this.#thread.name && [source, "auto"].includes(next.source) && target === next.target;
  }

  #changeBetweenSentences() {
    if (this.#hasNewSettings && !this.#current?.isMidSentence) this.restart();
  }

  #open() {
    if (this.#current) return this.#current;
    const passage = this.#newPassage(this.#settings(), this.#thread);
    if (this.#passages.push(passage) === 1) void this.#carryPassages();
    return passage;
  }

  /** @param {Settings} settings @param {Thread} thread @param {object} [saved] */
  #newPassage(settings, thread, saved) {
    return new (settings.audio ? SoundPassage : TextPassage)(settings, thread, this.#listener, saved);
  }

  async #carryPassages() {
    while (this.#passages.length) {
      await this.#passages[0].run(this.#client);
      this.#passages.shift();
      this.#show();
    }
  }

  /** @param {Passage} passage @param {Ready} ready */
  #opened({ thread }, ready) {
    if (!(ready.channel ?? ready.talk) || thread !== this.#thread) return;
    this.#aired = thread.name;
    this.#display.opened(ready);
    this.#show();
    save(); // After a crash, the page can then go back to this sitting.
  }

  /** The words that were waiting are translated for this page alone. @param {Passage} passage @param {AbreastError} error */
  #unpublished({ thread }, error) {
    const rest = newThread(thread.began);
    for (const passage of this.#passages.filter((each) => each.thread === thread && !each.hasBegun)) {
      passage.thread = rest;
      passage.unpublish();
    }
    if (thread !== this.#thread) return this.#display.refused({ ...error, type: "error", message: error.message });
    this.#threads.push(rest);
    this.#display.unpublished(error);
  }

  /** The server records the open sentence once the socket closes, but without a word that is only guessed. */
  #leave() {
    const passage = this.#current;
    if (passage instanceof TextPassage && this.#guess.trim()) passage.say(this.#guess, false);
    for (const { stream } of this.#passages.splice(0)) stream?.close();
  }

  #show() {
    this.#display.progressed(this.unfinished, this.#passages[0]?.deltas ?? []);
  }
}

/** @returns {Thread} */
function newThread(began = Date.now()) {
  return { name: randomName(), began, nextSegment: 0, missed: 0 };
}
