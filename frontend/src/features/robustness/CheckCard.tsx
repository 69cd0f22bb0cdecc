import { useMutation } from "@tanstack/react-query";
import { Ban, RotateCw, Trash2 } from "lucide-react";
import { useMemo, useState } from "react";
import { Link } from "react-router";
import { api, unwrap } from "@/api/client";
import { isActive } from "@/api/experiments";
import { Key } from "@/charts/Legend";
import { Plot } from "@/charts/Plot";
import { penAt } from "@/charts/palette";
import { SaveMenu } from "@/features/ablations/SaveMenu";
import { EstimateCell } from "@/features/compare/Cells";
import { formatNumber, MISSING, plural } from "@/lib/format";
import { useTheme } from "@/lib/theme";
import { Button, IconButton } from "@/ui/Button";
import { Card } from "@/ui/Card";
import { Ago, Table } from "@/ui/Data";
import { FormDialog } from "@/ui/Dialog";
import { Select } from "@/ui/Field";
import { Warnings } from "@/ui/Notice";
import { Progress, StatusBadge } from "@/ui/Status";
import { checkFigure } from "./figure";
import { CHECKS, type Check, overSeeds, pathOf, scoreOf } from "./queries";

interface Shown {
  check: Check;
  /** Empty for the return. */
  metric: string;
}

function CheckPlot({ check, metric }: Shown) {
  const theme = useTheme();
  const figure = useMemo(() => checkFigure(check, metric, theme), [check, metric, theme]);
  const { points, seeds, trained_with, x } = check;
  const counts = points.map((point) => overSeeds(point, metric).n);
  const pen = penAt(0, theme);
  if (!counts.some(Boolean)) return <p className="muted">No evaluation has given a score.</p>;
  return (
    <figure>
      <Plot figure={figure} height={300} />
      <ul className="chart-legend">
        <Key pen={pen}>{seeds > 1 ? "Mean, with its 95% interval" : "One seed"}</Key>
        {seeds > 1 && (
          <Key pen={pen} width={1} opacity={0.5}>
            Each seed
          </Key>
        )}
        {trained_with !== null && (
          <Key pen={{ color: "currentColor", dash: "dot" }} width={x.labels.includes(trained_with) ? 1 : 0}>
            {`Trained with ${trained_with}`}
          </Key>
        )}
        {counts.some((n) => n > 0 && n < seeds) && <li>○ Some seeds have no score</li>}
      </ul>
    </figure>
  );
}

function Numbers({ check: { argument, points, seeds, x }, metric }: Shown) {
  return (
    <Table label={`Scores by ${argument}`}>
      <thead>
        <tr>
          <th className="mono">{argument}</th>
          <th className="right">Mean, 95% CI</th>
          <th>Each seed</th>
        </tr>
      </thead>
      <tbody>
        {points.map((point, index) => {
          const { mean, ci, n, gaps } = overSeeds(point, metric);
          const notes = [
            n > 0 && n < seeds && `${n} of ${plural(seeds, "seed")}`,
            gaps > 0 && `without ${plural(gaps, "episode")} that gave no number`,
          ];
          return (
            <tr key={x.labels[index]}>
              <th scope="row" className="mono">
                {x.labels[index]}
              </th>
              <EstimateCell value={mean} ci={ci} />
              <td>
                <div className="robustness-seeds number">
                  {point.evaluations.map((each) => {
                    const title = `Seed ${each.seed}`;
                    return each.status === "finished" ? (
                      <Link
                        key={each.id}
                        title={`${title}: open its worst episode`}
                        to={`/evaluations/${each.id}/episodes/worst`}
                      >
                        {formatNumber(scoreOf(each, metric))}
                      </Link>
                    ) : (
                      <span key={each.id} title={`${title}: ${each.status}`} className="muted">
                        {each.status === "failed" ? "failed" : MISSING}
                      </span>
                    );
                  })}
                </div>
                <p className="muted small">{notes.filter(Boolean).join(", ")}</p>
              </td>
            </tr>
          );
        })}
      </tbody>
    </Table>
  );
}

export function CheckCard({ check }: { check: Check }) {
  const { argument, metrics, status, progress, waiting, error, warnings, conditions } = check;
  const [metric, setMetric] = useState("");
  const [deleting, setDeleting] = useState(false);
  const path = pathOf(check);
  const steer = useMutation({
    mutationFn: (action: "cancel" | "retry") =>
      unwrap(api.POST(`${CHECKS}/{check_id}/${action}`, { params: { path } })),
  });
  const asked = <Format,>(format: Format) => ({ path, query: { format, metric: metric || undefined } });
  const actions = (
    <>
      {status !== "finished" && <StatusBadge status={status} />}
      {(status === "failed" || status === "cancelled") && (
        <Button writes icon={RotateCw} busy={steer.isPending} onClick={() => steer.mutate("retry")}>
          Retry
        </Button>
      )}
      {metrics.length > 0 && (
        <Select
          aria-label="Score"
          value={metric}
          options={[["", "Return"], ...metrics.map((key) => [key, key] as const)]}
          onChange={setMetric}
        />
      )}
      <SaveMenu
        name="robustness"
        table={(format) =>
          unwrap(api.GET(`${CHECKS}/{check_id}/table`, { params: asked(format), parseAs: "text" }))
        }
        figure={(format) =>
          unwrap(api.GET(`${CHECKS}/{check_id}/figure`, { params: asked(format), parseAs: "blob" }))
        }
      />
      {isActive(check) && (
        <IconButton writes label="Cancel the check" icon={Ban} onClick={() => steer.mutate("cancel")} />
      )}
      <IconButton writes label="Delete the check" icon={Trash2} onClick={() => setDeleting(true)} />
    </>
  );
  return (
    <Card
      title={`${metric || "Return"}, by ${argument}`}
      hint={<Ago time={check.created_at} />}
      actions={actions}
    >
      {isActive(check) && <Progress share={progress} label="Evaluations that have ended" />}
      {waiting && <p className="muted">{waiting}</p>}
      <Warnings tone="bad" messages={error?.split("\n") ?? []} />
      <Warnings messages={warnings} />
      <div className="robustness columns">
        <CheckPlot check={check} metric={metric} />
        <Numbers check={check} metric={metric} />
      </div>
      <p className="muted small">
        {conditions} This is no part of any run’s score. Each seed’s score leads to its worst episode.
      </p>
      {deleting && (
        <FormDialog
          title={`Delete the check of ${argument}`}
          submitLabel="Delete"
          send={() => unwrap(api.DELETE(`${CHECKS}/{check_id}`, { params: { path } }))}
          onClose={() => setDeleting(false)}
        >
          <p>Its evaluations are removed for good. The models stay, so you can ask for it again.</p>
        </FormDialog>
      )}
    </Card>
  );
}
