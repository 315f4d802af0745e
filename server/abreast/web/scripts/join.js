/** The page for an address that names no channel. */

import { byId } from "./dom.js";
import { offerChannelChoice } from "./links.js";
import { showProblem } from "./status.js";

const name = byId("channel", HTMLInputElement);
const [page, typed] = location.pathname.split("/").slice(-2);

if (typed) {
  name.value = typed.replace(/(%[0-9a-f]{2}|[^\w-])+/gi, "-");
  showProblem("No channel can have the name in this link. Check it: a name has only letters, digits, - and _.");
}
offerChannelChoice(name, page);
