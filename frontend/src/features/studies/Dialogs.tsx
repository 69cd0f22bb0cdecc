import { useState } from "react";
import { useNavigate } from "react-router";
import { api, unwrap } from "@/api/client";
import { FormDialog } from "@/ui/Dialog";
import { Checkbox, CountField, TextField } from "@/ui/Field";
import { toast } from "@/ui/Toasts";
import { onStudy, onTrial, type Study, steerStudy } from "./queries";

interface Props {
  study: Study;
  onClose: () => void;
}

export function ExtendDialog({ study, onClose }: Props) {
  const [count, setCount] = useState("20");
  const body = { n_trials: Number(count) };
  const extend = () => unwrap(api.POST("/api/v1/studies/{study_id}/extend", { ...onStudy(study.id), body }));
  return (
    <FormDialog title="Extend the study" submitLabel="Add trials" send={extend} onClose={onClose}>
      <CountField
        label="More trials"
        path="n_trials"
        help="The search goes on from what it has learned, and the winner is named anew."
        value={count}
        onChange={setCount}
      />
    </FormDialog>
  );
}

export function CancelDialog({ study, onClose }: Props) {
  const [concluding, setConcluding] = useState(false);
  return (
    <FormDialog
      title="Cancel the study?"
      submitLabel={concluding ? "End the search" : "Cancel the study"}
      send={() => steerStudy(study.id, concluding ? "conclude" : "cancel")}
      onClose={onClose}
    >
      <p>Its trials stop, and no more begin. You can undo this with “Retry”.</p>
      {study.phase === "search" && Boolean(study.counts.complete) && (
        <Checkbox
          label="Name a winner among the complete trials"
          checked={concluding}
          onChange={setConcluding}
        />
      )}
    </FormDialog>
  );
}

export function DeleteDialog({ study, onClose }: Props) {
  const navigate = useNavigate();
  const remove = () => unwrap(api.DELETE("/api/v1/studies/{study_id}", onStudy(study.id)));
  return (
    <FormDialog
      title="Delete the study"
      submitLabel="Delete for good"
      send={remove}
      onDone={() => navigate("/studies")}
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
  const save = () =>
    unwrap(
      api.POST("/api/v1/studies/{study_id}/trials/{which}/preset", {
        ...onTrial(study.id, number),
        body: { name },
      }),
    );
  return (
    <FormDialog
      title={`Save trial ${number} as a preset`}
      submitLabel="Save"
      send={save}
      onDone={(preset) => toast("good", `Saved. Use it with “preset: ${preset.name}”.`)}
      onClose={onClose}
    >
      <TextField
        label="Name"
        path="name"
        help={`Any ${study.algo.toUpperCase()} spec can then name it. It holds no env_kwargs.`}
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
  const train = () =>
    unwrap(
      api.POST("/api/v1/studies/{study_id}/trials/{which}/experiment", {
        ...onTrial(study.id, number),
        body,
      }),
    );
  return (
    <FormDialog
      title={`Train trial ${number} as an experiment`}
      submitLabel="Train"
      send={train}
      onDone={({ id }) => navigate(`/experiments/${id}`)}
      onClose={onClose}
    >
      <div className="fields">
        <CountField label="Seeds" path="seeds" value={seeds} onChange={setSeeds} />
        <CountField label="Steps" path="n_timesteps" value={steps} onChange={setSteps} />
      </div>
    </FormDialog>
  );
}
