/**
 * Tells iOS what the page does with sound. Without `playback`, the ringer switch mutes it and the lock screen
 * stops it, but with `playback` the microphone cannot be opened.
 * @param {"playback" | "play-and-record"} type
 */
export function useAudioSession(type) {
  const { audioSession } = /** @type {{ audioSession?: { type: string } }} */ (navigator);
  if (audioSession) audioSession.type = type;
}
