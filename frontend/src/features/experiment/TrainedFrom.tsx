import { Link } from "react-router";
import type { Experiment } from "@/api/experiments";
import { formatCount } from "@/lib/format";

/** The run and step that an experiment's seeds started from. */
export function TrainedFrom({ experiment: { trained_from } }: { experiment: Experiment }) {
  if (!trained_from) return null;
  const { run_id, experiment_name, seed, step, deleted } = trained_from;
  const name = `${experiment_name}, seed ${seed}`;
  return (
    <p>
      Trained on from step {formatCount(step)} of{" "}
      {deleted ? `${name}, which has been deleted` : <Link to={`/runs/${run_id}`}>{name}</Link>}
    </p>
  );
}
