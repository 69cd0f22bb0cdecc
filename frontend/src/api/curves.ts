import { queryOptions } from "@tanstack/react-query";
import { api, unwrap } from "./client";
import type { paths } from "./schema";

type CurveRequest = paths["/api/v1/experiments/{experiment_id}/curve"]["get"]["parameters"]["query"];

export function curveQuery(experiment_id: string, query: CurveRequest, liveInterval: number) {
  return queryOptions({
    queryKey: ["curve", experiment_id, query.tag, query],
    queryFn: ({ signal }) =>
      unwrap(
        api.GET("/api/v1/experiments/{experiment_id}/curve", {
          params: { path: { experiment_id }, query },
          signal,
        }),
      ),
    meta: { liveInterval, settled: true },
    // Events mark it as stale, so a chart that comes back into view need not ask again.
    staleTime: Infinity,
    gcTime: 20_000,
    structuralSharing: false,
  });
}

export function tagsQuery(experiment_id: string) {
  return queryOptions({
    queryKey: ["tags", experiment_id],
    queryFn: async () => {
      const page = await unwrap(
        api.GET("/api/v1/experiments/{experiment_id}/tags", { params: { path: { experiment_id } } }),
      );
      return page.items.map((item) => item.tag);
    },
  });
}

/** Combines several `tagsQuery`. */
export const allTags = (results: { data?: string[] }[]) =>
  [...new Set(results.flatMap((result) => result.data ?? []))].sort();
