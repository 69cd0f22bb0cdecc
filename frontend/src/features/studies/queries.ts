import { keepPreviousData, queryOptions } from "@tanstack/react-query";
import { API_ROOT, api, fetchJson, type Schemas, unwrap } from "@/api/client";
import type { Fields } from "@/lib/objects";

export type Study = Schemas["StudyView"];
export type Trial = Schemas["TrialView"];
export type Dimension = Study["space"][string];

export const onStudy = (study_id: string) => ({ params: { path: { study_id } } });
export const onTrial = (study_id: string, number: number) => ({
  params: { path: { study_id, which: String(number) } },
});

const isMoving = ({ status }: Pick<Study, "status">) => status === "queued" || status === "running";

export function studiesQuery(cursor: number) {
  return queryOptions({
    queryKey: ["studies", cursor],
    queryFn: () => unwrap(api.GET("/api/v1/studies", { params: { query: { cursor } } })),
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => (state.data?.items.some(isMoving) ? 2000 : 10_000),
  });
}

export function studyQuery(id: string) {
  return queryOptions({
    queryKey: ["study", id],
    queryFn: () => unwrap(api.GET("/api/v1/studies/{study_id}", onStudy(id))),
    // The answer grows with the trials, so a large study is read less often.
    refetchInterval: ({ state: { data } }) =>
      data && (isMoving(data) || data.counts.running) ? 1000 + 5 * data.trials.length : 10_000,
  });
}

export function importancesQuery({ id, counts }: Study) {
  return queryOptions({
    queryKey: ["study", id, "importances", counts.complete],
    queryFn: () => unwrap(api.GET("/api/v1/studies/{study_id}/importances", onStudy(id))),
    placeholderData: keepPreviousData,
    meta: { settled: true },
  });
}

/** It is the server that checks a study, so the form may send anything. */
export function createStudy(request: Fields): Promise<Study> {
  const headers = { "Content-Type": "application/json" };
  return fetchJson(`${API_ROOT}/studies`, { method: "POST", headers, body: JSON.stringify(request) });
}

export type StudyAction = "pause" | "resume" | "cancel" | "retry" | "conclude";

export const steerStudy = (id: string, action: StudyAction) =>
  unwrap(api.POST(`/api/v1/studies/{study_id}/${action}`, onStudy(id)));

/** Multiplies a value so that more is better. */
export const signOf = ({ higher_is_better }: Pick<Study, "higher_is_better">) => (higher_is_better ? 1 : -1);

export const aimOf = ({
  higher_is_better,
  metric,
  tag,
}: Pick<Study, "higher_is_better" | "metric" | "tag">) =>
  `${higher_is_better ? "Highest" : "Lowest"} ${metric ?? tag ?? "return"}`;
