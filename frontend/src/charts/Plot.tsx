import { useEffect, useRef } from "react";
import { downloadBlob, safeFilename } from "@/lib/download";
import { useWidth } from "@/lib/hooks";
import { createStore } from "@/lib/store";
import type { Figure } from "./figure";

const importPlotly = async () => (await import("plotly.js-basic-dist-min")).default;

const plotly = createStore<Awaited<ReturnType<typeof importPlotly>> | "failed" | null>(null);

/** Plotly is a megabyte, so it loads apart from the rest of the page. */
export function loadPlotly(): void {
  importPlotly().then(plotly.set, () => plotly.set("failed"));
}

export async function saveFigure(figure: Figure, format: "png" | "svg", name: string): Promise<void> {
  const { toImage } = await importPlotly();
  const size = { width: 1000, height: 560, scale: format === "png" ? 2 : 1 };
  const url = await toImage(figure, { format, ...size });
  const payload = url.slice(url.indexOf(",") + 1);
  const bytes =
    format === "svg"
      ? decodeURIComponent(payload)
      : Uint8Array.from(atob(payload), (byte) => byte.charCodeAt(0));
  downloadBlob(new Blob([bytes]), `${safeFilename(name)}.${format}`);
}

/** Draws a figure at its container's width, with no interaction. */
export function Plot({ figure, height }: { figure: Figure; height: number }) {
  const Plotly = plotly.useValue();
  const ref = useRef<HTMLDivElement>(null);
  const width = useWidth(ref);
  useEffect(loadPlotly, []);
  useEffect(() => {
    const element = ref.current;
    if (!element || !Plotly || Plotly === "failed" || width === 0) return;
    const drawn = Plotly.react(
      element,
      figure.data,
      { ...figure.layout, width, height },
      { staticPlot: true },
    );
    // Plotly throws if it is purged while it still draws. A later drawing may have begun by the time
    // this one ends, so the purge waits for the next task.
    return () => void drawn.then(() => setTimeout(() => element.isConnected || Plotly.purge(element)));
  }, [Plotly, figure, width, height]);
  if (Plotly === "failed") throw new Error("The charting library could not be fetched from the server.");
  return <div ref={ref} style={{ height, overflow: "hidden" }} aria-hidden />;
}
