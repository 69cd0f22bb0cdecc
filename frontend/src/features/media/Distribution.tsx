import { useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import type { Run } from "@/api/experiments";
import { Plot } from "@/charts/Plot";
import { colorOf, INKS } from "@/charts/palette";
import { formatCount, formatNumber, plural } from "@/lib/format";
import { useTheme } from "@/lib/theme";
import { Loaded } from "@/ui/States";
import { countInBins, distributionFigure, type Histogram, histogramFigure } from "./histogram";
import { distributionQuery, histogramQuery } from "./queries";

interface OverTimeProps {
  run: Run;
  tag: string;
  ids: readonly string[];
  step: number;
}

export function OverTime({ run, tag, ids, step }: OverTimeProps) {
  const query = useQuery(distributionQuery(run.id, tag, ids));
  const theme = useTheme();
  const color = colorOf(run.experiment_id, theme);
  const figure = useMemo(
    () => query.data && distributionFigure(query.data, step, color, INKS[theme]),
    [query.data, step, color, theme],
  );
  return (
    <Loaded query={query} height={190}>
      {({ step: drawn, count }) => (
        <figure aria-label="Distribution over time">
          {figure && <Plot figure={figure} height={170} />}
          <figcaption className="muted small">
            By step: the median, the middle 50% and 90%, and the whole range.
            {drawn.length < count &&
              ` ${formatCount(drawn.length)} of ${formatCount(count)} steps are drawn.`}
          </figcaption>
        </figure>
      )}
    </Loaded>
  );
}

function describe(histogram: Histogram): string {
  const { edges, total, sum } = histogram;
  const inBins = countInBins(histogram);
  const others = Math.round(total - inBins);
  const facts = [
    inBins > 0 &&
      `${plural(inBins, "value")} from ${formatNumber(edges[0])} to ${formatNumber(edges.at(-1))}` +
        (sum !== null && others === 0 ? `, with a mean of ${formatNumber(sum / total)}.` : "."),
    others > 0 && `Not drawn: ${plural(others, "value")} of NaN, of infinity, or outside the bins.`,
  ];
  return facts.filter(Boolean).join(" ") || "It has no values.";
}

export function AtStep({ run, id }: { run: Run; id: string }) {
  const query = useQuery(histogramQuery(run.id, id));
  const theme = useTheme();
  const color = colorOf(run.experiment_id, theme);
  const figure = useMemo(
    () => query.data && histogramFigure(query.data, color, INKS[theme]),
    [query.data, color, theme],
  );
  return (
    <Loaded query={query} height={140}>
      {(histogram) => (
        <figure aria-label="Histogram" aria-busy={query.isPlaceholderData}>
          {figure && <Plot figure={figure} height={120} />}
          <figcaption className="muted small">{describe(histogram)}</figcaption>
        </figure>
      )}
    </Loaded>
  );
}
