/** What the pages keep in the browser. Where storage is refused or full, they only forget. */

/** @type {Map<string, () => unknown>} */
const snapshots = new Map();
/** A tab may go from one kind of page to another, which must not take up its work. */
const PAGE = document.documentElement.dataset.memory ?? "";

/**
 * What this tab held under this name before it was reloaded, or left and come back to.
 * @template T
 * @param {string} name @param {() => T} snapshot Called whenever the page may be about to go.
 * @param {string} page Empty for what all pages share.
 * @returns {T | undefined}
 */
export function acrossReloads(name, snapshot, page = PAGE) {
  snapshots.set(page + name, snapshot);
  addEventListener("pagehide", save);
  document.addEventListener("visibilitychange", save); // A phone discards a hidden page without notice.
  return read(() => sessionStorage, page + name);
}

export function save() {
  for (const [name, snapshot] of snapshots) write(() => sessionStorage, name, snapshot());
}

export function stopSaving() {
  snapshots.clear();
}

export function randomName() {
  return crypto.getRandomValues(new Uint32Array(1))[0].toString(36);
}

/** A choice that outlasts the tab. @param {string} name */
export function preference(name) {
  return read(() => localStorage, name);
}

/** @param {string} name @param {unknown} value */
export function setPreference(name, value) {
  write(() => localStorage, name, value);
}

/** @param {() => Storage} storage Even naming it may throw. @param {string} name */
export function read(storage, name) {
  try {
    return JSON.parse(storage().getItem(`abreast-${name}`) ?? "null") ?? undefined;
  } catch {
    return undefined;
  }
}

/** @param {() => Storage} storage @param {string} name @param {unknown} value */
export function write(storage, name, value) {
  try {
    storage().removeItem(`abreast-${name}`); // If there is no room, the old value must not pass for the new.
    storage().setItem(`abreast-${name}`, JSON.stringify(value ?? null));
  } catch {
    // The value then lasts as long as the page.
  }
}
