import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, unwrap } from "@/api/client";
import { tagsQuery } from "@/api/curves";
import { type Experiment, onExperiment } from "@/api/experiments";
import { splitList } from "@/lib/objects";
import { FormDialog } from "@/ui/Dialog";
import { SelectField, TextAreaField, TextField } from "@/ui/Field";

export function EditDialog({ experiment, onClose }: { experiment: Experiment; onClose: () => void }) {
  const { id, name, project, labels, notes, return_tag } = experiment;
  const before = {
    name,
    project,
    notes,
    priority: String(experiment.priority),
    labels: labels.join(", "),
    return_tag: return_tag ?? "",
    env_id: experiment.env_id ?? "",
  };
  const [edits, setEdits] = useState<Partial<typeof before>>({});
  const tags = useQuery(tagsQuery(id)).data ?? [];
  const save = () => {
    const body = {
      ...edits,
      labels: edits.labels === undefined ? undefined : splitList(edits.labels),
      priority: edits.priority ? Number(edits.priority) : undefined,
      return_tag: edits.return_tag || undefined,
      env_id: edits.env_id || undefined,
    };
    return unwrap(api.PATCH("/api/v1/experiments/{experiment_id}", { ...onExperiment(id), body }));
  };
  const bound = (field: keyof typeof before) => ({
    value: edits[field] ?? before[field],
    path: field,
    onChange: (text: string) => setEdits({ ...edits, [field]: text }),
  });
  return (
    <FormDialog title="Edit the experiment" submitLabel="Save" send={save} onClose={onClose}>
      <TextField label="Name" required {...bound("name")} />
      <div className="fields">
        <TextField label="Project" required {...bound("project")} />
        <TextField label="Labels" placeholder="baseline, ablation" {...bound("labels")} />
      </div>
      <SelectField
        label="Return tag"
        help="Drawn first, and compared with other experiments."
        options={[...new Set([before.return_tag, ...tags])].map((tag) => [tag, tag || "Not chosen"])}
        {...bound("return_tag")}
      />
      {!experiment.spec && <TextField label="Environment" placeholder="CartPole-v1" {...bound("env_id")} />}
      {experiment.source === "trained" && (
        <TextField
          label="Priority"
          help="Queued runs with a higher one start first."
          type="number"
          min={-100}
          max={100}
          {...bound("priority")}
        />
      )}
      <TextAreaField label="Notes" rows={5} {...bound("notes")} />
    </FormDialog>
  );
}
