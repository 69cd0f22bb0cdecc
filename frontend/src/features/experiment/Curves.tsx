import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { tagsQuery } from "@/api/curves";
import { bestRun, type Experiment, hasModels, isActive, type Run } from "@/api/experiments";
import { ChartToolbar } from "@/charts/ChartToolbar";
import { CurveChart } from "@/charts/CurveChart";
import { TagFilter, TagSections } from "@/charts/TagSections";
import { useChartView } from "@/charts/view";
import { PlayDialog } from "@/features/rollouts/PlayDialog";
import { VideoCard } from "@/features/rollouts/VideoCard";
import { useAddress } from "@/lib/address";
import { Notice } from "@/ui/Notice";
import { Loaded } from "@/ui/States";
import { plannedSteps } from "./Overview";
import { SeedList } from "./SeedList";

const EVALUATION_TAG = "eval/mean_reward";

/** This curve lags behind the agent, which explains a score far above its end. */
const returnHint = (tag: string) =>
  tag === "rollout/ep_rew_mean" ? `${tag}, a running mean of training episodes` : tag;

interface CurvesProps {
  experiment: Experiment;
  /** Draws this run alone. */
  run?: Run;
}

const sourceOf = ({ experiment: { id, name, runs }, run }: CurvesProps) => ({
  id,
  name,
  runId: run?.id,
  seeds: run ? 1 : runs.length,
});

/** The return and the evaluations, with the video and the seeds beside them. */
function Highlights({ experiment, run, tags }: CurvesProps & { tags: readonly string[] }) {
  const { return_tag, reward_threshold, spec } = experiment;
  const [{ x }] = useChartView();
  const [playing, setPlaying] = useState<number | null>(null);
  const player = spec ? (run ?? bestRun(experiment)) : undefined;
  const playable = player && hasModels(experiment) && x === "step";
  const filmed = experiment.script !== "command";
  const active = isActive(run ?? experiment);
  const chart = (tag: string) => ({
    large: true,
    sources: [{ ...sourceOf({ experiment, run }), tag }],
    threshold: reward_threshold,
    plannedSteps: active ? plannedSteps(experiment) : null,
    empty: active ? "Waiting for the first point" : undefined,
  });
  return (
    <div className="highlights">
      <div className="stack">
        {return_tag ? (
          <CurveChart title="Return" hint={returnHint(return_tag)} {...chart(return_tag)} />
        ) : (
          <Notice tone="info">
            No tag is known to hold the return. Choose one under “Edit”, and it is drawn here and can be
            compared.
          </Notice>
        )}
        {tags.includes(EVALUATION_TAG) && return_tag !== EVALUATION_TAG && (
          <CurveChart
            title="Evaluation"
            height={200}
            hint={playable ? `Click a point to play seed ${player.seed} there` : EVALUATION_TAG}
            onPick={playable ? setPlaying : undefined}
            {...chart(EVALUATION_TAG)}
          />
        )}
      </div>
      {player && (filmed || !run) && (
        <div className="stack">
          {filmed && <VideoCard title={run ? "Video" : "Best run"} experiment={experiment} run={player} />}
          {!run && <SeedList experiment={experiment} />}
        </div>
      )}
      {player && playing !== null && (
        <PlayDialog runId={player.id} step={playing} onClose={() => setPlaying(null)} />
      )}
    </div>
  );
}

export function Curves({ experiment, run }: CurvesProps) {
  const [params] = useAddress();
  const tags = useQuery(tagsQuery(experiment.id));
  return (
    <>
      <ChartToolbar aggregated={!run && experiment.runs.length > 1}>
        <TagFilter />
      </ChartToolbar>
      {!params.get("filter") && <Highlights experiment={experiment} run={run} tags={tags.data ?? []} />}
      <Loaded query={tags}>
        {(all) => (
          <TagSections
            tags={all}
            sources={[sourceOf({ experiment, run })]}
            plannedSteps={isActive(run ?? experiment) ? plannedSteps(experiment) : null}
          />
        )}
      </Loaded>
    </>
  );
}
