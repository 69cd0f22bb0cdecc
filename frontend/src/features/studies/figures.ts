import type { Layout } from "plotly.js";
import { baseLayout, type Figure } from "@/charts/figure";
import { faded, INKS } from "@/charts/palette";
import { escapeForPlotly, type Trace } from "@/charts/traces";
import type { Theme } from "@/lib/theme";
import type { Axis } from "./axes";
import { type Study, signOf, type Trial } from "./queries";

export const TONES = {
  light: { complete: "#0072b2", pruned: "#8b909c", running: "#009e73", chosen: "#d55e00" },
  dark: { complete: "#4a93e6", pruned: "#7d8290", running: "#1fbd90", chosen: "#f0772a" },
} satisfies Record<Theme, unknown>;

export interface Scene {
  study: Study;
  chosen?: Trial;
  theme: Theme;
}

const inState = ({ trials }: Study, state: Trial["state"]) => trials.filter((trial) => trial.state === state);

function dots({ study, chosen, theme }: Scene, x: (trial: Trial) => number, size: number): Trace[] {
  const tones = TONES[theme];
  const trace = (trials: Trial[], marker: Trace["marker"]): Trace => ({
    type: "scatter",
    mode: "markers",
    x: trials.map(x),
    y: trials.map(({ value }) => value),
    marker,
    cliponaxis: false,
  });
  return [
    trace(inState(study, "pruned"), { color: tones.pruned, size, symbol: "circle-open" }),
    trace(inState(study, "complete"), { color: faded(tones.complete, 0.8), size }),
    trace(chosen ? [chosen] : [], { color: tones.chosen, size: size + 4, symbol: "diamond" }),
  ];
}

function layoutWith(theme: Theme, xaxis: Layout["xaxis"], title?: string): Partial<Layout> {
  const base = baseLayout(INKS[theme]);
  const titled = title ? { title: { text: title, font: { size: 11 }, standoff: 6 } } : {};
  return {
    ...base,
    margin: { ...base.margin, t: 10, r: 24, b: title ? 42 : 26 },
    xaxis: { ...base.xaxis, ...xaxis, ...titled },
  };
}

export function historyFigure(scene: Scene): Figure {
  const { study, theme } = scene;
  const complete = inState(study, "complete");
  const sign = signOf(study);
  let best = -sign * Infinity;
  const bestSoFar = complete.map(({ value }) => {
    best = sign * Math.max(sign * best, sign * Number(value));
    return best;
  });
  const record: Trace = {
    type: "scatter",
    mode: "lines",
    x: [...complete.map(({ number }) => number), study.trials.length - 1],
    y: [...bestSoFar, best],
    line: { color: faded(TONES[theme].complete, 0.5), width: 1.5, shape: "hv" },
  };
  const xaxis = { range: [-0.6, study.n_trials - 0.4], dtick: study.n_trials < 10 ? 1 : undefined };
  return {
    data: [record, ...dots(scene, ({ number }) => number, 7)],
    layout: layoutWith(theme, xaxis, "Trial"),
  };
}

export function curvesFigure({ study, chosen, theme }: Scene): Figure {
  const tones = TONES[theme];
  // One trace with a gap after each trial: Plotly's time goes by traces more than by points.
  const trace = (trials: Trial[], color: string, width: number): Trace => ({
    type: "scatter",
    mode: "lines+markers",
    x: trials.flatMap(({ curve }) => [...curve.map((_, at) => (at + 1) * study.evaluation_interval), null]),
    y: trials.flatMap(({ curve }) => [...curve, null]),
    line: { color, width },
    marker: { color, size: 2 + 2 * width },
  });
  return {
    data: [
      trace(inState(study, "pruned"), faded(tones.pruned, 0.55), 1),
      trace(inState(study, "complete"), faded(tones.complete, 0.45), 1),
      trace([...inState(study, "running"), ...inState(study, "paused")], tones.running, 1.5),
      trace(chosen ? [chosen] : [], tones.chosen, 2.2),
    ],
    layout: layoutWith(theme, {}, "Steps"),
  };
}

export function sliceFigure(scene: Scene, { name, place, ticks }: Axis): Figure {
  const xaxis = {
    range: [-0.08, 1.08],
    tickvals: ticks.map(({ at }) => at),
    // Plotly would slant a list of layers, and cut it off.
    ticktext: ticks.map(({ text }) => escapeForPlotly(text).replace(", ", ",<br>")),
    tickangle: 0,
    automargin: true,
  };
  return {
    data: dots(scene, ({ params }) => place(params[name]), 6),
    layout: layoutWith(scene.theme, xaxis),
  };
}
