/** The choice of a conversation's two languages, which the page's address carries as `between`. */

/** @import { Language } from "../client/types.js" */
import { byId, element } from "./dom.js";
import { closestLanguage, languageName, ownName, serversNames } from "./languages.js";
import { preference, setPreference } from "./memory.js";
import { showProblem } from "./status.js";

const NO_PAIR = "a conversation needs two languages that are translated both ways, and this server has none.";

/**
 * Returns whether there are any to choose.
 * @param {Language[]} languages @param {{ source: string, target: string }} usual @param {() => void} changed
 */
export function offerTwoLanguages(languages, usual, changed) {
  for (const { code, name } of languages) serversNames.set(code, name);
  const targets = new Map(languages.map(({ code, targets }) => [code, targets]));
  const partnersOf = (/** @type {string} */ code) =>
    (targets.get(code) ?? []).filter((other) => !sharesLanguage(code, other) && targets.get(other)?.includes(code));
  const offered = [...targets.keys()].filter((code) => partnersOf(code).length);
  offered.sort((one, other) => ownName(one).localeCompare(ownName(other), "en"));
  if (!offered.length) return Boolean(showProblem(NO_PAIR));

  const choices = ["first", "second"].map((side) => byId(`${side}-language`, HTMLSelectElement));
  for (const choice of choices) {
    choice.append(...offered.map((code) => element("option", { value: code, lang: code }, ownName(code))));
  }
  const asked = new URLSearchParams(location.search).get("between")?.replaceAll("_", "-").split(",");
  /** @type {string[]} */
  let chosen = asked?.map((each) => each.trim()) ?? preference("between") ?? [];

  /** The other side keeps its language if it can, and else takes the one that this side had. @param {number} side */
  const fitOtherTo = (side) => {
    const wishes = [chosen[1 - side], chosen[side], usual.target, usual.source];
    choices[1 - side].value = firstOffered(wishes, partnersOf(choices[side].value));
    chosen = choices.map(({ value }) => value);
  };
  choices[0].value = firstOffered([chosen[0], ...navigator.languages, usual.source], offered);
  fitOtherTo(0);
  if (asked && !(asked.length === 2 && asked.every((each, side) => closestLanguage(each.trim(), [chosen[side]])))) {
    const names = chosen.map((code) => languageName(code)).join(" and ");
    showProblem(`This server has no conversation between “${asked.join(",")}”, so this one is in ${names}.`);
  }
  choices.forEach((choice, side) =>
    choice.addEventListener("change", () => {
      fitOtherTo(side);
      setPreference("between", chosen);
      history.replaceState(null, "", `?between=${chosen}`);
      changed();
    }),
  );
  return true;
}

/** @param {(string | undefined)[]} wishes @param {string[]} offered */
function firstOffered(wishes, offered) {
  return wishes.map((tag) => tag && closestLanguage(tag, offered)).find(Boolean) ?? offered[0];
}

/** Two scripts of one language sound the same. @param {string} one @param {string} other */
function sharesLanguage(one, other) {
  return one.split("-")[0] === other.split("-")[0];
}
