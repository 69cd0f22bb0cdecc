import type { Experiment } from "@/api/experiments";
import { formatInterval, formatNumber, MISSING } from "@/lib/format";

const SCORE_BASES = {
  closing_evaluation: "The closing evaluation",
  last_tenth: "The mean of the last tenth of the return",
};

export function ScoreCell({ score }: Pick<Experiment, "score">) {
  return (
    <td className="list-score right number">
      {score ? (
        <strong title={SCORE_BASES[score.basis]}>
          {score.basis === "last_tenth" && "≈ "}
          {formatNumber(score.mean)}
        </strong>
      ) : (
        <span className="muted">{MISSING}</span>
      )}
      <div className="muted optional">{formatInterval(score?.low, score?.high)}</div>
    </td>
  );
}
