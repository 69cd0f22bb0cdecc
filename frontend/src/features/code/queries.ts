import { queryOptions, useMutation } from "@tanstack/react-query";
import { useNavigate } from "react-router";
import { api, type Schemas, unwrap } from "@/api/client";
import { onExperiment, onRun } from "@/api/experiments";

export type PinnedCode = Schemas["PinnedCode"];
export type CodeDifference = Schemas["CodeDifference"];

export const short = (digest: string) => digest.slice(0, 7);

export function codeQuery(experiment_id: string, against?: string) {
  return queryOptions({
    queryKey: ["code", experiment_id, against],
    queryFn: () =>
      unwrap(
        api.GET("/api/v1/experiments/{experiment_id}/code", {
          params: { path: { experiment_id }, query: { against } },
        }),
      ),
    // No event tells of a saved plugin, but whoever saved it comes back from an editor.
    staleTime: 0,
    refetchOnWindowFocus: true,
  });
}

export function useRunAgain(id: string) {
  const navigate = useNavigate();
  return useMutation({
    mutationFn: () => unwrap(api.POST("/api/v1/experiments/{experiment_id}/run-again", onExperiment(id))),
    onSuccess: (created) => navigate(`/experiments/${created.id}`),
  });
}

export function useEvaluateUnderCurrentCode(runId: string) {
  return useMutation({
    mutationFn: () =>
      unwrap(api.POST("/api/v1/runs/{run_id}/evaluations", { ...onRun(runId), body: { code: "current" } })),
  });
}
