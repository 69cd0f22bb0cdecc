import { type UseQueryResult, useQueries } from "@tanstack/react-query";
import { useEffect, useMemo, useRef, useState } from "react";
import type { Schemas } from "@/api/client";
import { curveQuery } from "@/api/curves";
import { useInView } from "@/lib/hooks";
import { useTheme } from "@/lib/theme";
import { Button, Spinner } from "@/ui/Button";
import { Chart, type ChartOptions } from "./Chart";
import type { Line } from "./line";
import { loadPlotly } from "./Plot";
import { type Pen, pensFor } from "./palette";
import { type ChartView, curveParameters, useChartView } from "./view";

type Curve = Schemas["Curve"];

export interface CurveSource {
  /** The experiment's id. */
  id: string;
  name: string;
  tag: string;
  /** Draws this run alone. */
  runId?: string;
  /** How many seeds it has, if known: the more there are, the fewer points each gets. */
  seeds?: number;
  /** Chooses the colour instead of `id`, so that one agent keeps it over several environments. */
  penId?: string;
}

interface CurveChartProps extends ChartOptions {
  sources: readonly CurveSource[];
  /** Shown when there are no points. */
  empty?: string;
}

/** Points on one chart, over all its seeds: more would be slow to draw and show nothing more. */
const POINT_BUDGET = 12_000;
const TYPICAL_SEEDS = 5;

export function curveQueries(sources: readonly CurveSource[], view: ChartView, large?: boolean) {
  const seeds = sources.reduce((sum, source) => sum + (source.seeds ?? TYPICAL_SEEDS), 0);
  const max_points = Math.min(large ? 1200 : 500, Math.max(100, Math.floor(POINT_BUDGET / seeds)));
  const request = { ...curveParameters(view), max_points, runs: true };
  return sources.map(({ id, tag, runId }) =>
    curveQuery(id, { ...request, tag, run_id: runId }, large ? 200 : 600),
  );
}

function lineOf(curve: Curve, { id, name, tag, penId }: CurveSource, pen: Pen): Line {
  return {
    id,
    name,
    tag,
    penId,
    pen,
    x: curve.step,
    center: curve.center.map(Number),
    unsmoothed: curve.unsmoothed?.map(Number),
    low: curve.low.map(Number),
    high: curve.high.map(Number),
    n: curve.n,
    seeds: (curve.runs ?? []).map((run) => ({
      id: run.run_id,
      label: `seed ${run.seed}${run.counted ? "" : " (a repeat, not counted)"}`,
      counted: run.counted,
      x: run.x,
      value: run.value.map(Number),
    })),
  };
}

function combine(results: UseQueryResult<Curve>[]) {
  const failed = results.find((result) => result.error && !result.data);
  return {
    curves: results.map((result) => result.data),
    loading: results.some((result) => result.isPending),
    error: failed?.error,
    retry: failed?.refetch,
  };
}

/** A live chart of one or several experiments. It asks for data only while it is on screen. */
export function CurveChart({ sources, empty = "No points", ...options }: CurveChartProps) {
  const ref = useRef<HTMLElement>(null);
  const inView = useInView(ref);
  const theme = useTheme();
  useEffect(loadPlotly, []);
  const [view] = useChartView();
  const { x, zoom } = view;
  const { curves, loading, error, retry } = useQueries({
    queries: curveQueries(sources, view, options.large).map((query) => ({ ...query, enabled: inView })),
    combine,
  });

  // While a new zoom or statistic loads, the last curves stay, if they are of the same things on the same axis.
  const subject = JSON.stringify([sources, x]);
  const [kept, setKept] = useState({ subject, sources, curves, view });
  if ((!loading && kept.curves !== curves) || kept.subject !== subject)
    setKept({ subject, sources, curves, view });
  // They keep their own description too, so that nothing is shown or saved under the name of other values.
  const { stat, band, smoothing } = loading ? kept.view : view;
  const shown = useMemo(() => ({ ...view, stat, band, smoothing }), [view, stat, band, smoothing]);

  const lines = useMemo(() => {
    const pens = pensFor(
      kept.sources.map((source) => source.penId ?? source.id),
      theme,
    );
    return kept.sources.flatMap((source, index) => {
      const [curve, pen] = [kept.curves[index], pens[index]];
      return curve && pen ? [lineOf(curve, source, pen)] : [];
    });
  }, [kept, theme]);

  const failure = error && (
    <>
      {error.message}
      <Button onClick={() => retry?.()}>Try again</Button>
    </>
  );
  const placeholder = failure || (loading ? inView && <Spinner /> : zoom ? "No points in this range" : empty);
  return <Chart {...options} ref={ref} lines={error ? [] : lines} view={shown} placeholder={placeholder} />;
}
