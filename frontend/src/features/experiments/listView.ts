import { createQuerySerializer } from "openapi-fetch";
import { API_ROOT } from "@/api/client";
import type { Experiment, ExperimentFilters, Status } from "@/api/experiments";
import { oneOf } from "@/lib/address";
import { downloadUrl } from "@/lib/download";
import { type Fields, flatten, isFields } from "@/lib/objects";

export const PAGE_SIZE = 50;
export const STATUSES: Status[] = ["running", "queued", "paused", "finished", "failed", "cancelled"];

/** The address's keys that narrow the list, beside the project. */
export const FILTER_KEYS = ["q", "status", "algo", "env_id", "label", "grid"] as const;

const SORTS = [
  "-created_at",
  "created_at",
  "name",
  "-name",
  "score",
  "-score",
  "status",
  "-status",
  "algo",
  "-algo",
  "env_id",
  "-env_id",
] as const;

export function filtersOf(params: URLSearchParams) {
  return {
    q: params.get("q")?.slice(0, 200) || undefined,
    project: params.get("project") ?? undefined,
    status: STATUSES.filter((status) => params.getAll("status").includes(status)),
    algo: params.getAll("algo"),
    env_id: params.getAll("env_id"),
    label: params.getAll("label"),
    grid: params.get("grid") ?? undefined,
    // Whoever narrows the list is looking for experiments, also inside grids.
    fold: !FILTER_KEYS.some((key) => params.has(key)),
    trash: params.has("trash"),
    sort: oneOf(params.get("sort"), SORTS),
    limit: PAGE_SIZE,
    cursor: Math.max(0, Math.floor(Number(params.get("from"))) || 0),
  } satisfies ExperimentFilters;
}

/** The runs of all pages of the list, as it is narrowed and sorted. */
export function saveResults(params: URLSearchParams): void {
  const { limit: _limit, cursor: _cursor, fold: _fold, ...selection } = filtersOf(params);
  downloadUrl(`${API_ROOT}/results?${createQuerySerializer()(selection)}`, "results.csv");
}

/** Everything that can be a column, whether the experiment was trained here or elsewhere. */
export function settingsOf({ spec, config }: Experiment): Fields {
  const { hyperparams, algo: _algo, env_id: _envId, ...rest } = spec ?? {};
  const settings = flatten({ ...config, ...rest, ...(isFields(hyperparams) ? hyperparams : {}) });
  // Users name the columns, and one may be called "constructor".
  return Object.setPrototypeOf(settings, null);
}

/** The names of the experiments' settings, split by whether any two experiments set them differently. */
export function columnChoices(experiments: readonly Experiment[]) {
  const values = new Map<string, Set<string>>();
  for (const [name, value] of experiments.flatMap((experiment) => Object.entries(settingsOf(experiment)))) {
    values.set(name, (values.get(name) ?? new Set<string>()).add(JSON.stringify(value)));
  }
  const names = [...values.keys()].sort();
  return [
    { title: "Differ on this page", choices: names.filter((name) => values.get(name)?.size !== 1) },
    { title: "The same throughout", choices: names.filter((name) => values.get(name)?.size === 1) },
  ];
}
