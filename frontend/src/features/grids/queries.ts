import { queryOptions } from "@tanstack/react-query";
import { api, type Schemas, unwrap } from "@/api/client";

export type Grid = Schemas["GridView"];
export type GridSummary = Schemas["GridSummary"];

export const onGrid = (grid_id: string) => ({ params: { path: { grid_id } } });

export const runCount = (runs: Grid["runs"]) => Object.values(runs).reduce((sum, count) => sum + count, 0);

export function gridQuery(id: string) {
  return queryOptions({
    queryKey: ["experiments", "grid", id],
    queryFn: () => unwrap(api.GET("/api/v1/grids/{grid_id}", onGrid(id))),
    meta: { liveInterval: 1500 },
  });
}

export function gridFileQuery({ id, submitted_at }: Grid) {
  return queryOptions({
    queryKey: ["grid file", id, submitted_at],
    queryFn: () => unwrap(api.GET("/api/v1/grids/{grid_id}/file", { ...onGrid(id), parseAs: "text" })),
    meta: { settled: true },
  });
}
