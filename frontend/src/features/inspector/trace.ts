import type { Schemas } from "@/api/client";

type Episode = Schemas["EpisodeView"];
type Part = Schemas["PartView"];

/** One value through an episode. NaN is a gap in its line. */
export interface Column {
  name: string;
  values: Float64Array;
  /** It jumps from one value to the next. */
  stepped?: boolean;
  /** What to show at each step in place of the number, where null is nothing. */
  shown?: readonly unknown[];
}

const NOT_FINITE: unknown[] = ["NaN", "Infinity", "-Infinity"];
const NUMERIC = ["number", "boolean"];

const numbers = (wire: readonly unknown[]) => Float64Array.from(wire, (each) => Number(each ?? Number.NaN));

const isWhole = (values: Float64Array) => values.every((each) => !(each % 1));

/** From a row for each step, of any depth, to an array for each of its values. */
function transposed(rows: readonly unknown[], width: number): Float64Array[] {
  const all = new Float64Array(rows.length * width);
  let at = 0;
  const put = (value: unknown) => {
    if (Array.isArray(value)) {
      for (const item of value) put(item);
    } else {
      all[at] = Number(value);
      at += rows.length;
    }
  };
  rows.forEach((row, step) => {
    at = step;
    put(row);
  });
  return Array.from({ length: width }, (_, n) => all.subarray(n * rows.length, (n + 1) * rows.length));
}

function columnsOf({ key, shape, names }: Part, rows: readonly unknown[], noun: string): Column[] {
  const width = shape.reduce((product, length) => product * length, 1);
  const nameOf = (n: number) => {
    if (names[n]) return key ? `${key}: ${names[n]}` : names[n];
    return width === 1 ? key || noun : `${key || noun} ${n}`;
  };
  return transposed(rows, width).map((values, n) => ({
    name: nameOf(n),
    values,
    stepped: isWhole(values),
  }));
}

/** Text is drawn as a level for each different value. */
function infoColumn([name, wire]: [string, unknown[]]): Column {
  const isNumber = (each: unknown) =>
    each === null || NUMERIC.includes(typeof each) || NOT_FINITE.includes(each);
  if (wire.every(isNumber)) {
    const values = numbers(wire);
    return { name, values, shown: wire, stepped: isWhole(values) };
  }
  const levels = new Map([...new Set(wire)].map((text, level) => [text, text === null ? null : level]));
  return { name, values: numbers(wire.map((text) => levels.get(text))), shown: wire, stepped: true };
}

/** The answer as arrays that are quick to draw. Observations have one more entry, for the episode's end. */
export function readTrace(episode: Episode) {
  const { observation, final_observation, action, probabilities, q_values, mask, info, ...rest } = episode;
  const seen = [...observation, final_observation];
  const partOf = (key: string) => (key ? seen.map((row) => (row as Record<string, unknown>)[key]) : seen);
  const byChoice = (rows: readonly unknown[]) =>
    rows.length ? transposed(rows, episode.choices.length) : null;
  const reward = numbers(episode.reward);
  let total = 0;
  return {
    ...rest,
    reward,
    total: Float64Array.from([...reward, 0], (each) => {
      total += each;
      return total;
    }),
    wrapped_reward: numbers(episode.wrapped_reward),
    value: numbers(episode.value),
    discounted_return: numbers(episode.discounted_return),
    observations: episode.observation_parts
      .filter(({ given }) => given)
      .flatMap((part) => columnsOf(part, partOf(part.key), "observation")),
    actions: columnsOf(episode.action_part, action, "action"),
    probabilities: byChoice(probabilities),
    q_values: byChoice(q_values),
    mask: byChoice(mask),
    info: Object.entries(info).map(infoColumn),
  };
}

export type Trace = ReturnType<typeof readTrace>;

export function isTaken({ choices, actions }: Trace, choice: number, step: number): boolean {
  const option = choices[choice];
  return option !== undefined && actions[option.component]?.values[step] === option.value;
}

export const endingOf = ({ truncated }: Trace) => (truncated.at(-1) ? "truncated" : "terminated");

/**
 * The critic counts on rewards past a time limit, which never came. So this is the discounted return with the
 * critic's own last estimate in place of the last step and all beyond.
 */
export function completedReturn({ value, discounted_return, gamma, length, terminated, truncated }: Trace) {
  const completed = discounted_return.slice();
  let rest = (value[length - 1] as number) - (discounted_return[length - 1] as number);
  for (let step = length - 1; step >= 0; step--) {
    if (step < length - 1 && (terminated[step] || truncated[step])) break; // an earlier life
    completed[step] = (completed[step] as number) + rest;
    rest *= gamma;
  }
  return completed;
}
