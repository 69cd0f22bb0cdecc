import { keepPreviousData, queryOptions } from "@tanstack/react-query";
import { API_ROOT, api, fetchJson, type Schemas, unwrap } from "@/api/client";
import { onRun } from "@/api/experiments";
import type { Histogram } from "./histogram";

export type MediaTag = Schemas["MediaTag"];

const UNCHANGING = { staleTime: Infinity, placeholderData: keepPreviousData, meta: { settled: true } };

export const addressOf = (runId: string, id: string) => `${API_ROOT}/runs/${runId}/media/items/${id}`;

export function tagsQuery(runId: string) {
  return queryOptions({
    queryKey: ["run", runId, "media"],
    queryFn: async () => (await unwrap(api.GET("/api/v1/runs/{run_id}/media", onRun(runId)))).items,
    meta: { liveInterval: 2000 },
  });
}

export function stepsQuery(runId: string, { tag, kind }: MediaTag) {
  const params = { ...onRun(runId).params, query: { tag, kind } };
  return queryOptions({
    queryKey: ["run", runId, "media", kind, tag],
    queryFn: ({ signal }) => unwrap(api.GET("/api/v1/runs/{run_id}/media/items", { params, signal })),
    meta: { liveInterval: 2000 },
  });
}

/** It is read again only when the tag's last item or its count is another. */
export function distributionQuery(runId: string, tag: string, ids: readonly string[]) {
  const params = { ...onRun(runId).params, query: { tag } };
  return queryOptions({
    queryKey: ["media", runId, "distribution", tag, ids.length, ids.at(-1)],
    queryFn: () => unwrap(api.GET("/api/v1/runs/{run_id}/media/distribution", { params })),
    ...UNCHANGING,
  });
}

export function histogramQuery(runId: string, id: string) {
  return queryOptions({
    queryKey: ["media", runId, id],
    queryFn: ({ signal }): Promise<Histogram> => fetchJson(addressOf(runId, id), { signal }),
    ...UNCHANGING,
  });
}

export function textQuery(run_id: string, item_id: string) {
  const params = { path: { run_id, item_id } };
  return queryOptions({
    queryKey: ["media", run_id, item_id],
    queryFn: ({ signal }) =>
      unwrap(api.GET("/api/v1/runs/{run_id}/media/items/{item_id}/markdown", { params, signal })),
    ...UNCHANGING,
  });
}
