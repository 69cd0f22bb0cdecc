import { useMutation, useQuery } from "@tanstack/react-query";
import { Ban, Hourglass, Pause, Play, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { Link, useParams } from "react-router";
import { api, unwrap } from "@/api/client";
import { isActive } from "@/api/experiments";
import { Found } from "@/features/experiment/Found";
import { useAddress } from "@/lib/address";
import { formatCount, formatDuration, formatNumber, formatPercent, MISSING, plural } from "@/lib/format";
import { Button, IconButton } from "@/ui/Button";
import { Ago, Stat, Stats } from "@/ui/Data";
import { Notice, Warnings } from "@/ui/Notice";
import { Page } from "@/ui/Page";
import { Empty } from "@/ui/States";
import { Progress, StatusBadge } from "@/ui/Status";
import { Charts } from "./Charts";
import { Confirmation, Winner } from "./Confirmation";
import { DeleteDialog, ExtendDialog, PresetDialog, TrainDialog } from "./Dialogs";
import { aimOf, onStudy, type Study, studyQuery } from "./queries";
import { type OnAdopt, TrialTable } from "./TrialTable";
import "./studies.css";

const DIALOGS = { extend: ExtendDialog, delete: DeleteDialog, train: TrainDialog, preset: PresetDialog };
const SAMPLERS = { tpe: "TPE", random: "Random search", grid: "Grid search" };
const PRUNERS = { median: "median pruner", halving: "successive halving", none: "no pruner" };

function Steering({ study }: { study: Study }) {
  const steer = useMutation({
    mutationFn: (action: "pause" | "resume" | "cancel") =>
      unwrap(api.POST(`/api/v1/studies/{study_id}/${action}`, onStudy(study.id))),
  });
  if (!isActive(study)) return null;
  const paused = study.status === "paused";
  return (
    <>
      <Button
        writes
        icon={paused ? Play : Pause}
        disabled={steer.isPending}
        onClick={() => steer.mutate(paused ? "resume" : "pause")}
      >
        {paused ? "Resume" : "Pause"}
      </Button>
      <Button writes icon={Ban} disabled={steer.isPending} onClick={() => steer.mutate("cancel")}>
        Cancel
      </Button>
    </>
  );
}

function Overview({ study }: { study: Study }) {
  const { counts, leader, seeds, trials, finished_at } = study;
  const states = Object.entries(counts).map(([state, count]) => `${formatCount(count)} ${state}`);
  const phase = study.phase === "search" ? "Searching" : "Confirming";
  return (
    <Stats>
      <Stat
        label="Trials"
        value={`${formatCount(study.n_ended)} of ${formatCount(study.n_trials)}`}
        detail={states.join(", ")}
      />
      <Stat
        label="Best in the search"
        value={leader ? formatNumber(leader.value) : MISSING}
        detail={leader && `trial ${leader.number}`}
      />
      <Stat
        label="Steps per trial"
        value={formatCount(Number(study.spec.n_timesteps))}
        detail={`${plural(seeds.length, "seed")}, ${plural(study.n_evaluations, "evaluation")}`}
      />
      {finished_at ? (
        <Stat
          label="Training time"
          value={formatDuration(trials.reduce((sum, { seconds }) => sum + (seconds ?? 0), 0))}
          detail="of all trials together"
        />
      ) : (
        <Stat
          label={phase}
          value={formatPercent(study.progress)}
          detail={<Progress share={study.progress} label="Study" />}
        />
      )}
    </Stats>
  );
}

function StudyView({ study }: { study: Study }) {
  const [params, update] = useAddress();
  const [dialog, setDialog] = useState<{ kind: keyof typeof DIALOGS; number: number } | null>(null);
  const chosen = study.trials[Number(params.get("trial") ?? (study.best ?? study.leader)?.number)];
  const choose = (number: number) => update({ trial: String(number) });
  const adopt: OnAdopt = (kind, number) => setDialog({ kind, number });
  const Dialog = dialog && DIALOGS[dialog.kind];
  const facts = [
    study.algo.toUpperCase(),
    study.env_id,
    aimOf(study),
    `${SAMPLERS[study.sampler]}, ${PRUNERS[study.pruner]}`,
  ];
  return (
    <Page
      title={study.name}
      above={
        <nav className="row nowrap muted small" aria-label="Breadcrumb">
          <Link to="/studies">Studies</Link>/<span className="truncate">{study.project}</span>
        </nav>
      }
      beside={<StatusBadge status={study.status} />}
      below={
        <span>
          {facts.join(" · ")} · Created <Ago time={study.created_at} />
        </span>
      }
      actions={
        <>
          <Steering study={study} />
          <Button writes icon={Plus} onClick={() => setDialog({ kind: "extend", number: 0 })}>
            Extend
          </Button>
          <IconButton
            writes
            label="Delete"
            icon={Trash2}
            onClick={() => setDialog({ kind: "delete", number: 0 })}
          />
        </>
      }
    >
      <Overview study={study} />
      {study.error && <Notice tone="bad">{study.error}</Notice>}
      <Warnings messages={study.waiting ? [study.waiting] : []} />
      <Warnings messages={study.warnings} />
      <Winner study={study} onAdopt={adopt} />
      <Confirmation study={study} />
      {study.trials.some(({ curve }) => curve.length > 0) ? (
        <Charts study={study} chosen={chosen} onChoose={choose} />
      ) : (
        isActive(study) && (
          <Empty icon={Hourglass} title="No evaluation yet">
            The charts appear with a trial's first evaluation.
          </Empty>
        )
      )}
      {study.trials.length > 0 && (
        <TrialTable study={study} chosen={chosen} onChoose={choose} onAdopt={adopt} />
      )}
      {Dialog && <Dialog study={study} number={dialog.number} onClose={() => setDialog(null)} />}
    </Page>
  );
}

export function StudyPage() {
  const { id = "" } = useParams();
  return (
    <Found noun="study" query={useQuery(studyQuery(id))}>
      {(study) => <StudyView study={study} />}
    </Found>
  );
}
