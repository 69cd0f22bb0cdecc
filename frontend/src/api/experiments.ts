import { keepPreviousData, queryOptions } from "@tanstack/react-query";
import { api, type Schemas, unwrap } from "./client";
import type { paths } from "./schema";

export type Experiment = Schemas["ExperimentView"];
export type Run = Schemas["RunView"];
export type Status = Run["status"];
export type ExperimentFilters = NonNullable<paths["/api/v1/experiments"]["get"]["parameters"]["query"]>;

export const onExperiment = (experiment_id: string) => ({ params: { path: { experiment_id } } });
export const onRun = (run_id: string) => ({ params: { path: { run_id } } });

export function addSeeds(id: string, count: number) {
  return unwrap(
    api.POST("/api/v1/experiments/{experiment_id}/seeds", { ...onExperiment(id), body: { count } }),
  );
}

/** A script keeps its own model, among its files. */
export const hasModels = ({ spec, script }: Experiment) => spec !== null && !script;

/** Whether it has work left to do. */
export const isActive = ({ status }: { status: Status }) => ["queued", "running", "paused"].includes(status);

export function experimentsQuery(query: ExperimentFilters) {
  return queryOptions({
    queryKey: ["experiments", query],
    queryFn: ({ signal }) => unwrap(api.GET("/api/v1/experiments", { params: { query }, signal })),
    placeholderData: keepPreviousData,
    meta: { liveInterval: 900 },
  });
}

export function experimentQuery(id: string) {
  return queryOptions({
    queryKey: ["experiment", id],
    queryFn: () => unwrap(api.GET("/api/v1/experiments/{experiment_id}", onExperiment(id))),
  });
}

export function runQuery(id: string) {
  return queryOptions({
    queryKey: ["run", id],
    queryFn: () => unwrap(api.GET("/api/v1/runs/{run_id}", onRun(id))),
  });
}

export const projectsQuery = queryOptions({
  queryKey: ["facets", "projects"],
  queryFn: async () => (await unwrap(api.GET("/api/v1/projects"))).items,
  meta: { liveInterval: 1000 },
});

export const facetsQuery = queryOptions({
  queryKey: ["facets", "values"],
  queryFn: () => unwrap(api.GET("/api/v1/facets")),
  meta: { liveInterval: 1000 },
});

export const environmentsQuery = queryOptions({
  queryKey: ["environments"],
  queryFn: async () => (await unwrap(api.GET("/api/v1/environments"))).items,
  meta: { settled: true },
});

export function checkpointsQuery(runId: string) {
  return queryOptions({
    queryKey: ["run", runId, "checkpoints"],
    queryFn: async () => (await unwrap(api.GET("/api/v1/runs/{run_id}/checkpoints", onRun(runId)))).items,
    meta: { liveInterval: 1000 },
  });
}

/** What the run adds to its experiment's score. One from elsewhere has no closing evaluation. */
export const scoreOf = ({ score, last_tenth }: Run) => last_tenth ?? score?.mean;

/** The run with the highest score; before there is one, the run that has come furthest. */
export function bestRun({ runs }: Experiment): Run | undefined {
  const merit = (run: Run) => {
    const score = run.score?.mean ?? run.last_tenth;
    return typeof score === "number" ? score : -Number.MAX_VALUE;
  };
  return runs.toSorted((a, b) => merit(b) - merit(a) || b.progress - a.progress)[0];
}
