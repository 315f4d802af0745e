/** @import { Client } from "../client/abreast.js" */
import { AbreastError } from "../client/abreast.js";
import { byId } from "./dom.js";
import { connect, persist } from "./server.js";
import { showProblem, showState } from "./status.js";

/**
 * A client that the server accepts. It asks for a key only if the server wants one, and never stores it.
 * @returns {Promise<Client>}
 */
export async function gainAccess() {
  const form = byId("key-form");
  const field = byId("key", HTMLInputElement);
  for (;;) {
    const client = connect({ apiKey: field.value.trim() });
    try {
      await persist(
        () => client.token(),
        () => showState("reconnecting"),
      );
      field.value = "";
      form.hidden = true;
      showProblem("");
      showState("ready");
      return client;
    } catch (error) {
      if (!(error instanceof AbreastError)) throw error;
      if (field.value || error.code !== "unauthorized") showProblem(error.message);
    }
    showState("locked");
    form.hidden = false;
    field.select();
    field.focus();
    await new Promise((resolve) => {
      form.onsubmit = (event) => resolve(event.preventDefault());
    });
  }
}
