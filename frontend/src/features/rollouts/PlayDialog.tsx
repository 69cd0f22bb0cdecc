import { useQuery } from "@tanstack/react-query";
import { queryClient } from "@/api/client";
import { checkpointsQuery } from "@/api/experiments";
import { nearestIndex } from "@/charts/line";
import { formatCount } from "@/lib/format";
import { Dialog } from "@/ui/Dialog";
import { Loaded } from "@/ui/States";
import { Player } from "./Player";
import { orderRollout, type RolloutRequest } from "./queries";

const ONE_EPISODE = { episodes: 1, steps: 3000, overlay: true } satisfies RolloutRequest;

interface PlayDialogProps {
  runId: string;
  /** Plays the kept checkpoint nearest to this step. */
  step: number;
  onClose: () => void;
}

async function orderNear(runId: string, step: number) {
  const steps = (await queryClient.fetchQuery(checkpointsQuery(runId))).map((checkpoint) => checkpoint.step);
  return orderRollout(runId, { ...ONE_EPISODE, checkpoint: steps[nearestIndex(steps, step)] });
}

export function PlayDialog({ runId, step, onClose }: PlayDialogProps) {
  const order = useQuery({
    queryKey: ["play", runId, step],
    queryFn: () => orderNear(runId, step),
    staleTime: "static",
    gcTime: 0,
  });
  const exact = order.data?.checkpoint_step === step;
  return (
    <Dialog
      wide
      title={exact ? "Play a checkpoint" : `The checkpoint nearest to step ${formatCount(step)}`}
      onClose={onClose}
    >
      <Loaded query={order} height={440}>
        {(rollout) => <Player rollout={rollout} />}
      </Loaded>
    </Dialog>
  );
}
