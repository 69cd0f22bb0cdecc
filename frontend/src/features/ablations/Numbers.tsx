import type { CSSProperties } from "react";
import { Link } from "react-router";
import { formatEstimate, MISSING, plural } from "@/lib/format";
import { Table } from "@/ui/Data";
import { type Ablation, type Axis, linesOf, type Point } from "./queries";

/** A point's mean and interval, which lead to its experiment. */
export function PointCell({ point, style }: { point?: Point; style?: CSSProperties }) {
  const [mean = MISSING, ...ends] = point?.mean == null ? [] : formatEstimate(point.mean, point.ci);
  return (
    <td className="ablation-cell number" style={style}>
      {point && (
        <Link to={`/experiments/${point.experiment_id}`} title={point.name}>
          <strong>{mean}</strong>
          {point.ci && <small>{ends.join(" to ")}</small>}
          {point.n < point.seeds && (
            <small>
              {point.n} of {plural(point.seeds, "seed")}
            </small>
          )}
        </Link>
      )}
    </td>
  );
}

export function Numbers({ ablation, x }: { ablation: Ablation; x: Axis }) {
  return (
    <Table label={`${ablation.measure} by ${x.setting}`}>
      <thead>
        <tr>
          <th>Environment</th>
          <th>Algorithm</th>
          {x.labels.map((label) => (
            <th key={label} className="ablation-cell mono">
              {label}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {ablation.panels.flatMap(({ environment, points }) =>
          linesOf(points).map(([line, own]) => (
            <tr key={`${environment} ${line}`}>
              <td>{environment}</td>
              <th scope="row">{ablation.lines[line]}</th>
              {x.labels.map((label, index) => (
                <PointCell key={label} point={own.find((point) => point.x === index)} />
              ))}
            </tr>
          )),
        )}
      </tbody>
    </Table>
  );
}
