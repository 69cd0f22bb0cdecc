import { Copy, FileQuestion } from "lucide-react";
import type { Experiment, Run } from "@/api/experiments";
import { type Fields, isFields } from "@/lib/objects";
import { Button } from "@/ui/Button";
import { Card } from "@/ui/Card";
import { copyText } from "@/ui/Code";
import { Facts } from "@/ui/Data";
import { Empty } from "@/ui/States";

function FactsCard({ title, fields, copied }: { title: string; fields: unknown; copied?: Fields }) {
  if (!isFields(fields) || Object.keys(fields).length === 0) return null;
  const copy = copied && (
    <Button icon={Copy} onClick={() => copyText(JSON.stringify(copied, null, 2))}>
      Copy as JSON
    </Button>
  );
  return (
    <Card title={title} actions={copy}>
      <Facts fields={fields} />
    </Card>
  );
}

const known = (fields: Fields) =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null));

/** The resolved spec, or what is known of a run from elsewhere, and the versions that ran it. */
export function Details({ experiment, run }: { experiment: Experiment; run?: Run }) {
  const { hyperparams, ...settings } = experiment.spec ?? {};
  const config = run?.config ?? experiment.config;
  const versions = (run ?? experiment.runs.find((each) => each.versions))?.versions;
  if (!experiment.spec && !run && Object.keys(config ?? {}).length === 0) {
    return (
      <div className="card">
        <Empty icon={FileQuestion} title="No hyperparameters are known">
          The logs of these runs hold none.
        </Empty>
      </div>
    );
  }
  const { id, source, compute, compute_reason, attempt, checkpoint_step, started_at, finished_at } =
    run ?? {};
  return (
    <div className="columns">
      <div className="stack">
        <FactsCard title="Resolved spec" fields={settings} copied={experiment.spec ?? undefined} />
        <FactsCard
          title="Run"
          fields={
            run &&
            known({ id, source, compute, compute_reason, attempt, checkpoint_step, started_at, finished_at })
          }
        />
        <FactsCard title="Versions" fields={versions} />
      </div>
      <div className="stack">
        <FactsCard title="Hyperparameters" fields={hyperparams} />
        <FactsCard title="Logged hyperparameters" fields={config} />
      </div>
    </div>
  );
}
