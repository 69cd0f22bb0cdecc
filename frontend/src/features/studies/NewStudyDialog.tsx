import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useNavigate } from "react-router";
import { errorAt } from "@/api/client";
import { fittingAlgorithms } from "@/features/new/AlgorithmPicker";
import { catalogueQuery } from "@/features/new/queries";
import { readYaml } from "@/lib/yaml";
import { FormDialog } from "@/ui/Dialog";
import { Field, SelectField, TextField } from "@/ui/Field";
import { createStudy } from "./queries";

const START = {
  name: "",
  env_id: "CartPole-v1",
  algo: "ppo",
  n_timesteps: "20000",
  seeds: "1",
  n_trials: "40",
  sampler: "tpe",
  pruner: "median",
  space: "",
};
const EXAMPLE = "learning_rate: {low: 1e-5, high: 1e-2, log: true}\npolicy_kwargs.net_arch: [[64], [64, 64]]";

export function NewStudyDialog({ onClose }: { onClose: () => void }) {
  const navigate = useNavigate();
  const { environments = [], algorithms = [] } = useQuery(catalogueQuery).data ?? {};
  const [draft, setDraft] = useState(START);
  const create = useMutation({
    mutationFn: async () => {
      const { name, env_id, algo, n_timesteps, seeds, space, ...rest } = draft;
      const spec = { env_id, algo, n_timesteps: n_timesteps || null, seeds };
      return createStudy({ ...rest, name: name || null, spec, space: readYaml(space) });
    },
    onSuccess: ({ id }) => navigate(`/studies/${id}`),
    meta: { showsError: true },
  });
  const bound = (key: keyof typeof START) => ({
    value: draft[key],
    error: errorAt(create.error, key) ?? errorAt(create.error, `spec.${key}`),
    onChange: (text: string) => setDraft({ ...draft, [key]: text }),
  });
  const fitting = fittingAlgorithms(
    algorithms,
    environments.filter(({ id }) => id === draft.env_id),
  );
  const algos = new Set([draft.algo, ...fitting.map(({ name }) => name)]);
  return (
    <FormDialog
      wide
      title="New study"
      submitLabel="Start the search"
      request={create}
      onSubmit={create.mutate}
      onClose={onClose}
    >
      <div className="fields">
        <TextField label="Environment" list="study-environments" required {...bound("env_id")} />
        <SelectField
          label="Algorithm"
          options={[...algos].map((name) => [name, name.toUpperCase()])}
          {...bound("algo")}
        />
        <TextField label="Name" placeholder={`${draft.algo}-${draft.env_id}`} {...bound("name")} />
        <TextField label="Trials" required {...bound("n_trials")} />
        <TextField label="Steps per trial" placeholder="from the preset" {...bound("n_timesteps")} />
        <TextField label="Seeds per trial" required {...bound("seeds")} />
        <SelectField
          label="Sampler"
          options={[
            ["tpe", "TPE"],
            ["random", "Random"],
            ["grid", "Grid"],
          ]}
          {...bound("sampler")}
        />
        <SelectField
          label="Pruner"
          options={[
            ["median", "Median"],
            ["halving", "Successive halving"],
            ["none", "None"],
          ]}
          {...bound("pruner")}
        />
      </div>
      <datalist id="study-environments">
        {environments.map(({ id }) => (
          <option key={id} value={id} />
        ))}
      </datalist>
      <Field label="Search space" help="In YAML. Leave it empty for the algorithm's built-in space.">
        {(control) => (
          <textarea
            {...control}
            className="input mono"
            rows={4}
            spellCheck={false}
            placeholder={EXAMPLE}
            value={draft.space}
            onChange={(event) => bound("space").onChange(event.target.value)}
          />
        )}
      </Field>
    </FormDialog>
  );
}
