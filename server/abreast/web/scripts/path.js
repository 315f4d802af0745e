/** Draws a segment's reads and writes as a staircase: a step right for each read, and down for each write. */

const SIDE = 204;
const FEWEST_CELLS = 10;
const MOST_LABELS = 18;
const LABEL_LENGTH = 10;

/**
 * @param {SVGSVGElement} picture Its grid starts at the origin.
 * @param {string[]} source
 * @param {{ word: string, read: number }[]} written Each with the number of source words that it had.
 */
export function drawPath(picture, source, written) {
  const readCount = Math.max(source.length, written.at(-1)?.read ?? 0);
  const cells = Math.max(FEWEST_CELLS, readCount, written.length);
  /** @param {number} count */
  const at = (count) => ((count * SIDE) / cells).toFixed(1);

  const lines = Array.from(
    { length: cells + 1 },
    (_, line) => `M0 ${at(line)}H${SIDE}M${at(line)} 0V${SIDE}`,
  );
  const stops = [0, ...written.map(({ read }) => read), readCount];
  const reads = stops
    .slice(1)
    .map((to, row) => (to > stops[row] ? `M${at(stops[row])} ${at(row)}H${at(to)}` : ""));
  const writes = written.map(({ read }, row) => `M${at(read)} ${at(row)}V${at(row + 1)}`);
  const known = written.map(({ read }, row) => `M0 ${at(row)}H${at(read)}V${at(row + 1)}H0Z`);
  const paths = Object.entries({ known, lines, reads, writes });
  picture.replaceChildren(...paths.map(([name, steps]) => shape("path", { class: name, d: steps.join("") })));

  if (cells <= MOST_LABELS) {
    picture.append(
      ...source.map((word, column) =>
        label(word, { transform: `translate(${at(column + 0.5)} -7) rotate(-60)` }),
      ),
      ...written.map(({ word }, row) => label(word, { x: "-7", y: at(row + 0.5), "text-anchor": "end" })),
    );
  }
  picture.setAttribute(
    "aria-label",
    `${readCount} words read and ${written.length} written in this sentence`,
  );
}

/** @param {string} word @param {Record<string, string>} place */
function label(word, place) {
  const letters = [...word.trim()];
  const text = shape("text", place);
  text.textContent =
    letters.length > LABEL_LENGTH ? `${letters.slice(0, LABEL_LENGTH - 1).join("")}…` : word.trim();
  return text;
}

/** @param {string} tag @param {Record<string, string>} attributes */
function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}
