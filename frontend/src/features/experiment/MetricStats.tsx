import { useState } from "react";
import type { Run } from "@/api/experiments";
import { formatNumber, plural } from "@/lib/format";
import { Button } from "@/ui/Button";
import { Stat, Stats } from "@/ui/Data";

const FIRST_METRICS = 4;

/** The closing evaluations' values of `info`, each a mean over the runs that have it. */
export function MetricStats({ runs }: { runs: readonly Run[] }) {
  const [whole, setWhole] = useState(false);
  const scores = runs.flatMap(({ score }) => score ?? []);
  const keys = [...new Set(scores.flatMap(({ metrics }) => Object.keys(metrics)))];
  if (keys.length === 0) return null;
  const stat = (key: string) => {
    const having = scores.filter(({ metrics }) => Object.hasOwn(metrics, key));
    const mean = having.reduce((sum, { metrics }) => sum + Number(metrics[key]) / having.length, 0);
    const patchy = having.length < scores.length || having.some((s) => Object.hasOwn(s.metric_gaps, key));
    const basis = runs.length > 1 ? `Mean of ${plural(having.length, "seed")}` : "In the closing evaluation";
    return (
      <Stat
        key={key}
        label={key}
        value={formatNumber(mean)}
        detail={patchy ? "Not in every episode" : basis}
      />
    );
  };
  return (
    <section className="stack tight" aria-label="Metrics">
      <Stats>{keys.slice(0, whole ? undefined : FIRST_METRICS).map(stat)}</Stats>
      {!whole && keys.length > FIRST_METRICS && (
        <div>
          <Button onClick={() => setWhole(true)}>Show all {keys.length} metrics</Button>
        </div>
      )}
    </section>
  );
}
