import { use } from "react";
import { formatCount, formatNumber } from "@/lib/format";
import { extent } from "./drawing";
import { Cursor } from "./Lanes";
import { formatChance } from "./Sections";
import { endingOf, isTaken, type Trace } from "./trace";

const MOST_ROWS = 12;

interface Row {
  name: string;
  text: string;
  /** Of the bar, from 0 to 1. */
  share: number;
  state?: "taken" | "masked";
}

/** Of many options, the one that was taken and the likeliest others. */
function options(trace: Trace, step: number): Row[] {
  const { choices, probabilities, q_values, mask } = trace;
  const scores = Float64Array.from(choices, (_, n) =>
    mask?.[n]?.[step] === 0 ? Number.NaN : ((probabilities ?? q_values)?.[n]?.[step] ?? 0),
  );
  const [low, high] = extent([scores], { from: 0, count: scores.length });
  const rows = choices.map(({ name }, n): Row => {
    const [score, taken] = [scores[n] as number, isTaken(trace, n, step)];
    if (mask?.[n]?.[step] === 0) return { name, text: "masked", share: 0, state: "masked" };
    const state = taken ? "taken" : undefined;
    if (probabilities) return { name, text: formatChance(score), share: score, state };
    if (!q_values) return { name, text: taken ? "taken" : "", share: Number(taken), state };
    return {
      name,
      text: formatNumber(score),
      share: high > low ? 0.1 + (0.9 * (score - low)) / (high - low) : 1,
      state,
    };
  });
  const merit = ({ state, share }: Row) => share + { taken: 2, masked: -2, none: 0 }[state ?? "none"];
  return rows.length <= MOST_ROWS ? rows : rows.sort((a, b) => merit(b) - merit(a)).slice(0, MOST_ROWS);
}

function amounts({ actions, length }: Trace, step: number): Row[] {
  return actions.slice(0, MOST_ROWS).map(({ name, values }) => {
    const [value, [low, high]] = [values[step] as number, extent([values], { from: 0, count: length })];
    return {
      name,
      text: formatNumber(value),
      share: high > low ? (value - low) / (high - low) : 1,
      state: "taken",
    };
  });
}

/** What the agent did at the cursor, and what else it weighed. */
export function Decision({ trace }: { trace: Trace }) {
  const cursor = use(Cursor);
  const step = Math.min(cursor, trace.length - 1);
  const rows = trace.choices.length > 0 ? options(trace, step) : amounts(trace, step);
  const kind = trace.probabilities ? "Probabilities" : trace.q_values ? "Q-values" : "Action";
  const ended = cursor >= trace.length;
  return (
    <div className="decision" data-ended={ended}>
      <p className="muted small">
        {ended
          ? `It ${endingOf(trace) === "truncated" ? "was cut" : "ended"} after step ${formatCount(step)}`
          : kind}
      </p>
      <ul aria-label="The decision at the cursor">
        {rows.map(({ name, text, share, state }) => (
          <li key={name} data-state={state} aria-current={state === "taken" || undefined}>
            <span className="decision-bar" style={{ width: `${100 * share}%` }} />
            <span className="truncate">{name}</span>
            <span className="number">{text}</span>
          </li>
        ))}
      </ul>
    </div>
  );
}
