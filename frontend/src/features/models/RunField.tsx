import type { Run } from "@/api/experiments";
import { formatNumber } from "@/lib/format";
import { SelectField } from "@/ui/Field";

interface RunFieldProps {
  runs: readonly Run[];
  value: Run;
  onChange: (run: Run) => void;
}

export function RunField({ runs, value, onChange }: RunFieldProps) {
  return (
    <SelectField
      label="Run"
      value={value.id}
      options={runs.map(({ id, seed, score, status }) => [
        id,
        `Seed ${seed}, ${score ? `score ${formatNumber(score.mean)}` : status}`,
      ])}
      onChange={(id) => onChange(runs.find((run) => run.id === id) ?? value)}
    />
  );
}
