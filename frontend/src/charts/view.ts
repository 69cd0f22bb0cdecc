import { useMemo } from "react";
import { oneOf, useAddress } from "@/lib/address";
import type { Range } from "./line";

export const X_AXES = { step: "Environment steps", time: "Seconds of training", index: "Point index" };
export const STATS = { mean: "Mean", median: "Median", iqm: "Interquartile mean" };
export const BANDS = { ci95: "95% confidence interval", std: "±1 standard deviation", minmax: "Min to max" };
export const MAX_SMOOTHING = 0.999;

/** How every chart of a page is drawn. It lives in the address. */
export interface ChartView {
  x: keyof typeof X_AXES;
  stat: keyof typeof STATS;
  band: keyof typeof BANDS;
  log: boolean;
  seeds: boolean;
  smoothing: number;
  zoom: Range | null;
}

function readZoom(text: string | null): Range | null {
  const [min = NaN, max = NaN] = (text ?? "").split("~").map(Number);
  return Number.isFinite(min) && Number.isFinite(max) && min < max ? [min, max] : null;
}

export function readView(params: URLSearchParams): ChartView {
  return {
    x: oneOf(params.get("x"), ["step", "time", "index"]),
    stat: oneOf(params.get("stat"), ["mean", "median", "iqm"]),
    band: oneOf(params.get("band"), ["ci95", "std", "minmax"]),
    log: params.get("log") === "1",
    seeds: params.get("seeds") !== "0",
    smoothing: Math.min(MAX_SMOOTHING, Math.max(0, Number(params.get("smooth")) || 0)),
    zoom: readZoom(params.get("zoom")),
  };
}

/** The query parameters for a view; defaults are left out. */
export function writeView(view: ChartView): Record<string, string | null> {
  return {
    x: view.x === "step" ? null : view.x,
    stat: view.stat === "mean" ? null : view.stat,
    band: view.band === "ci95" ? null : view.band,
    log: view.log ? "1" : null,
    seeds: view.seeds ? null : "0",
    smooth: view.smoothing ? String(view.smoothing) : null,
    zoom: view.zoom?.join("~") ?? null,
  };
}

export function useChartView(): [ChartView, (changes: Partial<ChartView>) => void] {
  const [params, update] = useAddress();
  const view = useMemo(() => readView(params), [params]);
  const current = () => readView(new URLSearchParams(window.location.search));
  return [view, (changes) => update(writeView({ ...current(), ...changes }))];
}

/** The part of a view that decides the values, as the server is asked for it. */
export function curveParameters({ x, stat, band, smoothing, zoom }: ChartView) {
  return { x, stat, band, smoothing, x_min: zoom?.[0], x_max: zoom?.[1] };
}

/** What the band of this many seeds is. Below six, no interval of the median or the IQM reaches 95%. */
export function describeBand({ stat, band }: ChartView, seedCounts: readonly number[]): string {
  if (stat === "mean" || band !== "ci95") return BANDS[band];
  return seedCounts.every((count) => count < 6)
    ? `${BANDS.minmax} (too few seeds for 95%)`
    : `${BANDS.ci95}; min to max below 6 seeds`;
}
