import { formatCount, formatDuration, formatInterval, formatNumber } from "@/lib/format";
import { Swatch } from "@/ui/Data";
import { type Line, nearestIndex, type SeedLine } from "./line";
import { smooth } from "./smoothing";
import { type ChartView, STATS } from "./view";

const MAX_ROWS = 12;

/** The index of the point nearest to `x`, or -1 outside the series: values are never extrapolated. */
function indexAt(xs: readonly number[], x: number): number {
  return xs.some((value) => value <= x) && xs.some((value) => value >= x) ? nearestIndex(xs, x) : -1;
}

function SeedRow({ seed, x }: { seed: SeedLine; x: number }) {
  return (
    <tr className="muted">
      <th className="readout-seed">{seed.label}</th>
      <td>{formatNumber(seed.value[indexAt(seed.x, x)])}</td>
    </tr>
  );
}

function LineRow({ line, label, x, view }: { line: Line; label: string; x: number; view: ChartView }) {
  const index = indexAt(line.x, x);
  const several = line.seeds.length > 1;
  const [low, high] = [line.low[index], line.high[index]];
  return (
    <tr>
      <th className="truncate">
        <Swatch color={line.pen.color} /> {label}
      </th>
      <td className="readout-value">{formatNumber(line.center[index])}</td>
      {view.smoothing > 0 && <td>smoothed {formatNumber(smooth(line.center, view.smoothing)[index])}</td>}
      {several && <td className="muted">{Number.isFinite(low) && formatInterval(low, high)}</td>}
      {several && <td className="muted">n = {line.n[index] ?? 0}</td>}
    </tr>
  );
}

/** The table of values under the cursor. */
export function Readout({ lines, x, view }: { lines: readonly Line[]; x: number; view: ChartView }) {
  const only = lines.length === 1 ? lines[0] : undefined;
  const seeds = only && only.seeds.length > 1 ? only.seeds : [];
  const heightOf = (line: Line) => line.center[indexAt(line.x, x)] ?? -Infinity;
  const ranked = lines.toSorted((a, b) => heightOf(b) - heightOf(a));
  const hidden = Math.max(lines.length, seeds.length) - MAX_ROWS;
  return (
    <table className="number">
      <caption>
        {view.x === "time" ? formatDuration(x) : `${view.x === "step" ? "Step" : "Point"} ${formatCount(x)}`}
      </caption>
      <tbody>
        {ranked.slice(0, MAX_ROWS).map((line) => (
          <LineRow
            key={line.id}
            line={line}
            label={seeds.length ? STATS[view.stat] : line.name}
            x={x}
            view={view}
          />
        ))}
        {seeds.slice(0, MAX_ROWS).map((seed) => (
          <SeedRow key={seed.label} seed={seed} x={x} />
        ))}
        {hidden > 0 && (
          <tr className="muted">
            <th className="readout-seed">and {hidden} more</th>
          </tr>
        )}
      </tbody>
    </table>
  );
}
