import { useMutation, useQuery } from "@tanstack/react-query";
import { Clapperboard } from "lucide-react";
import { useState } from "react";
import { type Experiment, environmentsQuery, isActive, type Run } from "@/api/experiments";
import { useMayWrite } from "@/api/session";
import { Button } from "@/ui/Button";
import { Card } from "@/ui/Card";
import { Segmented } from "@/ui/Field";
import { Player } from "./Player";
import { FORMATS, orderRollout, type Rollout, rolloutsQuery } from "./queries";

interface VideoCardProps {
  title: string;
  experiment: Experiment;
  run: Run;
}

/** One video of a run, shown without a click where the experiment has made it, and as a GIF with one. */
export function VideoCard({ title, experiment, run }: VideoCardProps) {
  const mayWrite = useMayWrite();
  const [chosen, setFormat] = useState<Rollout["format"]>();
  const { data: rollouts = [], isPending, error: listError } = useQuery(rolloutsQuery(run.id));
  const order = useMutation({
    mutationFn: (format: Rollout["format"]) => orderRollout(run.id, { format, episodes: 1, overlay: true }),
    meta: { showsError: true },
  });
  const candidates = [
    order.data ?? [],
    rollouts.filter(({ checkpoint, options }) => checkpoint === "final" && options.width === null),
    // One who cannot ask for that video sees any other of the agent.
    mayWrite ? [] : rollouts.filter(({ url, checkpoint }) => url && checkpoint !== "random"),
  ].flat();
  const find = (wanted: string) =>
    candidates.find((rollout) => rollout.run_id === run.id && rollout.format === wanted);
  const offered = FORMATS.filter(([each]) => mayWrite || find(each));
  const format = chosen ?? offered[0]?.[0] ?? "mp4";
  const shown = find(format);
  const waiting = isActive(run) || (isActive(experiment) && Boolean(experiment.spec?.video));

  const error = order.error ?? listError;
  const environments = useQuery({ ...environmentsQuery, enabled: !isPending && !shown }).data;

  if (!shown && environments?.some(({ id, renders }) => id === experiment.env_id && !renders)) {
    return (
      <Card title={title}>
        <p className="muted wrap">
          {experiment.env_id} cannot render. For videos, an environment lists <code>rgb_array</code> among its
          render modes.
        </p>
      </Card>
    );
  }

  if (experiment.script) {
    const lack = isActive(run)
      ? "The agent plays here when training ends, if the script returns a predict."
      : "This run has no video. A script is filmed as it ends, if it returns a predict.";
    return (
      <Card title={title}>
        {shown ? <Player rollout={shown} /> : !isPending && <p className="muted wrap">{lack}</p>}
      </Card>
    );
  }

  const formats = (
    <Segmented
      label="Format"
      value={format}
      options={offered}
      onChange={(wanted) => {
        setFormat(wanted);
        if (!find(wanted)) order.mutate(wanted);
      }}
    />
  );
  return (
    <Card title={title} actions={offered.length > 1 && (shown || !waiting) ? formats : undefined}>
      {shown ? (
        <Player rollout={shown} />
      ) : isPending ? (
        <div className="player-screen player-blank" />
      ) : (
        <div className="player-screen player-blank">
          <Clapperboard />
          <p role={error ? "alert" : undefined}>
            {error?.message ?? (waiting ? "The agent plays here when training ends." : "No video yet.")}
          </p>
          {!waiting && (
            <Button writes busy={order.isPending} onClick={() => order.mutate(format)}>
              Watch it play
            </Button>
          )}
        </div>
      )}
    </Card>
  );
}
