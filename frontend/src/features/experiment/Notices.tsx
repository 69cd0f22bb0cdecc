import { useQuery } from "@tanstack/react-query";
import { ChevronRight } from "lucide-react";
import { Link } from "react-router";
import { api, unwrap } from "@/api/client";
import { type Experiment, onExperiment, type Run } from "@/api/experiments";
import { MixedSettings } from "@/features/imports/MixedSettings";
import { withChanges } from "@/lib/address";
import { waitingTone } from "@/lib/waiting";
import { Code } from "@/ui/Code";
import { Notice, Warnings } from "@/ui/Notice";
import { notesOf } from "./notes";
import { RemoveButton, RemovedNotice } from "./Removal";

const MAX_FAILURES = 3;

/** One notice for each cause, since seeds mostly fail alike. */
function Failures({ experiment, runs }: { experiment: Experiment; runs: readonly Run[] }) {
  const failed = runs.filter((run) => run.status === "failed");
  const causes = [...new Set(failed.map((run) => run.error))].slice(0, MAX_FAILURES);
  return causes.map((cause, index) => {
    const alike = failed.filter((run) => run.error === cause);
    const traceback = alike[0]?.traceback;
    return (
      <Notice
        key={cause}
        tone="bad"
        title={`${alike.length > 1 ? "Seeds" : "Seed"} ${alike.map((run) => run.seed).join(", ")} failed`}
      >
        <p className="cause">{cause}</p>
        {traceback && (
          <details className="disclosure traceback" open={index === 0}>
            <summary>
              <ChevronRight /> {experiment.script === "command" ? "The end of its output" : "Traceback"}
            </summary>
            <Code tail label="the traceback">
              {traceback}
            </Code>
          </details>
        )}
        <div className="row notice-actions">
          <RemoveButton experiment={experiment} runs={alike} />
        </div>
      </Notice>
    );
  });
}

function Diagnostics({ experimentId, runId }: { experimentId: string; runId?: string }) {
  const params = { ...onExperiment(experimentId).params, query: { run_id: runId } };
  const { data } = useQuery({
    queryKey: ["diagnostics", experimentId, runId],
    queryFn: () => unwrap(api.GET("/api/v1/experiments/{experiment_id}/diagnostics", { params })),
    meta: { liveInterval: 5000 },
  });
  return data?.items.map(({ kind, title, message, advice, tag }) => (
    <Notice key={kind} tone="warn">
      <p>
        <strong>{title}.</strong> {message} {advice}{" "}
        {tag && (
          <Link className="number" to={{ search: withChanges("", { filter: tag }) }}>
            See the chart
          </Link>
        )}
      </p>
    </Notice>
  ));
}

/** What the reader should know before the curves: of the whole experiment, or of one run. */
export function Notices({ experiment, run }: { experiment: Experiment; run?: Run }) {
  const runs = run ? [run] : experiment.runs;
  const reasons = runs.flatMap(({ waiting }) => waiting ?? []);
  return (
    <>
      <Failures experiment={experiment} runs={runs} />
      <RemovedNotice runs={run ? runs.filter(({ removed }) => removed) : experiment.removed_runs} />
      <Warnings tone={waitingTone(reasons)} messages={reasons} />
      {!run && experiment.source !== "trained" && <MixedSettings experiment={experiment} />}
      <Diagnostics experimentId={experiment.id} runId={run?.id} />
      <Warnings messages={run ? [] : experiment.warnings} />
      <Warnings tone="info" messages={run?.notes ?? notesOf(runs, experiment.warnings)} />
    </>
  );
}
