import type { Run } from "@/api/experiments";
import { Checkpoints } from "./Checkpoints";
import { Evaluations } from "./Evaluations";

export function Models({ run }: { run: Run }) {
  return (
    <div className="columns wide">
      <Checkpoints run={run} />
      <Evaluations run={run} />
    </div>
  );
}
