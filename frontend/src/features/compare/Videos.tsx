import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { bestRun, experimentQuery } from "@/api/experiments";
import { VideoCard } from "@/features/rollouts/VideoCard";
import { Button } from "@/ui/Button";
import { Loaded } from "@/ui/States";
import type { Side } from "./sides";

const AT_ONCE = 12;

function BestVideo({ side }: { side: Side }) {
  return (
    <Loaded query={useQuery(experimentQuery(side.experiment_id))}>
      {(experiment) => {
        const run = bestRun(experiment);
        return run && experiment.spec && experiment.script !== "command" ? (
          <VideoCard title={side.name} experiment={experiment} run={run} />
        ) : (
          <p className="card card-body muted wrap">“{side.name}” has no model to play.</p>
        );
      }}
    </Loaded>
  );
}

export function Videos({ sides }: { sides: readonly Side[] }) {
  const [limit, setLimit] = useState(AT_ONCE);
  return (
    <>
      <p className="muted">Each experiment’s best run, which is better than its typical one.</p>
      <div className="compare-videos">
        {sides.slice(0, limit).map((side) => (
          <BestVideo key={side.experiment_id} side={side} />
        ))}
      </div>
      {sides.length > limit && <Button onClick={() => setLimit(limit + AT_ONCE)}>Show more videos</Button>}
    </>
  );
}
