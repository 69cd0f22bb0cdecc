import { queryOptions } from "@tanstack/react-query";
import { API_ROOT, ApiError, api, unwrap } from "@/api/client";
import { onRun } from "@/api/experiments";
import { readTrace } from "./trace";

/** An episode, as it was scored or as another checkpoint plays it. */
export interface Source {
  evaluationId: string;
  index: number;
  player?: { run: string; checkpoint?: string };
}

const WAIT_SECONDS = 5;

/** A worker makes these once, and the server answers 503 until it has. */
export const UNTIL_MADE = {
  retry: (_: number, error: Error) => error instanceof ApiError && error.status === 503,
  retryDelay: 200,
};
const NEVER_CHANGES = { staleTime: "static", structuralSharing: false, gcTime: 20_000 } as const;

function paramsOf({ evaluationId, index, player }: Source) {
  return { path: { evaluation_id: evaluationId, index }, query: { ...player, wait: WAIT_SECONDS } };
}

export function evaluationQuery(id: string) {
  return queryOptions({
    queryKey: ["jobs", "evaluate", "one", id],
    queryFn: () =>
      unwrap(api.GET("/api/v1/evaluations/{evaluation_id}", { params: { path: { evaluation_id: id } } })),
    meta: { liveInterval: 100 },
  });
}

export function scoredQuery(runId: string, checkpoint: string | null) {
  const params = { ...onRun(runId).params, query: { checkpoint } };
  return queryOptions({
    queryKey: ["scored", runId, checkpoint],
    queryFn: () => unwrap(api.GET("/api/v1/runs/{run_id}/score/evaluation", { params })),
    ...NEVER_CHANGES,
    gcTime: 0,
  });
}

export function traceQuery(source: Source) {
  const path = "/api/v1/evaluations/{evaluation_id}/episodes/{index}";
  const own = paramsOf(source);
  const params = { ...own, query: { ...own.query, packed: true } };
  return queryOptions({
    queryKey: ["trace", source],
    queryFn: async ({ signal }) => readTrace(await unwrap(api.GET(path, { params, signal }))),
    ...UNTIL_MADE,
    ...NEVER_CHANGES,
  });
}

export async function fetchFile(source: Source, format: "parquet" | "gif" | "mp4", signal?: AbortSignal) {
  const { path, query } = paramsOf(source);
  const request = api.GET("/api/v1/evaluations/{evaluation_id}/episodes/{index}/file", {
    params: { path, query: { ...query, format } },
    parseAs: "blob",
    signal,
  });
  const blob = await unwrap(request);
  const disposition = (await request).response.headers.get("Content-Disposition") ?? "";
  return { blob, name: /filename="(.+)"/.exec(disposition)?.[1] ?? `episode.${format}` };
}

export function videoQuery(source: Source) {
  return queryOptions({
    queryKey: ["trace", source, "video"],
    queryFn: async ({ signal }) => (await fetchFile(source, "mp4", signal)).blob,
    ...UNTIL_MADE,
    ...NEVER_CHANGES,
  });
}

export function pictureUrl({ evaluationId, index, player }: Source, part: string, step: number): string {
  const query = new URLSearchParams({ ...player, part });
  return `${API_ROOT}/evaluations/${encodeURIComponent(evaluationId)}/episodes/${index}/pictures/${step}?${query}`;
}
