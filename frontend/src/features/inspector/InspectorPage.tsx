import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import { Columns2, Hourglass, ScanSearch, X } from "lucide-react";
import { useMemo, useState } from "react";
import { Link, Navigate, useNavigate, useParams } from "react-router";
import { type Experiment, experimentQuery, isActive, type Run, runQuery } from "@/api/experiments";
import { Breadcrumb } from "@/features/experiment/Breadcrumb";
import { Found } from "@/features/experiment/Found";
import { describeModel } from "@/features/models/CheckpointField";
import { conditionsOf, type Evaluation } from "@/features/models/Evaluations";
import { useAddress, withChanges } from "@/lib/address";
import { formatNumber, plural } from "@/lib/format";
import { Button, LinkButton, Spinner } from "@/ui/Button";
import { Notice, Warnings } from "@/ui/Notice";
import { Page } from "@/ui/Page";
import { Empty, Failure, Skeleton } from "@/ui/States";
import { Downloads } from "./Downloads";
import { Picker } from "./Picker";
import { PlayerDialog } from "./PlayerDialog";
import { evaluationQuery, scoredQuery, traceQuery } from "./queries";
import { byReturn, indexAt, RANKS, type Rank } from "./ranks";
import { Timeline } from "./Timeline";
import { endingOf, type Trace } from "./trace";
import "./inspector.css";

const ORIGINS = {
  recorded: "Recorded as it was scored",
  replayed: "Replayed from its seed, and found the same",
  played: "Played from the same start",
};

function Caption({ trace }: { trace: Trace }) {
  const run = useQuery(runQuery(trace.run_id)).data;
  const name = useQuery({ ...experimentQuery(run?.experiment_id ?? ""), enabled: Boolean(run) }).data?.name;
  return (
    <div>
      <Link className="truncate" to={`/runs/${trace.run_id}`}>
        {name ?? "Run"}, seed {run?.seed}
      </Link>
      <p className="muted small truncate">{describeModel(trace.checkpoint, trace.checkpoint_step)}</p>
      <p className="small">
        Return {formatNumber(trace.return)} in {plural(trace.length, "step")}
      </p>
    </div>
  );
}

function Pending({ query, children }: { query: UseQueryResult<Trace>; children: string }) {
  return (
    <p className="card card-body row nowrap muted" role="status" aria-label="Loading">
      <Spinner /> {query.failureReason?.message ?? children}
    </p>
  );
}

interface InspectorProps {
  evaluation: Evaluation;
  experiment: Experiment;
  run: Run;
}

function Inspector({ evaluation, experiment, run }: InspectorProps) {
  const { index: asked = "" } = useParams();
  const [address, changeAddress] = useAddress();
  const navigate = useNavigate();
  const [choosing, setChoosing] = useState(false);
  const returns = useMemo(() => (evaluation.returns ?? []).map(Number), [evaluation.returns]);
  const ranked = useMemo(() => byReturn(returns), [returns]);
  const index = Object.hasOwn(RANKS, asked) ? indexAt(asked as Rank, ranked) : Number(asked);
  const [otherRun, checkpoint] = [address.get("run"), address.get("checkpoint")];
  const source = { evaluationId: evaluation.id, index };
  const player = { run: otherRun ?? run.id, ...(checkpoint && { checkpoint }) };
  const isPaired = Boolean(otherRun ?? checkpoint);
  const own = useQuery(traceQuery(source));
  const other = useQuery({ ...traceQuery({ ...source, player }), enabled: isPaired });
  const [trace, beside] = [own.data, isPaired ? other.data : undefined];
  const traces = useMemo(() => [trace, beside].filter((each) => each !== undefined), [trace, beside]);
  const sources = beside ? [source, { ...source, player }] : [source];

  const actions = trace && (
    <>
      {isPaired ? (
        <Button icon={X} onClick={() => changeAddress({ run: null, checkpoint: null })}>
          Show it alone
        </Button>
      ) : (
        <Button icon={Columns2} onClick={() => setChoosing(true)}>
          Side by side
        </Button>
      )}
      <Downloads traces={traces} sources={sources} />
    </>
  );
  const outcome = trace && (
    <span className="episode-outcome">
      Return <b className="number">{formatNumber(trace.return)}</b>, {endingOf(trace)} after{" "}
      {plural(trace.length, "step")}
    </span>
  );
  const below = (
    <p className="small">
      <Link to={`/runs/${run.id}`}>Seed {run.seed}</Link> ·{" "}
      {describeModel(evaluation.checkpoint, evaluation.checkpoint_step)} · {conditionsOf(evaluation)}
      {trace && ` · ${ORIGINS[trace.origin]}`}
    </p>
  );
  const pick = (next: number) =>
    navigate({
      pathname: `/evaluations/${evaluation.id}/episodes/${next}`,
      search: withChanges(address, { step: null }),
    });
  return (
    <Page
      title={`Episode ${Number.isInteger(index) ? index : asked}`}
      above={<Breadcrumb experiment={experiment} toExperiment />}
      beside={outcome}
      below={below}
      actions={actions}
    >
      <Picker returns={returns} ranked={ranked} index={index} onPick={pick} />
      {own.error && <Failure error={own.error} onRetry={own.refetch} />}
      {own.isPending && <Pending query={own}>Preparing the episode</Pending>}
      {trace && isPaired && other.error && <Notice tone="bad">{other.error.message}</Notice>}
      {trace && isPaired && other.isPending && (
        <Pending query={other}>The other checkpoint is playing</Pending>
      )}
      <Warnings tone="info" messages={traces.flatMap(({ notes }) => notes)} />
      {trace && (
        <Timeline
          key={`${index} ${beside && JSON.stringify(player)}`}
          traces={traces}
          sources={sources}
          caption={(each) => <Caption trace={each} />}
        />
      )}
      {choosing && (
        <PlayerDialog
          experiment={experiment}
          run={run}
          onPick={(run, checkpoint) => {
            changeAddress({ run, checkpoint });
            setChoosing(false);
          }}
          onClose={() => setChoosing(false)}
        />
      )}
    </Page>
  );
}

function NoEpisodes({ runId, children }: { runId: string; children: string }) {
  const toModels = <LinkButton to={`/runs/${runId}?tab=models`}>The run’s evaluations</LinkButton>;
  return (
    <Empty icon={ScanSearch} title="There are no episodes to inspect" actions={toModels}>
      {children}
    </Empty>
  );
}

function OfEvaluation({ evaluation }: { evaluation: Evaluation }) {
  const runs = useQuery(runQuery(evaluation.run_id));
  const run = runs.data;
  const experiments = useQuery({ ...experimentQuery(run?.experiment_id ?? ""), enabled: Boolean(run) });
  if (isActive(evaluation)) {
    return (
      <Empty icon={Hourglass} title="The episodes are being played">
        {evaluation.waiting ?? "They open here as soon as the last has ended."}
      </Empty>
    );
  }
  if (!evaluation.returns) {
    return (
      <NoEpisodes runId={evaluation.run_id}>{evaluation.error ?? "The evaluation was cancelled."}</NoEpisodes>
    );
  }
  return (
    <Found noun="run" query={runs}>
      {(run) => (
        <Found noun="run" query={experiments}>
          {(experiment) => <Inspector evaluation={evaluation} experiment={experiment} run={run} />}
        </Found>
      )}
    </Found>
  );
}

export function InspectorPage() {
  const { id = "" } = useParams();
  return (
    <Found noun="evaluation" query={useQuery(evaluationQuery(id))}>
      {(evaluation) => <OfEvaluation key={id} evaluation={evaluation} />}
    </Found>
  );
}

/** Leads to an episode of the evaluation behind a run's score, or a checkpoint's. */
export function ScorePage() {
  const { id = "", index = "" } = useParams();
  const { data, error } = useQuery(scoredQuery(id, useAddress()[0].get("checkpoint")));
  if (error) return <NoEpisodes runId={id}>{error.message}</NoEpisodes>;
  return data ? (
    <Navigate to={`/evaluations/${data.id}/episodes/${index}`} replace />
  ) : (
    <Skeleton height={480} />
  );
}
