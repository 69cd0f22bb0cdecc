import { queryOptions, useQuery } from "@tanstack/react-query";
import { api, type Schemas, unwrap } from "@/api/client";
import { isActive, onRun } from "@/api/experiments";
import { formatCount } from "@/lib/format";

export type Rollout = Schemas["RolloutView"];
export type RolloutRequest = Schemas["RolloutRequest"];

export const FORMATS = [
  ["mp4", "MP4"],
  ["gif", "GIF"],
] as const;

const MOST_LISTED = 1000;

export const onRollout = (rollout_id: string) => ({ params: { path: { rollout_id } } });

export function rolloutsQuery(runId: string) {
  const params = { ...onRun(runId).params, query: { limit: MOST_LISTED } };
  return queryOptions({
    queryKey: ["jobs", "render", "of", runId],
    queryFn: async () => (await unwrap(api.GET("/api/v1/runs/{run_id}/rollouts", { params }))).items,
  });
}

/** Asking again for the same video gives the same rollout, so this may be called freely. */
export function orderRollout(runId: string, body: RolloutRequest): Promise<Rollout> {
  return unwrap(api.POST("/api/v1/runs/{run_id}/rollouts", { ...onRun(runId), body }));
}

/** The rollout, kept current until it has ended. */
export function useFollowed(rollout: Rollout): Rollout {
  const { data } = useQuery({
    queryKey: ["jobs", "render", rollout.id],
    queryFn: () => unwrap(api.GET("/api/v1/rollouts/{rollout_id}", onRollout(rollout.id))),
    enabled: (query) => isActive(query.state.data ?? rollout),
    meta: { liveInterval: 100 },
  });
  return isActive(rollout) ? (data ?? rollout) : rollout;
}

export function describeAgent({ checkpoint, checkpoint_step }: Rollout): string {
  if (checkpoint_step === null) return "random agent";
  return `${checkpoint === "periodic" ? "" : `${checkpoint.replace("_", " ")}, `}step ${formatCount(checkpoint_step)}`;
}
