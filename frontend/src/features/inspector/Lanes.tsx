import { createContext, memo, type ReactNode, use, useEffect, useRef } from "react";
import { penAt } from "@/charts/palette";
import { formatNumber, MISSING } from "@/lib/format";
import { useTheme } from "@/lib/theme";
import { extent, HEIGHT, heightOf, pathOf, type Span, stretches, WIDTH } from "./drawing";
import type { Column } from "./trace";

/** The step that everything shows. Only readouts follow it, so that moving it draws no lane again. */
export const Cursor = createContext(0);

export function usePenColor(): (side: number) => string {
  const theme = useTheme();
  return (side) => penAt(side, theme).color;
}

export interface Line extends Column {
  /** Which of the episodes it belongs to. */
  side: number;
  /** `filled` reaches to zero, `plain` does so in grey, and `dashed` is grey too. */
  look?: "filled" | "plain" | "dashed";
}

function Readout({ line: { values, shown, look }, color }: { line: Line; color?: string }) {
  const step = use(Cursor);
  const value = shown ? shown[step] : values[step];
  const text = typeof value === "number" || value == null ? formatNumber(value) : String(value);
  return (
    <span className="lane-value number truncate" title={text}>
      {color && <i style={{ color }} data-look={look} />}
      {text}
    </span>
  );
}

interface LineLaneProps {
  name: string;
  lines: readonly Line[];
  span: Span;
  /** Says which episode each readout is of. */
  paired?: boolean;
  /** Gives each line a readout with its own name, and more height. */
  legend?: boolean;
}

export function LineLane({ name, lines, span, paired, legend }: LineLaneProps) {
  const penColor = usePenColor();
  const colorOf = ({ side, look }: Line) => (look && look !== "filled" ? "var(--muted)" : penColor(side));
  const range = extent(
    lines.map(({ values }) => values),
    span,
  );
  if (lines.some(({ look }) => look)) range.splice(0, 2, Math.min(0, range[0]), Math.max(0, range[1]));
  const isText = lines.some(({ shown, values }) =>
    shown?.some((each, step) => typeof each === "string" && Number.isFinite(values[step])),
  );
  const zero = heightOf(0, range);
  return (
    <li className={legend ? "lane tall" : "lane"} aria-label={name}>
      <div className="lane-label">
        {legend ? (
          lines.map((line) => (
            <div key={line.name} className="lane-row">
              <span className="truncate">{line.name}</span>
              <Readout line={line} color={colorOf(line)} />
            </div>
          ))
        ) : (
          <div className="lane-row">
            <span className="truncate" title={name}>
              {name}
            </span>
            <span className="lane-values">
              {lines.map((line) => (
                <Readout key={line.side} line={line} color={paired ? colorOf(line) : undefined} />
              ))}
            </span>
          </div>
        )}
      </div>
      <div className="lane-plot">
        <svg viewBox={`0 0 ${WIDTH} ${HEIGHT}`} preserveAspectRatio="none" aria-hidden="true">
          {range[0] < 0 && range[1] > 0 && <path className="lane-zero" d={`M0 ${zero}H${WIDTH}`} />}
          {lines.map((line) => {
            const parts = stretches(line.values, span, range, line.stepped);
            const filled = (points: [number, number][]) =>
              `${pathOf(points)}V${zero}H${points[0]?.[0].toFixed(1)}Z`;
            return (
              <g key={`${line.side} ${line.name}`} color={colorOf(line)}>
                {line.look && line.look !== "dashed" && (
                  <path className="lane-fill" d={parts.map(filled).join("")} />
                )}
                <path className="lane-line" data-look={line.look} d={parts.map(pathOf).join("")} />
              </g>
            );
          })}
        </svg>
        {range[1] > range[0] && !isText && (
          <div className="lane-range number" aria-hidden="true">
            <span>{formatNumber(range[1])}</span>
            <span>{formatNumber(range[0])}</span>
          </div>
        )}
      </div>
    </li>
  );
}

/** A grid with a row for each of many things, and a column for each step. */
export interface Band {
  names: readonly string[];
  length: number;
  /** From 0 to 1, or -1 for a choice that is ruled out. */
  strength: (row: number, step: number) => number;
  readout?: (row: number, step: number) => ReactNode;
}

const MOST_NAMED_ROWS = 16;
const MOST_ROWS = 256;
const RULED_OUT = [128, 128, 136, 70];

const Cells = memo(function Cells({ band, span, color }: { band: Band; span: Span; color: string }) {
  const ref = useRef<HTMLCanvasElement>(null);
  const [width, height] = [Math.min(span.count, WIDTH), Math.min(band.names.length, MOST_ROWS)];
  useEffect(() => {
    // Each pixel is the mean of the cells that fall into it.
    const [sums, counts, allowed] = [0, 0, 0].map(() => new Float32Array(width * height)) as [
      Float32Array,
      Float32Array,
      Float32Array,
    ];
    const end = Math.min(span.from + span.count, band.length);
    for (let row = 0; row < band.names.length; row++) {
      const start = width * Math.floor((row * height) / band.names.length);
      for (let step = span.from; step < end; step++) {
        const pixel = start + Math.floor(((step - span.from) * width) / span.count);
        const strength = band.strength(row, step);
        counts[pixel] = (counts[pixel] as number) + 1;
        if (strength < 0) continue;
        allowed[pixel] = 1;
        sums[pixel] = (sums[pixel] as number) + (strength || 0);
      }
    }
    const image = new ImageData(width, height);
    const ink = [1, 3, 5].map((at) => Number.parseInt(color.slice(at, at + 2), 16));
    const bytes = image.data;
    for (let pixel = 0; pixel < counts.length; pixel++) {
      const count = counts[pixel] as number;
      const own = allowed[pixel] ? ink : RULED_OUT;
      for (let channel = 0; channel < 3; channel++) bytes[4 * pixel + channel] = own[channel] as number;
      if (count) bytes[4 * pixel + 3] = own[3] ?? (255 * (sums[pixel] as number)) / count;
    }
    ref.current?.getContext("2d")?.putImageData(image, 0, 0);
  }, [band, span, color, width, height]);
  return <canvas ref={ref} width={width} height={height} />;
});

function BandReadout({ band, row }: { band: Band; row: number }) {
  const step = use(Cursor);
  return (
    <span className="lane-value number">{step < band.length ? band.readout?.(row, step) : MISSING}</span>
  );
}

interface BandLaneProps {
  name: string;
  band: Band;
  side: number;
  span: Span;
}

export function BandLane({ name, band, side, span }: BandLaneProps) {
  const isNamed = band.names.length <= MOST_NAMED_ROWS;
  return (
    <li className={isNamed ? "lane band" : "lane band dense"} aria-label={name}>
      <h3 className="truncate">{name}</h3>
      <div className="lane-label">
        {(isNamed ? band.names : [band.names[0], band.names.at(-1)]).map((label, row) => (
          <div key={label} className="lane-row">
            <span className="truncate" title={label}>
              {label}
            </span>
            {isNamed && <BandReadout band={band} row={row} />}
          </div>
        ))}
      </div>
      <div className="lane-plot">
        <Cells band={band} span={span} color={usePenColor()(side)} />
      </div>
    </li>
  );
}
