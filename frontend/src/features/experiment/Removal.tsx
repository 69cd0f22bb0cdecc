import { useMutation } from "@tanstack/react-query";
import { CircleMinus, Undo2 } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";
import { api, unwrap } from "@/api/client";
import { type Experiment, onRun, type Run } from "@/api/experiments";
import { Button, IconButton } from "@/ui/Button";
import { FormDialog } from "@/ui/Dialog";
import { Notice } from "@/ui/Notice";
import { seedsOf } from "./notes";

async function changeEach(runs: readonly Run[], action: "remove" | "restore"): Promise<void> {
  for (const { id } of runs) await unwrap(api.POST(`/api/v1/runs/{run_id}/${action}`, onRun(id)));
}

interface RemoveButtonProps {
  experiment: Experiment;
  runs: readonly Run[];
  iconOnly?: boolean;
}

/** It shows only for failed or cancelled runs that are not all that the experiment has. */
export function RemoveButton({ experiment, runs, iconOnly }: RemoveButtonProps) {
  const [asking, setAsking] = useState(false);
  const stopped = runs.every(({ status, removed }) => !removed && ["failed", "cancelled"].includes(status));
  if (!stopped || runs.length >= experiment.runs.length) return null;
  const label = `Remove ${seedsOf(runs)}`;
  const props = { writes: true, icon: CircleMinus, onClick: () => setAsking(true) };
  return (
    <>
      {iconOnly ? <IconButton label={label} {...props} /> : <Button {...props}>Remove</Button>}
      {asking && (
        <FormDialog
          title={`${label}?`}
          submitLabel="Remove"
          send={() => changeEach(runs, "remove")}
          onClose={() => setAsking(false)}
        >
          <p>
            A removed seed leaves the experiment’s runs, status and curves. Its points and files are kept, and
            it can be put back.
          </p>
          <p className="muted">
            Comparisons still allow for it, so that no agent wins by its survivors.
            {experiment.source === "trained" &&
              " If it stopped through no fault of its agent, retry it instead."}
          </p>
        </FormDialog>
      )}
    </>
  );
}

/** Stays for as long as any of the runs is removed, so that nobody takes the others for all there were. */
export function RemovedNotice({ runs }: { runs: readonly Run[] }) {
  const restore = useMutation({ mutationFn: () => changeEach(runs, "restore") });
  if (runs.length === 0) return null;
  return (
    <Notice tone="info">
      <div className="row">
        <p>
          Removed from the experiment’s runs and curves:{" "}
          {runs.map(({ id, seed, status }, index) => (
            <span key={id}>
              {index > 0 && ", "}
              <Link to={`/runs/${id}`}>seed {seed}</Link> ({status})
            </span>
          ))}
          . Comparisons still allow for {runs.length > 1 ? "them" : "it"}.
        </p>
        <Button writes icon={Undo2} busy={restore.isPending} onClick={() => restore.mutate()}>
          Put back
        </Button>
      </div>
    </Notice>
  );
}
