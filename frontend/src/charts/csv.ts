import type { Line } from "./line";
import type { ChartView } from "./view";

/** Quotes text, and keeps a spreadsheet from running it as a formula. */
export function textCell(text: string): string {
  const inert = /^[=+\-@\t\r]/.test(text) ? `'${text}` : text;
  return `"${inert.replaceAll('"', '""')}"`;
}

const knownCell = (value = NaN) => (Number.isNaN(value) ? "" : String(value));

/** The points of a chart, unsmoothed: each experiment's aggregate, then its seeds. */
export function csvOf(lines: readonly Line[], view: ChartView): string {
  const header = ["experiment", "series", view.x, "value", `${view.band}_low`, `${view.band}_high`, "n"];
  const rows = lines.flatMap((line) => {
    const name = textCell(line.name);
    const aggregate = line.x.map((x, index) => [
      name,
      view.stat,
      x,
      ...[line.center, line.low, line.high, line.n].map((column) => knownCell(column[index])),
    ]);
    const seeds = line.seeds.flatMap((seed) =>
      seed.x.map((x, index) => [name, textCell(seed.label), x, seed.value[index], "", "", ""]),
    );
    return [...aggregate, ...seeds];
  });
  return [header, ...rows].map((row) => `${row.join(",")}\r\n`).join("");
}
