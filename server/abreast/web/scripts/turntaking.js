/**
 * Shares one room between a microphone and the page's own voice. The voice waits for a pause, and the server gets
 * silence in place of all that may hold it. Someone who is clearly louder than its echo stops it, and is heard.
 */

/** @import { Voice } from "./voice.js" */
import { FRAME_SECONDS } from "./capture.js";
import { decibelsOf } from "./level.js";

/** Longer than a breath, and than the pause that ends a sentence. */
const PAUSE_SECONDS = 1.2;
/** A noisy room never pauses, so it is enough there that the server has heard no word for so long. */
const WORDLESS_SECONDS = 4;
/** For the room to ring out, and the microphone's frames to arrive. */
const ECHO_SECONDS = 0.4;
/** An interruption is a person's if it is still to be heard this soon after the echo is over. */
const PROOF_SECONDS = 0.3;
const NOISE_SECONDS = 5;
const QUIET_DB = -60;
const OVER_NOISE_DB = 12;
const OVER_ECHO_DB = 6;

export class TurnTaking {
  #voice;
  #send;
  /** @type {number[]} The latest levels without the voice. The lowest is the room's noise. */
  #levels = [];
  /** How loud the voice was to the microphone, in its last sentence. Until that is known, nobody can interrupt. */
  #echo = Infinity;
  #loudest = -Infinity;
  /** @type {Float32Array[]} From an interruption on, until it is known whether that was a person. */
  #held = [];
  #words = "";
  #secondsSince = { voice: Infinity, sound: 0, words: 0 };

  /**
   * @param {Pick<Voice, "speaking" | "latency" | "play" | "pause">} voice
   * @param {(frame: Float32Array, isPause: boolean) => void} send
   */
  constructor(voice, send) {
    this.#voice = voice;
    this.#send = send;
  }

  /** The microphone has started or stopped. The voice may have only just ended. */
  reset() {
    this.#levels = [];
    this.#held = [];
    this.#echo = Infinity;
    this.#loudest = -Infinity;
    this.#secondsSince = { voice: 0, sound: 0, words: 0 };
  }

  /** @param {string} words Those of the unfinished turns. */
  noteWords(words) {
    if (words !== this.#words) this.#secondsSince.words = 0;
    this.#words = words;
  }

  /** @param {Float32Array} frame @param {boolean} isPause */
  hear(frame, isPause) {
    const since = this.#secondsSince;
    const level = decibelsOf(frame);
    const isSound = level > Math.max(QUIET_DB, Math.min(...this.#levels) + OVER_NOISE_DB);
    since.voice = this.#voice.speaking ? 0 : since.voice + FRAME_SECONDS;
    const sinceEcho = since.voice - ECHO_SECONDS - this.#voice.latency;
    if (sinceEcho <= 0) return this.#hearOverVoice(frame, level, isSound);
    if (this.#held.length && !isSound && sinceEcho < PROOF_SECONDS) return void this.#held.push(frame);
    this.#settle(isSound);
    this.#send(frame, isPause);

    this.#levels = [...this.#levels, level].slice(-NOISE_SECONDS / FRAME_SECONDS);
    since.sound = isSound ? 0 : since.sound + FRAME_SECONDS;
    since.words += FRAME_SECONDS;
    if (since.sound >= PAUSE_SECONDS || since.words >= WORDLESS_SECONDS) this.#voice.play();
  }

  /** @param {Float32Array} frame @param {number} level @param {boolean} isSound */
  #hearOverVoice(frame, level, isSound) {
    this.#loudest = Math.max(this.#loudest, level);
    if (!this.#held.length && !(isSound && level > this.#echo + OVER_ECHO_DB)) {
      return this.#send(new Float32Array(frame.length), true);
    }
    this.#held.push(frame);
    this.#voice.pause();
  }

  /** The voice has died away. @param {boolean} isSound Whether there is still something to hear. */
  #settle(isSound) {
    if (this.#loudest === -Infinity) return;
    if (isSound) this.#secondsSince.words = 0;
    else this.#echo = this.#loudest;
    this.#loudest = -Infinity;
    for (const frame of this.#held.splice(0)) this.#send(isSound ? frame : new Float32Array(frame.length), !isSound);
  }
}
