import { useMutation, useQuery } from "@tanstack/react-query";
import { Plus, Repeat, Scale, Trophy } from "lucide-react";
import { useState } from "react";
import { api, unwrap } from "@/api/client";
import { useAddress } from "@/lib/address";
import { plural } from "@/lib/format";
import { Button } from "@/ui/Button";
import { Warnings } from "@/ui/Notice";
import { Progress, StatusBadge } from "@/ui/Status";
import {
  type Comparison,
  type ComparisonRequest,
  type SequentialTest,
  sequentialTestsQuery,
} from "./queries";
import { TopUpDialog, UntilDecidedDialog } from "./SeedDialogs";

const MAX_SEQUENTIAL_EXPERIMENTS = 8;
const MAX_WARNINGS = 5;
const TYPICAL_TOP_UP = 5;

function Sequential({ test, leads }: { test: SequentialTest; leads: boolean }) {
  const cancel = useMutation({
    mutationFn: () =>
      unwrap(
        api.POST("/api/v1/sequential-tests/{test_id}/cancel", { params: { path: { test_id: test.id } } }),
      ),
  });
  const running = test.status === "running";
  const scored = test.batches.findLast((batch) => batch.scores)?.seeds ?? 0;
  const facts = [
    running && `Training batch ${test.batches.length}`,
    `Batches of ${test.batch_size}, a budget of ${test.max_seeds}, level ${test.level}`,
    test.tag && `Scored by ${test.tag}`,
    test.left_out > 0 && `${plural(test.left_out, "run")} gave no score`,
  ];
  return (
    <section className="compare-sequential stack tight" aria-label="Run until decided">
      <div className="row">
        <h2>Run until decided</h2>
        <StatusBadge status={test.status} />
        {running && (
          <Button className="push" busy={cancel.isPending} onClick={() => cancel.mutate()}>
            Stop
          </Button>
        )}
      </div>
      {test.pairs.map(({ a, b, sentence }) => (
        <p key={`${a} ${b}`} className={leads ? "compare-summary" : undefined}>
          {sentence}
        </p>
      ))}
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

const answers = (test: SequentialTest, { experiments, tag, higher_is_better }: ComparisonRequest) =>
  test.tag === tag &&
  test.higher_is_better === higher_is_better &&
  experiments.every((id) => test.experiments.includes(id));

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
  const { summary, scoring, common_tag, groups, pairs, across, warnings } = comparison;
  const [dialog, setDialog] = useState<"top up" | "until decided" | null>(null);
  const tests = useQuery(sequentialTestsQuery(request.experiments)).data ?? [];
  const running = tests.some(({ status }) => status === "running");

  const open = pairs.filter(({ verdict }) => verdict === "undecided");
  const trained = groups.filter(({ source }) => source === "trained");
  const short = trained.filter(({ experiment_id: id }) => open.some(({ a, b }) => a === id || b === id));
  const needed = open.flatMap(({ seeds_needed }) => seeds_needed ?? []);
  const present = Math.min(...short.map(({ seeds }) => seeds));
  const suggested = Math.min(...needed.filter((seeds) => seeds > present));
  const canRun = !across && trained.length === groups.length && trained.length <= MAX_SEQUENTIAL_EXPERIMENTS;
  // Where a sequential test chose how many seeds there are, its verdict is the one that keeps the level.
  const leading = tests.find(
    (test) => test.status === "finished" && test.batches.length > 1 && answers(test, request),
  );
  const alike = !warnings.some(({ kind }) => kind === "different_scores");
  const decided = alike && hasWinner(across?.pairs ?? pairs);
  const Icon = decided ? Trophy : Scale;
  const close = () => setDialog(null);

  return (
    <>
      <section className="card" aria-label="Verdict">
        {leading && <Sequential test={leading} leads />}
        <div className="compare-verdict" data-tone={decided ? "good" : "neutral"}>
          {!leading && <Icon />}
          <div className="stack tight">
            <p className={leading ? undefined : "compare-summary"} aria-live="polite">
              {leading && "With no allowance for the repeated looks: "} {summary}
            </p>
            <p className="muted">{scoring}</p>
          </div>
          {common_tag && (
            <Button variant="primary" onClick={() => update({ score: common_tag })}>
              Score all alike
            </Button>
          )}
          {short.length > 0 && !running && !common_tag && (
            <div className="row">
              <Button icon={Plus} onClick={() => setDialog("top up")}>
                Add seeds
              </Button>
              {canRun && (
                <Button variant="primary" icon={Repeat} onClick={() => setDialog("until decided")}>
                  Run until decided
                </Button>
              )}
            </div>
          )}
        </div>
        {tests
          .filter((test) => test !== leading)
          .map((test) => (
            <Sequential key={test.id} test={test} leads={false} />
          ))}
      </section>
      <Cautions warnings={warnings} />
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
