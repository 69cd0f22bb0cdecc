import { queryOptions, useQuery } from "@tanstack/react-query";
import { api, type Schemas, unwrap } from "@/api/client";
import { onRun } from "@/api/experiments";
import { formatCount } from "@/lib/format";
import { type Fields, isFields } from "@/lib/objects";
import { Card } from "@/ui/Card";
import { Checkbox, SelectField } from "@/ui/Field";
import { describeModel } from "./CheckpointField";

type Point = Schemas["StartingPoint"];

export function startingPointsQuery(runId: string) {
  return queryOptions({
    queryKey: ["run", runId, "starting-points"],
    queryFn: async () => (await unwrap(api.GET("/api/v1/runs/{run_id}/starting-points", onRun(runId)))).items,
    meta: { liveInterval: 1000 },
  });
}

const describe = ({ kind, step }: Point) =>
  kind === "latest" ? `Where the run is, step ${formatCount(step)}` : describeModel(kind, step);

/** What `trained_agent.checkpoint` calls it. */
const nameOf = ({ kind, step }: Point) => (kind === "periodic" || kind === "latest" ? String(step) : kind);

interface ChoiceProps {
  agent: Fields;
  error?: string;
  onChange: (agent: Fields) => void;
}

function Choice({ agent, error, onChange }: ChoiceProps) {
  const { data: points = [], isPending } = useQuery(startingPointsQuery(String(agent.run)));
  // As the server chooses: a replay buffer goes with the weights that it was saved with.
  const usual = (agent.replay_buffer === true && points.find(({ kind }) => kind === "latest")) || points[0];
  const value = String(agent.checkpoint ?? "");
  const others = points.filter((point) => point !== usual || nameOf(point) === value);
  const options = new Map([
    ["", usual ? describe(usual) : isPending ? "…" : "None has been kept yet"],
    ...others.map((point) => [nameOf(point), describe(point)] as const),
  ]);
  if (!options.has(value))
    options.set(value, /^\d+$/.test(value) ? `Step ${formatCount(Number(value))}` : value);
  const choose = (name: string) => {
    const { checkpoint: _, ...rest } = agent;
    onChange(name ? { ...rest, checkpoint: /^\d+$/.test(name) ? Number(name) : name } : rest);
  };
  return (
    <Card title="Where to start">
      <SelectField
        label="Checkpoint"
        help="Every seed starts from this model, whatever then becomes of its run."
        error={error}
        value={value}
        options={[...options]}
        onChange={choose}
      />
      {(agent.replay_buffer === true || usual?.replay_buffer) && (
        <Checkbox
          label="Start with the run’s replay buffer"
          checked={agent.replay_buffer === true}
          onChange={(replay_buffer) => onChange({ ...agent, replay_buffer })}
        />
      )}
    </Card>
  );
}

/** The checkpoint that a form's `trained_agent` means. It shows nothing where the form has none. */
export function StartingPoint({ agent, ...rest }: Omit<ChoiceProps, "agent"> & { agent: unknown }) {
  return isFields(agent) && agent.run ? <Choice agent={agent} {...rest} /> : null;
}
