import { Ruler } from "lucide-react";
import { useMemo, useState } from "react";
import { queryClient } from "@/api/client";
import { type Pen, pensFor } from "@/charts/palette";
import { useAddress, withChanges } from "@/lib/address";
import { withUnbrokenP } from "@/lib/format";
import { useTheme } from "@/lib/theme";
import { Button } from "@/ui/Button";
import { Card } from "@/ui/Card";
import { Swatch, Table } from "@/ui/Data";
import { FormDialog } from "@/ui/Dialog";
import { TextField } from "@/ui/Field";
import { EstimateCell, IntervalPlot } from "./Cells";
import { Profiles } from "./Profiles";
import { type Across, type ComparisonRequest, comparisonQuery } from "./queries";
import { referenceText, requestIn } from "./request";

function ReferencesDialog({ environments, onClose }: Pick<Across, "environments"> & { onClose: () => void }) {
  const [params, update] = useAddress();
  const [rows, setRows] = useState(() =>
    environments.map(({ environment, zero, one, given }) => ({
      environment,
      zero: given ? String(zero) : "",
      one: given ? String(one) : "",
    })),
  );
  async function apply() {
    const filled = rows.filter(({ zero, one }) => zero && one);
    const changes = {
      reference: filled.map(({ environment, zero, one }) => referenceText(environment, zero, one)),
    };
    // They are tried first, so that a refusal shows here and the comparison behind stays.
    await queryClient.fetchQuery(
      comparisonQuery(requestIn(new URLSearchParams(withChanges(params, changes)))),
    );
    update(changes);
  }
  return (
    <FormDialog title="Normalise scores" submitLabel="Apply" send={apply} onClose={onClose}>
      <p className="muted">
        Give the scores that count as 0 and as 1, such as a random agent’s and an expert’s. Left empty, they
        are those of the worst and the best run here.
      </p>
      {rows.map((row, index) => (
        <div key={row.environment} className="compare-fields">
          {(["zero", "one"] as const).map((end, counts) => (
            <TextField
              key={end}
              label={`${counts} in ${row.environment}`}
              path={end === "one" ? `references.${row.environment}` : undefined}
              type="number"
              step="any"
              required={Boolean(row.zero || row.one)}
              placeholder={String(environments[index]?.[end])}
              value={row[end]}
              onChange={(text) => setRows(rows.with(index, { ...row, [end]: text }))}
            />
          ))}
        </div>
      ))}
    </FormDialog>
  );
}

export function AcrossEnvironments({ across, request }: { across: Across; request: ComparisonRequest }) {
  const { agents, environments, pairs, method } = across;
  const [normalising, setNormalising] = useState(false);
  const theme = useTheme();
  const pens = useMemo(
    () =>
      pensFor(
        agents.map(({ experiments }) => experiments[0] ?? ""),
        theme,
      ),
    [agents, theme],
  );
  const domain = [0, 1, ...agents.flatMap(({ iqm }) => [iqm.value, ...(iqm.ci ?? [])])];
  const normalise = (
    <Button icon={Ruler} onClick={() => setNormalising(true)}>
      Normalise
    </Button>
  );
  return (
    <>
      <Card
        title={`Over ${environments.length} environments`}
        hint="Normalised scores."
        actions={normalise}
        flush
      >
        <Table label="Aggregates">
          <thead>
            <tr>
              <th>Agent</th>
              <th className="right optional">Runs</th>
              <th className="right">IQM</th>
              <th className="interval-plot">
                <span className="visually-hidden">The IQM, drawn</span>
              </th>
              <th className="right">Mean</th>
              <th className="right optional">Median</th>
              <th className="right optional">Optimality gap</th>
            </tr>
          </thead>
          <tbody>
            {agents.map((agent, index) => (
              <tr key={agent.name}>
                <th scope="row">
                  <span className="row nowrap">
                    <Swatch color={(pens[index] as Pen).color} />
                    <span className="compare-name">{agent.name}</span>
                  </span>
                </th>
                <td className="right number optional">{agent.runs}</td>
                <EstimateCell {...agent.iqm} decimals={2} />
                <IntervalPlot {...agent.iqm} domain={domain} color={(pens[index] as Pen).color} />
                <EstimateCell {...agent.mean} decimals={2} />
                <EstimateCell {...agent.median} decimals={2} className="optional" />
                <EstimateCell {...agent.optimality_gap} decimals={2} className="optional" />
              </tr>
            ))}
          </tbody>
        </Table>
        <div className="compare-note stack tight">
          {pairs.length > 1 && pairs.map(({ sentence }) => <p key={sentence}>{withUnbrokenP(sentence)}</p>)}
          <p className="muted small">{method}</p>
        </div>
      </Card>
      <Profiles across={across} pens={pens} request={request} />
      {normalising && <ReferencesDialog environments={environments} onClose={() => setNormalising(false)} />}
    </>
  );
}
