import { formatCount, formatDuration, formatInterval, formatNumber } from "@/lib/format";
import { Swatch } from "@/ui/Data";
import { hasBand, type Line, nearestIndex, type SeedLine } from "./line";
import { type ChartView, STATS } from "./view";

const MAX_ROWS = 12;

/** The index of the point nearest to `x`, or -1 outside the series: values are never extrapolated. */
function indexAt(xs: readonly number[], x: number): number {
  return xs.some((value) => value <= x) && xs.some((value) => value >= x) ? nearestIndex(xs, x) : -1;
}

function placeOf(x: number, view: ChartView): string {
  return view.x === "time" ? formatDuration(x) : `${view.x === "step" ? "Step" : "Point"} ${formatCount(x)}`;
}

/** Says where a row's value is from, if its line has no point under the cursor. */
function Elsewhere({ found, x, view }: { found?: number; x: number; view: ChartView }) {
  if (found === undefined || placeOf(found, view) === placeOf(x, view)) return null;
  return <td className="muted">at {placeOf(found, view).toLowerCase()}</td>;
}

function SeedRow({ seed, x, view }: { seed: SeedLine; x: number; view: ChartView }) {
  const index = indexAt(seed.x, x);
  return (
    <tr className="muted">
      <th className="readout-seed">{seed.label}</th>
      <td>{formatNumber(seed.value[index])}</td>
      <Elsewhere found={seed.x[index]} x={x} view={view} />
    </tr>
  );
}

function LineRow({ line, label, x, view }: { line: Line; label: string; x: number; view: ChartView }) {
  const several = hasBand(line);
  const nearest = indexAt(line.x, x);
  // Where no seed has a value, the mean is missing, and is no NaN that was logged.
  const index = several && line.n[nearest] === 0 ? -1 : nearest;
  const [low, high] = [line.low[index], line.high[index]];
  return (
    <tr>
      <th className="truncate">
        <Swatch color={line.pen.color} /> {label}
      </th>
      <td className="readout-value">{formatNumber((line.unsmoothed ?? line.center)[index])}</td>
      {line.unsmoothed && <td>smoothed {formatNumber(line.center[index])}</td>}
      {several && <td className="muted">{Number.isFinite(low) && formatInterval(low, high)}</td>}
      {several && <td className="muted">n = {line.n[index] ?? 0}</td>}
      <Elsewhere found={line.x[index]} x={x} view={view} />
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
      <caption>{placeOf(x, view)}</caption>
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
          <SeedRow key={seed.id} seed={seed} x={x} view={view} />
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
