/** How the speaker's page leaves its tab, and what it finds there when it is loaded. */

import { acrossReloads, read, save, stopSaving, write } from "./memory.js";

/** @type {(() => void)[]} */
const lastActions = [];

/**
 * The page that saved all this never left: it is still open in the tab that this one duplicates, or it
 * crashed. Either way, what it saved may be out of date.
 */
export const isCopy = read(() => sessionStorage, "open") === true;
write(() => sessionStorage, "open", true);

addEventListener("pagehide", () => {
  save();
  stopSaving();
  write(() => sessionStorage, "open", false);
  for (const action of lastActions.splice(0)) action();
});
// A page from the back/forward cache has closed its stream, and another may have gone on since.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

/**
 * As `acrossReloads`, for unfinished work, which a copy must not do a second time.
 * @template T
 * @param {string} name @param {() => T} snapshot @returns {T | undefined}
 */
export function unfinishedWork(name, snapshot) {
  const earlier = acrossReloads(name, snapshot);
  return isCopy ? undefined : earlier;
}

/** @param {() => void} action Called as the page goes. A reloaded page knows nothing of what it does. */
export function whenLeaving(action) {
  lastActions.push(action);
}

/** Gives controls their earlier values, in order, as if they had been chosen. @param {string[]} ids */
export function restoreControls(ids) {
  const controls = ids.map((id) => /** @type {HTMLInputElement} */ (document.getElementById(id)));
  const isTicked = (/** @type {HTMLInputElement} */ { type }) => type === "checkbox" || type === "radio";
  const earlier = acrossReloads("controls", () =>
    Object.fromEntries(controls.map((each) => [each.id, isTicked(each) ? each.checked : each.value])),
  );
  for (const control of controls) {
    const property = isTicked(control) ? "checked" : "value";
    const value = earlier?.[control.id];
    const isGone = control instanceof HTMLSelectElement && ![...control].some((each) => each.value === value);
    if (value === undefined || value === control[property] || isGone) continue;
    Object.assign(control, { [property]: value });
    if (control.type !== "radio" || value) control.dispatchEvent(new Event("change"));
  }
}
