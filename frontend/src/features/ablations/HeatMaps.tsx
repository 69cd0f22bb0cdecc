import { formatNumber } from "@/lib/format";
import { PointCell } from "./Numbers";
import { type Ablation, type Axis, linesOf, type Point } from "./queries";

/** Matplotlib's viridis at five even steps, as the saved figure has it. */
const STOPS = [
  [68, 1, 84],
  [59, 82, 139],
  [33, 145, 140],
  [94, 201, 98],
  [253, 231, 37],
] as const;
/** Where black text begins to stand out more than white. */
const DARK_UNTIL = 0.415;
const RAMP = `linear-gradient(to right, ${STOPS.map((stop) => `rgb(${stop.join(" ")})`).join(", ")})`;

function heat(share: number) {
  const place = share * (STOPS.length - 1);
  const [from, to] = [STOPS[Math.floor(place)] ?? STOPS[0], STOPS[Math.ceil(place)] ?? STOPS[0]];
  const channels = from.map((start, at) => Math.round(start + (place % 1) * (Number(to[at]) - start)));
  return { background: `rgb(${channels.join(" ")})`, color: share < DARK_UNTIL ? "#fff" : "#000" };
}

interface HeatMapProps {
  title: string;
  points: readonly Point[];
  x: Axis;
  y: Axis;
  range: readonly [number, number];
}

function HeatMap({ title, points, x, y, range: [low, high] }: HeatMapProps) {
  function cell(column: number, row: number) {
    const point = points.find((each) => each.x === column && each.y === row);
    const mean = Number(point?.mean ?? NaN);
    const share = high > low ? (mean - low) / (high - low) : 0.5;
    return <PointCell key={column} point={point} style={Number.isFinite(mean) ? heat(share) : undefined} />;
  }
  return (
    <div className="table-scroll" tabIndex={0}>
      <table className="heat-map">
        <caption>{title}</caption>
        <tbody>
          {[...y.labels.entries()].reverse().map(([row, label]) => (
            <tr key={label}>
              <th scope="row" className="mono">
                {label}
              </th>
              {x.labels.map((_, column) => cell(column, row))}
            </tr>
          ))}
        </tbody>
        <tfoot>
          <tr>
            <td />
            {x.labels.map((label) => (
              <th key={label} scope="col" className="mono">
                {label}
              </th>
            ))}
          </tr>
        </tfoot>
      </table>
    </div>
  );
}

/** A map for each line. Those of one environment share their colours. */
export function HeatMaps({ ablation, x, y }: { ablation: Ablation; x: Axis; y: Axis }) {
  return ablation.panels.map(({ environment, points }) => {
    const means = points.map(({ mean }) => Number(mean ?? NaN)).filter(Number.isFinite);
    const range = [Math.min(...means), Math.max(...means)] as const;
    return (
      <figure key={environment} className="heat-maps">
        <figcaption className="row">
          {environment}
          <span className="muted small">
            Columns: <code>{x.setting}</code>. Rows: <code>{y.setting}</code>.
          </span>
          {means.length > 0 && (
            <span className="row nowrap push muted small number">
              {formatNumber(range[0])}
              <span className="heat-ramp" style={{ background: RAMP }} />
              {formatNumber(range[1])}
            </span>
          )}
        </figcaption>
        <div className="columns">
          {linesOf(points).map(([line, own]) => (
            <HeatMap key={line} title={String(ablation.lines[line])} points={own} x={x} y={y} range={range} />
          ))}
        </div>
      </figure>
    );
  });
}
