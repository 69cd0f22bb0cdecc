import { formatNumber } from "@/lib/format";
import { type SeedLine, samplesOf } from "./line";
import type { Pen } from "./palette";
import { type Subject, scaleOf } from "./scale";
import { nonFiniteAt } from "./traces";
import { describeBand, STATS } from "./view";

const DASH_ARRAYS = { solid: undefined, dash: "6 3", dot: "2 3", dashdot: "6 2 2 2" };

export function Key({
  pen,
  width = 2,
  opacity,
  children,
}: {
  pen: Pen;
  width?: number;
  opacity?: number;
  children: string;
}) {
  return (
    <li title={children}>
      <svg width="16" height="10" aria-hidden="true">
        <path
          d="M0 5h16"
          stroke={pen.color}
          strokeWidth={width}
          strokeDasharray={DASH_ARRAYS[pen.dash]}
          opacity={opacity}
        />
      </svg>
      <span className="truncate">{children}</span>
    </li>
  );
}

const isOnOneStep = ({ x }: SeedLine) => x.length > 1 && x.every((step) => step === x[0]);

interface LegendProps extends Subject {
  /** Only what is particular to this chart: the page's main chart explains the rest. */
  brief?: boolean;
}

export function Legend({ lines, view, threshold, brief }: LegendProps) {
  const only = lines.length === 1 ? lines[0] : undefined;
  const seedCount = Math.max(...lines.map(samplesOf));
  const pen: Pen = { color: only?.pen.color ?? "currentColor", dash: "solid" };
  const { solved, notes } = scaleOf({ lines, view, threshold });
  const explained = seedCount > 1 && !brief;
  return (
    <ul className="chart-legend">
      {!only &&
        !brief &&
        lines.map((line) => (
          <Key key={line.id} pen={line.pen}>
            {line.name}
          </Key>
        ))}
      {explained && <Key pen={pen}>{`${STATS[view.stat]} of ${only ? `${seedCount} seeds` : "seeds"}`}</Key>}
      {explained && (
        <Key pen={pen} width={10} opacity={0.2}>
          {describeBand(view, lines.map(samplesOf))}
        </Key>
      )}
      {explained && view.seeds && (
        <Key pen={pen} width={1} opacity={0.5}>
          Each seed
        </Key>
      )}
      {solved !== null && (
        <Key
          pen={{ color: "currentColor", dash: "dot" }}
          width={1}
        >{`Solved at ${formatNumber(solved)}`}</Key>
      )}
      {lines.some((line) => nonFiniteAt(line.seeds).length > 0) && (
        <li className="chart-non-finite">× NaN or infinite</li>
      )}
      {notes.map((note) => (
        <li key={note}>{note}.</li>
      ))}
      {view.x === "step" && lines.some((line) => line.seeds.some(isOnOneStep)) && (
        <li>All points share one step. Choose Time or Index.</li>
      )}
    </ul>
  );
}
