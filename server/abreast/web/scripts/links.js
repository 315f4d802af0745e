/** Going to the channel that someone names, or pastes a link to. */

import { serverUrl } from "./server.js";

const NAME = "[a-z0-9][\\w-]{0,63}";
const BARE_NAME = new RegExp(`^(${NAME})$`, "i");
const LINK = new RegExp(`/(?:watch|overlay)/(${NAME})/?(\\?[\\w.%&=+~-]*)?`, "i");

/**
 * Only a link's channel and query are used, so that it leads nowhere but to this server.
 * @param {HTMLInputElement} field @param {string} page "watch" or "overlay".
 */
export function offerChannelChoice(field, page) {
  field.addEventListener("input", () => field.setCustomValidity(""));
  field.form?.addEventListener("submit", (event) => {
    event.preventDefault();
    const typed = field.value.trim();
    const [, name, query = location.search] = BARE_NAME.exec(typed) ?? LINK.exec(typed) ?? [];
    if (name) return location.assign(serverUrl(`${page}/${name.toLowerCase()}`) + query);
    field.setCustomValidity("Paste the whole link, or type a name with only letters, digits, - and _.");
    field.reportValidity();
  });
}
