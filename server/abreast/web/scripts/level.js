import { FRAME_SECONDS } from "./capture.js";

const FLOOR_DB = -100;
const PEAK_DECAY_DB_PER_SECOND = 2;
const PAUSE_BELOW_PEAK_DB = 20;
const QUIET_DB = -60;
const PAUSE_SECONDS = 0.5;
/** In a loud room there may never be a pause, so one is declared this often. */
const LONGEST_WITHOUT_PAUSE_SECONDS = 15;
const DEAD_AFTER_SECONDS = 5;

/** @param {Float32Array} frame */
export function decibelsOf(frame) {
  const power = frame.reduce((sum, sample) => sum + sample * sample, 0) / frame.length;
  return Math.max(FLOOR_DB, 10 * Math.log10(power));
}

/** Follows the loudness of the captured frames. */
export class Level {
  decibels = FLOOR_DB;
  /** Whether the sound could be cut here without cutting a word. */
  isPause = false;
  #peak = FLOOR_DB;
  #quietSeconds = 0;
  #secondsSincePause = 0;
  #deadSeconds = 0;

  /** Even a quiet room makes some noise, so a device that gives none is probably muted. */
  get isDead() {
    return this.#deadSeconds >= DEAD_AFTER_SECONDS;
  }

  /** @param {Float32Array} frame */
  measure(frame) {
    this.decibels = decibelsOf(frame);
    this.#peak = Math.max(this.decibels, this.#peak - PEAK_DECAY_DB_PER_SECOND * FRAME_SECONDS);
    const isQuiet = this.decibels < Math.max(QUIET_DB, this.#peak - PAUSE_BELOW_PEAK_DB);
    this.#quietSeconds = isQuiet ? this.#quietSeconds + FRAME_SECONDS : 0;
    this.#deadSeconds = this.decibels === FLOOR_DB ? this.#deadSeconds + FRAME_SECONDS : 0;
    this.isPause =
      this.#quietSeconds >= PAUSE_SECONDS || this.#secondsSincePause >= LONGEST_WITHOUT_PAUSE_SECONDS;
    this.#secondsSincePause = this.isPause ? 0 : this.#secondsSincePause + FRAME_SECONDS;
  }
}
