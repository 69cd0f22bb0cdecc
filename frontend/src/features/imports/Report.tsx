import { useMutation } from "@tanstack/react-query";
import { ChevronRight, FolderInput, GitCompareArrows } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";
import { api, type Schemas, unwrap } from "@/api/client";
import { isActive } from "@/api/experiments";
import { useMayWrite } from "@/api/session";
import { formatBytes, formatCount, plural } from "@/lib/format";
import { toggled } from "@/lib/objects";
import { Button, LinkButton } from "@/ui/Button";
import { Ago, Chips, DataTable } from "@/ui/Data";
import { Notice, Warnings } from "@/ui/Notice";
import { StatusBadge } from "@/ui/Status";
import { MoveRunsDialog } from "./MoveRunsDialog";

type Import = Schemas["ImportView"];

function describeChange({ change, points_added, media_added }: Import["runs"][number]): string {
  const added = [
    points_added && plural(points_added, "point"),
    media_added && plural(media_added, "media item"),
  ];
  return change === "updated" && added.some(Boolean)
    ? `${added.filter(Boolean).join(" and ")} added`
    : change;
}

function ImportedRuns({ runs, project }: Import) {
  const [selected, setSelected] = useState<string[]>([]);
  const mayWrite = useMayWrite();
  const [moving, setMoving] = useState(false);
  const experiments = [...new Set(runs.filter((run) => !run.deleted).map((run) => run.experiment_id))];
  return (
    <>
      <div className="report-runs card">
        <DataTable
          label="Imported runs"
          columns={{
            Experiment: "",
            Run: "",
            Source: "optional",
            Tags: "optional right",
            Points: "right",
            Change: "",
          }}
        >
          {runs.map((run) => (
            <tr key={run.id} data-selected={selected.includes(run.id)}>
              <th scope="row">
                <div className="row nowrap wrap">
                  <input
                    type="checkbox"
                    hidden={!mayWrite}
                    aria-label={`Select ${run.source}`}
                    disabled={run.deleted}
                    checked={selected.includes(run.id)}
                    onChange={() => setSelected(toggled(selected, run.id))}
                  />
                  {run.deleted ? (
                    run.experiment_name
                  ) : (
                    <Link to={`/experiments/${run.experiment_id}`}>{run.experiment_name}</Link>
                  )}
                  <Chips
                    items={[
                      ...(run.model ? ["model"] : []),
                      ...(run.media ? [plural(run.media, "media item")] : []),
                    ]}
                  />
                </div>
              </th>
              <td className="number">
                {run.deleted ? "Deleted" : <Link to={`/runs/${run.id}`}>Seed {run.seed}</Link>}
              </td>
              <td className="optional muted wrap">{run.source}</td>
              <td className="optional right number">{formatCount(run.tags)}</td>
              <td className="right number">{formatCount(run.points)}</td>
              <td className="number muted">{describeChange(run)}</td>
            </tr>
          ))}
        </DataTable>
      </div>
      <div className="row">
        <Button writes icon={FolderInput} disabled={selected.length === 0} onClick={() => setMoving(true)}>
          Regroup the selected runs
        </Button>
        {experiments.length > 1 && (
          <LinkButton icon={GitCompareArrows} to={`/compare?experiments=${experiments.join(",")}`}>
            Compare
          </LinkButton>
        )}
      </div>
      {moving && <MoveRunsDialog runIds={selected} project={project} onClose={() => setMoving(false)} />}
    </>
  );
}

function Reading({ id, waiting }: Import) {
  const cancel = useMutation({
    mutationFn: () =>
      unwrap(api.POST("/api/v1/imports/{import_id}/cancel", { params: { path: { import_id: id } } })),
  });
  return (
    <div className="row">
      <p className="muted">{waiting ?? "A worker reads the files."} You may leave this page.</p>
      <Button writes busy={cancel.isPending} onClick={() => cancel.mutate()}>
        Cancel
      </Button>
    </div>
  );
}

/** What one upload brought in, and what it did not. */
export function Report({ item, latest }: { item: Import; latest: boolean }) {
  const [open, setOpen] = useState<boolean | null>(null);
  const { names, files, bytes, project, runs, warnings, notes, skipped, status, error } = item;
  const notKept = Object.entries(skipped).map(([kind, count]) => `${kind} (${formatCount(count)})`);
  const facts = [
    runs.length > 0 && plural(runs.length, "run"),
    warnings.length > 0 && plural(warnings.length, "warning"),
    `${plural(files, "file")}, ${formatBytes(bytes)}`,
    project,
  ];
  return (
    <details
      className="report disclosure card"
      open={open ?? latest}
      onToggle={(event) => setOpen(event.currentTarget.open)}
    >
      <summary>
        <ChevronRight />
        <h3 className="truncate">{names.join(", ")}</h3>
        <StatusBadge status={status} />
        <span className="push muted small">
          {facts.filter(Boolean).join(" · ")} · <Ago time={item.created_at} />
        </span>
      </summary>
      {(open ?? latest) && (
        <div className="stack">
          {isActive(item) && <Reading {...item} />}
          {error && <Notice tone="bad">{error}</Notice>}
          <Warnings messages={warnings} />
          <Warnings tone="info" messages={notes} />
          {notKept.length > 0 && <p className="muted">Seen and not kept: {notKept.join(", ")}.</p>}
          {runs.length > 0 && <ImportedRuns {...item} />}
        </div>
      )}
    </details>
  );
}
