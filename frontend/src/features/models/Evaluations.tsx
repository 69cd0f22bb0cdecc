import { useMutation, useQuery } from "@tanstack/react-query";
import { Ban, Gauge, List, Plus } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";
import { api, type Schemas, unwrap } from "@/api/client";
import { experimentQuery, isActive, onRun, type Run } from "@/api/experiments";
import { EvaluateCurrentButton } from "@/features/code/Actions";
import { short } from "@/features/code/queries";
import { RankLinks } from "@/features/inspector/RankLinks";
import { formatCount, formatInterval, formatNumber, formatSetting, formatShare, plural } from "@/lib/format";
import { Button, IconButton } from "@/ui/Button";
import { Card } from "@/ui/Card";
import { Ago, DataTable } from "@/ui/Data";
import { Dialog } from "@/ui/Dialog";
import { Empty, Loaded } from "@/ui/States";
import { StatusBadge } from "@/ui/Status";
import { describeModel } from "./CheckpointField";
import { EvaluateDialog } from "./EvaluateDialog";

export type Evaluation = Schemas["EvaluationView"];

function Episodes({
  evaluation: { id, returns, lengths },
  onClose,
}: {
  evaluation: Evaluation;
  onClose: () => void;
}) {
  const episodes = (returns ?? []).map((value, index) => ({
    number: index,
    value,
    length: lengths?.[index],
  }));
  return (
    <Dialog title={plural(episodes.length, "episode")} onClose={onClose}>
      <DataTable label="Episodes" columns={{ Episode: "", Return: "right", Length: "right" }}>
        {episodes.map(({ number, value, length }) => (
          <tr key={number} className="number">
            <th scope="row">
              <Link to={`/evaluations/${id}/episodes/${number}`}>Episode {number}</Link>
            </th>
            <td className="right">{formatNumber(value)}</td>
            <td className="right">{formatNumber(length)}</td>
          </tr>
        ))}
      </DataTable>
    </Dialog>
  );
}

export function conditionsOf({ episodes, deterministic, env_kwargs, purpose }: Evaluation): string {
  const changes = Object.entries(env_kwargs).map(([name, value]) => `${name}=${formatSetting(value)}`);
  const why = purpose === "best_rescore" ? ["on unseen seeds"] : [];
  return [plural(episodes, "episode"), deterministic ? "deterministic" : "sampled", ...changes, ...why].join(
    ", ",
  );
}

function OtherCode({ evaluation: { code, under } }: { evaluation: Evaluation }) {
  if (!code && !under) return null;
  const version = code && `code ${short(code.digest)}`;
  return (
    <p className="small wrap">
      {under ? (
        <Link to={`/experiments/${under}?tab=code`}>
          For a comparison, under {version ?? "one environment"}
        </Link>
      ) : (
        `Under ${version}, which was current when asked`
      )}
      . It is no part of the run’s score.
    </p>
  );
}

function EvaluationRow({ evaluation, onOpen }: { evaluation: Evaluation; onOpen: () => void }) {
  const { id, checkpoint, checkpoint_step, status, waiting, error, mean, ci, success_rate } = evaluation;
  const cancel = useMutation({
    mutationFn: () =>
      unwrap(
        api.POST("/api/v1/evaluations/{evaluation_id}/cancel", { params: { path: { evaluation_id: id } } }),
      ),
  });
  return (
    <tr>
      <th scope="row">
        {describeModel(checkpoint, checkpoint_step)}
        <p className="muted small wrap">{conditionsOf(evaluation)}</p>
        <OtherCode evaluation={evaluation} />
        {evaluation.returns && <RankLinks of={`/evaluations/${id}`} />}
        {waiting && <p className="muted small wrap">{waiting}</p>}
        {error && <p className="field-error">{error}</p>}
      </th>
      <td className="right number">
        {status === "finished" ? formatNumber(mean) : <StatusBadge status={status} />}
        <p className="muted small">{formatInterval(ci?.[0], ci?.[1])}</p>
        {success_rate !== null && <p className="muted small">{formatShare(success_rate)} success</p>}
        {Object.entries(evaluation.metrics).map(([key, value]) => (
          <p key={key} className="muted small wrap">
            {key} {formatNumber(value)}
            {evaluation.metric_gaps[key] && `, without ${plural(evaluation.metric_gaps[key], "episode")}`}
          </p>
        ))}
      </td>
      <td className="optional right muted">
        <Ago time={evaluation.created_at} />
      </td>
      <td className="right">
        {isActive(evaluation) && (
          <IconButton writes label="Cancel the evaluation" icon={Ban} onClick={() => cancel.mutate()} />
        )}
        {evaluation.returns && <IconButton label="Show each episode" icon={List} onClick={onOpen} />}
      </td>
    </tr>
  );
}

export function Evaluations({ run }: { run: Run }) {
  const [asking, setAsking] = useState(false);
  const [opened, setOpened] = useState<Evaluation | null>(null);
  const query = useQuery({
    queryKey: ["jobs", "evaluate", run.id],
    queryFn: () => unwrap(api.GET("/api/v1/runs/{run_id}/evaluations", onRun(run.id))),
  });
  const { items = [], total = 0 } = query.data ?? {};
  const hint = total > items.length && `The newest ${items.length} of ${formatCount(total)}`;
  const own = useQuery(experimentQuery(run.experiment_id)).data?.code;
  const ask = (
    <>
      {own && <EvaluateCurrentButton runId={run.id} />}
      <Button writes icon={Plus} onClick={() => setAsking(true)}>
        Evaluate a checkpoint
      </Button>
    </>
  );
  return (
    <Card title="Evaluations" hint={hint} actions={ask} flush>
      <Loaded query={query}>
        {({ items: evaluations }) =>
          evaluations.length === 0 ? (
            <Empty icon={Gauge} title="No evaluation has been asked for">
              Score any checkpoint on more episodes, with sampled actions, or in a changed environment.
            </Empty>
          ) : (
            <DataTable
              label="Evaluations"
              columns={{ Checkpoint: "", "Mean, 95% CI": "right", "Asked for": "optional right" }}
              withActions
            >
              {evaluations.map((evaluation) => (
                <EvaluationRow
                  key={evaluation.id}
                  evaluation={evaluation}
                  onOpen={() => setOpened(evaluation)}
                />
              ))}
            </DataTable>
          )
        }
      </Loaded>
      {asking && <EvaluateDialog runId={run.id} onClose={() => setAsking(false)} />}
      {opened && <Episodes evaluation={opened} onClose={() => setOpened(null)} />}
    </Card>
  );
}
