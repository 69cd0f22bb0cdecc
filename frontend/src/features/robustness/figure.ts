import type { Figure } from "@/charts/figure";
import { faded, INKS, penAt } from "@/charts/palette";
import type { Trace } from "@/charts/traces";
import { linesFigure } from "@/features/ablations/Lines";
import type { Theme } from "@/lib/theme";
import { type Check, overSeeds, scoreOf } from "./queries";

/** The mean with its intervals, over a thin line for each seed and a rule at the value of training. */
export function checkFigure(check: Check, metric: string, theme: Theme): Figure {
  const { points, x: axis, seeds, trained_with } = check;
  const means = points.map((point, x) => ({ ...overSeeds(point, metric), line: 0, x, seeds }));
  const { data, layout } = linesFigure(means, axis, theme);
  const runs = points[0]?.evaluations ?? [];
  const heights = runs.flatMap((_, run) => [
    ...points.map(({ evaluations }) => evaluations[run] && scoreOf(evaluations[run], metric)),
    null,
  ]);
  const color = faded(penAt(0, theme).color, 0.34);
  const thin: Trace = {
    type: "scatter",
    mode: "lines+markers",
    x: runs.flatMap(() => [...axis.places, null]),
    y: heights.map((height) => (height == null ? null : Number(height))),
    line: { color, width: 1 },
    marker: { color, size: 4 },
  };
  const at = axis.places[trained_with === null ? -1 : axis.labels.indexOf(trained_with)];
  const line = { color: INKS[theme].muted, width: 1, dash: "dot" } as const;
  const rule = { type: "line", x0: at, x1: at, yref: "paper", y0: 0, y1: 1, line, layer: "below" } as const;
  return { data: [thin, ...data], layout: { ...layout, shapes: at === undefined ? [] : [rule] } };
}
