/** The operator's page: the live channels, and the recorded talks. The key stays in memory. */

import { AbreastError } from "../client/abreast.js";
import { byId } from "./dom.js";
import { LiveRooms } from "./liverooms.js";
import { reasonOf } from "./notices.js";
import { PastTalks } from "./pasttalks.js";
import { connect } from "./server.js";
import { showProblem, showState } from "./status.js";

const REFRESH_MS = 2000;
const REFRESHES_FOR_TALKS = 5;

const keyForm = byId("key-form");
const keyField = byId("key", HTMLInputElement);
let client = connect();
const talks = new PastTalks(() => client);
const rooms = new LiveRooms();

/** @param {AbreastError} refusal */
async function askForKey({ code, message }) {
  showState("locked");
  showProblem(keyField.value && (code === "forbidden" ? message : "the server does not accept this API key."));
  byId("lists").hidden = !(keyForm.hidden = false);
  keyField.select();
  await new Promise((resolve) => (keyForm.onsubmit = (event) => resolve(event.preventDefault())));
  client = connect({ apiKey: keyField.value.trim() });
}

for (let refreshes = 0; ; ) {
  try {
    rooms.show(await client.channels());
    byId("lists").hidden = !(keyForm.hidden = true);
    showState("ready");
    showProblem("");
    if (refreshes++ % REFRESHES_FOR_TALKS === 0) void talks.refresh();
  } catch (error) {
    if (!(error instanceof AbreastError)) throw error;
    rooms.loseTouch();
    // A server without keys also forbids, and no key would help there.
    if (error.code === "unauthorized" || (error.code === "forbidden" && keyField.value)) {
      await askForKey(error);
      refreshes = 0;
      continue;
    }
    showState(error.code === "forbidden" ? "failed" : "reconnecting");
    showProblem(reasonOf(error));
  }
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
}
