import { FolderInput } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";
import { type Experiment, scoreOf } from "@/api/experiments";
import { useMayWrite } from "@/api/session";
import { MoveRunsDialog } from "@/features/imports/MoveRunsDialog";
import { formatCount, formatDuration, formatNumber, MISSING } from "@/lib/format";
import { toggled } from "@/lib/objects";
import { Button } from "@/ui/Button";
import { Card } from "@/ui/Card";
import { DataTable } from "@/ui/Data";
import { StatusBadge } from "@/ui/Status";
import { durationOf } from "./Overview";
import { RemoveButton } from "./Removal";
import { Steering } from "./Steering";

export function RunsTable({ experiment }: { experiment: Experiment }) {
  const [ticked, setTicked] = useState<string[]>([]);
  const [moving, setMoving] = useState(false);
  const fromElsewhere = experiment.source !== "trained";
  const movable = useMayWrite() && fromElsewhere;
  const selected = ticked.filter((id) => experiment.runs.some((run) => run.id === id));
  const move = movable && (
    <Button writes icon={FolderInput} disabled={selected.length === 0} onClick={() => setMoving(true)}>
      Move to another experiment
    </Button>
  );
  return (
    <Card title="Runs" actions={move} flush>
      <DataTable
        label="Runs"
        columns={{
          Run: "",
          Status: "",
          Steps: "right",
          Score: "right",
          Time: "optional right",
          [fromElsewhere ? "Source" : "Learner"]: "optional",
        }}
        withActions
      >
        {experiment.runs.map((run) => {
          const seconds = durationOf(run);
          return (
            <tr key={run.id} data-selected={selected.includes(run.id)}>
              <th scope="row">
                <div className="row nowrap number">
                  {movable && (
                    <input
                      type="checkbox"
                      aria-label={`Select seed ${run.seed}`}
                      checked={selected.includes(run.id)}
                      onChange={() => setTicked(toggled(selected, run.id))}
                    />
                  )}
                  <Link to={`/runs/${run.id}`}>Seed {run.seed}</Link>
                </div>
              </th>
              <td>
                <StatusBadge status={run.status} />
              </td>
              <td className="right number">{formatCount(run.step)}</td>
              <td className="right number">
                {formatNumber(scoreOf(run))}
                {run.score && <span className="muted small optional"> ± {formatNumber(run.score.std)}</span>}
              </td>
              <td className="optional right number">
                {seconds === null ? MISSING : formatDuration(seconds)}
              </td>
              <td className="optional muted wrap" title={run.compute_reason ?? undefined}>
                {(fromElsewhere ? run.source : run.compute) ?? MISSING}
              </td>
              <td className="right">
                <div className="row nowrap actions">
                  <Steering experiment={experiment} run={run} iconsOnly />
                  <RemoveButton experiment={experiment} runs={[run]} iconOnly />
                </div>
              </td>
            </tr>
          );
        })}
      </DataTable>
      {moving && (
        <MoveRunsDialog runIds={selected} project={experiment.project} onClose={() => setMoving(false)} />
      )}
    </Card>
  );
}
