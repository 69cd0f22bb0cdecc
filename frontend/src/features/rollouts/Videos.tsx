import { useMutation, useQuery } from "@tanstack/react-query";
import { Clapperboard, GalleryHorizontal, Plus } from "lucide-react";
import { useState } from "react";
import { api, unwrap } from "@/api/client";
import { onRun, type Run } from "@/api/experiments";
import { useMayWrite } from "@/api/session";
import { formatCount } from "@/lib/format";
import { Button } from "@/ui/Button";
import { Card } from "@/ui/Card";
import { Empty, Loaded } from "@/ui/States";
import { Player } from "./Player";
import { type Rollout, rolloutsQuery } from "./queries";
import { RenderDialog } from "./RenderDialog";

const STRIP = { width: 320, steps: 2000, episodes: 1, seed: 0, overlay: true };

/** A strip is not stored as such: its videos are those that were asked for with its options. */
const inStrip = ({ options }: Rollout) =>
  Object.entries(STRIP).every(([name, value]) => options[name as keyof typeof STRIP] === value);

function Strip({ run, rollouts }: { run: Run; rollouts: Rollout[] }) {
  const order = useMutation({
    mutationFn: () =>
      unwrap(api.POST("/api/v1/runs/{run_id}/rollouts/strip", { ...onRun(run.id), body: STRIP })),
  });
  // The list is newest first, so a video that was rendered again replaces the one that failed.
  const byStep = new Map(rollouts.toReversed().map((rollout) => [rollout.checkpoint_step ?? 0, rollout]));
  if (!useMayWrite() && byStep.size === 0) return null;
  const button = (
    <Button writes icon={GalleryHorizontal} busy={order.isPending} onClick={() => order.mutate()}>
      {byStep.size > 0 ? "Bring up to date" : "Show how it learned"}
    </Button>
  );
  return (
    <Card
      title="How it learned"
      hint="Checkpoints from first to last, all on the same episode seed."
      actions={button}
      flush={byStep.size === 0}
    >
      {byStep.size > 0 && (
        <div className="strip">
          {[...byStep]
            .sort(([a], [b]) => a - b)
            .map(([step, rollout]) => (
              <Player key={rollout.id} rollout={rollout} caption={`Step ${formatCount(step)}`} />
            ))}
        </div>
      )}
    </Card>
  );
}

/** A run's "how it learned" strip, and its other videos. */
export function Videos({ run }: { run: Run }) {
  const mayWrite = useMayWrite();
  const [rendering, setRendering] = useState(false);
  const query = useQuery(rolloutsQuery(run.id));
  const render = (
    <Button writes icon={Plus} onClick={() => setRendering(true)}>
      Render a video
    </Button>
  );
  return (
    <Loaded query={query}>
      {(rollouts) => {
        const others = rollouts.filter((rollout) => !inStrip(rollout));
        return (
          <>
            <Strip run={run} rollouts={rollouts.filter(inStrip)} />
            <Card title="Videos" actions={render}>
              {others.length === 0 ? (
                <Empty icon={Clapperboard} title="No videos of this run yet">
                  {mayWrite && "Render any checkpoint, or a random agent, as an MP4 or a GIF."}
                </Empty>
              ) : (
                <div className="gallery">
                  {others.map((rollout) => (
                    <Player key={rollout.id} rollout={rollout} deletable />
                  ))}
                </div>
              )}
            </Card>
            {rendering && <RenderDialog runId={run.id} onClose={() => setRendering(false)} />}
          </>
        );
      }}
    </Loaded>
  );
}
