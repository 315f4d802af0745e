/** The public interface. Options and events keep the names that they have on the wire. */

export interface ClientSettings {
  /** Sent only in a header, and exchanged for a token at each connection. */
  apiKey?: string;
  /** A token, or a function that gives a fresh one for each request and connection. */
  token?: string | (() => string | Promise<string>);
  /** How long to keep trying after a connection drops: 60 by default. 0 never tries. */
  resumeSeconds?: number;
  /** Silence after which the server is pinged: 5 by default. Three times as much ends the connection. */
  heartbeatSeconds?: number;
  /** How much sound may wait for the server before `sendAudio` throws: 300 by default, and at least 60. */
  bufferSeconds?: number;
  /** For a runtime that has none of its own, such as Node 20. */
  WebSocket?: new (url: string) => object;
}

export interface Options {
  /** A language tag, or "auto" to detect the language. */
  source?: string;
  model?: string;
  k?: number | "full";
  policy?: string;
  beam?: number;
  /** Each term's translation, or one for each target language. Null keeps the term as it is. */
  glossary?: Record<string, string | null | Record<string, string | null>>;
  backward_weight?: number;
  /** For a server with a language model: a line about the talk. */
  context?: string;
  /** For a server with a language model: how the audience is addressed. */
  formality?: "formal" | "informal";
}

export interface StreamOptions extends Options {
  /** In place of a target: each turn is translated into the other of these two languages. */
  between?: string[];
  segment?: "auto" | "manual";
  idle_flush_ms?: number;
  drafts?: boolean;
  /** Whether a finished segment may get a `correction`. By default, on a channel or in a recorded talk. */
  second_look?: boolean;
  stable_partials?: number;
  /** The stream takes sound in place of text. */
  audio?: "pcm16";
  /** From 8000 to 48000: 16000 by default. */
  sample_rate?: number;
  /** A name from `recognizers()`. By default, the server's choice. */
  recognizer?: string;
  /** A recording costs the server much less than live sound does, but its words come late. */
  pace?: "live" | "recording";
  /** Also speak the translation: "auto", or a voice's name. */
  voice?: string;
  /** Also publish to this channel. */
  channel?: string;
  /** The channel's languages, besides the target. */
  languages?: string[];
  /** Who is speaking, until a message names another. */
  speaker?: string;
  /** Publish beside the channel's other speakers who share it. It needs `speaker`. */
  shared?: boolean;
  /** Have the server keep the talk. */
  record?: boolean;
  /** With `record`, add to this talk. */
  talk?: string;
  /** An earlier stream's `bookmark`. This one then has its channel, its recorded talk and its segments. */
  after?: object;
  /** The last `snapshot()` of a stream with the same options. This one goes on in the middle of its sentence. */
  resumeFrom?: object;
  /** Called every few seconds while the server fetches a model for the stream. */
  onLoading?: (loading: Loading) => void;
}

/** When the words were said, in seconds on the caller's clock, and by whom. */
export interface Stamp {
  start?: number;
  end?: number;
  speaker?: string;
}

export interface ExportOptions {
  /** Text by default. */
  format?: "txt" | "srt" | "vtt" | "json";
  /** By default, as it was spoken. */
  language?: string;
  /** Translate from whole sentences even what was translated live. */
  retranslate?: boolean;
}

/** A recorded talk. `began` and `updated` are Unix times in seconds. */
export interface Talk {
  id: string;
  channel: string | null;
  began: number;
  updated: number;
  segments: number;
  seconds: number;
  source_languages: string[];
  languages: string[];
  speakers: string[];
  /** How many stretches were lost before they could be stored. */
  gaps: number;
  /** A stream's recording has no proper end, so its last words may be missing. */
  unfinished: boolean;
}

/** `stream` and `segment` are those of the JSON export. An empty `source` withdraws the segment. */
export type TalkCorrection = { stream: string; segment: number } & (
  | { source: string; source_language?: string }
  | { language: string; text: string }
);

/** A recorded segment as it now stands. Both records are by language. */
export interface CorrectedSegment {
  source: string;
  texts: Record<string, string>;
  warnings: Record<string, Warning[]>;
}

export interface LiveChannel {
  name: string;
  /** False while its last speaker has vanished and may still come back. */
  live: boolean;
  source: string;
  languages: string[];
  speakers: string[];
  recorded: boolean;
  talk: string | null;
  viewers: number;
  viewer_token: string | null;
  since: number;
  spoke_at: number | null;
  latency_ms: number | null;
}

/** Without `talk` and `segment`, the end of the sitting. */
export interface ChannelPlace {
  language: string;
  talk?: string;
  segment?: number;
}

export interface EarlierSegments {
  segments: Omit<ChannelSegment, "type">[];
  more: boolean;
}

export interface FollowOptions {
  language?: string;
  /** Also give a `caught_up` event where the history ends. */
  markCaughtUp?: boolean;
}

export type TokenOptions = ({ role?: "speaker" } | { role: "viewer"; channel: string }) & {
  seconds?: number;
};

export interface LanguageModel {
  name: string;
  role: "live" | "second-look";
  available: boolean;
}

export interface Model {
  name: string;
  fingerprint: string;
  precision: string;
  pairs: { source: string; target: string }[];
  revise: number;
  backward_weight: number;
}

/** A model that the server loads on demand. */
export interface CatalogueEntry {
  name: string;
  pairs: { source: string; target: string }[];
  licence: string;
  /** About how many bytes its first use downloads. */
  size: number;
  state: "loaded" | "cached" | "remote";
}

export interface Recognizer {
  name: string;
  state: "loaded" | "cached" | "remote";
  default: boolean;
}

export interface ListedVoice {
  name: string;
  language: string;
  state: "loaded" | "cached" | "remote";
}

export interface Language {
  code: string;
  name: string;
  /** What it is translated into, directly or through English. */
  targets: string[];
}

/** Both counts are in bytes, and `size` is an estimate. */
export interface Loading {
  type: "loading";
  model: string;
  downloaded: number;
  size: number;
}

export interface Ready {
  type: "ready";
  model: string;
  fingerprint: string;
  options: Record<string, unknown>;
  /** The next segment's number. With `after`, it also counts what was published since that bookmark. */
  segment: number;
  channel?: { name: string; languages: string[]; viewer_token: string | null } | null;
  /** The language that a pivot goes through. `model` then names both models. */
  via?: string;
  /** With `record`, the id under which the talk is kept. */
  talk?: string;
}

/** Committed text. It brings its own leading space, where it needs one. */
export interface Delta {
  type: "delta";
  segment: number;
  text: string;
  read: number;
  compute_ms: number;
  /** In a conversation, that of `text`. */
  language?: string;
}

/** A guess at what follows the committed text. The next delta, draft or segment replaces it. */
export interface Draft {
  type: "draft";
  segment: number;
  text: string;
  /** In a conversation, that of `text`. */
  language?: string;
}

/** Mono samples: floats from -1 to 1, 16-bit integers, or the little-endian bytes of those, cut anywhere. */
export type Sound = Float32Array | Int16Array | Uint8Array | ArrayBuffer;

/** Committed source words, each with its leading space. Times are seconds of the stream's sound. */
export interface Heard {
  type: "heard";
  text: string;
  start: number;
  end: number;
  /** `confidence` is the probability that the recognizer gave the word. */
  words: { text: string; start: number; end: number; confidence: number }[];
  /** If it was detected. */
  source_language?: string;
}

/** Somebody seemed to speak between those seconds, but the recognizer found no words. */
export interface Unheard {
  type: "unheard";
  start: number;
  end: number;
}

/** A guess at what follows the heard words. The next tail or heard replaces it. */
export interface Tail {
  type: "tail";
  text: string;
}

/** The recognizer has got this many seconds into the sound. */
export interface Progress {
  type: "progress";
  time: number;
}

/** The server is `seconds` behind, and listens in steps of `step` seconds. At 0 it has caught up. */
export interface Behind {
  type: "behind";
  seconds: number;
  step: number;
}

/** A clause of a segment's translation, spoken. Play it after the one before it. */
export interface Voice {
  type: "voice";
  segment: number;
  text: string;
  sample_rate: number;
  /** Mono samples from -1 to 1, as Web Audio takes them. There are none if the text has nothing to say. */
  audio: Float32Array<ArrayBuffer>;
  language: string;
  /** Against the voice's natural pace. */
  speed: number;
  /** The seconds from when its first word was committed until its turn to be played. */
  lag: number;
  /** How many characters of the segment's text the voice has now dealt with. */
  until: number;
}

/** The voice leaves this text out. The captions have it. */
export interface Unspoken {
  type: "unspoken";
  segment: number;
  text: string;
  reason: "behind" | "failed" | "no_voice";
  message: string;
  until: number;
}

export type Warning = "wrong_source_language" | "untranslated" | "too_short" | "too_long" | "unheard" | "negation" | "weak_model";

export interface Translation {
  text: string;
  /** Present if some of the text is probably not a translation. */
  warnings?: Warning[];
  /** With `source: "auto"`, the language that was detected. */
  source_language?: string;
}

export interface Segment {
  type: "segment";
  segment: number;
  offset: number;
  source: string;
  text: string;
  reason: "client" | "punctuation" | "idle" | "length";
  latency: { al: number; laal: number; ap: number; dal: number };
  /** Present if the text is probably not a translation. */
  warnings?: Warning[];
  source_language?: string;
  /** In a conversation, that of `text`. */
  language?: string;
  /** When its words were said: as sent or heard, or else as they arrived. */
  start?: number;
  end?: number;
  speaker?: string;
}

/** Replaces a finished segment. With an empty source, the segment is withdrawn. */
export interface Correction {
  type: "correction";
  segment: number;
  source: string;
  text: string;
  warnings?: Warning[];
  /** The server has bettered its own translation of the same source. This answers no `correct`. */
  second_look?: boolean;
  /** Both are given in a conversation. */
  source_language?: string;
  language?: string;
}

/** A message was refused. If the error is fatal, iteration throws it next. */
export interface Refusal {
  type: "error";
  code: string;
  message: string;
  /** The seconds after which the same message may succeed. */
  retry_after?: number;
  /** This segment's `correct` was refused, or it could not be translated. The stream goes on. */
  segment?: number;
}

/** The connection has dropped, or is back. Nothing needs doing about either. */
export type ConnectionChange =
  | { type: "connection"; state: "reconnecting"; cause: AbreastError }
  | { type: "connection"; state: "connected" };

export type AudioEvent = Heard | Unheard | Tail | Progress | Behind;

export type StreamEvent =
  Delta | Draft | Segment | Correction | AudioEvent | Voice | Unspoken | { type: "flushed" } | { type: "recorded" } | { type: "done" } | Refusal | ConnectionChange;

export interface ChannelStatus {
  type: "channel";
  name: string;
  live: boolean;
  source: string | null;
  languages: string[];
  speakers?: string[];
  recorded?: boolean;
  /** The open sitting's id. When another begins, what came before is not part of it. */
  sitting?: string;
}

export interface ChannelDelta {
  type: "delta";
  talk: string;
  language: string;
  segment: number;
  index: number;
  text: string;
  /** On a shared channel. */
  speaker?: string;
}

/** It replaces the deltas, or the earlier wording, with the same `talk` and `segment`. */
export interface ChannelSegment {
  type: "segment";
  talk: string;
  language: string;
  segment: number;
  source: string;
  source_language?: string;
  text: string;
  warnings?: Warning[];
  start?: number;
  end?: number;
  speaker?: string;
}

/** It may come again after a reconnection, and may name a segment that the viewer never had. */
export interface ChannelCorrection extends Correction {
  talk: string;
  language: string;
  source_language: string;
}

/** Takes back that `talk`'s segments that are numbered below `before`, finished or not. */
export interface ChannelClear {
  type: "clear";
  talk: string;
  before: number;
}

/** The history has been given, and what follows is live. It comes again after each reconnection. */
export interface CaughtUp {
  type: "caught_up";
}

export type ChannelEvent = ChannelStatus | ChannelDelta | ChannelSegment | ChannelCorrection | ChannelClear | CaughtUp | ConnectionChange;

/** Iterating gives events as they come, up to `done`. Leaving the loop does not close the stream. */
export interface Stream extends AsyncIterable<StreamEvent> {
  readonly ready: Ready;
  /** How far it has got, for a later stream's `after`. It can be stored as JSON, and is a secret. */
  readonly bookmark: object;
  /**
   * The bookmark with the input that is still unfinished, for `resumeFrom`. It is JSON too, and holds at most
   * 45 s of 16 kHz sound. Resuming from it replaces whatever this stream says afterwards.
   */
  snapshot: () => object;
  /** Whole words. `final` ends the segment with the last of them. */
  sendWords: (words: string | Iterable<string>, options?: Stamp & { final?: boolean }) => void;
  /** Raw text, cut anywhere. */
  sendText: (text: string, options?: Stamp & { final?: boolean }) => void;
  /** A recognizer's unstable tail, which replaces the last one. */
  sendPartial: (text: string, stamp?: Stamp) => void;
  /** Replace a finished segment's source, or withdraw the segment with "". `correction` follows. */
  correct: (segment: number, source: string, options?: { language?: string }) => void;
  /** Flush, and take what this stream said in this sitting off the channel and the recorded talk. */
  clear: () => void;
  /** For a stream opened with `audio`. It resolves when there is room for more, and never rejects. */
  sendAudio: (sound: Sound) => Promise<void>;
  /** End the open segment. `flushed` follows its output. */
  flush: () => void;
  /** End the stream. `done` follows all output. */
  end: () => void;
  /** Leave at once, and drop what is unfinished. */
  close: () => void;
}

/** Iterating gives the channel's status, its recent history and then live text, each piece once. */
export interface Viewer extends AsyncIterable<ChannelEvent> {
  close: () => void;
}

/** A refusal or a failure. `code` is the server's, or else one of the client's own. */
export class AbreastError extends Error {
  constructor(code: string, message: string, retryAfter?: number);
  readonly code: string;
  /** The seconds that the server asked to be left alone for, or 0. */
  readonly retryAfter: number;
  /** Whether the same request may succeed later. */
  readonly isTemporary: boolean;
}

export class Client {
  constructor(url?: string | URL, settings?: ClientSettings);
  /** Translate finished texts. One string gives one string. */
  translate: {
    (texts: string, target: string, options?: Options): Promise<string>;
    (texts: Iterable<string>, target: string, options?: Options): Promise<string[]>;
  };
  /** Like `translate`, but each text comes with its warnings. */
  translations: (
    texts: string | Iterable<string>,
    target: string,
    options?: Options,
  ) => Promise<Translation[]>;
  models: () => Promise<Model[]>;
  languageModel: () => Promise<LanguageModel | undefined>;
  catalogue: () => Promise<CatalogueEntry[]>;
  recognizers: () => Promise<Recognizer[]>;
  voices: () => Promise<ListedVoice[]>;
  /** The codes of the languages that the server can speak. */
  voiced: () => Promise<string[]>;
  languages: () => Promise<Language[]>;
  /** This key's channels that have a speaker, or have just lost one. */
  channels: () => Promise<LiveChannel[]>;
  /** Up to 50 recorded segments that the open sitting carried before this place. */
  earlier: (channel: string, place: ChannelPlace) => Promise<EarlierSegments>;
  /** Those that this key recorded, the newest first. For more, give the last one's id as `before`. */
  talks: (options?: { limit?: number; before?: string }) => Promise<Talk[]>;
  exportTalk: (talk: string, options?: ExportOptions) => Promise<string>;
  /** Replace a recorded segment's source, which is translated again, or one of its translations. */
  correctTalk: (talk: string, correction: TalkCorrection) => Promise<CorrectedSegment>;
  deleteTalk: (talk: string) => Promise<void>;
  /** Exchange the API key for a short-lived token, to hand to a browser. */
  token: (options?: TokenOptions) => Promise<string>;
  /** Open a live stream, which resumes by itself when its connection drops. With `between`, `target` is null. */
  stream: (target: string | null, options?: StreamOptions) => Promise<Stream>;
  /** Follow a channel, by default in the speaker's target language. */
  follow: (channel: string, options?: FollowOptions) => Promise<Viewer>;
}
