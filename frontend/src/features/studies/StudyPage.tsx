import { useMutation, useQuery } from "@tanstack/react-query";
import { Ban, Hourglass, type LucideIcon, Pause, Play, Plus, RotateCw, Trash2, Trophy } from "lucide-react";
import { useState } from "react";
import { Link, useParams } from "react-router";
import { isActive } from "@/api/experiments";
import { Found } from "@/features/experiment/Found";
import { useAddress } from "@/lib/address";
import { formatCount, formatDuration, formatNumber, formatPercent, MISSING, plural } from "@/lib/format";
import { waitingTone } from "@/lib/waiting";
import { Button, IconButton } from "@/ui/Button";
import { Ago, Stat, Stats } from "@/ui/Data";
import { Notice, Warnings } from "@/ui/Notice";
import { Page } from "@/ui/Page";
import { Empty } from "@/ui/States";
import { Progress, StatusBadge } from "@/ui/Status";
import { Charts } from "./Charts";
import { Confirmation, Winner } from "./Confirmation";
import { CancelDialog, DeleteDialog, ExtendDialog, PresetDialog, TrainDialog } from "./Dialogs";
import { aimOf, type Study, type StudyAction, steerStudy, studyQuery } from "./queries";
import { type OnAdopt, TrialTable } from "./TrialTable";
import "./studies.css";

const DIALOGS = {
  cancel: CancelDialog,
  extend: ExtendDialog,
  delete: DeleteDialog,
  train: TrainDialog,
  preset: PresetDialog,
};
const SAMPLERS = { tpe: "TPE", random: "Random search", grid: "Grid search" };
const PRUNERS = { median: "median pruner", halving: "successive halving", none: "no pruner" };

function Steering({ study, onCancel }: { study: Study; onCancel: () => void }) {
  const { id, status, counts } = study;
  const steer = useMutation({ mutationFn: (action: StudyAction) => steerStudy(id, action) });
  const control = (action: StudyAction, label: string, icon: LucideIcon, title?: string) => (
    <Button writes icon={icon} title={title} disabled={steer.isPending} onClick={() => steer.mutate(action)}>
      {label}
    </Button>
  );
  if (isActive(study)) {
    return (
      <>
        {status === "paused" ? control("resume", "Resume", Play) : control("pause", "Pause", Pause)}
        <Button writes icon={Ban} onClick={onCancel}>
          Cancel
        </Button>
      </>
    );
  }
  const cancelled = status === "cancelled";
  return (
    <>
      {(cancelled || Boolean(counts.cancelled)) &&
        control("retry", "Retry", RotateCw, "Take what was cancelled on from where it stopped")}
      {cancelled &&
        Boolean(counts.complete) &&
        control("conclude", "Name the winner", Trophy, "Among the trials that are complete")}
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
          <Steering study={study} onCancel={() => setDialog({ kind: "cancel", number: 0 })} />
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
      {study.waiting && <Warnings tone={waitingTone([study.waiting])} messages={[study.waiting]} />}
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
