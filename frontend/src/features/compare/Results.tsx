import { ChartToolbar } from "@/charts/ChartToolbar";
import { CurveChart } from "@/charts/CurveChart";
import { TagFilter, TagSections } from "@/charts/TagSections";
import { AblationCard } from "@/features/ablations/AblationCard";
import { useAddress } from "@/lib/address";
import { Select } from "@/ui/Field";
import { Tabs } from "@/ui/Tabs";
import { AcrossEnvironments } from "./AcrossEnvironments";
import { Differences } from "./Differences";
import { Pairs } from "./Pairs";
import type { Comparison, ComparisonRequest } from "./queries";
import { Scores } from "./Scores";
import { learningCurvesOf, type Panel, sidesById, sourceOf, UNKNOWN } from "./sides";
import { Videos } from "./Videos";

interface ResultsProps {
  comparison: Comparison;
  request: ComparisonRequest;
  panels: readonly Panel[];
  tags: readonly string[];
}

function LearningCurves({ environment, sides }: Panel) {
  const sources = learningCurvesOf(sides);
  return (
    <CurveChart
      large
      title={environment ?? "Learning curves"}
      hint={[...new Set(sources.map(({ tag }) => tag))].join(", ")}
      sources={sources}
      threshold={sides.find((side) => side.steps_to_threshold)?.steps_to_threshold?.threshold}
    />
  );
}

/** One environment at a time, as only there do scales and colours agree. */
function AllTags({ panels, tags }: Pick<ResultsProps, "panels" | "tags">) {
  const [params, update] = useAddress();
  const shown =
    panels.find(({ environment }) => (environment ?? UNKNOWN) === params.get("environment")) ?? panels[0];
  return (
    <>
      <ChartToolbar>
        {panels.length > 1 && (
          <Select
            aria-label="Environment"
            value={shown?.environment ?? UNKNOWN}
            options={panels.map(
              ({ environment }) => [environment ?? UNKNOWN, environment ?? UNKNOWN] as const,
            )}
            onChange={(environment) => update({ environment })}
          />
        )}
        <TagFilter />
      </ChartToolbar>
      <TagSections tags={tags} sources={shown?.sides.map(sourceOf) ?? []} />
    </>
  );
}

export function Results({ comparison, request, panels, tags }: ResultsProps) {
  const { experiments, tag, metric, under, ignore_code, own_tags } = request;
  const byId = sidesById(panels);
  const sides = [...byId.values()];
  // Under one environment, the returns of training are still each experiment's own.
  const hasCurves = !comparison.under || comparison.metric;
  const overview = (
    <>
      {comparison.across && <AcrossEnvironments across={comparison.across} request={request} />}
      {hasCurves && (
        <>
          <ChartToolbar />
          <div className="columns">
            {panels.map((panel) => (
              <LearningCurves key={panel.environment} {...panel} />
            ))}
          </div>
          {comparison.curves_note && <p className="muted small">{comparison.curves_note}</p>}
        </>
      )}
      {comparison.differences.length > 0 && (
        <AblationCard
          subject={{ experiments, tag, metric, under, ignore_code, own_tags }}
          said={comparison.warnings.map(({ message }) => message)}
        />
      )}
      <Scores panels={panels} note={comparison.threshold_note} />
      <Pairs comparison={comparison} sides={byId} />
      <Differences comparison={comparison} sides={sides} />
    </>
  );
  return (
    <Tabs
      label="Views of the comparison"
      tabs={[
        { key: "results", label: "Results", content: overview },
        { key: "tags", label: "All tags", content: <AllTags panels={panels} tags={tags} /> },
        { key: "videos", label: "Videos", content: <Videos sides={sides} /> },
      ]}
    />
  );
}
