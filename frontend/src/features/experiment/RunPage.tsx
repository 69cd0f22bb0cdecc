import { useQuery } from "@tanstack/react-query";
import { Download, FastForward, FileDown, ScrollText } from "lucide-react";
import { useState } from "react";
import { useParams } from "react-router";
import { api, unwrap } from "@/api/client";
import { type Experiment, experimentQuery, hasModels, onRun, type Run, runQuery } from "@/api/experiments";
import { ExportDialog } from "@/features/imports/ExportDialog";
import { Resumes } from "@/features/imports/Resumes";
import { Media } from "@/features/media/Media";
import { ModelDialog } from "@/features/models/ModelDialog";
import { Models } from "@/features/models/Models";
import { Videos } from "@/features/rollouts/Videos";
import { Button, LinkButton } from "@/ui/Button";
import { Code } from "@/ui/Code";
import { Page } from "@/ui/Page";
import { Empty, Loaded } from "@/ui/States";
import { StatusBadge } from "@/ui/Status";
import { Tabs } from "@/ui/Tabs";
import { Breadcrumb } from "./Breadcrumb";
import { Curves } from "./Curves";
import { Details } from "./Details";
import { Files } from "./Files";
import { Found } from "./Found";
import { MetricStats } from "./MetricStats";
import { Notices } from "./Notices";
import { RunOverview } from "./Overview";
import { Steering } from "./Steering";
import { TrainedFrom } from "./TrainedFrom";

function Log({ runId }: { runId: string }) {
  const log = useQuery({
    queryKey: ["run", runId, "log"],
    queryFn: () => unwrap(api.GET("/api/v1/runs/{run_id}/log", onRun(runId))),
    meta: { liveInterval: 1000 },
  });
  return (
    <div className="card card-body">
      <Loaded query={log}>
        {({ text }) =>
          text ? (
            <Code tail label="the log">
              {text}
            </Code>
          ) : (
            <Empty icon={ScrollText} title="The log is empty">
              What the training process and its environments print appears here.
            </Empty>
          )
        }
      </Loaded>
    </div>
  );
}

function RunView({ experiment, run }: { experiment: Experiment; run: Run }) {
  const [dialog, setDialog] = useState<"model" | "export" | null>(null);
  const close = () => setDialog(null);
  const { script, source } = experiment;
  const models = hasModels(experiment);
  const title = `${experiment.name}, seed ${run.seed}`;
  const actions = (
    <>
      <Steering experiment={experiment} run={run} />
      <Button icon={FileDown} onClick={() => setDialog("export")}>
        Export data
      </Button>
      {models && (
        <>
          <LinkButton writes icon={FastForward} to={`/new?clone=${experiment.id}&from_run=${run.id}`}>
            Train on
          </LinkButton>
          <Button
            variant={run.status === "finished" ? "primary" : "plain"}
            icon={Download}
            onClick={() => setDialog("model")}
          >
            Download model
          </Button>
        </>
      )}
    </>
  );
  return (
    <Page
      title={title}
      above={<Breadcrumb experiment={experiment} toExperiment />}
      beside={<StatusBadge status={run.status} />}
      below={experiment.trained_from && <TrainedFrom experiment={experiment} />}
      actions={actions}
    >
      <RunOverview experiment={experiment} run={run} />
      <MetricStats runs={[run]} />
      <Notices experiment={experiment} run={run} />
      {run.source !== null && <Resumes run={run} />}
      <Tabs
        label="Views of the run"
        tabs={[
          { key: "curves", label: "Curves", content: <Curves experiment={experiment} run={run} /> },
          models && { key: "models", label: "Models", content: <Models run={run} /> },
          models && { key: "videos", label: "Videos", content: <Videos run={run} /> },
          run.media_count > 0 && { key: "media", label: "Media", content: <Media run={run} /> },
          Boolean(script) && { key: "files", label: "Files", content: <Files run={run} /> },
          { key: "spec", label: "Spec", content: <Details experiment={experiment} run={run} /> },
          source === "trained" && {
            key: "log",
            label: script ? "Output" : "Log",
            content: <Log runId={run.id} />,
          },
        ]}
      />
      {dialog === "model" && <ModelDialog runs={[run]} run={run} onClose={close} />}
      {dialog === "export" && <ExportDialog subject={title} runs={[run.id]} onClose={close} />}
    </Page>
  );
}

function WithExperiment({ run }: { run: Run }) {
  return (
    <Found noun="run" query={useQuery(experimentQuery(run.experiment_id))}>
      {(experiment) => <RunView experiment={experiment} run={run} />}
    </Found>
  );
}

export function RunPage() {
  const { id = "" } = useParams();
  return (
    <Found noun="run" query={useQuery(runQuery(id))}>
      {(run) => <WithExperiment run={run} />}
    </Found>
  );
}
