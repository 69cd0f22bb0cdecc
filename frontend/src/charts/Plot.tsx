import { use, useEffect, useRef } from "react";
import { downloadBlob, safeFilename } from "@/lib/download";
import { useWidth } from "@/lib/hooks";
import type { Figure } from "./figure";

let plotly: Promise<typeof import("plotly.js")> | undefined;

/** Plotly is a megabyte, so it loads apart from the rest of the page. */
export function loadPlotly() {
  plotly ??= import("plotly.js-basic-dist-min").then((module) => module.default);
  return plotly;
}

export async function saveFigure(figure: Figure, format: "png" | "svg", name: string): Promise<void> {
  const { toImage } = await loadPlotly();
  const size = { width: 1000, height: 560, scale: format === "png" ? 2 : 1 };
  const url = await toImage(figure, { format, ...size });
  const payload = url.slice(url.indexOf(",") + 1);
  const bytes =
    format === "svg"
      ? decodeURIComponent(payload)
      : Uint8Array.from(atob(payload), (byte) => byte.charCodeAt(0));
  downloadBlob(new Blob([bytes]), `${safeFilename(name)}.${format}`);
}

/** Draws a figure at its container's width, with no interaction. Suspends until Plotly has loaded. */
export function Plot({ figure, height }: { figure: Figure; height: number }) {
  const Plotly = use(loadPlotly());
  const ref = useRef<HTMLDivElement>(null);
  const width = useWidth(ref);
  useEffect(() => {
    if (!ref.current || width === 0) return;
    void Plotly.react(ref.current, figure.data, { ...figure.layout, width, height }, { staticPlot: true });
  }, [Plotly, figure, width, height]);
  useEffect(() => {
    const element = ref.current;
    return () => {
      if (element) Plotly.purge(element);
    };
  }, [Plotly]);
  return <div ref={ref} style={{ height, overflow: "hidden" }} aria-hidden />;
}
