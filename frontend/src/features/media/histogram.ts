import type { Schemas } from "@/api/client";
import { baseLayout, type Figure } from "@/charts/figure";
import { faded, type Ink } from "@/charts/palette";

export interface Histogram {
  edges: number[];
  counts: number[];
  /** With the values that are in no bin. */
  total: number;
  sum: number | null;
}

const BARS = 30;

export const countInBins = ({ counts }: Histogram) => counts.reduce((sum, count) => sum + count, 0);

/** Bars of one width. Logged bins may differ in width a billionfold, and their heights would mislead. */
export function evenBars({ edges, counts }: Histogram, bars = BARS) {
  const low = edges[0] ?? 0;
  const width = (edges.at(-1) ?? 0) / bars - low / bars;
  if (width === 0) return { centres: counts.length ? [low] : [], heights: counts.slice(0, 1), width: null };
  const heights = new Array<number>(bars).fill(0);
  const place = (index: number) => ((edges[index] ?? 0) - low) / width;
  counts.forEach((count, index) => {
    const [start, end] = [place(index), Math.min(place(index + 1), bars)];
    const first = Math.min(Math.floor(start), bars - 1);
    for (let bar = first; bar === first || bar < end; bar++) {
      const share = end > start ? (Math.min(end, bar + 1) - Math.max(start, bar)) / (end - start) : 1;
      heights[bar] = (heights[bar] ?? 0) + count * share;
    }
  });
  return { centres: heights.map((_, bar) => low + (bar + 0.5) * width), heights, width };
}

export function histogramFigure(histogram: Histogram, color: string, ink: Ink): Figure {
  const { centres, heights, width } = evenBars(histogram);
  const base = baseLayout(ink);
  const alone = width === null && { tickvals: centres };
  return {
    data: [{ type: "bar", x: centres, y: heights, width: width ? width * 0.9 : 0.04, marker: { color } }],
    layout: {
      ...base,
      xaxis: {
        ...base.xaxis,
        minexponent: 4,
        ...(alone && { ...alone, range: [(centres[0] ?? 0) - 1, (centres[0] ?? 0) + 1] }),
      },
    },
  };
}

/** Nested bands between the quantiles, the median as a line, and a rule at the step that is shown below. */
export function distributionFigure(
  { step, quantiles }: Schemas["Distribution"],
  shownStep: number,
  color: string,
  ink: Ink,
): Figure {
  const lines = quantiles.map((values) => values.map(Number));
  const middle = (lines.length - 1) / 2;
  // A band is filled across a gap in its edges, so each unbroken stretch is a shape of its own.
  const stretches: number[][] = [[]];
  step.forEach((_, index) => {
    if (Number.isNaN(lines[0]?.[index])) stretches.push([]);
    else stretches.at(-1)?.push(index);
  });
  const bands = lines.slice(0, middle).flatMap((lower, level) =>
    stretches.map((stretch) => {
      const back = stretch.toReversed();
      const upper = lines[lines.length - 1 - level] ?? [];
      return {
        type: "scatter" as const,
        mode: "none" as const,
        fill: "toself" as const,
        fillcolor: faded(color, 0.14 + 0.06 * level),
        x: [...stretch, ...back].map((index) => step[index] ?? NaN),
        y: [...stretch.map((index) => lower[index] ?? NaN), ...back.map((index) => upper[index] ?? NaN)],
      };
    }),
  );
  const base = baseLayout(ink);
  const rule = { color: ink.muted, width: 1, dash: "dot" } as const;
  return {
    data: [
      ...bands,
      { type: "scatter", mode: "lines", x: step, y: lines[middle], line: { color, width: 1.5 } },
    ],
    layout: {
      ...base,
      yaxis: { ...base.yaxis, minexponent: 4 },
      shapes: [{ type: "line", x0: shownStep, x1: shownStep, yref: "paper", y0: 0, y1: 1, line: rule }],
    },
  };
}
