import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link, useParams } from "react-router";
import { bestRun, type Experiment, experimentQuery, hasModels, type Run } from "@/api/experiments";
import { CodeTab } from "@/features/code/CodeTab";
import { short } from "@/features/code/queries";
import { Media } from "@/features/media/Media";
import { Models } from "@/features/models/Models";
import { RunField } from "@/features/models/RunField";
import { RobustnessTab } from "@/features/robustness/RobustnessTab";
import { Videos } from "@/features/rollouts/Videos";
import { useAddress } from "@/lib/address";
import { isFields } from "@/lib/objects";
import { Ago, Chips } from "@/ui/Data";
import { Page } from "@/ui/Page";
import { StatusBadge } from "@/ui/Status";
import { Tabs } from "@/ui/Tabs";
import { Breadcrumb } from "./Breadcrumb";
import { Curves } from "./Curves";
import { Details } from "./Details";
import { ExperimentActions } from "./ExperimentActions";
import { Files } from "./Files";
import { Found } from "./Found";
import { MetricStats } from "./MetricStats";
import { Notices } from "./Notices";
import { ExperimentOverview } from "./Overview";
import { RunsTable } from "./RunsTable";
import { TrainedFrom } from "./TrainedFrom";
import "./experiment.css";

const ORIGINS = { trained: "Created", imported: "Imported", logged: "Logged from a script, started" };

/** A tab that shows one run at a time: the best, until another is chosen. */
function PerRun({ experiment, children }: { experiment: Experiment; children: (run: Run) => ReactNode }) {
  const [params, update] = useAddress();
  const run = experiment.runs.find(({ id }) => id === params.get("run")) ?? bestRun(experiment);
  if (!run) return null;
  return (
    <>
      {experiment.runs.length > 1 && (
        <div className="run-choice">
          <RunField runs={experiment.runs} value={run} onChange={({ id }) => update({ run: id })} />
        </div>
      )}
      {children(run)}
    </>
  );
}

function ExperimentView({ experiment }: { experiment: Experiment }) {
  const { name, status, algo, env_id, source, created_at, created_by, labels, notes, script, code } =
    experiment;
  const perRun = (content: (run: Run) => ReactNode) => <PerRun experiment={experiment}>{content}</PerRun>;
  const withMedia = experiment.runs.filter((run) => run.media_count > 0);
  const hyperparams = experiment.spec?.hyperparams;
  const masked = isFields(hyperparams) && hyperparams.action_masking === true && "Actions masked";
  const facts = (
    <>
      <span>
        {[algo?.toUpperCase(), env_id, masked, ORIGINS[source]].filter(Boolean).join(" · ")}{" "}
        <Ago time={created_at} />
        {created_by && created_by !== "owner" && ` by ${created_by}`}
      </span>
      {code && (
        <Link to={{ search: "tab=code" }}>
          · Code {short(code.digest)}
          {code.git_commit && `, commit ${short(code.git_commit)}${code.git_dirty ? " with changes" : ""}`}
        </Link>
      )}
      <TrainedFrom experiment={experiment} />
      <Chips items={labels} />
    </>
  );
  return (
    <Page
      title={name}
      above={<Breadcrumb experiment={experiment} />}
      beside={<StatusBadge status={status} />}
      below={facts}
      actions={<ExperimentActions experiment={experiment} />}
    >
      {notes && <p className="notes">{notes}</p>}
      <ExperimentOverview experiment={experiment} />
      <MetricStats runs={experiment.runs} />
      <Notices experiment={experiment} />
      <Tabs
        label="Views of the experiment"
        tabs={[
          { key: "curves", label: "Curves", content: <Curves experiment={experiment} /> },
          { key: "runs", label: "Runs", content: <RunsTable experiment={experiment} /> },
          hasModels(experiment) && {
            key: "models",
            label: "Models",
            content: perRun((run) => <Models run={run} />),
          },
          hasModels(experiment) && {
            key: "videos",
            label: "Videos",
            content: perRun((run) => <Videos run={run} />),
          },
          withMedia.length > 0 && {
            key: "media",
            label: "Media",
            content: (
              <PerRun experiment={{ ...experiment, runs: withMedia }}>{(run) => <Media run={run} />}</PerRun>
            ),
          },
          hasModels(experiment) && {
            key: "robustness",
            label: "Robustness",
            content: <RobustnessTab experiment={experiment} />,
          },
          Boolean(script) && { key: "files", label: "Files", content: perRun((run) => <Files run={run} />) },
          code !== null && { key: "code", label: "Code", content: <CodeTab experiment={experiment} /> },
          { key: "spec", label: "Spec", content: <Details experiment={experiment} /> },
        ]}
      />
    </Page>
  );
}

export function ExperimentPage() {
  const { id = "" } = useParams();
  return (
    <Found noun="experiment" query={useQuery(experimentQuery(id))}>
      {(experiment) => <ExperimentView experiment={experiment} />}
    </Found>
  );
}
