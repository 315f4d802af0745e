/** @import { Client } from "../client/abreast.js" */
/** @import { ExportOptions, Language, Talk } from "../client/types.js" */
import { AbreastError } from "../client/abreast.js";
import { byId, element, saveFile, setText } from "./dom.js";
import { languageName } from "./languages.js";
import { reasonOf } from "./notices.js";
import { Proofreading } from "./proofreading.js";
import { showProblem } from "./status.js";

const PAGE = 50;

/** The operator's list of recorded talks. */
export class PastTalks {
  #client;
  #language = byId("export-language", HTMLSelectElement);
  #format = byId("export-format", HTMLSelectElement);
  /** @type {Map<string, HTMLTableRowElement>} */
  #rows = new Map();
  #pages = 1;
  #proofreading;
  /** @type {Map<string, Talk>} */
  #talks = new Map();
  /** @type {HTMLElement | undefined} The button that has the focus back after proofreading. */
  #opener;

  /** @param {() => Client} client */
  constructor(client) {
    this.#client = client;
    this.#proofreading = new Proofreading(client, () => this.#opener?.focus());
    byId("more").addEventListener("click", () => {
      this.#pages++;
      void this.refresh();
    });
  }

  refresh() {
    return attempt("talks-problem", async () => {
      if (this.#language.length === 1) this.#offer(await this.#client().languages());
      /** @type {Talk[]} */
      const talks = [];
      for (let page = 0; page < this.#pages && talks.length === page * PAGE; page++) {
        talks.push(...(await this.#client().talks({ limit: PAGE, before: talks.at(-1)?.id })));
      }
      this.#show(talks);
    });
  }

  /** @param {Language[]} languages */
  #offer(languages) {
    const codes = new Set(languages.flatMap(({ targets }) => targets));
    const options = [...codes].map((value) => element("option", { value }, languageName(value)));
    this.#language.append(...options.sort((first, second) => first.text.localeCompare(second.text, "en")));
  }

  /** @param {Talk[]} talks */
  #show(talks) {
    const body = byId("talk-rows");
    this.#talks = new Map(talks.map((talk) => [talk.id, talk]));
    this.#rows = new Map(talks.map((talk) => [talk.id, this.#rows.get(talk.id) ?? this.#row(talk)]));
    const rows = [...this.#rows.values()];
    talks.forEach((talk, index) =>
      cellsOf(talk).forEach((text, column) => setText(rows[index].cells[column], text)),
    );
    const isSame = rows.length === body.childElementCount && rows.every((row, at) => row === body.children[at]);
    if (!isSame) body.replaceChildren(...rows);
    byId("talks").hidden = byId("export-choices").hidden = !talks.length;
    byId("no-talks").hidden = talks.length > 0;
    byId("more").hidden = talks.length < this.#pages * PAGE;
  }

  /** @param {Talk} talk */
  #row(talk) {
    const [proofread, download, remove] = ["Proofread", "Download", "Delete"].map((label) => element("button", {}, label));
    proofread.addEventListener("click", () => {
      this.#opener = proofread;
      this.#proofreading.open(this.#talks.get(talk.id) ?? talk, `${talk.channel ?? "Talk"}, ${cellsOf(talk)[0]}`);
    });
    download.addEventListener("click", async () => {
      Object.assign(download, { disabled: true, textContent: "Preparing" });
      await attempt("action-problem", () => this.#download(talk));
      Object.assign(download, { disabled: false, textContent: "Download" });
    });
    remove.addEventListener("click", async () => {
      if (!confirm(`Delete the talk of ${cellsOf(talk)[0]}? This cannot be undone.`)) return;
      await attempt("action-problem", () => this.#client().deleteTalk(talk.id));
      await this.refresh();
    });
    const cells = Array.from({ length: 4 }, () => element("td"));
    const actions = element("td", {}, element("div", { className: "actions" }, proofread, download, remove));
    return element("tr", {}, element("th", { scope: "row" }), ...cells, actions);
  }

  /** @param {Talk} talk */
  async #download({ id, channel, began }) {
    const language = this.#language.value || undefined;
    const format = /** @type {ExportOptions["format"]} */ (this.#format.value);
    // Swedish writes the year first. The id tells apart talks that began in the same minute.
    const when = new Date(1000 * began).toLocaleString("sv").slice(0, 16).replace(" ", "-").replace(":", "");
    const name = [`${channel ?? "talk"}-${when}-${id.slice(-6)}`, language, format].filter(Boolean).join(".");
    saveFile(name, await this.#client().exportTalk(id, { language, format }));
  }
}

/** @param {Talk} talk */
function cellsOf({ began, channel, seconds, speakers, languages, gaps, unfinished }) {
  const length = `${Math.max(Math.round(seconds / 60), 1)} min`;
  return [
    new Date(1000 * began).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }),
    channel ?? "–",
    speakers.join(", ") || "–",
    languages.map((code) => languageName(code)).join(", "),
    [length, gaps && (gaps > 1 ? `${gaps} gaps` : "1 gap"), unfinished && "unfinished"].filter(Boolean).join(", "),
  ];
}

/** @param {string} place Where a failure is shown. @param {() => Promise<void>} action */
async function attempt(place, action) {
  try {
    await action();
    showProblem("", place);
  } catch (error) {
    if (!(error instanceof AbreastError)) throw error;
    showProblem(reasonOf(error), place);
  }
}
