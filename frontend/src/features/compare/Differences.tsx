import { useState } from "react";
import { formatSetting } from "@/lib/format";
import { Button } from "@/ui/Button";
import { Card } from "@/ui/Card";
import { Table } from "@/ui/Data";
import { SideName } from "./Cells";
import type { Comparison } from "./queries";
import type { Side } from "./sides";

const FIRST_ROWS = 12;

export function Differences({ comparison, sides }: { comparison: Comparison; sides: Side[] }) {
  const { differences, without_settings } = comparison;
  const unknown = sides.filter(({ experiment_id }) => without_settings.includes(experiment_id));
  const gap =
    unknown.length > 0 &&
    `No settings were recorded for ${unknown.map(({ name }) => `“${name}”`).join(", ")}.`;
  const [whole, setWhole] = useState(false);
  if (differences.length === 0) {
    return (
      <Card title="What differs">
        <p className="muted">{gap || "No recorded setting differs."}</p>
      </Card>
    );
  }
  return (
    <Card title="What differs" hint={gap || "Settings that all share are left out."} flush>
      <Table label="What differs">
        <thead>
          <tr>
            <th>Setting</th>
            {sides.map((side) => (
              <th key={side.experiment_id}>
                <SideName side={side} />
              </th>
            ))}
          </tr>
        </thead>
        <tbody className="compare-settings mono">
          {differences.slice(0, whole ? undefined : FIRST_ROWS).map(({ key, values }) => (
            <tr key={key}>
              <th scope="row" className="muted">
                {key.split(/(?<=\.)/).map((part) => (
                  <span key={part} className="compare-part">
                    {part}
                  </span>
                ))}
              </th>
              {sides.map(({ experiment_id }) => (
                <td key={experiment_id}>{formatSetting(values[experiment_id])}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </Table>
      {!whole && differences.length > FIRST_ROWS && (
        <div className="compare-note">
          <Button onClick={() => setWhole(true)}>Show all {differences.length} settings</Button>
        </div>
      )}
    </Card>
  );
}
