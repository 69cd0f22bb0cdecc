import { useQuery } from "@tanstack/react-query";
import { Download, Package, Play, ScanSearch } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";
import { checkpointsQuery, type Run } from "@/api/experiments";
import { PlayDialog } from "@/features/rollouts/PlayDialog";
import { formatBytes, formatCount, formatNumber } from "@/lib/format";
import { IconButton } from "@/ui/Button";
import { Card } from "@/ui/Card";
import { Ago, DataTable } from "@/ui/Data";
import { Empty, Loaded } from "@/ui/States";
import { inOrder, KIND_LABELS, nameOf } from "./CheckpointField";
import { ModelDialog } from "./ModelDialog";

export function Checkpoints({ run }: { run: Run }) {
  const query = useQuery({ ...checkpointsQuery(run.id), select: inOrder });
  const [playing, setPlaying] = useState<number | null>(null);
  const [downloading, setDownloading] = useState<string | null>(null);
  return (
    <Card title="Checkpoints" flush>
      <Loaded query={query}>
        {(checkpoints) =>
          checkpoints.length === 0 ? (
            <Empty icon={Package} title="No checkpoint has been kept">
              A run keeps one at regular steps, at its best evaluation, and at its end.
            </Empty>
          ) : (
            <DataTable
              label="Checkpoints"
              columns={{
                Kind: "",
                Step: "right",
                Score: "right",
                Size: "optional right",
                Kept: "optional right",
              }}
              withActions
            >
              {checkpoints.map((checkpoint) => (
                <tr key={checkpoint.id}>
                  <th scope="row">{KIND_LABELS[checkpoint.kind]}</th>
                  <td className="right number">{formatCount(checkpoint.step)}</td>
                  <td className="right number">
                    {formatNumber(checkpoint.rescore?.mean ?? checkpoint.score)}
                    {checkpoint.rescore?.mean != null && (
                      <p
                        className="muted small"
                        title="The evaluation that picked it flatters it, so it was scored again on unseen seeds."
                      >
                        {formatNumber(checkpoint.score)} when picked
                      </p>
                    )}
                  </td>
                  <td className="optional right number muted">{formatBytes(checkpoint.size)}</td>
                  <td className="optional right muted">
                    <Ago time={checkpoint.created_at} />
                  </td>
                  <td className="right">
                    <div className="row nowrap actions">
                      {checkpoint.score !== null && checkpoint.kind !== "best_training" && (
                        <Link
                          className="button quiet icon-only"
                          to={`/runs/${run.id}/episodes/worst?checkpoint=${nameOf(checkpoint)}`}
                          aria-label={`Inspect ${nameOf(checkpoint)}`}
                          title="Inspect the episodes that scored it"
                        >
                          <ScanSearch />
                        </Link>
                      )}
                      <IconButton
                        label={`Play ${nameOf(checkpoint)}`}
                        icon={Play}
                        onClick={() => setPlaying(checkpoint.step)}
                      />
                      <IconButton
                        label={`Download ${nameOf(checkpoint)}`}
                        icon={Download}
                        onClick={() => setDownloading(nameOf(checkpoint))}
                      />
                    </div>
                  </td>
                </tr>
              ))}
            </DataTable>
          )
        }
      </Loaded>
      {playing !== null && <PlayDialog runId={run.id} step={playing} onClose={() => setPlaying(null)} />}
      {downloading && (
        <ModelDialog runs={[run]} run={run} checkpoint={downloading} onClose={() => setDownloading(null)} />
      )}
    </Card>
  );
}
