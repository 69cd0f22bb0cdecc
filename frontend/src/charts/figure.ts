import type { Layout, LayoutAxis } from "plotly.js";
import { hasBand, type Range, samplesOf } from "./line";
import type { Ink } from "./palette";
import { type Scale, type Subject, scaleOf } from "./scale";
import { escapeForPlotly, type Trace, tracesOf } from "./traces";
import { describeBand, STATS, X_AXES } from "./view";

export interface Figure {
  data: Trace[];
  layout: Partial<Layout>;
}

/** Fixed, so that charts line up and the cursor knows where the data is. */
export const MARGIN = { l: 50, r: 16, t: 6, b: 26 };

/** The share of the x range that is added on each side, so that markers at either end are whole. */
export const EDGE_ROOM = 0.012;

/** The look that all charts share. */
export function baseLayout(ink: Ink): Partial<Layout> {
  const axis = { gridcolor: ink.grid, linecolor: ink.axis, zeroline: false, exponentformat: "SI" } as const;
  return {
    margin: MARGIN,
    showlegend: false,
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { family: "Inter Variable, Helvetica, Arial, sans-serif", size: 11, color: ink.muted },
    xaxis: { ...axis, showgrid: false, showline: true, ticks: "outside", ticklen: 4, tickcolor: ink.axis },
    yaxis: { ...axis, ticks: "outside", ticklen: 5, tickcolor: "rgba(0,0,0,0)" },
  };
}

interface Drawing extends Subject {
  range: Range;
}

/** The share of the values' span by which a band may widen the axis, on each side. */
const BAND_ROOM = 0.3;

/** An interval from two or three seeds can be many times as wide as the values, and must not flatten them. */
function verticalLimits({ span, log }: Scale): Partial<LayoutAxis> {
  if (!span || log) return {};
  const [min, max] = span;
  // Plotly would show a constant from 1 below to 1 above, where a learning rate looks like zero.
  if (min === max) return min === 0 ? {} : { range: [min - Math.abs(min) / 2, max + Math.abs(max) / 2] };
  const room = (max - min) * BAND_ROOM;
  return { autorangeoptions: { clipmin: min - room, clipmax: max + room } };
}

export function curveFigure(drawing: Drawing, ink: Ink): Figure {
  const { lines, view, range } = drawing;
  const scale = scaleOf(drawing);
  const { log, solved } = scale;
  const base = baseLayout(ink);
  const data = tracesOf(lines, { ...view, log }, ink);
  if (solved !== null) {
    const line = { color: ink.muted, width: 1, dash: "dot" } as const;
    data.unshift({
      type: "scatter",
      mode: "lines",
      name: "Solved",
      x: [...range],
      y: [solved, solved],
      line,
    });
  }

  const room = (range[1] - range[0]) * EDGE_ROOM;
  return {
    data,
    layout: {
      ...base,
      xaxis: { ...base.xaxis, type: "linear", range: [range[0] - room, range[1] + room] },
      yaxis: {
        ...base.yaxis,
        ...verticalLimits(scale),
        type: log ? "log" : "linear",
        minexponent: 4,
        minorloglabels: "complete",
      },
      yaxis2: { overlaying: "y", range: [0, 1], visible: false },
    } as Partial<Layout>,
  };
}

/** The figure as it is saved: on white, with its own title, axis titles and legend. */
export function standaloneFigure(title: string, drawing: Drawing, ink: Ink): Figure {
  const { data, layout } = curveFigure(drawing, ink);
  const { lines, view } = drawing;
  const tags = [...new Set(lines.map((line) => line.tag))];
  const notes = [
    lines.some(hasBand) &&
      `${STATS[view.stat]} across seeds. Band: ${describeBand(view, lines.map(samplesOf))}`,
    view.smoothing > 0 && `Smoothed at ${view.smoothing}; thin lines are not smoothed`,
    ...scaleOf(drawing).notes,
  ];
  return {
    data,
    layout: {
      ...layout,
      title: { text: escapeForPlotly(title), subtitle: { text: notes.filter(Boolean).join(". ") }, x: 0.03 },
      font: { family: "Helvetica, Arial, sans-serif", size: 14, color: ink.text },
      margin: { l: 70, r: 30, t: 80, b: 60 },
      paper_bgcolor: ink.paper,
      showlegend: true,
      xaxis: { ...layout.xaxis, title: { text: X_AXES[view.x] } },
      yaxis: {
        ...layout.yaxis,
        title: { text: escapeForPlotly(tags.filter((tag) => tag !== title).join(", ")) },
      },
    },
  };
}
