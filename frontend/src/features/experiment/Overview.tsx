import { type Experiment, isActive, type Run, scoreOf } from "@/api/experiments";
import { RankLinks } from "@/features/inspector/RankLinks";
import {
  formatCount,
  formatDuration,
  formatInterval,
  formatNumber,
  formatPercent,
  formatShare,
  MISSING,
  plural,
  secondsBetween,
} from "@/lib/format";
import { isFields } from "@/lib/objects";
import { Stat, Stats } from "@/ui/Data";
import { Progress } from "@/ui/Status";

/** The step from which its runs count: 0, unless they carry on from a trained agent's. */
const firstStep = ({ spec, trained_from }: Experiment) =>
  isFields(spec?.trained_agent) && !spec.trained_agent.reset_num_timesteps ? (trained_from?.step ?? 0) : 0;

/** The step at which its runs will end. */
export const plannedSteps = (experiment: Experiment) =>
  typeof experiment.spec?.n_timesteps === "number"
    ? firstStep(experiment) + experiment.spec.n_timesteps
    : null;

export const durationOf = ({ training_seconds, started_at, finished_at }: Run) =>
  training_seconds ?? (started_at && finished_at ? secondsBetween(started_at, finished_at) : null);

function ProgressStat({ subject }: { subject: Experiment | Run }) {
  const { progress, seconds_left, status } = subject;
  const left = status === "running" && seconds_left !== null && (
    <span className="stat-aside"> {formatDuration(seconds_left)} left</span>
  );
  const value = (
    <>
      {formatPercent(progress)}
      {left}
    </>
  );
  return <Stat label="Progress" value={value} detail={<Progress share={progress} label="Progress" />} />;
}

function TimeStat({ runs }: { runs: readonly Run[] }) {
  const begun = runs.filter(durationOf);
  const finished = begun.filter(({ status }) => status === "finished");
  const timed = finished.length > 0 ? finished : begun;
  const seconds = timed.reduce((sum, run) => sum + (durationOf(run) ?? 0), 0);
  const learners = [...new Set(runs.flatMap((run) => run.compute ?? []))].join(" and ");
  return (
    <Stat
      label={finished.length < timed.length ? "Time so far" : runs.length > 1 ? "Time per seed" : "Time"}
      value={timed.length > 0 ? formatDuration(seconds / timed.length) : MISSING}
      detail={learners && `With the ${learners} learner`}
    />
  );
}

function StepsStat({ experiment, runs }: { experiment: Experiment; runs: readonly Run[] }) {
  const steps = runs.reduce((sum, run) => sum + run.step, 0) / Math.max(1, runs.length);
  const { n_timesteps, n_episodes } = experiment.spec ?? {};
  const after = firstStep(experiment) > 0 ? ` after step ${formatCount(firstStep(experiment))}` : "";
  const budget =
    typeof n_timesteps === "number"
      ? plural(n_timesteps, "step")
      : typeof n_episodes === "number" && plural(n_episodes, "episode");
  return (
    <Stat
      label={runs.length > 1 ? "Steps per seed" : "Steps"}
      value={formatCount(steps)}
      detail={budget && `Budget: ${budget}${after}`}
    />
  );
}

/** Leads to the closing episodes of the run that scored lowest. */
function InspectStat({ experiment, runs }: { experiment: Experiment; runs: readonly Run[] }) {
  const merit = ({ score }: Run) => (typeof score?.mean === "number" ? score.mean : -Number.MAX_VALUE);
  const [weakest, ...others] = runs.filter(({ score }) => score).sort((a, b) => merit(a) - merit(b));
  if (!weakest || !experiment.spec) return null;
  return (
    <Stat
      label="Inspect an episode"
      value={<RankLinks of={`/runs/${weakest.id}`} />}
      detail={runs.length > 1 && `Of seed ${weakest.seed}${others.length > 0 ? ", which scored lowest" : ""}`}
    />
  );
}

function noScore({ script }: Experiment, subject: Experiment | Run): string {
  if (script) return isActive(subject) ? "Comes when the script ends" : "The script gave none";
  return isActive(subject) ? "Comes with the closing evaluation" : "No closing evaluation";
}

function noReturn(return_tag: string | null, runs: readonly Run[]): string {
  if (!return_tag) return "No return tag is chosen";
  const anyFinished = runs.some(({ status }) => status === "finished");
  return anyFinished ? "No finite value in the last tenth of the return" : "No run has finished";
}

export function ExperimentOverview({ experiment }: { experiment: Experiment }) {
  const { score, runs, source } = experiment;
  const interval =
    score &&
    (score.n > 1
      ? `95% CI ${formatInterval(score.low, score.high)}, n\u00a0=\u00a0${score.n}`
      : "One seed, so no interval");
  const statuses = [...new Set(runs.map((run) => run.status))];
  const counts = statuses.map((status) => `${runs.filter((run) => run.status === status).length} ${status}`);
  if (experiment.removed_runs.length > 0) counts.push(`${experiment.removed_runs.length} more removed`);
  return (
    <Stats>
      <Stat
        label={score?.basis === "last_tenth" ? "Score, from the last tenth of the return" : "Score"}
        value={formatNumber(score?.mean)}
        detail={
          interval ??
          (source === "trained" ? noScore(experiment, experiment) : noReturn(experiment.return_tag, runs))
        }
      />
      <InspectStat experiment={experiment} runs={runs} />
      {source === "trained" && experiment.status !== "finished" && <ProgressStat subject={experiment} />}
      <Stat label="Seeds" value={runs.length} detail={counts.join(", ")} />
      <StepsStat experiment={experiment} runs={runs} />
      {source === "trained" && <TimeStat runs={runs} />}
    </Stats>
  );
}

export function RunOverview({ experiment, run }: { experiment: Experiment; run: Run }) {
  const { score } = run;
  const trained = experiment.source === "trained";
  const spread = score && `± ${formatNumber(score.std)} over ${plural(score.episodes, "episode")}`;
  const basis = run.last_tenth === null ? spread : "From the last tenth of the return";
  const lack = trained ? noScore(experiment, run) : noReturn(experiment.return_tag, [run]);
  return (
    <Stats>
      <Stat label="Score" value={formatNumber(scoreOf(run))} detail={basis ?? lack} />
      <InspectStat experiment={experiment} runs={[run]} />
      {score?.success_rate != null && <Stat label="Success rate" value={formatShare(score.success_rate)} />}
      {trained && <ProgressStat subject={run} />}
      <StepsStat experiment={experiment} runs={[run]} />
      {trained && <TimeStat runs={[run]} />}
    </Stats>
  );
}
