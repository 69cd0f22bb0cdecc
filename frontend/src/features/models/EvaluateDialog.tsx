import { api, type Schemas, unwrap } from "@/api/client";
import { onRun } from "@/api/experiments";
import { numberIn } from "@/lib/objects";
import { FormDialog } from "@/ui/Dialog";
import { SelectField, TextField, useTexts } from "@/ui/Field";
import { CheckpointField } from "./CheckpointField";

export const ACTIONS = [
  ["", "As in training’s evaluations"],
  ["deterministic", "Deterministic"],
  ["sampled", "Sampled"],
] as const;

export function EvaluateDialog({ runId, onClose }: { runId: string; onClose: () => void }) {
  const [texts, bound] = useTexts({
    checkpoint: "",
    episodes: "30",
    deterministic: "",
    seed: "",
    env_kwargs: "",
  });
  const evaluate = async () => {
    const body = {
      checkpoint: texts.checkpoint || null,
      episodes: numberIn(texts.episodes),
      seed: numberIn(texts.seed),
      deterministic: texts.deterministic ? texts.deterministic === "deterministic" : null,
      env_kwargs: (await import("@/lib/yaml")).readField("env_kwargs", texts.env_kwargs),
    } as Schemas["EvaluationRequest"];
    return unwrap(api.POST("/api/v1/runs/{run_id}/evaluations", { ...onRun(runId), body }));
  };
  return (
    <FormDialog title="Evaluate a checkpoint" submitLabel="Evaluate" send={evaluate} onClose={onClose}>
      <CheckpointField runId={runId} {...bound("checkpoint")} />
      <div className="fields">
        <TextField label="Episodes" inputMode="numeric" {...bound("episodes")} />
        <TextField label="Seed" inputMode="numeric" placeholder="one unseen in training" {...bound("seed")} />
      </div>
      <SelectField label="Actions" options={ACTIONS} {...bound("deterministic")} />
      <TextField
        label="Environment arguments"
        className="mono"
        placeholder="{g: 9.81}"
        help="Laid over the spec’s, to see how the agent copes with a change."
        {...bound("env_kwargs")}
      />
    </FormDialog>
  );
}
