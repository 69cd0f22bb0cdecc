import { Download } from "lucide-react";
import { type ReactNode, type Ref, useMemo } from "react";
import { formatNumber } from "@/lib/format";
import { useTheme } from "@/lib/theme";
import { IconButton } from "@/ui/Button";
import { Menu, MenuItem } from "@/ui/Menu";
import { toast } from "@/ui/Toasts";
import { Cursor } from "./Cursor";
import { csvOf, saveCsv } from "./csv";
import { curveFigure, standaloneFigure } from "./figure";
import { Legend } from "./Legend";
import { extentOf, type Line } from "./line";
import { Plot, saveFigure } from "./Plot";
import { INKS, pensFor } from "./palette";
import { type ChartView, useChartView } from "./view";
import "./charts.css";

export interface ChartOptions {
  title: string;
  hint?: ReactNode;
  /** The page's main chart: taller, with the whole legend. */
  large?: boolean;
  height?: number;
  /** The return at which the environment counts as solved. */
  threshold?: number | null;
  /** The axis reaches this step even before the data does. */
  plannedSteps?: number | null;
  actions?: ReactNode;
  /** Called with the x of the point that was clicked. */
  onPick?: (x: number) => void;
}

interface ChartProps extends ChartOptions {
  lines: readonly Line[];
  /** The view that `lines` were made for. */
  view: ChartView;
  /** Shown while there are no points. */
  placeholder: ReactNode;
  ref?: Ref<HTMLElement>;
}

export function Chart({
  title,
  hint,
  large,
  height = large ? 320 : 180,
  threshold,
  plannedSteps,
  actions,
  onPick,
  lines,
  view,
  placeholder,
  ref,
}: ChartProps) {
  const [, change] = useChartView();
  const theme = useTheme();

  const drawing = useMemo(() => {
    const extent = extentOf(lines, (view.x === "step" && plannedSteps) || undefined);
    return extent && { lines, view, threshold, range: view.zoom ?? extent };
  }, [lines, view, threshold, plannedSteps]);
  const figure = useMemo(() => drawing && curveFigure(drawing, INKS[theme]), [drawing, theme]);
  const latest =
    lines.length === 1 && !view.zoom ? (lines[0]?.unsmoothed ?? lines[0]?.center)?.at(-1) : undefined;

  function saveImage(format: "png" | "svg") {
    if (!drawing) return;
    const pens = pensFor(
      lines.map((line) => line.penId ?? line.id),
      "light",
    );
    const onWhite = lines.map((line, index) => ({ ...line, pen: pens[index] ?? line.pen }));
    saveFigure(standaloneFigure(title, { ...drawing, lines: onWhite }, INKS.light), format, title).catch(() =>
      toast("bad", "The image could not be made."),
    );
  }

  return (
    <section ref={ref} className="chart card" aria-label={title}>
      <div className="chart-header row nowrap">
        <h3>{title}</h3>
        {hint && <span className="muted small truncate">{hint}</span>}
        <span className="push number muted small" title="Latest value">
          {latest !== undefined && formatNumber(latest)}&ensp;
        </span>
        {actions}
        <Menu trigger={<IconButton label={`Save ${title}`} icon={Download} disabled={!drawing} />}>
          <MenuItem onSelect={() => saveImage("png")}>PNG image</MenuItem>
          <MenuItem onSelect={() => saveImage("svg")}>SVG image</MenuItem>
          <MenuItem onSelect={() => saveCsv(csvOf(lines, view), title)}>CSV of the points drawn</MenuItem>
        </Menu>
      </div>
      <div className="chart-area" style={{ height }}>
        {drawing && figure ? (
          <>
            <Plot figure={figure} height={height} />
            <Cursor
              title={title}
              lines={lines}
              range={drawing.range}
              view={view}
              onZoom={(zoom) => change({ zoom })}
              onPick={onPick}
            />
          </>
        ) : (
          <div className="chart-message">{placeholder}</div>
        )}
      </div>
      {drawing && <Legend lines={lines} view={view} threshold={threshold} brief={!large} />}
    </section>
  );
}
