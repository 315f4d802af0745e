/** Getting sound from the browser, from a microphone or a shared tab, and saying why when there is none. */

import { useAudioSession } from "./audiosession.js";

/** In place of a device's id. */
export const SHARED_TAB = "shared-tab";
export const FRAME_SECONDS = 0.1;

/** Recognizers listen at this rate, so a higher one would only cost bandwidth. */
const RECOGNIZER_RATE = 16_000;
/** Filters that are made for calls distort what a recognizer listens for. */
const UNFILTERED = { echoCancellation: false, noiseSuppression: false };

const NO_HTTPS =
  "browsers allow the microphone only over HTTPS or on localhost. " +
  "Put the server behind HTTPS, or open this page on the computer that runs it.";
const NO_TAB_SOUND = "what you shared has no sound. Choose a tab, and turn on “Share tab audio”.";
/** @type {Record<string, string>} */
const MICROPHONE_PROBLEMS = {
  NotAllowedError:
    "this page may not use the microphone. Allow it at the left of the address bar, and start again.",
  NotFoundError: "no microphone was found. Plug one in, and start again.",
  NotReadableError: "the microphone could not be opened. Another program may be using it.",
  OverconstrainedError: "that microphone is no longer there. Choose another, and start again.",
};
/** @type {Record<string, string>} */
const TAB_PROBLEMS = { NotAllowedError: "nothing was shared. Start again, and choose a tab." };

/** Its message is for the speaker. */
export class CaptureError extends Error {}

export const canShareTab = Boolean(navigator.mediaDevices?.getDisplayMedia);
/** Why this page can never capture sound, if it cannot. */
export const obstacle = navigator.mediaDevices ? "" : NO_HTTPS;

/** Browsers name them only once the page has been allowed to use one. */
export async function microphones() {
  const devices = (await navigator.mediaDevices?.enumerateDevices()) ?? [];
  return devices.filter(
    ({ kind, label, deviceId }) => kind === "audioinput" && label && deviceId !== "default",
  );
}

/**
 * @typedef {{ sampleRate: number, stop: () => void }} Capture
 *
 * @param {string} source A device's id, `SHARED_TAB`, or empty for the default microphone.
 * @param {(samples: Float32Array) => void} heard
 * @param {() => void} ended The device was unplugged, or the sharing was stopped.
 * @param {boolean} echoCancellation Whether to have the browser take out what the page itself plays.
 * @returns {Promise<Capture>}
 */
export async function capture(source, heard, ended, echoCancellation) {
  const media = await open(source, echoCancellation);
  // Not every browser can run a context at another rate than its microphone's.
  const context = new AudioContext();
  /** @type {AudioWorkletNode | undefined} */
  let sampler;
  const stop = () => {
    sampler?.port.close();
    if (sampler) sampler.port.onmessage = null;
    for (const track of media.getTracks()) track.stop();
    void context.close();
    useAudioSession("playback");
  };
  try {
    const [track] = media.getAudioTracks();
    if (!track) throw new CaptureError(NO_TAB_SOUND);
    await context.audioWorklet.addModule(new URL("sampler.js", import.meta.url));
    const factor = Math.max(1, Math.floor(context.sampleRate / RECOGNIZER_RATE));
    const sampleRate = Math.round(context.sampleRate / factor);
    sampler = new AudioWorkletNode(context, "sampler", {
      channelCount: 1,
      channelCountMode: "explicit",
      processorOptions: { factor, frameLength: Math.round(sampleRate * FRAME_SECONDS) },
    });
    sampler.port.onmessage = ({ data }) => heard(data);
    track.addEventListener("ended", ended);
    // Its output is silence, but a browser need not run a node that leads nowhere.
    context.createMediaStreamSource(media).connect(sampler).connect(context.destination);
    return { sampleRate, stop };
  } catch (error) {
    stop();
    throw explain(error, {});
  }
}

/** @param {string} source @param {boolean} echoCancellation */
async function open(source, echoCancellation) {
  if (obstacle) throw new CaptureError(obstacle);
  const devices = navigator.mediaDevices;
  try {
    // Sound can be shared only along with a picture, which is never read.
    if (source === SHARED_TAB)
      return await devices.getDisplayMedia({ audio: UNFILTERED, video: { frameRate: 1 } });
    useAudioSession("play-and-record");
    return await devices.getUserMedia({
      audio: { ...UNFILTERED, echoCancellation, ...(source && { deviceId: { exact: source } }) },
    });
  } catch (error) {
    useAudioSession("playback");
    throw explain(error, source === SHARED_TAB ? TAB_PROBLEMS : MICROPHONE_PROBLEMS);
  }
}

/** @param {any} error @param {Record<string, string>} problems By the error's name. */
function explain(error, problems) {
  if (error instanceof CaptureError) return error;
  return new CaptureError(
    problems[error.name] ?? `the browser could not capture the sound: ${error.message}`,
  );
}
