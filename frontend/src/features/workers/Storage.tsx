import { useQuery } from "@tanstack/react-query";
import { Eraser } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";
import { api, unwrap } from "@/api/client";
import { formatBytes, plural } from "@/lib/format";
import { Button } from "@/ui/Button";
import { Card } from "@/ui/Card";
import { DataTable } from "@/ui/Data";
import { FormDialog } from "@/ui/Dialog";
import { TextField } from "@/ui/Field";
import { Loaded } from "@/ui/States";
import { toast } from "@/ui/Toasts";

function PruneDialog({ onClose }: { onClose: () => void }) {
  const [days, setDays] = useState("30");
  const prune = () => unwrap(api.POST("/api/v1/storage/prune", { body: { older_than_days: Number(days) } }));
  return (
    <FormDialog
      title="Prune checkpoints"
      submitLabel="Delete for good"
      send={prune}
      onDone={({ checkpoints, bytes }) =>
        toast("good", `Deleted ${plural(checkpoints, "checkpoint")}, ${formatBytes(bytes)}`)
      }
      onClose={onClose}
    >
      <TextField
        label="Of runs that finished this many days ago, or more"
        help="Only periodic checkpoints are deleted. The best and final ones stay, and so do those that a training or a job needs."
        path="older_than_days"
        type="number"
        min={0}
        required
        value={days}
        onChange={setDays}
      />
    </FormDialog>
  );
}

export function Storage() {
  const [pruning, setPruning] = useState(false);
  const usage = useQuery({ queryKey: ["storage"], queryFn: () => unwrap(api.GET("/api/v1/storage")) });
  const { database_bytes, artifact_bytes, trash_bytes, free_bytes } = usage.data ?? {};
  const amounts = Object.entries({
    "in the database": database_bytes,
    "of files": artifact_bytes,
    "in the trash": trash_bytes || null,
    free: free_bytes,
  });
  const hint = amounts
    .flatMap(([what, bytes]) => (bytes == null ? [] : `${formatBytes(bytes)} ${what}`))
    .join(" · ");
  const prune = (
    <Button writes icon={Eraser} onClick={() => setPruning(true)}>
      Prune checkpoints
    </Button>
  );
  return (
    <Card title="Storage" hint={hint} actions={prune} flush>
      <Loaded query={usage}>
        {({ largest }) =>
          largest.length > 0 && (
            <DataTable
              label="Largest experiments"
              columns={{ "Largest experiments": "", Project: "optional", Size: "right" }}
            >
              {largest.map(({ id, name, project, in_trash, bytes }) => (
                <tr key={id}>
                  <th scope="row" className="wrap">
                    <Link to={in_trash ? "/?trash=1" : `/experiments/${id}`}>{name}</Link>{" "}
                    {in_trash && <span className="chip">in the trash</span>}
                  </th>
                  <td className="optional muted wrap">{project}</td>
                  <td className="right number">{formatBytes(bytes)}</td>
                </tr>
              ))}
            </DataTable>
          )
        }
      </Loaded>
      {pruning && <PruneDialog onClose={() => setPruning(false)} />}
    </Card>
  );
}
