import { useQuery } from "@tanstack/react-query";
import { useId } from "react";
import { api, type Schemas, unwrap } from "@/api/client";
import { type Experiment, environmentsQuery, onExperiment } from "@/api/experiments";
import { ACTIONS } from "@/features/models/EvaluateDialog";
import { numberIn } from "@/lib/objects";
import { Refused } from "@/lib/problems";
import { FormDialog } from "@/ui/Dialog";
import { SelectField, TextField, useTexts } from "@/ui/Field";
import { CHECKS } from "./queries";

const MODELS = [
  ["final", "Final"],
  ["best", "Best evaluation"],
] as const;

const CODES = [
  ["own", "As it was trained with"],
  ["current", "As it was last saved"],
] as const;

export function CheckDialog({ experiment, onClose }: { experiment: Experiment; onClose: () => void }) {
  const [texts, bound] = useTexts({
    argument: "",
    values: "",
    checkpoint: "final",
    episodes: "30",
    deterministic: "",
    code: "own",
  });
  const list = useId();
  const known = useQuery(environmentsQuery).data?.find(({ id }) => id === experiment.env_id)?.kwargs;

  async function start() {
    const { readValues, unclearIn } = await import("@/features/new/draft");
    const errors = unclearIn({ values: texts.values });
    if (errors[0]) throw new Refused(errors);
    const body = {
      ...texts,
      argument: texts.argument.trim(),
      values: readValues(texts.values),
      episodes: numberIn(texts.episodes),
      deterministic: texts.deterministic ? texts.deterministic === "deterministic" : null,
    } as Schemas["RobustnessRequest"];
    return unwrap(api.POST(CHECKS, { ...onExperiment(experiment.id), body }));
  }

  return (
    <FormDialog title="Check robustness" submitLabel="Evaluate" send={start} onClose={onClose}>
      <TextField
        label="Argument of the environment"
        className="mono"
        list={list}
        required
        help={known?.length ? `${experiment.env_id} takes ${known.join(", ")}.` : undefined}
        {...bound("argument")}
      />
      <datalist id={list}>
        {known?.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
      <TextField
        label="Values"
        className="mono"
        placeholder="5, 10, 15"
        required
        help="Every seed is evaluated at each of them."
        {...bound("values")}
      />
      <div className="fields">
        <SelectField label="Checkpoint" options={MODELS} {...bound("checkpoint")} />
        <TextField label="Episodes" inputMode="numeric" {...bound("episodes")} />
      </div>
      <SelectField label="Actions" options={ACTIONS} {...bound("deterministic")} />
      {experiment.code && <SelectField label="The environment’s code" options={CODES} {...bound("code")} />}
    </FormDialog>
  );
}
