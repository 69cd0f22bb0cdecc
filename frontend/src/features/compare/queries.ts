import { keepPreviousData, queryOptions } from "@tanstack/react-query";
import { api, type Schemas, unwrap } from "@/api/client";
import type { paths } from "@/api/schema";
import { downloadBlob } from "@/lib/download";

export type Comparison = Schemas["Comparison"];
export type ComparisonRequest = Schemas["ComparisonRequest"];
export type Group = Schemas["Group"];
export type Across = Schemas["Across"];
export type SequentialTest = Schemas["SequentialView"];
type DrawingQuery = paths["/api/v1/comparisons/report"]["post"]["parameters"]["query"];

// The keys start with "experiments", so that a change to any run or experiment refreshes them.

export function comparisonQuery(body: ComparisonRequest) {
  return queryOptions({
    queryKey: ["experiments", "comparison", body],
    queryFn: ({ signal }) => unwrap(api.POST("/api/v1/comparisons", { body, signal })),
    placeholderData: keepPreviousData,
    // An evaluation that ends changes no run, so no event refreshes this.
    refetchInterval: ({ state }) => (state.data?.under?.waiting ? 1000 : false),
    meta: { liveInterval: 1500 },
  });
}

export function sequentialTestsQuery(experiment: string[]) {
  return queryOptions({
    queryKey: ["experiments", "sequential tests", experiment],
    queryFn: async () =>
      (await unwrap(api.GET("/api/v1/sequential-tests", { params: { query: { experiment } } }))).items,
    meta: { liveInterval: 1500 },
  });
}

export async function saveComparisonFigure(
  body: ComparisonRequest,
  kind: "curves" | "scores" | "aggregates" | "profiles",
  format: "pdf" | "svg" | "png",
  drawing: DrawingQuery = {},
): Promise<void> {
  const params = { query: { ...drawing, kind, format } };
  const file = await unwrap(api.POST("/api/v1/comparisons/figure", { body, params, parseAs: "blob" }));
  downloadBlob(file, `comparison-${kind}.${format}`);
}
