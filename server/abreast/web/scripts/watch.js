/** The viewer's page. */

/** @import { ChannelStatus } from "../client/types.js" */
import { channel, query, watch } from "./audience.js";
import { Captions } from "./captions.js";
import { byId, element, onToggle } from "./dom.js";
import { ownName } from "./languages.js";
import { qrUrl } from "./server.js";
import { showProblem, showState } from "./status.js";

const choice = byId("language", HTMLSelectElement);
const captions = new Captions();
/** What the viewer asked for. It is taken up whenever the channel has it. */
let wanted = query.get("language");
/** @type {string | undefined} */
let following;
let subscription = new AbortController();

/** @param {string | undefined} language */
function follow(language) {
  following = language;
  subscription.abort();
  subscription = new AbortController();
  captions.clear();
  void watch(
    language,
    {
      connection(state, problem = "") {
        showState(state);
        showProblem(problem);
      },
      described: offerLanguages,
      progressed: (caption) => captions.update(caption),
      finished: (caption) => captions.finish(caption),
    },
    subscription.signal,
  );
}

/** @param {ChannelStatus} status */
function offerLanguages({ languages }) {
  if (!languages.length) return;
  const browsers = navigator.languages.flatMap((tag) => [tag, tag.split("-")[0]]);
  const best =
    [wanted, following, ...browsers].find((each) => each && languages.includes(each)) ?? languages[0];
  choice.replaceChildren(
    ...languages.map((code) => element("option", { value: code, lang: code }, ownName(code))),
  );
  choice.value = best;
  choice.hidden = false;
  if (best !== following) follow(best);
}

choice.addEventListener("change", () => {
  wanted = choice.value;
  query.set("language", wanted);
  history.replaceState(null, "", `?${query}`);
  follow(wanted);
});
onToggle(byId("original"), (pressed) => document.body.classList.toggle("with-source", pressed));
byId("share").addEventListener("click", () => {
  byId("qr", HTMLImageElement).src = qrUrl(channel, query.get("token"));
  byId("share-dialog", HTMLDialogElement).showModal();
});

byId("title").textContent = channel;
document.title = `${channel} · Abreast`;
follow(undefined); // To learn which languages there are.
