import { queryOptions, useQuery } from "@tanstack/react-query";
import { Coffee, ServerOff } from "lucide-react";
import { Link } from "react-router";
import { api, type Schemas, unwrap } from "@/api/client";
import { formatBytes, formatCount, MISSING, plural } from "@/lib/format";
import { Card } from "@/ui/Card";
import { Ago, DataTable, Stat, Stats } from "@/ui/Data";
import { Page } from "@/ui/Page";
import { Empty, Loaded } from "@/ui/States";
import { Progress, StatusBadge } from "@/ui/Status";
import { DrainControl } from "./DrainControl";
import { Storage } from "./Storage";

type Worker = Schemas["WorkerView"];

/** Workers come and go without an event, so this one is polled. */
const workersQuery = queryOptions({
  queryKey: ["jobs", "all", "workers"],
  queryFn: async () => (await unwrap(api.GET("/api/v1/workers"))).items,
  refetchInterval: 3000,
});

function WorkerTable({ workers }: { workers: readonly Worker[] }) {
  if (workers.length === 0) {
    return (
      <Empty icon={ServerOff} title="No worker is running">
        Jobs wait in the queue until one starts. Run <code>rldeck worker</code> on any machine that reaches
        the database.
      </Empty>
    );
  }
  return (
    <DataTable
      label="Machines"
      columns={{
        Host: "",
        State: "",
        "Training slots": "",
        Devices: "optional",
        Cores: "optional right",
        Memory: "optional right",
        Environments: "optional right",
        Version: "optional right",
        Started: "optional right",
      }}
      withActions
    >
      {workers.map((worker) => (
        <tr key={worker.id}>
          <th scope="row">
            {worker.host} {worker.guest && <span className="chip">for a command’s plugins</span>}
          </th>
          <td>
            <span className="status" data-tone={worker.state === "ready" && !worker.drain ? "good" : "warn"}>
              {worker.drain ? "draining" : worker.state}
            </span>
          </td>
          <td className="number">
            <div className="row nowrap">
              <Progress
                share={worker.busy / Math.max(1, worker.slots)}
                label={`Busy slots of ${worker.host}`}
              />
              {worker.busy} of {worker.slots} busy
            </div>
          </td>
          <td className="optional">
            {worker.devices.join(", ")}
            {Object.entries(worker.unusable_devices ?? {}).map(([device, reason]) => (
              <div key={device} className="muted">
                {device} is not used, since {reason}
              </div>
            ))}
          </td>
          <td className="optional right number">
            {worker.cores ? `${Math.min(worker.threads, worker.cores)} of ${worker.cores} busy` : MISSING}
          </td>
          <td className="optional right number">{worker.memory ? formatBytes(worker.memory) : MISSING}</td>
          <td className="optional right number">{formatCount(worker.environments)}</td>
          <td className="optional right">{worker.version}</td>
          <td className="optional right muted">
            <Ago time={worker.started_at} />
          </td>
          <td className="right">
            <DrainControl worker={worker} />
          </td>
        </tr>
      ))}
    </DataTable>
  );
}

function Queue({ jobs, workers }: { jobs: readonly Schemas["QueuedJob"][]; workers: readonly Worker[] }) {
  if (jobs.length === 0) {
    return (
      <Empty icon={Coffee} title="The queue is empty">
        Trainings, videos, evaluations and imports appear here while they wait or run.
      </Empty>
    );
  }
  return (
    <DataTable
      label="Queue"
      columns={{
        Job: "",
        Experiment: "",
        Run: "",
        Status: "",
        Worker: "optional",
        Priority: "optional right",
        Attempt: "optional right",
        Queued: "optional right",
      }}
    >
      {jobs.map((job) => (
        <tr key={job.id}>
          <th scope="row">{job.kind}</th>
          <td>
            {job.experiment_id ? (
              <Link to={`/experiments/${job.experiment_id}`}>{job.experiment_name}</Link>
            ) : (
              MISSING
            )}
          </td>
          <td className="number">
            {job.run_id ? <Link to={`/runs/${job.run_id}`}>Seed {job.seed}</Link> : MISSING}
          </td>
          <td>
            <StatusBadge status={job.status} />
            {job.waiting && <p className="muted small">{job.waiting}</p>}
          </td>
          <td className="optional">{workers.find(({ id }) => id === job.worker_id)?.host ?? MISSING}</td>
          <td className="optional right number">{job.priority}</td>
          <td className="optional right number">{job.attempt || MISSING}</td>
          <td className="optional right muted">
            <Ago time={job.created_at} />
          </td>
        </tr>
      ))}
    </DataTable>
  );
}

export function WorkersPage() {
  const workers = useQuery(workersQuery);
  const queue = useQuery({
    queryKey: ["jobs", "all", "queue"],
    queryFn: () => unwrap(api.GET("/api/v1/jobs")),
  });
  const alive = workers.data ?? [];
  const sum = (field: "slots" | "busy") => alive.reduce((total, worker) => total + worker[field], 0);
  const { items = [], total = 0 } = queue.data ?? {};
  return (
    <Page title="Workers">
      <Loaded query={workers}>
        {() => (
          <>
            <Stats>
              <Stat label="Workers" value={alive.length} />
              <Stat label="Training slots in use" value={`${sum("busy")} of ${sum("slots")}`} />
              <Stat
                label="Jobs waiting"
                value={formatCount(total - items.filter((job) => job.status === "running").length)}
              />
            </Stats>
            <Card title="Machines" flush>
              <WorkerTable workers={alive} />
            </Card>
            <Card
              title="Queue"
              hint={total > items.length && `The first ${items.length} of ${plural(total, "job")}`}
              flush
            >
              <Loaded query={queue}>{() => <Queue jobs={items} workers={alive} />}</Loaded>
            </Card>
            <Storage />
          </>
        )}
      </Loaded>
    </Page>
  );
}
