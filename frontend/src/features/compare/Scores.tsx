import { formatCompact, formatNumber, MISSING, plural } from "@/lib/format";
import { Card } from "@/ui/Card";
import { Table } from "@/ui/Data";
import { EstimateCell, IntervalPlot, SideName } from "./Cells";
import { type Panel, type Side, UNKNOWN } from "./sides";

function StepsCell({ side: { steps_to_threshold: steps, n } }: { side: Side }) {
  return (
    <td className="right number optional">
      {steps?.median == null ? MISSING : formatCompact(steps.median)}
      {steps && (
        <div className="muted small">
          The {steps.curve} reaches {formatNumber(steps.threshold)} in {steps.reached} of {plural(n, "seed")}
        </div>
      )}
    </td>
  );
}

export function Scores({ panels, note }: { panels: readonly Panel[]; note: string }) {
  const withSteps = panels.some(({ sides }) => sides.some((side) => side.steps_to_threshold));
  return (
    <Card title="Scores" hint="With 95% intervals. A dot is a seed." flush>
      <Table label="Scores">
        <thead>
          <tr>
            <th>Experiment</th>
            <th className="right">Seeds</th>
            <th className="right">Mean</th>
            <th className="interval-plot">
              <span className="visually-hidden">The mean and the seeds, drawn</span>
            </th>
            <th className="right">
              <abbr title="Interquartile mean: the mean of the middle half of the seeds. Its interval needs five">
                IQM
              </abbr>
            </th>
            {withSteps && <th className="right optional">Median steps to threshold</th>}
          </tr>
        </thead>
        {panels.map(({ environment, sides }) => {
          const domain = sides.flatMap((side) => [...(side.ci ?? []), ...side.scores.map((s) => s.score)]);
          return (
            <tbody key={environment}>
              {panels.length > 1 && (
                <tr className="compare-heading">
                  <th colSpan={6} scope="rowgroup">
                    {environment ?? UNKNOWN}
                  </th>
                </tr>
              )}
              {sides.map((side) => (
                <tr key={side.experiment_id}>
                  <th scope="row">
                    <SideName side={side} />
                  </th>
                  <td className="right number">
                    {side.n}
                    {side.seeds > side.n && <span className="muted"> of {side.seeds}</span>}
                  </td>
                  <EstimateCell value={side.mean} ci={side.ci} />
                  <IntervalPlot
                    domain={domain}
                    value={side.mean}
                    ci={side.ci}
                    dots={side.scores.map(({ seed, score }) => ({
                      label: `Seed ${seed}: ${formatNumber(score)}`,
                      value: score,
                    }))}
                    color={side.pen.color}
                  />
                  <EstimateCell value={side.iqm} ci={side.iqm_ci} />
                  {withSteps && <StepsCell side={side} />}
                </tr>
              ))}
            </tbody>
          );
        })}
      </Table>
      {note && <p className="compare-note muted small">{note}</p>}
    </Card>
  );
}
