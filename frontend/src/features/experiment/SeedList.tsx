import { Link } from "react-router";
import { type Experiment, isActive, scoreOf } from "@/api/experiments";
import { formatNumber, formatPercent } from "@/lib/format";
import { Card } from "@/ui/Card";
import { Progress, StatusBadge } from "@/ui/Status";

/** The seeds at a glance, beside the curves. */
export function SeedList({ experiment }: { experiment: Experiment }) {
  return (
    <Card title="Seeds" flush>
      <ul className="seed-list">
        {experiment.runs.map((run) => (
          <li key={run.id}>
            <Link to={`/runs/${run.id}`} className="number">
              <strong>Seed {run.seed}</strong>
              <StatusBadge status={run.status} />
              {isActive(run) && experiment.source === "trained" ? (
                <>
                  <Progress share={run.progress} label={`Progress of seed ${run.seed}`} />
                  <span className="seed-figure muted">{formatPercent(run.progress)}</span>
                </>
              ) : (
                scoreOf(run) !== undefined && (
                  <span className="push">
                    {formatNumber(scoreOf(run))}{" "}
                    {run.score && <span className="muted small">± {formatNumber(run.score.std)}</span>}
                  </span>
                )
              )}
            </Link>
          </li>
        ))}
      </ul>
    </Card>
  );
}
