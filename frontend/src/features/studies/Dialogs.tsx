import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { useNavigate } from "react-router";
import { api, unwrap } from "@/api/client";
import { FormDialog } from "@/ui/Dialog";
import { TextField } from "@/ui/Field";
import { toast } from "@/ui/Toasts";
import { onStudy, onTrial, type Study } from "./queries";

interface Props {
  study: Study;
  onClose: () => void;
}

const meta = { showsError: true };

export function ExtendDialog({ study, onClose }: Props) {
  const [count, setCount] = useState("20");
  const body = { n_trials: Number(count) };
  const extend = useMutation({
    mutationFn: () => unwrap(api.POST("/api/v1/studies/{study_id}/extend", { ...onStudy(study.id), body })),
    onSuccess: onClose,
    meta,
  });
  return (
    <FormDialog
      title="Extend the study"
      submitLabel="Add trials"
      request={extend}
      onSubmit={extend.mutate}
      onClose={onClose}
    >
      <TextField
        label="More trials"
        help="The search goes on from what it has learned, and the winner is named anew."
        type="number"
        min={1}
        required
        value={count}
        onChange={setCount}
      />
    </FormDialog>
  );
}

export function DeleteDialog({ study, onClose }: Props) {
  const navigate = useNavigate();
  const remove = useMutation({
    mutationFn: () => unwrap(api.DELETE("/api/v1/studies/{study_id}", onStudy(study.id))),
    onSuccess: () => navigate("/studies"),
    meta,
  });
  return (
    <FormDialog
      title="Delete the study"
      submitLabel="Delete for good"
      request={remove}
      onSubmit={remove.mutate}
      onClose={onClose}
    >
      <p>
        Its trials go with it, and this cannot be undone. Experiments and presets that were made from them
        stay.
      </p>
    </FormDialog>
  );
}

export function PresetDialog({ study, number, onClose }: Props & { number: number }) {
  const [name, setName] = useState("");
  const save = useMutation({
    mutationFn: () =>
      unwrap(
        api.POST("/api/v1/studies/{study_id}/trials/{which}/preset", {
          ...onTrial(study.id, number),
          body: { name },
        }),
      ),
    onSuccess: (preset) => {
      toast("good", `Saved. Use it with “preset: ${preset.name}”.`);
      onClose();
    },
    meta,
  });
  return (
    <FormDialog
      title={`Save trial ${number} as a preset`}
      submitLabel="Save"
      request={save}
      onSubmit={save.mutate}
      onClose={onClose}
    >
      <TextField
        label="Name"
        help={`Any ${study.algo.toUpperCase()} spec can then name it.`}
        required
        value={name}
        onChange={setName}
      />
    </FormDialog>
  );
}

export function TrainDialog({ study, number, onClose }: Props & { number: number }) {
  const navigate = useNavigate();
  const [seeds, setSeeds] = useState("5");
  const [steps, setSteps] = useState(String(study.spec.n_timesteps));
  const body = { seeds: Number(seeds), n_timesteps: Number(steps) };
  const train = useMutation({
    mutationFn: () =>
      unwrap(
        api.POST("/api/v1/studies/{study_id}/trials/{which}/experiment", {
          ...onTrial(study.id, number),
          body,
        }),
      ),
    onSuccess: ({ id }) => navigate(`/experiments/${id}`),
    meta,
  });
  return (
    <FormDialog
      title={`Train trial ${number} as an experiment`}
      submitLabel="Train"
      request={train}
      onSubmit={train.mutate}
      onClose={onClose}
    >
      <div className="fields">
        <TextField label="Seeds" type="number" min={1} required value={seeds} onChange={setSeeds} />
        <TextField label="Steps" type="number" min={1} required value={steps} onChange={setSteps} />
      </div>
    </FormDialog>
  );
}
