import { useMutation, useQuery } from "@tanstack/react-query";
import { Gauge } from "lucide-react";
import { useState } from "react";
import { api, unwrap } from "@/api/client";
import { Difference } from "@/features/code/Difference";
import { codeQuery } from "@/features/code/queries";
import { useAddress } from "@/lib/address";
import { plural } from "@/lib/format";
import { Button } from "@/ui/Button";
import { Card } from "@/ui/Card";
import { Select } from "@/ui/Field";
import { Loaded } from "@/ui/States";
import { Progress } from "@/ui/Status";
import type { Comparison, ComparisonRequest } from "./queries";

function Changes({ from, to }: { from: string; to: string }) {
  return (
    <Loaded query={useQuery(codeQuery(to, from))}>
      {({ difference }) => difference && <Difference difference={difference} />}
    </Loaded>
  );
}

/** Where the environment's code or data differ: what changed, and the way to a verdict all the same. */
export function CodeConflict({
  comparison,
  request,
}: {
  comparison: Comparison;
  request: ComparisonRequest;
}) {
  const [, update] = useAddress();
  const { may_evaluate_under: versions, under, groups, pairs } = comparison;
  const [chosen, choose] = useState<string>();
  const evaluate = useMutation({
    mutationFn: (id: string) =>
      unwrap(
        api.POST("/api/v1/comparisons/evaluations", {
          body: { experiments: request.experiments, under: id },
        }),
      ),
    onSuccess: (_, id) => update({ under: id, score: null, tags: null, code: null }),
  });
  const withheld = pairs.some(({ reason }) => reason === "different_code");
  const hosts = [...new Set([...(under ? [under.experiment_id] : []), ...versions])];
  const host = hosts.find((id) => id === chosen) ?? hosts[0];
  if (!host && !withheld && !request.ignore_code) return null;

  const nameOf = (id: string) => `“${groups.find(({ experiment_id }) => experiment_id === id)?.name}”`;
  const lacking = under && under.experiment_id === host ? under.missing + under.failed : null;
  const [to, from] = versions;
  const actions = (
    <>
      {under && <Button onClick={() => update({ under: null })}>Back to their own scores</Button>}
      {withheld && <Button onClick={() => update({ code: "ignore" })}>Take the environments as alike</Button>}
      {request.ignore_code && <Button onClick={() => update({ code: null })}>Allow for the code</Button>}
      {host && hosts.length > 1 && (
        <Select
          aria-label="The environment to evaluate under"
          value={host}
          options={hosts.map((id) => [id, `Environment of ${nameOf(id)}`])}
          onChange={choose}
        />
      )}
      {host && lacking !== 0 && (
        <Button
          writes
          variant={withheld || lacking ? "primary" : "plain"}
          icon={Gauge}
          busy={evaluate.isPending}
          onClick={() => evaluate.mutate(host)}
        >
          {lacking
            ? `Evaluate ${plural(lacking, "run")}`
            : `Evaluate ${groups.length > 2 ? "all" : "both"} under one code`}
        </Button>
      )}
    </>
  );
  return (
    <Card title="Code" hint={from && to && `From ${nameOf(from)} to ${nameOf(to)}.`} actions={actions}>
      {under && under.waiting > 0 && (
        <Progress share={under.finished / (under.finished + under.waiting)} label="Models evaluated" />
      )}
      {from && to ? (
        <Changes from={from} to={to} />
      ) : (
        <p className="muted">There is no difference to show.</p>
      )}
    </Card>
  );
}
