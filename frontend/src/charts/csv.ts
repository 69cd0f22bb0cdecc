import { downloadBlob, safeFilename } from "@/lib/download";
import { hasBand, type Line, seedsShown } from "./line";
import type { ChartView } from "./view";

/** Without it, Excel misreads names that are not ASCII. */
const BYTE_ORDER_MARK = "\ufeff";

/** Quotes text, and keeps a spreadsheet from running it as a formula. */
export function textCell(text: string): string {
  const inert = /^[=+\-@\t\r]/.test(text) ? `'${text}` : text;
  return `"${inert.replaceAll('"', '""')}"`;
}

const knownCell = (value = NaN) => (Number.isNaN(value) ? "" : String(value));

type Row = (string | number | undefined)[];

export const joinRows = (rows: readonly Row[]) => rows.map((row) => `${row.join(",")}\r\n`).join("");

export const saveCsv = (text: string, name: string) =>
  downloadBlob(new Blob([BYTE_ORDER_MARK, text]), `${safeFilename(name)}.csv`);

function rowsOf(line: Line, view: ChartView): Row[] {
  const name = textCell(line.name);
  const weight = (smoothing: number) => (view.smoothing ? [smoothing] : []);
  const thin = (series: string, x?: number, value?: number | string) => [
    name,
    series,
    x,
    value,
    "",
    "",
    "",
    ...weight(0),
  ];
  const [low, high] = hasBand(line) ? [line.low, line.high] : [[], []];
  const bold = line.x.map((x, index) => [
    name,
    view.stat,
    x,
    ...[line.center, low, high, line.n].map((column) => knownCell(column[index])),
    ...weight(view.smoothing),
  ]);
  const beneath = (line.unsmoothed ?? []).map((value, index) =>
    thin(`unsmoothed ${view.stat}`, line.x[index], knownCell(value)),
  );
  // A value that is not finite is drawn as a cross, also where its seed's line is not.
  const withLines = seedsShown(line, view.seeds).length > 0;
  const seeds = line.seeds.flatMap(({ label, x, value }) =>
    value.flatMap((each, index) =>
      withLines || !Number.isFinite(each) ? [thin(textCell(label), x[index], each)] : [],
    ),
  );
  return [...bold, ...beneath, ...seeds];
}

/** The points that a chart draws: each experiment's bold line with its band, then its thin lines. */
export function csvOf(lines: readonly Line[], view: ChartView): string {
  const header = ["experiment", "series", view.x, "value", `${view.band}_low`, `${view.band}_high`, "n"];
  if (view.smoothing) header.push("smoothing");
  return joinRows([header, ...lines.flatMap((line) => rowsOf(line, view))]);
}
