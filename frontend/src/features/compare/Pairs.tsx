import { useState } from "react";
import { formatShare, MISSING } from "@/lib/format";
import { Button } from "@/ui/Button";
import { Card } from "@/ui/Card";
import { Table } from "@/ui/Data";
import { EstimateCell, formatP, SideName } from "./Cells";
import type { Comparison } from "./queries";
import type { Side } from "./sides";

const FIRST_ROWS = 10;

function pOf({ sequential_test, test, p_value }: Comparison["pairs"][number]): string {
  if (sequential_test) return "sequential";
  return test ? formatP(p_value) : MISSING;
}

function Outcome({ pair, winner }: { pair: Comparison["pairs"][number]; winner: string }) {
  const words = {
    decided: `${winner} is better`,
    inconclusive: "May be chance",
    too_few_seeds: "Too few seeds",
    tie: "Tied",
    no_scores: "No scores yet",
    different_scores: "Not scored alike",
    different_environments: "Different environments",
    unfinished: "Unfinished",
    failed_runs: "Too many failures",
    stopped_runs: "Runs were stopped",
    unequal_budgets: "Unequal budgets",
    unequal_lag: "Curves lag unequally",
    mixed_settings: "Mixed settings",
    different_code: "Different code",
    not_evaluated: "Not evaluated yet",
    incomplete_metric: "Not in every episode",
  };
  return (
    <td className="number" title={pair.sentence}>
      {pair.reason === "decided" ? <strong>{words.decided}</strong> : words[pair.reason]}
      {pair.seeds_needed && <div className="muted small">Try {pair.seeds_needed} seeds each</div>}
    </td>
  );
}

export function Pairs({ comparison, sides }: { comparison: Comparison; sides: ReadonlyMap<string, Side> }) {
  const { pairs, method } = comparison;
  const [whole, setWhole] = useState(false);
  return (
    <Card title="Pairs" flush>
      <Table label="Pairs">
        <thead>
          <tr>
            <th>A</th>
            <th>B</th>
            <th>Verdict</th>
            <th className="right">A − B</th>
            <th className="right">p</th>
            <th className="right">
              <abbr title="The probability of improvement: that a run of A beats a run of B">A beats B</abbr>
            </th>
          </tr>
        </thead>
        <tbody>
          {pairs.slice(0, whole ? undefined : FIRST_ROWS).map((pair) => (
            <tr key={`${pair.a} ${pair.b}`}>
              {[pair.a, pair.b].map((id) => (
                <td key={id}>
                  <SideName side={sides.get(id) as Side} />
                </td>
              ))}
              <Outcome pair={pair} winner={pair.verdict.toUpperCase()} />
              <EstimateCell value={pair.difference} ci={pair.ci} />
              <td className="right number">{pOf(pair)}</td>
              <td className="right number">
                {pair.probability_of_improvement === null
                  ? MISSING
                  : formatShare(pair.probability_of_improvement)}
              </td>
            </tr>
          ))}
        </tbody>
      </Table>
      <div className="compare-note row">
        {!whole && pairs.length > FIRST_ROWS && (
          <Button onClick={() => setWhole(true)}>Show all {pairs.length} pairs</Button>
        )}
        <p className="muted small">{method}</p>
      </div>
    </Card>
  );
}
