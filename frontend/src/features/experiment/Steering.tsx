import { useMutation } from "@tanstack/react-query";
import { Ban, Pause, Play, RotateCw } from "lucide-react";
import { api, unwrap } from "@/api/client";
import { type Experiment, onExperiment, onRun, type Run, type Status } from "@/api/experiments";
import { Button, IconButton } from "@/ui/Button";

const ACTIONS = [
  { action: "pause", label: "Pause", icon: Pause, from: ["running", "queued"] },
  { action: "resume", label: "Resume", icon: Play, from: ["paused"] },
  { action: "cancel", label: "Cancel", icon: Ban, from: ["running", "queued", "paused"] },
  { action: "retry", label: "Retry", icon: RotateCw, from: ["failed", "cancelled"] },
] as const;

export type Action = (typeof ACTIONS)[number]["action"];

/** Those that apply to any run of these statuses. */
export const actionsFor = (statuses: readonly Status[]) =>
  ACTIONS.filter(({ from }) => from.some((status) => statuses.includes(status)));

interface SteeringProps {
  experiment: Experiment;
  /** Steers this run alone. */
  run?: Run;
  iconsOnly?: boolean;
}

/** Whichever of pause, resume, cancel and retry apply. A script cannot resume, so it has no pause. */
export function Steering({ experiment, run, iconsOnly }: SteeringProps) {
  const steer = useMutation({
    mutationFn: (action: Action): Promise<unknown> =>
      run
        ? unwrap(api.POST(`/api/v1/runs/{run_id}/${action}`, onRun(run.id)))
        : unwrap(api.POST(`/api/v1/experiments/{experiment_id}/${action}`, onExperiment(experiment.id))),
  });
  return actionsFor((run ? [run] : experiment.runs).map(({ status }) => status))
    .filter(({ action }) => experiment.source === "trained" || action === "cancel")
    .filter(({ action }) => !(experiment.script && action === "pause"))
    .map(({ action, label, icon }) => {
      const props = {
        icon,
        writes: true,
        busy: steer.isPending && steer.variables === action,
        onClick: () => steer.mutate(action),
      };
      return iconsOnly ? (
        <IconButton key={action} label={`${label} seed ${run?.seed}`} {...props} />
      ) : (
        <Button key={action} {...props}>
          {label}
        </Button>
      );
    });
}
