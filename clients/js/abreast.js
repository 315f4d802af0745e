/** Talk to an Abreast server, from a browser or Node. `types.d.ts` describes the interface. */

/** @import { Route } from "./connection.js" */
/** @import * as types from "./types.js" */
import { AbreastError } from "./errors.js";
import { Stream } from "./stream.js";
import { Viewer } from "./viewer.js";

export { AbreastError };

/** Servers and proxies refuse an address of about twice this. */
const LONGEST_IN_QUERY = 4000;

export class Client {
  #url;
  #settings;

  /** @param {string | URL} url @param {types.ClientSettings} settings */
  constructor(url = "http://127.0.0.1:8000", settings = {}) {
    const address = String(url).replace(/\/+$/, "");
    this.#url = address.includes("://") ? address.replace(/^ws/, "http") : `http://${address}`;
    this.#settings = settings;
  }

  /**
   * @overload
   * @param {string} texts @param {string} target @param {types.Options} [options]
   * @returns {Promise<string>}
   */
  /**
   * @overload
   * @param {Iterable<string>} texts @param {string} target @param {types.Options} [options]
   * @returns {Promise<string[]>}
   */
  /**
   * @param {string | Iterable<string>} texts @param {string} target @param {types.Options} [options]
   * @returns {Promise<string | string[]>}
   */
  async translate(texts, target, options) {
    const translations = await this.translations(texts, target, options);
    return typeof texts === "string" ? translations[0].text : translations.map((each) => each.text);
  }

  /**
   * @param {string | Iterable<string>} texts @param {string} target @param {types.Options} [options]
   * @returns {Promise<types.Translation[]>}
   */
  async translations(texts, target, options) {
    const text = typeof texts === "string" ? [texts] : [...texts];
    return (await this.#request("/v1/translate", { ...options, text, target })).translations;
  }

  /** @returns {Promise<types.Model[]>} */
  async models() {
    return (await this.#request("/v1/models")).models;
  }

  /** @returns {Promise<types.LanguageModel | undefined>} */
  async languageModel() {
    return (await this.#request("/v1/models")).language_model ?? undefined;
  }

  /** @returns {Promise<types.CatalogueEntry[]>} */
  async catalogue() {
    return (await this.#request("/v1/models")).catalogue ?? [];
  }

  /** @returns {Promise<types.Recognizer[]>} */
  async recognizers() {
    return (await this.#request("/v1/models")).recognizers ?? [];
  }

  /** @returns {Promise<types.ListedVoice[]>} */
  async voices() {
    return (await this.#request("/v1/models")).voices ?? [];
  }

  /** @returns {Promise<string[]>} */
  async voiced() {
    return (await this.#request("/v1/languages")).voiced ?? [];
  }

  /** @returns {Promise<types.Language[]>} */
  async languages() {
    return (await this.#request("/v1/languages")).languages;
  }

  /** @returns {Promise<types.LiveChannel[]>} */
  async channels() {
    return (await this.#request("/v1/channels")).channels;
  }

  /** @param {string} channel @param {types.ChannelPlace} place @returns {Promise<types.EarlierSegments>} */
  earlier(channel, place) {
    return this.#request(`/v1/channels/${encodeURIComponent(channel)}/earlier?${encodeQuery(place)}`);
  }

  /** @param {{ limit?: number, before?: string }} options @returns {Promise<types.Talk[]>} */
  async talks(options = {}) {
    return (await this.#request(`/v1/talks?${encodeQuery(options)}`)).talks;
  }

  /** @param {string} talk @param {types.ExportOptions} options */
  exportTalk(talk, { format = "txt", ...options } = {}) {
    return this.#fetch("GET", `/v1/talks/${encodeURIComponent(talk)}?${encodeQuery({ ...options, format })}`);
  }

  /** @param {string} talk @param {types.TalkCorrection} correction @returns {Promise<types.CorrectedSegment>} */
  correctTalk(talk, { stream, segment, ...change }) {
    const path = ["/v1/talks", encodeURIComponent(talk), "segments", encodeURIComponent(stream), segment];
    return this.#request(path.join("/"), change, "PATCH");
  }

  /** @param {string} talk */
  async deleteTalk(talk) {
    await this.#fetch("DELETE", `/v1/talks/${encodeURIComponent(talk)}`);
  }

  /** @param {types.TokenOptions} [options] @returns {Promise<string>} */
  async token(options) {
    return (await this.#request("/v1/tokens", { role: "speaker", ...options })).token;
  }

  /** @param {string | null} target @param {types.StreamOptions} options @returns {Promise<Stream>} */
  async stream(target, { between, languages, onLoading, after, resumeFrom, glossary, ...options } = {}) {
    const fits = String(encodeQuery({ glossary })).length <= LONGEST_IN_QUERY;
    const setup = fits ? undefined : { type: "setup", glossary };
    const terms = fits ? { glossary } : { setup: true };
    const lists = { between: between && String(between), languages: languages?.join(",") || undefined };
    const query = { ...options, ...terms, ...lists, target };
    const route = this.#route("/v1/stream", { role: "speaker" }, (again) =>
      again || after || resumeFrom ? { ...query, resume: true } : query,
    );
    const opening = { loading: onLoading, setup, after, resumeFrom };
    return new Promise((resolve, reject) => new Stream(route, resolve, reject, opening));
  }

  /** @param {string} channel @param {types.FollowOptions} options @returns {Promise<Viewer>} */
  async follow(channel, { markCaughtUp = false, ...options } = {}) {
    const path = `/v1/channels/${encodeURIComponent(channel)}`;
    const route = this.#route(path, { role: "viewer", channel }, () => options);
    return new Promise((resolve, reject) => new Viewer(route, resolve, reject, markCaughtUp));
  }

  /**
   * @param {string} path @param {types.TokenOptions} access @param {(again: boolean) => object} query
   * @returns {Route}
   */
  #route(path, access, query) {
    const {
      apiKey,
      resumeSeconds = 60,
      heartbeatSeconds = 5,
      bufferSeconds = 300,
      WebSocket = globalThis.WebSocket,
    } = this.#settings;
    if (!WebSocket) {
      const remedy =
        "use Node 22, run Node 20 with --experimental-websocket, or pass `WebSocket` to the Client";
      throw new AbreastError("no_websocket", `this runtime has no WebSocket: ${remedy}`);
    }
    return {
      server: this.#url,
      WebSocket,
      reconnectMs: resumeSeconds * 1000,
      heartbeatMs: heartbeatSeconds * 1000,
      bufferSeconds,
      address: async (again) => {
        // A WebSocket cannot send headers, and a key must stay out of URLs.
        const token = await (apiKey ? this.token(access) : this.#givenToken());
        return `${this.#url.replace(/^http/, "ws")}${path}?${encodeQuery({ ...query(again), token })}`;
      },
    };
  }

  async #givenToken() {
    const { token } = this.#settings;
    return typeof token === "function" ? token() : token;
  }

  /** @param {string} path @param {object} [body] @returns {Promise<any>} */
  async #request(path, body, method = body ? "POST" : "GET") {
    const answer = parseJson(await this.#fetch(method, path, body));
    if (answer) return answer;
    throw notAbreast(this.#url + path, 200);
  }

  /** @param {string} method @param {string} path @param {object} [body] */
  async #fetch(method, path, body) {
    const url = this.#url + path;
    const headers = new Headers(body && { "Content-Type": "application/json" });
    const credential = this.#settings.apiKey || (await this.#givenToken());
    if (credential) {
      // The error that `Headers` throws would quote it.
      if (/[^ -~]/.test(credential))
        throw new AbreastError("unauthorized", "a key or token is printable ASCII");
      headers.set("Authorization", `Bearer ${credential}`);
    }
    /** @param {any} error @returns {never} */
    const fail = (error) => {
      throw new AbreastError("connection_failed", `no answer from ${url}: ${(error.cause ?? error).message}`);
    };
    const response = await fetch(url, { method, headers, body: body && JSON.stringify(body) }).catch(fail);
    const text = await response.text().catch(fail);
    if (response.ok) return text;
    const { code, message } = parseJson(text)?.error ?? {};
    if (!code) throw notAbreast(url, response.status);
    throw new AbreastError(code, message, Number(response.headers.get("Retry-After")) || 0);
  }
}

/** @param {string} text */
function parseJson(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** A proxy's own error page, say. @param {string} url @param {number} status */
function notAbreast(url, status) {
  return new AbreastError("connection_failed", `${url} answered ${status}, and not as an Abreast server does`);
}

/** @param {object} values */
function encodeQuery(values) {
  const given = Object.entries(values).filter(([, value]) => value !== undefined && value !== null);
  return new URLSearchParams(
    given.map(([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value)]),
  );
}
