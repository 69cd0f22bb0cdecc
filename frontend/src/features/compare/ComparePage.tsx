import { useQueries, useQuery } from "@tanstack/react-query";
import { Scale } from "lucide-react";
import { useEffect, useMemo } from "react";
import { ApiError } from "@/api/client";
import { allTags, tagsQuery } from "@/api/curves";
import { loadPlotly } from "@/charts/Plot";
import { NO_SETTINGS } from "@/features/ablations/queries";
import { oneOf, useAddress } from "@/lib/address";
import { useTheme } from "@/lib/theme";
import { Button } from "@/ui/Button";
import { Select } from "@/ui/Field";
import { Page } from "@/ui/Page";
import { Empty, Loaded } from "@/ui/States";
import { ChooseButton, ChosenChips, ExperimentChoices } from "./Chooser";
import { CodeConflict } from "./CodeConflict";
import { ExportMenu } from "./ExportMenu";
import { type ComparisonRequest, comparisonQuery } from "./queries";
import { Results } from "./Results";
import { LEVELS, requestIn } from "./request";
import { panelsOf, sidesById } from "./sides";
import { Verdict } from "./Verdict";
import "./compare.css";

const OWN_TAGS = "\0"; // no tag has this name
const METRIC = "\0metric "; // nor begins so

interface QuestionProps {
  request: ComparisonRequest;
  tags: readonly string[];
  metrics: readonly string[];
}

function Question({ request, tags, metrics }: QuestionProps) {
  const [params, update] = useAddress();
  const choices = [...new Set([...tags, ...(request.tag ? [request.tag] : [])])];
  const keys = [...new Set([...metrics, ...(request.metric ? [request.metric] : [])])];
  function choose(choice: string) {
    const metric = choice.startsWith(METRIC) ? choice.slice(METRIC.length) : null;
    const under = metric || !choice ? params.get("under") : null;
    update({ metric, under, score: metric ? null : choice, tags: null, better: null, reference: null });
  }
  return (
    <div className="compare-question row">
      <Select
        aria-label="Score"
        value={request.metric ? METRIC + request.metric : (request.tag ?? (request.own_tags ? OWN_TAGS : ""))}
        options={[
          ["", "Final score"],
          ...keys.map((key) => [METRIC + key, `Final ${key}`] as const),
          ...(request.own_tags ? [[OWN_TAGS, "Each one’s own return tag"] as const] : []),
          ...choices.map((tag) => [tag, `Last tenth of ${tag}`] as const),
        ]}
        onChange={choose}
      />
      {(request.tag || request.metric || !request.higher_is_better) && (
        <Select
          aria-label="Direction"
          value={request.higher_is_better ? "" : "lower"}
          options={[
            ["", "Higher is better"],
            ["lower", "Lower is better"],
          ]}
          onChange={(better) => update({ better, reference: null })}
        />
      )}
      <Select
        aria-label="Level of the test"
        value={oneOf(params.get("level"), LEVELS)}
        options={LEVELS.toSorted().map((level) => [level, `Level ${level}`] as const)}
        onChange={(level) => update({ level })}
      />
    </div>
  );
}

export function ComparePage() {
  const [params, update] = useAddress();
  const theme = useTheme();
  const request = requestIn(params);
  const enough = request.experiments.length >= 2;
  const query = useQuery({ ...comparisonQuery(request), enabled: enough });
  // After a refusal, such as for a deleted experiment, the verdict that was shown no longer stands.
  const refused = query.error instanceof ApiError && query.error.status !== 0;
  const comparison = enough && !refused ? query.data : undefined;
  const panels = useMemo(() => (comparison ? panelsOf(comparison, theme) : []), [comparison, theme]);
  const tags = useQueries({ queries: request.experiments.map(tagsQuery), combine: allTags });
  useEffect(() => void loadPlotly(), []);

  const choosing = {
    chosen: request.experiments,
    onChange: (chosen: string[]) =>
      update({ experiments: chosen.join(","), under: null, reference: null, ...NO_SETTINGS }),
  };
  const actions = enough && (
    <>
      <Question request={request} tags={tags} metrics={comparison?.metrics ?? []} />
      <ChooseButton {...choosing} />
      {comparison && <ExportMenu request={request} across={comparison.across !== null} />}
    </>
  );
  return (
    <Page title="Compare" actions={actions}>
      {request.experiments.length > 0 && !(enough && query.isPending) && (
        <ChosenChips {...choosing} sides={sidesById(panels)} />
      )}
      {enough ? (
        <Loaded query={{ ...query, data: comparison }} height={420}>
          {(loaded) => (
            <>
              <Verdict comparison={loaded} request={request} />
              <CodeConflict comparison={loaded} request={request} />
              <Results comparison={loaded} request={request} panels={panels} tags={tags} />
            </>
          )}
        </Loaded>
      ) : (
        <div className="card compare-start">
          <Empty icon={Scale} title="Which is better?">
            Choose two or more experiments. You get a verdict, and how far it can be trusted.
          </Empty>
          <ExperimentChoices {...choosing} />
        </div>
      )}
      {refused && params.has("reference") && (
        <Button onClick={() => update({ reference: null })}>Normalise by the worst and the best run</Button>
      )}
    </Page>
  );
}
