import { useQuery } from "@tanstack/react-query";
import { useNavigate } from "react-router";
import { fittingAlgorithms } from "@/features/new/AlgorithmPicker";
import { catalogueQuery } from "@/features/new/queries";
import { forget } from "@/lib/memory";
import { readField } from "@/lib/yaml";
import { FormDialog } from "@/ui/Dialog";
import { SelectField, TextAreaField, TextField, useTexts } from "@/ui/Field";
import { createStudy } from "./queries";

const START = {
  name: "",
  project: "",
  env_id: "CartPole-v1",
  algo: "ppo",
  n_timesteps: "20000",
  seeds: "1",
  n_trials: "40",
  sampler: "tpe",
  pruner: "median",
  n_finalists: "3",
  n_confirmation_seeds: "5",
  metric: "",
  tag: "",
  better: "higher",
  space: "",
};
const MEMORY = "new study";
const EXAMPLE = "learning_rate: {low: 1e-5, high: 1e-2, log: true}\npolicy_kwargs.net_arch: [[64], [64, 64]]";

export function NewStudyDialog({ onClose }: { onClose: () => void }) {
  const navigate = useNavigate();
  const { environments = [], algorithms = [] } = useQuery(catalogueQuery).data ?? {};
  const [draft, bound] = useTexts(START, MEMORY);
  const algorithm = algorithms.find(({ name }) => name === draft.algo);
  const script = algorithm?.script;
  const create = async () => {
    const { name, project, env_id, algo, n_timesteps, seeds, space, metric, tag, better, ...rest } = draft;
    const spec = { env_id, algo, n_timesteps: n_timesteps || null, seeds, project: project || undefined };
    const aim = {
      metric: metric || null,
      tag: (script && tag) || null,
      higher_is_better: better === "higher",
    };
    return createStudy({ ...rest, ...aim, name: name || null, spec, space: readField("space", space) });
  };
  const inSpec = (key: keyof typeof START) => ({ ...bound(key), path: `spec.${key}` });
  const fitting = fittingAlgorithms(
    algorithms,
    environments.filter(({ id }) => id === draft.env_id),
  );
  const algos = new Set([draft.algo, ...fitting.map(({ name }) => name)]);
  const searched = Object.keys(algorithm?.search_space ?? {});
  const withoutSpace =
    searched.length > 0
      ? `Leave it empty for the algorithm’s built-in space: ${searched.join(", ")}.`
      : "This algorithm has no built-in space, so it needs one.";
  return (
    <FormDialog
      wide
      title="New study"
      submitLabel="Start the search"
      send={create}
      onDone={({ id }) => {
        forget(MEMORY);
        void navigate(`/studies/${id}`);
      }}
      onClose={onClose}
    >
      <div className="fields">
        <TextField label="Environment" list="study-environments" required {...inSpec("env_id")} />
        <SelectField
          label="Algorithm"
          options={[...algos].map((name) => [name, name.toUpperCase()])}
          {...inSpec("algo")}
        />
        <TextField label="Name" placeholder={`${draft.algo}-${draft.env_id}`} {...bound("name")} />
        <TextField label="Trials" required {...bound("n_trials")} />
        <TextField label="Steps per trial" placeholder="from the preset" {...inSpec("n_timesteps")} />
        <TextField label="Seeds per trial" required {...inSpec("seeds")} />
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
        <TextField
          label="Finalists"
          help="Top trials that are trained again, beside the untuned spec."
          required
          {...bound("n_finalists")}
        />
        <TextField label="Seeds per finalist" required {...bound("n_confirmation_seeds")} />
        <TextField
          label="Metric"
          help="A key of the environment’s info."
          placeholder="the return"
          {...bound("metric")}
        />
        {script && (
          <TextField
            label="Tag"
            help="One that the script logs. Trials are judged and pruned by it."
            placeholder="the return"
            {...bound("tag")}
          />
        )}
        <SelectField
          label="Direction"
          options={[
            ["higher", "Higher is better"],
            ["lower", "Lower is better"],
          ]}
          {...bound("better")}
        />
        <TextField label="Project" placeholder="default" {...inSpec("project")} />
      </div>
      <datalist id="study-environments">
        {environments.map(({ id }) => (
          <option key={id} value={id} />
        ))}
      </datalist>
      <TextAreaField
        label="Search space"
        help={algorithms.length > 0 ? `In YAML. ${withoutSpace}` : "In YAML."}
        className="mono"
        rows={4}
        spellCheck={false}
        placeholder={EXAMPLE}
        {...bound("space")}
      />
    </FormDialog>
  );
}
