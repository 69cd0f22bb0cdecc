import { queryClient } from "@/api/client";
import { curveQueries } from "@/charts/CurveChart";
import { loadPlotly } from "@/charts/Plot";
import { readView } from "@/charts/view";
import { comparisonQuery } from "./queries";
import { requestIn } from "./request";
import { learningCurvesOf, panelsOf } from "./sides";

/** Asks for the comparison, and for its first chart's curves the moment it is known which they are. */
export async function preload(search: URLSearchParams): Promise<void> {
  loadPlotly();
  const request = requestIn(search);
  if (request.experiments.length < 2) return;
  // The page shows any failure, as it reads the same query.
  const comparison = await queryClient.fetchQuery(comparisonQuery(request)).catch(() => null);
  if (!comparison || comparison.across || search.has("tab")) return;
  const sides = panelsOf(comparison, "light")[0]?.sides ?? [];
  for (const query of curveQueries(learningCurvesOf(sides), readView(search), true))
    void queryClient.prefetchQuery(query);
}
