import { Link } from "react-router";
import { formatEstimate, formatFixed, MISSING, type WireNumber } from "@/lib/format";
import { Swatch } from "@/ui/Data";
import type { Side } from "./sides";

type Interval = readonly WireNumber[] | null;

export const formatP = (p: number) => (p < 0.001 ? "< 0.001" : formatFixed(p, p < 0.1 ? 3 : 2));

export function SideName({ side }: { side: Side }) {
  return (
    <span className="row nowrap">
      <Swatch color={side.pen.color} />
      <Link className="compare-name" to={`/experiments/${side.experiment_id}`}>
        {side.name}
      </Link>
    </span>
  );
}

interface EstimateProps {
  value: WireNumber | null;
  ci: Interval;
  /** Rounds to this many decimals, for shares and normalised scores. */
  decimals?: number;
  className?: string;
}

export function EstimateCell({ value, ci, decimals, className = "" }: EstimateProps) {
  const texts = (known: WireNumber) =>
    decimals ? [known, ...(ci ?? [])].map((each) => formatFixed(each, decimals)) : formatEstimate(known, ci);
  const [middle = MISSING, ...ends] = value === null ? [] : texts(value);
  return (
    <td className={`right number ${className}`}>
      {middle}
      {ends.length > 0 && <div className="muted small">{ends.join(" to ")}</div>}
    </td>
  );
}

interface IntervalPlotProps {
  /** Every number that the rows of this axis draw. */
  domain: readonly WireNumber[];
  value: WireNumber | null;
  ci: Interval;
  dots?: readonly { label: string; value: WireNumber }[];
  color: string;
}

/** One row of a forest plot. The cells beside it give the same numbers as text. */
export function IntervalPlot({ domain, value, ci, dots = [], color }: IntervalPlotProps) {
  const finite = domain.map(Number).filter(Number.isFinite);
  const [low, high] = [Math.min(...finite), Math.max(...finite)];
  const at = (number: WireNumber | undefined) => {
    const share = high > low ? (Number(number) - low) / (high - low) : 0.5;
    return `${100 * Math.min(1, Math.max(0, share || 0))}%`;
  };
  return (
    <td className="interval-plot">
      <svg aria-hidden="true" style={{ color }}>
        <line className="interval-axis" x1="0" x2="100%" y1="13" y2="13" />
        {ci && <line className="interval-band" x1={at(ci[0])} x2={at(ci[1])} y1="13" y2="13" />}
        {value !== null && <line className="interval-center" x1={at(value)} x2={at(value)} y1="5" y2="21" />}
        {dots.map((dot, index) => (
          // Spread out a little, so that tied seeds can be counted.
          <circle key={dot.label} cx={at(dot.value)} cy={25 + (10 * index) / dots.length} r="2.3">
            <title>{dot.label}</title>
          </circle>
        ))}
      </svg>
    </td>
  );
}
