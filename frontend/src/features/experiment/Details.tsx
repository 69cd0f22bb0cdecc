import { useMutation } from "@tanstack/react-query";
import { Copy, FileQuestion } from "lucide-react";
import type { ReactNode } from "react";
import { api, type Schemas, unwrap } from "@/api/client";
import type { Experiment, Run } from "@/api/experiments";
import { type Fields, isFields } from "@/lib/objects";
import { Button } from "@/ui/Button";
import { Card } from "@/ui/Card";
import { copyText } from "@/ui/Code";
import { Facts } from "@/ui/Data";
import { Empty } from "@/ui/States";
import { toast } from "@/ui/Toasts";

function FactsCard({ title, fields, actions }: { title: string; fields: unknown; actions?: ReactNode }) {
  if (!isFields(fields) || Object.keys(fields).length === 0) return null;
  return (
    <Card title={title} actions={actions}>
      <Facts fields={fields} />
    </Card>
  );
}

function CopySpec({ spec, forZoo }: { spec: Fields; forZoo: boolean }) {
  const zoo = useMutation({
    mutationFn: () => unwrap(api.POST("/api/v1/specs/to-zoo", { body: spec as Schemas["Submission"] })),
    onSuccess: ({ yaml, warnings }) => {
      void copyText(yaml);
      if (warnings.length > 0) toast("warn", warnings.join(" "));
    },
  });
  return (
    <>
      <Button icon={Copy} onClick={() => copyText(JSON.stringify(spec, null, 2))}>
        As JSON
      </Button>
      {forZoo && (
        <Button icon={Copy} busy={zoo.isPending} onClick={() => zoo.mutate()}>
          For RL Zoo
        </Button>
      )}
    </>
  );
}

const known = (fields: Fields) =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null));

/** The resolved spec, or what is known of a run from elsewhere, and the versions that ran it. */
export function Details({ experiment, run }: { experiment: Experiment; run?: Run }) {
  const { hyperparams, ...settings } = experiment.spec ?? {};
  const { policy_kwargs, ...learning } = isFields(hyperparams) ? hyperparams : {};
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
        <FactsCard
          title="Resolved spec"
          fields={settings}
          actions={experiment.spec && <CopySpec spec={experiment.spec} forZoo={!experiment.script} />}
        />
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
        <FactsCard title="Hyperparameters" fields={learning} />
        <FactsCard title="Network and optimiser" fields={policy_kwargs} />
        <FactsCard title="Logged hyperparameters" fields={config} />
      </div>
    </div>
  );
}
