import { Gauge, RefreshCw } from "lucide-react";
import { Button } from "@/ui/Button";
import { useEvaluateUnderCurrentCode, useRunAgain } from "./queries";

export function RunAgainButton({ experimentId }: { experimentId: string }) {
  const again = useRunAgain(experimentId);
  return (
    <Button writes icon={RefreshCw} busy={again.isPending} onClick={() => again.mutate()}>
      Run again with the current code
    </Button>
  );
}

export function EvaluateCurrentButton({ runId, onQueued }: { runId: string; onQueued?: () => void }) {
  const evaluate = useEvaluateUnderCurrentCode(runId);
  return (
    <Button
      writes
      icon={Gauge}
      busy={evaluate.isPending}
      onClick={() => evaluate.mutate(undefined, { onSuccess: onQueued })}
    >
      Evaluate under the current code
    </Button>
  );
}
