import { Bookmark, Play, Scale } from "lucide-react";
import { Link } from "react-router";
import { isActive } from "@/api/experiments";
import { formatInterval, formatNumber, plural } from "@/lib/format";
import { Button, LinkButton } from "@/ui/Button";
import { Card } from "@/ui/Card";
import { DataTable } from "@/ui/Data";
import { Notice } from "@/ui/Notice";
import { Progress } from "@/ui/Status";
import type { Study } from "./queries";
import type { OnAdopt } from "./TrialTable";

function sentence({ value, seeds, untuned_value, beats_untuned }: NonNullable<Study["best"]>): string {
  if (seeds === 0) return `It scored ${formatNumber(value)}. No new seeds have confirmed that.`;
  const own = `It scored ${formatNumber(value)} on ${plural(seeds, "new seed")}`;
  if (untuned_value === null) return `${own}, where the untuned spec gave no score.`;
  const untuned = `${own}, and the untuned spec ${formatNumber(untuned_value)}.`;
  return beats_untuned ? untuned : `${untuned} The search found nothing better.`;
}

export function Winner({ study, onAdopt }: { study: Study; onAdopt: OnAdopt }) {
  const { best } = study;
  if (!best) return null;
  const clear = best.shown_better;
  const title = `Trial ${best.number} ${best.beats_untuned ? (clear ? "wins" : "leads") : "is the best trial"}`;
  return (
    <Notice tone={clear ? "good" : "info"} title={title}>
      <p>
        {sentence(best)}
        {best.beats_untuned && !clear && " The lead may be chance."}
        {study.confirmations.some(({ added_seeds }) => added_seeds > 0) &&
          " Seeds that were added by hand are not counted here; “Test the differences” counts them."}
      </p>
      <div className="row">
        <Button writes icon={Play} onClick={() => onAdopt("train", best.number)}>
          Train as an experiment
        </Button>
        <Button writes icon={Bookmark} onClick={() => onAdopt("preset", best.number)}>
          Save as a preset
        </Button>
      </div>
    </Notice>
  );
}

export function Confirmation({ study }: { study: Study }) {
  const { confirmations, trials, best, metric, higher_is_better } = study;
  if (confirmations.length === 0) return null;
  const experiments = confirmations.map(({ experiment_id }) => experiment_id).join(",");
  const question = `${metric ? `&metric=${encodeURIComponent(metric)}` : ""}${higher_is_better ? "" : "&better=lower"}`;
  const compare = (
    <LinkButton icon={Scale} to={`/compare?experiments=${experiments}${question}`}>
      Test the differences
    </LinkButton>
  );
  return (
    <Card
      title="Confirmation"
      hint="The top trials again, on seeds that the search never saw."
      actions={compare}
      flush
    >
      <DataTable
        label="Confirmation"
        columns={{
          Candidate: "",
          "In the search": "right",
          "On new seeds": "right",
          "95% interval": "optional",
          "Each seed": "optional",
        }}
      >
        {confirmations.map((each) => {
          const { number, experiment_id, score, scores, failed_seeds, progress } = each;
          const name = number === null ? "Untuned spec" : `Trial ${number}`;
          return (
            <tr key={experiment_id} data-selected={number === best?.number}>
              <td>
                <Link to={`/experiments/${experiment_id}`}>{name}</Link>
              </td>
              <td className="right number muted">
                {formatNumber(number === null ? null : trials[number]?.value)}
              </td>
              <td className="right number">{formatNumber(score?.mean)}</td>
              <td className="optional number muted">{formatInterval(score?.low, score?.high)}</td>
              <td className="optional muted">
                {isActive(each) ? (
                  <Progress share={progress} label={name} />
                ) : (
                  [...scores.map(formatNumber), ...Array(failed_seeds).fill("failed")].join(" · ")
                )}
              </td>
            </tr>
          );
        })}
      </DataTable>
    </Card>
  );
}
