import type { Pen } from "./palette";

export interface SeedLine {
  id: string;
  label: string;
  x: number[];
  value: number[];
  /** False for a repeat of a seed, which the aggregate leaves out. */
  counted: boolean;
}

/** One experiment on a chart. A value that is missing is NaN. */
export interface Line {
  id: string;
  name: string;
  tag: string;
  /** What the pen was chosen for, if not `id`. */
  penId?: string;
  pen: Pen;
  x: number[];
  /** With its band, as it is drawn: smoothed, if the view is. */
  center: number[];
  unsmoothed?: number[];
  low: number[];
  high: number[];
  n: number[];
  seeds: SeedLine[];
}

export const samplesOf = (line: Line) => line.seeds.filter((seed) => seed.counted).length;

export const hasBand = (line: Line) => samplesOf(line) > 1;

/** A lone seed is the bold line already. */
export const seedsShown = (line: Line, wanted: boolean) =>
  wanted && line.seeds.length > 1 ? line.seeds : [];

export type Range = readonly [min: number, max: number];

/** The least and the greatest finite value, or null if there is none. */
export function spanOf(columns: readonly (readonly number[])[]): Range | null {
  let [min, max] = [Infinity, -Infinity];
  for (const column of columns) {
    for (const value of column.filter(Number.isFinite)) {
      min = Math.min(min, value);
      max = Math.max(max, value);
    }
  }
  return min > max ? null : [min, max];
}

/** The x axis for these lines, widened to reach `atLeast`. Null when there are no points. */
export function extentOf(lines: readonly Line[], atLeast = -Infinity): Range | null {
  const span = spanOf(lines.flatMap((line) => [line.x, ...line.seeds.map((seed) => seed.x)]));
  if (!span) return null;
  const [min, max] = [span[0], Math.max(span[1], atLeast)];
  if (min === max) return [min - 1, max + 1];
  // A curve that starts close to zero reads better from zero.
  return [min > 0 && min < max / 4 ? 0 : min, max];
}

/** The index of the value closest to `target`, or -1 if there are none. */
export function nearestIndex(values: readonly number[], target: number): number {
  let nearest = -1;
  let least = Infinity;
  values.forEach((value, index) => {
    const distance = Math.abs(value - target);
    if (distance < least) [nearest, least] = [index, distance];
  });
  return nearest;
}
