import { keepPreviousData, queryOptions } from "@tanstack/react-query";
import { API_ROOT, api, fetchJson, queryClient, type Schemas, unwrap } from "@/api/client";
import { experimentQuery, onExperiment } from "@/api/experiments";
import { startingPointsQuery } from "@/features/models/StartingPoint";
import { type Fields, isFields } from "@/lib/objects";
import { yamlOf } from "@/lib/yaml";
import { toast } from "@/ui/Toasts";
import { type Draft, type Plan, sizeOf, textsOf } from "./draft";
import type { JsonSchema } from "./fields";
import type { Origin } from "./naming";

const settled = { meta: { settled: true }, staleTime: Infinity };

/** It is the server that checks a submission, so the form may send anything. */
const asSubmission = (fields: Fields) => ({ body: fields as Schemas["Submission"] });

async function submissionSchema(): Promise<JsonSchema> {
  return (await fetchJson(`${API_ROOT}/openapi.json`)).components.schemas.Submission;
}

export const catalogueQuery = queryOptions({
  queryKey: ["catalogue"],
  queryFn: async () => {
    // This waits for a worker, whose plugins' algorithms are then in the other lists too.
    const environments = await unwrap(api.GET("/api/v1/environments"));
    const [algorithms, presets, submission] = await Promise.all([
      unwrap(api.GET("/api/v1/algorithms")),
      unwrap(api.GET("/api/v1/presets")),
      submissionSchema(),
    ]);
    return {
      environments: environments.items,
      missing: environments.missing,
      algorithms: algorithms.items,
      presets: presets.items,
      submission,
    };
  },
  meta: { settled: true },
  // The environments are known only once a worker has started.
  refetchInterval: (query) => (query.state.data?.environments.length === 0 ? 2000 : false),
});

export type Catalogue = Awaited<ReturnType<NonNullable<typeof catalogueQuery.queryFn>>>;

async function validate(fields: Fields): Promise<{ texts: Draft; warnings: string[] }> {
  const { spec, warnings } = await unwrap(api.POST("/api/v1/experiments/validate", asSubmission(fields)));
  return { texts: textsOf(spec), warnings };
}

export function validationQuery(fields: Fields) {
  return queryOptions({
    queryKey: ["validation", fields],
    queryFn: () => validate(fields),
    placeholderData: keepPreviousData,
    ...settled,
  });
}

/** As YAML, since the grid's page gives back what was sent. */
const asFile = (plan: Plan) => ({
  body: plan,
  bodySerializer: yamlOf,
  headers: { "Content-Type": "application/yaml" },
});

/** Checks every combination of a grid, and says what starting it would train. */
export function dryRunQuery(plan: Plan) {
  const request = { ...asFile(plan), params: { query: { dry_run: true } } };
  return queryOptions({
    queryKey: ["dry run", plan],
    queryFn: async ({ signal }) =>
      (await unwrap(api.POST("/api/v1/experiments/grid", { ...request, signal }))).plan,
    placeholderData: keepPreviousData,
    gcTime: 0,
    ...settled,
  });
}

/** The fields from which the preset fills in all the others. */
export const presetKeyOf = ({ algo, env_id, preset }: Fields): Fields => ({ algo, env_id, preset });

/** From where the run is, with its steps and, if it has one, its replay buffer. */
async function goingOnFrom(run: string): Promise<Fields> {
  const [where] = await queryClient.fetchQuery({ ...startingPointsQuery(run), staleTime: 0 });
  return { run, reset_num_timesteps: false, replay_buffer: where?.replay_buffer ?? false };
}

/** The draft that repeats an experiment: what it changed from its preset. With `runId`, it trains on from that run. */
export function cloneQuery(id: string, runId: string | null) {
  const queryFn = async (): Promise<{ draft: Draft; origin: Origin }> => {
    const { spec, name, project, labels, runs, trained_from } = await unwrap(
      api.GET("/api/v1/experiments/{experiment_id}", onExperiment(id)),
    );
    if (!spec) throw new Error("Only an experiment with a spec can be cloned; this one has only logs.");
    const kept = { ...presetKeyOf(spec), n_timesteps: spec.n_timesteps, n_episodes: spec.n_episodes };
    // The seeds decide what `threads: auto` gives.
    const preset = (await validate({ ...kept, seeds: runs.length }).catch(() => null))?.texts ?? {};
    const changed = Object.entries(textsOf(spec)).filter(([path, text]) =>
      path in kept ? text !== "null" : text !== preset[path],
    );
    const seeds = runs.filter((run) => !runId || run.id === runId).map((run) => run.seed);
    const sameStart = trained_from &&
      isFields(spec.trained_agent) && {
        trained_agent: { ...spec.trained_agent, checkpoint: trained_from.step },
      };
    const own = runId ? { trained_agent: await goingOnFrom(runId) } : sameStart;
    return {
      draft: { ...Object.fromEntries(changed), ...textsOf({ project, labels, seeds, ...own }) },
      origin: { name, spec, continued: Boolean(runId) },
    };
  };
  return queryOptions({ queryKey: ["clone", id, runId], queryFn, ...settled, gcTime: 0 });
}

/** Gives the page of what it has started. */
export async function start(plan: Plan): Promise<string> {
  if (sizeOf(plan) > 1) {
    const { summary, grid_id, warnings } = (await unwrap(api.POST("/api/v1/experiments/grid", asFile(plan))))
      .plan;
    toast(warnings.length > 0 ? "info" : "good", [summary, ...warnings.slice(0, 1)].join(" "));
    return `/grids/${grid_id}`;
  }
  const experiment = await unwrap(api.POST("/api/v1/experiments", asSubmission(plan.base)));
  queryClient.setQueryData(experimentQuery(experiment.id).queryKey, experiment);
  return `/experiments/${experiment.id}`;
}
