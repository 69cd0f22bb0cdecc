import { formatNumber } from "@/lib/format";
import { type Line, type Range, seedsShown, spanOf } from "./line";
import type { ChartView } from "./view";

export interface Subject {
  lines: readonly Line[];
  view: ChartView;
  /** The return at which the environment counts as solved. */
  threshold?: number | null;
}

/** What a chart's y axis holds, and in words what it cannot. */
export interface Scale {
  log: boolean;
  /** Of the values, with the solved line if that is drawn. */
  span: Range | null;
  /** Where the solved line is drawn. */
  solved: number | null;
  notes: string[];
}

/** The share of the values' span by which the solved line may lie outside them. Further, it would flatten them. */
const SOLVED_ROOM = 0.5;

function isNear(threshold: number, values: Range, log: boolean): boolean {
  const place = (value: number) => (log ? Math.log(value) : value);
  const [min, max, at] = [place(values[0]), place(values[1]), place(threshold)];
  const room = SOLVED_ROOM * (max - min || (log ? 1 : Math.abs(max)));
  return at >= min - room && at <= max + room;
}

export function scaleOf({ lines, view, threshold }: Subject): Scale {
  const log = view.log && lines.some((line) => line.center.some((value) => value > 0));
  const drawn = lines.flatMap((line) => [
    line.center,
    line.unsmoothed ?? [],
    ...seedsShown(line, view.seeds).map((seed) => seed.value),
  ]);
  const values = spanOf(log ? drawn.map((column) => column.filter((value) => value > 0)) : drawn);
  const solved = threshold != null && values && isNear(threshold, values, log) ? threshold : null;
  const notes = [];
  if (threshold != null && values && solved === null)
    notes.push(
      `Solved at ${formatNumber(threshold)}, far ${threshold > values[1] ? "above" : "below"} these values`,
    );
  if (view.log && drawn.some((column) => column.some((value) => value <= 0)))
    notes.push(
      log ? "A log scale cannot show values of 0 or less" : "The scale is linear, as no value is above 0",
    );
  return { log, span: spanOf([values ?? [], [solved ?? NaN]]), solved, notes };
}
