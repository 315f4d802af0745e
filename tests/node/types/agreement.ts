/** Compiles only while the published types and the code agree, in both directions. */

import * as code from "../../../clients/js/abreast.js";
import type { Stream } from "../../../clients/js/stream.js";
import type * as published from "../../../clients/js/types.js";
import type { Viewer } from "../../../clients/js/viewer.js";

type Undeclared<Code, Published> = Exclude<keyof Code, keyof Published>;
type None<Names extends never> = Names;

export const allThatIsDeclaredExists: typeof published = code;

export type AllThatExistsIsDeclared = None<
  | Undeclared<typeof code, typeof published>
  | Undeclared<code.Client, published.Client>
  | Undeclared<code.AbreastError, published.AbreastError>
  | Undeclared<Stream, published.Stream>
  | Undeclared<Viewer, published.Viewer>
>;

export async function typesCatchMistakes(client: published.Client) {
  const one: string = await client.translate("Hello.", "de");
  const many: string[] = await client.translate([one], "de", { k: "full" });
  // @ts-expect-error: an option is misspelt.
  await client.translate(many, "de", { beams: 2 });
  // @ts-expect-error: a viewer's token is for one channel.
  await client.token({ role: "viewer" });
  for await (const event of await client.stream("de")) {
    if (event.type === "segment") console.log(event.latency.al);
    // @ts-expect-error: not every event has text.
    console.log(event.text);
  }
}
