import { useQuery } from "@tanstack/react-query";
import { Plus, Repeat, Scale, Trophy } from "lucide-react";
import { useState } from "react";
import { MixedSettings } from "@/features/imports/MixedSettings";
import { useAddress } from "@/lib/address";
import { plural, withUnbrokenP } from "@/lib/format";
import { Button } from "@/ui/Button";
import { Warnings } from "@/ui/Notice";
import { Progress, StatusBadge } from "@/ui/Status";
import {
  type Comparison,
  type ComparisonRequest,
  type SequentialTest,
  sequentialTestsQuery,
} from "./queries";
import { StopDialog, TopUpDialog, UntilDecidedDialog } from "./SeedDialogs";

const MAX_SEQUENTIAL_EXPERIMENTS = 8;
const MAX_WARNINGS = 5;
const TYPICAL_TOP_UP = 5;
const MAY_BE_WAIVED = ["unequal_budgets", "unequal_lag", "mixed_settings", "incomplete_metric"];
const SEEDS_CANNOT_HELP = [
  "decided",
  "different_scores",
  "different_environments",
  "different_code",
  "not_evaluated",
  "stopped_runs",
  ...MAY_BE_WAIVED,
];

/** A test whose verdicts the comparison has taken up shows only its progress. */
function Sequential({ test, takenUp }: { test: SequentialTest; takenUp: boolean }) {
  const [stopping, setStopping] = useState(false);
  const running = test.status === "running";
  const scored = test.batches.findLast((batch) => batch.scores)?.seeds ?? 0;
  const facts = [
    running && `Training batch ${test.batches.length}`,
    `Batches of ${test.batch_size}, a budget of ${test.max_seeds}, level ${test.level}`,
    `Scored by ${test.metric ?? test.tag ?? "closing evaluations"}`,
    test.under && "All are evaluated under one environment",
    test.left_out > 0 && `${plural(test.left_out, "run")} gave no score`,
  ];
  return (
    <section className="compare-sequential stack tight" aria-label="Run until decided">
      <div className="row">
        <h2>Run until decided</h2>
        <StatusBadge status={test.status} />
        {running && (
          <Button writes className="push" onClick={() => setStopping(true)}>
            Stop
          </Button>
        )}
      </div>
      {!takenUp && test.pairs.map(({ a, b, sentence }) => <p key={`${a} ${b}`}>{withUnbrokenP(sentence)}</p>)}
      {stopping && <StopDialog testId={test.id} onClose={() => setStopping(false)} />}
      {test.error && <p>{test.error}</p>}
      {running && <Progress share={scored / test.max_seeds} label="Budget of seeds spent" />}
      <p className="muted small">{facts.filter(Boolean).join(". ")}.</p>
    </section>
  );
}

function Cautions({ warnings }: Pick<Comparison, "warnings">) {
  const [whole, setWhole] = useState(false);
  const hidden = whole ? 0 : warnings.length - MAX_WARNINGS;
  return (
    <>
      <Warnings
        messages={warnings.slice(0, whole ? undefined : MAX_WARNINGS).map(({ message }) => message)}
      />
      {hidden > 0 && <Button onClick={() => setWhole(true)}>Show {plural(hidden, "more warning")}</Button>}
    </>
  );
}

/** Whether one is better than each of those that it is paired with. */
function hasWinner(pairs: readonly Pick<Comparison["pairs"][number], "a" | "b" | "verdict">[]): boolean {
  const winners = pairs.map((pair) => (pair.verdict === "undecided" ? null : pair[pair.verdict]));
  return winners.some(
    (winner) =>
      winner && pairs.every(({ a, b }, index) => (a !== winner && b !== winner) || winners[index] === winner),
  );
}

export function Verdict({ comparison, request }: { comparison: Comparison; request: ComparisonRequest }) {
  const [, update] = useAddress();
  const { summary, scoring, groups, pairs, across, warnings } = comparison;
  const [dialog, setDialog] = useState<"top up" | "until decided" | null>(null);
  const tests = useQuery(sequentialTestsQuery(request.experiments)).data ?? [];
  const running = tests.some(({ status }) => status === "running");

  const unlike = pairs.some(({ reason }) => reason === "different_scores");
  const apart = pairs.some(
    ({ reason }) => reason === "different_environments" || reason === "different_code",
  );
  const waivable = pairs.some(({ reason }) => MAY_BE_WAIVED.includes(reason));
  const mixed = groups.filter(({ mixed_settings }) => mixed_settings);
  const open = pairs.filter(({ reason }) => !SEEDS_CANNOT_HELP.includes(reason));
  const trained = groups.filter(({ source }) => source === "trained");
  const short = trained.filter(({ experiment_id: id }) => open.some(({ a, b }) => a === id || b === id));
  const needed = open.flatMap(({ seeds_needed }) => seeds_needed ?? []);
  const present = Math.min(...short.map(({ seeds }) => seeds));
  const suggested = Math.min(...needed.filter((seeds) => seeds > present));
  const canRun =
    !across && !apart && trained.length === groups.length && trained.length <= MAX_SEQUENTIAL_EXPERIMENTS;
  const canTopUp = open.some(({ sequential_test }) => !sequential_test);
  const decided = hasWinner(across?.pairs ?? pairs);
  const Icon = decided ? Trophy : Scale;
  const close = () => setDialog(null);

  return (
    <>
      <section className="card" aria-label="Verdict">
        <div className="compare-verdict" data-tone={decided ? "good" : "neutral"}>
          <Icon />
          <div className="stack tight">
            <p className="compare-summary" aria-live="polite">
              {withUnbrokenP(summary)}
            </p>
            <p className="muted">{scoring}</p>
          </div>
          {unlike && !request.metric && (
            <Button onClick={() => update({ tags: "own" })}>Take their return tags as alike</Button>
          )}
          {request.as_they_are ? (
            <Button onClick={() => update({ as: null })}>Allow for budgets, lag and settings</Button>
          ) : (
            waivable && <Button onClick={() => update({ as: "is" })}>Compare them as they are</Button>
          )}
          {short.length > 0 && !running && (
            <div className="row">
              {canTopUp && (
                <Button writes icon={Plus} onClick={() => setDialog("top up")}>
                  Add seeds
                </Button>
              )}
              {canRun && (
                <Button writes variant="primary" icon={Repeat} onClick={() => setDialog("until decided")}>
                  Run until decided
                </Button>
              )}
            </div>
          )}
        </div>
        {tests.map((test) => (
          <Sequential
            key={test.id}
            test={test}
            takenUp={pairs.some(({ sequential_test }) => sequential_test === test.id)}
          />
        ))}
      </section>
      {mixed.map(({ experiment_id: id, name }) => (
        <MixedSettings
          key={id}
          experiment={{ id, name }}
          others={request.experiments.filter((each) => each !== id)}
        />
      ))}
      <Cautions warnings={warnings.filter(({ kind }) => kind !== "mixed_settings")} />
      {dialog === "top up" && (
        <TopUpDialog
          groups={short}
          suggested={Number.isFinite(suggested) ? suggested : present + TYPICAL_TOP_UP}
          onClose={close}
        />
      )}
      {dialog === "until decided" && <UntilDecidedDialog request={request} groups={groups} onClose={close} />}
    </>
  );
}
