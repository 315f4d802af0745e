/** @import { Sound } from "./types.js" */
import { AbreastError } from "./errors.js";

export const BYTES_PER_SAMPLE = 2;
const LONGEST_FRAME_BYTES = 16_000;

/**
 * Frames of 16-bit little-endian samples. They are copies, so that the caller may reuse its buffer.
 * @param {Sound} sound
 */
export function toFrames(sound) {
  const bytes = toBytes(sound);
  return Array.from({ length: Math.ceil(bytes.length / LONGEST_FRAME_BYTES) }, (_, index) =>
    bytes.slice(index * LONGEST_FRAME_BYTES, (index + 1) * LONGEST_FRAME_BYTES),
  );
}

/** Every platform that runs JavaScript today stores an Int16Array little-endian. @param {Sound} sound */
function toBytes(sound) {
  if (sound instanceof ArrayBuffer) return new Uint8Array(sound);
  if (sound instanceof Float32Array) return new Uint8Array(Int16Array.from(sound, toInteger).buffer);
  if (sound instanceof Int16Array || sound instanceof Uint8Array)
    return new Uint8Array(sound.buffer, sound.byteOffset, sound.byteLength);
  throw new AbreastError("invalid_audio", "sound is a Float32Array, Int16Array, Uint8Array or ArrayBuffer");
}

/** @param {number} sample From -1 to 1. A louder one is clipped. */
function toInteger(sample) {
  return Math.max(-32768, Math.min(32767, Math.round(sample * 32768)));
}

/** Little-endian 16-bit samples, as floats from -1 to 1. @param {string} base64 */
export function fromBase64(base64) {
  const bytes = new DataView(Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0)).buffer);
  const length = bytes.byteLength / BYTES_PER_SAMPLE;
  return Float32Array.from({ length }, (_, at) => bytes.getInt16(at * BYTES_PER_SAMPLE, true) / 0x8000);
}
