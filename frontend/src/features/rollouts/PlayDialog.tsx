import { useQuery } from "@tanstack/react-query";
import { Clapperboard } from "lucide-react";
import { queryClient } from "@/api/client";
import { checkpointsQuery } from "@/api/experiments";
import { useMayWrite } from "@/api/session";
import { nearestIndex } from "@/charts/line";
import { formatCount } from "@/lib/format";
import { Dialog } from "@/ui/Dialog";
import { Empty, Loaded } from "@/ui/States";
import { Player } from "./Player";
import { orderRollout, type Rollout, type RolloutRequest, rolloutsQuery } from "./queries";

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

/** For one who cannot ask for a video: the nearest that has been made, at full size if there is a choice. */
async function findNear(runId: string, step: number) {
  const made = (await queryClient.fetchQuery(rolloutsQuery(runId))).filter(
    ({ url, checkpoint_step }) => url && checkpoint_step !== null,
  );
  const gap = ({ checkpoint_step }: Rollout) => Math.abs(Number(checkpoint_step) - step);
  const isSmall = ({ options }: Rollout) => Number(options.width !== null);
  return made.toSorted((a, b) => gap(a) - gap(b) || isSmall(a) - isSmall(b))[0] ?? null;
}

export function PlayDialog({ runId, step, onClose }: PlayDialogProps) {
  const mayWrite = useMayWrite();
  const order = useQuery({
    queryKey: ["play", runId, step],
    queryFn: () => (mayWrite ? orderNear(runId, step) : findNear(runId, step)),
    staleTime: "static",
    gcTime: 0,
  });
  const exact = order.data?.checkpoint_step === step;
  return (
    <Dialog
      wide
      title={
        exact
          ? "Play a checkpoint"
          : `The ${mayWrite ? "checkpoint" : "video"} nearest to step ${formatCount(step)}`
      }
      onClose={onClose}
    >
      <Loaded query={order} height={440}>
        {(rollout) =>
          rollout ? (
            <Player rollout={rollout} />
          ) : (
            <Empty icon={Clapperboard} title="This run has no video">
              A read-only token plays videos, and cannot ask for new ones.
            </Empty>
          )
        }
      </Loaded>
    </Dialog>
  );
}
