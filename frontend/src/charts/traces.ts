import type { PlotData } from "plotly.js";
import { hasBand, type Line, type SeedLine, seedsShown } from "./line";
import { faded, type Ink } from "./palette";
import type { ChartView } from "./view";

export type Trace = Partial<PlotData>;

/** Up to this many points each get a marker, as on an evaluation curve. */
const FEW_POINTS = 24;

/** Plotly reads names, titles and labels as a subset of HTML. */
export function escapeForPlotly(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

const withGaps = (values: readonly number[]) =>
  values.map((value) => (Number.isFinite(value) ? value : null));

function stroke(x: number[], values: readonly number[], line: Trace["line"]): Trace {
  return { type: "scatter", mode: "lines", x: withGaps(x), y: withGaps(values), line, showlegend: false };
}

/** One closed shape for each stretch where the band is known. */
function band(line: Line, view: ChartView): Trace[] {
  const { low, high } = line;
  const stretches: number[][] = [[]];
  low.forEach((value, index) => {
    const drawable = Number.isFinite(value) && Number.isFinite(high[index]) && (!view.log || value > 0);
    if (drawable) stretches.at(-1)?.push(index);
    else if (stretches.at(-1)?.length) stretches.push([]);
  });
  const outline = (there: number[], back: number[]) =>
    stretches.flatMap((indices) => [
      ...indices.map((index) => there[index] ?? null),
      ...indices.toReversed().map((index) => back[index] ?? null),
      null,
    ]);
  if (stretches[0]?.length === 0) return [];
  return [
    {
      type: "scatter",
      mode: "none",
      x: outline(line.x, line.x),
      y: outline(high, low),
      fill: "toself",
      fillcolor: faded(line.pen.color, 0.14),
      showlegend: false,
    },
  ];
}

/** Markers for points that a line cannot show, because neither neighbour is finite. */
function lonePoints(x: number[], values: readonly number[], color: string): Trace[] {
  const finiteAt = (index: number) => Number.isFinite(values[index]);
  const lone = (_: unknown, index: number) => finiteAt(index) && !finiteAt(index - 1) && !finiteAt(index + 1);
  const y = values.filter(lone);
  if (y.length === 0) return [];
  return [
    { type: "scatter", mode: "markers", x: x.filter(lone), y, marker: { color, size: 6 }, showlegend: false },
  ];
}

export function nonFiniteAt(seeds: readonly SeedLine[]): number[] {
  return seeds.flatMap(({ x, value }) => x.filter((_, index) => !Number.isFinite(value[index])));
}

/** Crosses along the top edge, on an axis of their own. */
function nonFiniteMarks(lines: readonly Line[], ink: Ink): Trace[] {
  const x = nonFiniteAt(lines.flatMap((line) => line.seeds));
  if (x.length === 0) return [];
  const marker = { symbol: "x-thin", size: 7, line: { color: ink.bad, width: 1.6 } };
  return [
    {
      type: "scatter",
      mode: "markers",
      name: "NaN or infinite",
      x,
      y: x.map(() => 0.97),
      yaxis: "y2",
      marker,
    },
  ];
}

function faintLines(line: Line, view: ChartView): Trace[] {
  const color = faded(line.pen.color, 0.34);
  const seeds = seedsShown(line, view.seeds);
  const raw = line.unsmoothed ? [{ x: line.x, value: line.unsmoothed }] : [];
  const faint = [...seeds, ...raw];
  if (faint.length === 0) return [];
  // One trace with a gap after each line: Plotly's time goes by traces more than by points.
  const x = faint.flatMap((each) => [...each.x, NaN]);
  const values = faint.flatMap((each) => [...each.value, NaN]);
  return [stroke(x, values, { color, width: 1 }), ...lonePoints(x, values, color)];
}

function mainLine(line: Line): Trace[] {
  const { color, dash } = line.pen;
  const { center } = line;
  const main: Trace = {
    ...stroke(line.x, center, {
      color,
      dash,
      width: line.seeds.length === 1 && center.length > 400 ? 1.5 : 2,
    }),
    mode: center.length <= FEW_POINTS ? "lines+markers" : "lines",
    marker: { color, size: 5 },
    name: escapeForPlotly(line.name),
    showlegend: true,
  };
  return [main, ...lonePoints(line.x, center, color)];
}

/** Back to front: bands, seeds and raw values, aggregates, marks. */
export function tracesOf(lines: readonly Line[], view: ChartView, ink: Ink): Trace[] {
  return [
    ...lines.flatMap((line) => (hasBand(line) ? band(line, view) : [])),
    ...lines.flatMap((line) => faintLines(line, view)),
    ...lines.flatMap(mainLine),
    ...nonFiniteMarks(lines, ink),
  ];
}
