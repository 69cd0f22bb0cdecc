import { List } from "lucide-react";
import { Link } from "react-router";
import { ScoreCell } from "@/features/experiments/ScoreCell";
import { formatPercent, formatSetting } from "@/lib/format";
import { LinkButton } from "@/ui/Button";
import { Card } from "@/ui/Card";
import { Table } from "@/ui/Data";
import { StatusBadge } from "@/ui/Status";
import { type Grid, runCount } from "./queries";

function Row({ cell, varied }: { cell: Grid["cells"][number]; varied: readonly string[] }) {
  const { experiment_id, name, status, progress, runs, score, values } = cell;
  return (
    <tr>
      <th scope="row" className="list-name">
        {experiment_id ? (
          <Link to={`/experiments/${experiment_id}`}>{name}</Link>
        ) : (
          <span className="muted">Deleted. Running the file trains it again.</span>
        )}
      </th>
      {varied.map((path) => (
        <td key={path} className="list-setting optional mono truncate" title={formatSetting(values[path])}>
          {formatSetting(values[path])}
        </td>
      ))}
      <td>
        <div className="row nowrap">
          {status && <StatusBadge status={status} />}
          {status === "running" && <span className="muted small number">{formatPercent(progress ?? 0)}</span>}
        </div>
      </td>
      <td className="optional right number">{status && `${runs.finished ?? 0} of ${runCount(runs)}`}</td>
      <ScoreCell score={score} />
    </tr>
  );
}

export function CellsTable({ grid: { id, cells, varied } }: { grid: Grid }) {
  const bases = new Set(cells.flatMap(({ score }) => score?.basis ?? []));
  return (
    <Card
      title="Experiments"
      hint={bases.size > 1 && "≈ marks a training return, which cannot be set against the other scores."}
      actions={
        <LinkButton icon={List} to={`/?grid=${id}`}>
          Show in the list
        </LinkButton>
      }
      flush
    >
      <Table label="The grid's experiments">
        <thead>
          <tr>
            <th>Name</th>
            {varied.map((path) => (
              <th key={path} className="optional">
                {path.replace(/^hyperparams\./, "")}
              </th>
            ))}
            <th>Status</th>
            <th className="optional right">Seeds</th>
            <th className="right">
              Score<span className="optional">, 95% CI</span>
            </th>
          </tr>
        </thead>
        <tbody>
          {[...cells.entries()].map(([position, cell]) => (
            <Row key={position} cell={cell} varied={varied} />
          ))}
        </tbody>
      </Table>
    </Card>
  );
}
