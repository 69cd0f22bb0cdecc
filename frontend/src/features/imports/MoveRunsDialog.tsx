import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useNavigate } from "react-router";
import { api, unwrap } from "@/api/client";
import { experimentsQuery } from "@/api/experiments";
import { plural } from "@/lib/format";
import { FormDialog } from "@/ui/Dialog";
import { SelectField, TextField } from "@/ui/Field";

interface MoveRunsDialogProps {
  runIds: string[];
  project: string;
  onClose: () => void;
}

/** Regroups imported or logged runs, then opens the experiment that took them. */
export function MoveRunsDialog({ runIds, project, onClose }: MoveRunsDialogProps) {
  const navigate = useNavigate();
  const [target, setTarget] = useState("");
  const [name, setName] = useState("");
  const experiments = useQuery(experimentsQuery({ project, sort: "name", limit: 1000 })).data?.items ?? [];
  const move = () =>
    unwrap(
      api.POST("/api/v1/runs/move", {
        body: { runs: runIds, ...(target ? { experiment_id: target } : { name }) },
      }),
    );
  const targets = experiments
    .filter(({ source }) => source !== "trained")
    .map(({ id, name }) => [id, name] as const);
  return (
    <FormDialog
      title={`Move ${plural(runIds.length, "run")}`}
      submitLabel="Move"
      send={move}
      onDone={({ id }) => navigate(`/experiments/${id}?tab=runs`)}
      onClose={onClose}
    >
      <SelectField
        label="To"
        path="experiment_id"
        help="The runs become its seeds. An experiment that is left empty is removed."
        value={target}
        options={[["", "A new experiment"], ...targets]}
        onChange={setTarget}
      />
      {!target && <TextField label="Its name" path="name" required value={name} onChange={setName} />}
    </FormDialog>
  );
}
