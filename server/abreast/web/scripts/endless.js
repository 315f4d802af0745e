/**
 * Gives an <audio> element an endless MP3 stream. By itself, Chromium reads one in blocks of four seconds, so the page
 * hands it each piece as it comes. WebKit keeps its own loader, which goes on while the phone is locked.
 */

const TYPE = "audio/mpeg";
const mayFeed = "MediaSource" in window && !("ManagedMediaSource" in window);
const canFeed = mayFeed && MediaSource.isTypeSupported(TYPE);

/**
 * The element gets `error` or `ended` when the stream breaks.
 * @param {HTMLAudioElement} audio @param {string} url @param {AbortSignal} signal
 * @param {() => void} began Its first sound is here, so it can be played from now on without falling behind.
 */
export function attachEndless(audio, url, signal, began) {
  if (!canFeed) {
    audio.src = url;
    // Firefox cannot be handed MP3, and its own loader would go on for ever while it is paused.
    if (mayFeed) signal.addEventListener("abort", () => (audio.removeAttribute("src"), audio.load()));
    return audio.addEventListener("playing", began, { once: true, signal });
  }
  const source = new MediaSource();
  audio.src = URL.createObjectURL(source);
  const { src } = audio;
  signal.addEventListener("abort", () => URL.revokeObjectURL(src));
  source.onsourceopen = () =>
    feed(source, url, signal, began).catch(() => {
      if (!signal.aborted && source.readyState === "open") source.endOfStream("network");
    });
}

/** @param {MediaSource} source @param {string} url @param {AbortSignal} signal @param {() => void} began */
async function feed(source, url, signal, began) {
  const buffer = source.addSourceBuffer(TYPE);
  const { ok, body } = await fetch(url, { signal });
  if (!ok || !body) return source.endOfStream("network");
  began();
  for (const reader = body.getReader(); ; ) {
    const { value } = await reader.read();
    if (!value) return source.endOfStream();
    buffer.appendBuffer(value);
    await new Promise((resolve) => (buffer.onupdateend = resolve));
  }
}
