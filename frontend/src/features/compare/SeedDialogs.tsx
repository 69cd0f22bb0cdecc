import { useState } from "react";
import { api, unwrap } from "@/api/client";
import { addSeeds } from "@/api/experiments";
import { plural } from "@/lib/format";
import { FormDialog } from "@/ui/Dialog";
import { Checkbox, CountField } from "@/ui/Field";
import type { ComparisonRequest, Group } from "./queries";

const BATCH_SIZE = 5;
const USUAL_BUDGET = 30;

interface TopUpProps {
  groups: readonly Group[];
  suggested: number;
  onClose: () => void;
}

export function TopUpDialog({ groups, suggested, onClose }: TopUpProps) {
  const [total, setTotal] = useState(String(suggested));
  const additions = groups
    .map((group) => ({ ...group, count: Number(total) - group.seeds }))
    .filter(({ count }) => count > 0);
  async function add() {
    for (const { experiment_id, count } of additions) await addSeeds(experiment_id, count);
  }
  const plan = additions.map(({ name, count }) => `${plural(count, "seed")} to “${name}”`).join(", ");
  return (
    <FormDialog title="Add seeds" submitLabel="Add and train" send={add} onClose={onClose}>
      <CountField
        label="Seeds for each experiment, in all"
        help={plan ? `Adds ${plan}.` : "Each has that many already."}
        path="count"
        max={1000}
        value={total}
        onChange={setTotal}
      />
      <p className="muted">
        Choose the number once. Adding seeds until a verdict appears makes a false one likelier; “Run until
        decided” allows for that.
      </p>
    </FormDialog>
  );
}

export function StopDialog({ testId, onClose }: { testId: string; onClose: () => void }) {
  const stop = () =>
    unwrap(api.POST("/api/v1/sequential-tests/{test_id}/cancel", { params: { path: { test_id: testId } } }));
  return (
    <FormDialog title="Stop the test?" submitLabel="Stop the test" send={stop} onClose={onClose}>
      <p>
        The seeds that it is training are cancelled, and those that have finished are kept. It cannot be taken
        up again.
      </p>
    </FormDialog>
  );
}

interface UntilDecidedProps {
  request: ComparisonRequest;
  groups: readonly Group[];
  onClose: () => void;
}

export function UntilDecidedDialog({ request, groups, onClose }: UntilDecidedProps) {
  const present = Math.min(...groups.map(({ seeds }) => seeds));
  const [batch, setBatch] = useState(String(BATCH_SIZE));
  const [budget, setBudget] = useState(String(Math.max(USUAL_BUDGET, 2 * present)));
  const [fresh, setFresh] = useState(false);
  const { experiments, tag, metric, under, ignore_code, level, higher_is_better } = request;
  const plan = { batch_size: Number(batch), max_seeds: Number(budget), fresh };
  const start = () =>
    unwrap(
      api.POST("/api/v1/sequential-tests", {
        body: { experiments, tag, metric, under, ignore_code, level, higher_is_better, ...plan },
      }),
    );
  return (
    <FormDialog title="Run until decided" submitLabel="Start" send={start} onClose={onClose}>
      <p className="muted">
        The server trains a batch of seeds, tests, and goes on until it has a verdict or the budget is spent.
        Over all those looks, equal agents are called different at most {100 * (level ?? 0)}% of the time. You
        can close this page.
      </p>
      <div className="compare-fields">
        <CountField
          label="Seeds in a batch"
          path="batch_size"
          help="For each experiment."
          value={batch}
          onChange={setBatch}
        />
        <CountField
          label="Budget of seeds"
          path="max_seeds"
          help={fresh ? "For each experiment." : "For each, with those it has."}
          value={budget}
          onChange={setBudget}
        />
      </div>
      <Checkbox
        label="Count new seeds only, as these were picked for their scores"
        checked={fresh}
        onChange={setFresh}
      />
    </FormDialog>
  );
}
