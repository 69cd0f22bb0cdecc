import { keepPreviousData, queryOptions } from "@tanstack/react-query";
import { api, type Schemas, unwrap } from "@/api/client";

export type Ablation = Schemas["Ablation"];
export type AblationRequest = Schemas["AblationRequest"];
export type Axis = Schemas["Axis"];
export type Point = Schemas["Point"];
/** What it takes to draw a point. */
export type Mark = Pick<Point, "line" | "x" | "mean" | "ci" | "n" | "seeds">;

/** The address's keys for the two settings. */
export const NO_SETTINGS = { against: null, and: null };

export function withSettings(subject: AblationRequest, params: URLSearchParams): AblationRequest {
  const x = params.get("against");
  return { ...subject, x, y: x && params.get("and") };
}

export function ablationQuery(body: AblationRequest) {
  return queryOptions({
    queryKey: ["experiments", "ablation", body],
    queryFn: ({ signal }) => unwrap(api.POST("/api/v1/ablations", { body, signal })),
    placeholderData: keepPreviousData,
    meta: { liveInterval: 3000 },
  });
}

/** The points of each line that has any, by its index. */
export function linesOf<Each extends Mark>(points: readonly Each[]): [number, Each[]][] {
  const lines = [...new Set(points.map(({ line }) => line))].sort((a, b) => a - b);
  return lines.map((line) => [line, points.filter((point) => point.line === line)]);
}

export const isPartial = ({ n, seeds }: Mark) => n > 0 && n < seeds;
