import { keepPreviousData, queryOptions } from "@tanstack/react-query";
import { api, type Schemas, unwrap } from "@/api/client";

export type Check = Schemas["Robustness"];
type CheckPoint = Schemas["RobustnessPoint"];

export const CHECKS = "/api/v1/experiments/{experiment_id}/robustness";

export const pathOf = ({ experiment_id, id }: Check) => ({ experiment_id, check_id: id });

export function checksQuery(experiment_id: string, limit: number) {
  return queryOptions({
    queryKey: ["jobs", "evaluate", "robustness", experiment_id, limit],
    queryFn: ({ signal }) =>
      unwrap(api.GET(CHECKS, { params: { path: { experiment_id }, query: { limit } }, signal })),
    placeholderData: keepPreviousData,
    meta: { liveInterval: 1000 },
  });
}

/** Of a key of `info` or, with none, of the return. */
export const overSeeds = ({ score, metrics }: CheckPoint, metric: string): Schemas["OverSeeds"] =>
  metric ? (metrics[metric] ?? { mean: null, ci: null, n: 0, gaps: 0 }) : score;

export const scoreOf = ({ mean, metrics }: Schemas["SeedEvaluation"], metric: string) =>
  (metric ? metrics[metric] : mean) ?? null;
