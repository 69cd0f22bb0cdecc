import { useQuery } from "@tanstack/react-query";
import type { Schemas } from "@/api/client";
import { checkpointsQuery } from "@/api/experiments";
import { formatCount, formatNumber } from "@/lib/format";
import { type Options, SelectField } from "@/ui/Field";

type Checkpoint = Schemas["CheckpointView"];

export const KIND_LABELS: Record<Checkpoint["kind"], string> = {
  final: "Final",
  best: "Best evaluation",
  best_training: "Best in training",
  periodic: "Periodic",
};

export const describeModel = (kind: Checkpoint["kind"], step: number) =>
  `${KIND_LABELS[kind]}, step ${formatCount(step)}`;

/** What the API calls this checkpoint. */
export const nameOf = ({ kind, step }: Checkpoint) => (kind === "periodic" ? String(step) : kind);

/** Final, best and best in training, then the others from last to first. */
export function inOrder(checkpoints: readonly Checkpoint[]): Checkpoint[] {
  const rank = ({ kind }: Checkpoint) => Object.keys(KIND_LABELS).indexOf(kind);
  return checkpoints.toSorted((a, b) => rank(a) - rank(b) || b.step - a.step);
}

function describe({ kind, step, rescore, score: whenKept }: Checkpoint): string {
  const score = rescore?.mean ?? whenKept;
  const at = kind === "periodic" ? `Step ${formatCount(step)}` : describeModel(kind, step);
  // A training's own evaluations have few episodes, so they can differ a lot from a score of the same weights.
  const measure = rescore || kind === "final" ? "score" : "roughly";
  return score === null ? at : `${at}, ${measure} ${formatNumber(score)}`;
}

interface CheckpointFieldProps {
  runId: string;
  /** Empty for the API's default: final, else best, else the latest. */
  value: string;
  extra?: Options<string>;
  onChange: (name: string) => void;
}

export function CheckpointField({ runId, value, extra = [], onChange }: CheckpointFieldProps) {
  const checkpoints = inOrder(useQuery(checkpointsQuery(runId)).data ?? []);
  const usual = checkpoints.find(({ kind }) => kind !== "best_training");
  const options: Options<string> = checkpoints.map((checkpoint) => [
    nameOf(checkpoint),
    describe(checkpoint),
  ]);
  return (
    <SelectField
      label="Checkpoint"
      path="checkpoint"
      value={value || (usual ? nameOf(usual) : "")}
      options={[...(usual ? [] : [["", "None has been kept yet"] as const]), ...options, ...extra]}
      onChange={onChange}
    />
  );
}
