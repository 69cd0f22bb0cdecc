import { useMemo } from "react";
import { baseLayout, type Figure } from "@/charts/figure";
import { Key } from "@/charts/Legend";
import { Plot } from "@/charts/Plot";
import { faded, INKS, penAt } from "@/charts/palette";
import { escapeForPlotly, type Trace } from "@/charts/traces";
import { type Theme, useTheme } from "@/lib/theme";
import { Numbers } from "./Numbers";
import { type Ablation, type Axis, isPartial, linesOf, type Mark } from "./queries";

/** Lines stand side by side within this share of the axis, so that no interval hides another. */
const SPREAD = 0.06;
const LONGEST_TICK = 22;

export function linesFigure(points: readonly Mark[], axis: Axis, theme: Theme): Figure {
  const { places, labels } = axis;
  const gaps = places.slice(1).map((place, at) => place - Number(places[at]));
  const spread = Math.min(SPREAD, ...gaps.map((gap) => gap / 2));
  const lines = linesOf(points);
  const data = lines.map(([line, own], order): Trace => {
    const { color, dash } = penAt(line, theme);
    const at = places.map((_, index) => own.find(({ x }) => x === index));
    const reach = (end: 0 | 1) =>
      at.map((point) => (point?.ci ? Math.abs(Number(point.ci[end]) - Number(point.mean)) : NaN));
    const fills = at.map((point) => (point && isPartial(point) ? INKS[theme].paper : color));
    return {
      type: "scatter",
      mode: "lines+markers",
      x: places.map((place) => place + spread * ((order + 0.5) / lines.length - 0.5)),
      y: at.map((point) => (point?.mean == null ? null : Number(point.mean))),
      line: { color, dash, width: 1.8 },
      marker: { color: fills, size: 7, line: { color, width: 1.5 } },
      error_y: {
        type: "data",
        symmetric: false,
        arrayminus: reach(0),
        array: reach(1),
        color: faded(color, 0.7),
        thickness: 1.2,
        width: 3,
      },
    };
  });
  const base = baseLayout(INKS[theme]);
  const shortened = (text: string) =>
    text.length > LONGEST_TICK
      ? `${text.slice(0, LONGEST_TICK / 2 - 1)}…${text.slice(-LONGEST_TICK / 2)}`
      : text;
  const title = escapeForPlotly(axis.setting) + (axis.scale === "log" ? " (log scale)" : "");
  const xaxis = {
    ...base.xaxis,
    range: [-0.1, 1.1],
    tickvals: places,
    ticktext: labels.map((label) => escapeForPlotly(shortened(label))),
    title: { text: title, font: { size: 11 }, standoff: 6 },
    automargin: true,
  };
  return { data, layout: { ...base, margin: { ...base.margin, b: 44 }, xaxis } };
}

function PanelChart({ environment, points, axis }: Ablation["panels"][number] & { axis: Axis }) {
  const theme = useTheme();
  const figure = useMemo(() => linesFigure(points, axis, theme), [points, axis, theme]);
  return (
    <figure>
      <figcaption>{environment}</figcaption>
      {points.some(({ mean }) => mean !== null) ? (
        <Plot figure={figure} height={260} />
      ) : (
        <p className="chart-message" style={{ height: 260 }}>
          No run has a score.
        </p>
      )}
    </figure>
  );
}

export function Lines({ ablation, x }: { ablation: Ablation; x: Axis }) {
  const theme = useTheme();
  const { panels, lines } = ablation;
  return (
    <>
      <ul className="chart-legend">
        {lines.map((line, index) => (
          <Key key={line} pen={penAt(index, theme)}>
            {line}
          </Key>
        ))}
        {panels.some(({ points }) => points.some(isPartial)) && <li>○ Some seeds have no score</li>}
      </ul>
      <div className="ablation-panels columns">
        {panels.map((panel) => (
          <PanelChart key={panel.environment} {...panel} axis={x} />
        ))}
      </div>
      <details className="ablation-numbers">
        <summary>Numbers</summary>
        <Numbers ablation={ablation} x={x} />
      </details>
    </>
  );
}
