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

const widthOf = ({ shape }: Part) => shape.reduce((product, length) => product * length, 1);

/** An array for each value, with what the episode ended in as its last entry. */
function unpacked(packed: string, length: number, last: unknown): Float64Array[] {
  const text = atob(packed);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const all = new Float32Array(bytes.buffer);
  return ([last] as unknown[]).flat(Infinity).map((end, n) => {
    const values = new Float64Array(length + 1);
    values.set(all.subarray(n * length, (n + 1) * length));
    values[length] = Number(end);
    return values;
  });
}

function columnsOf({ key, names }: Part, arrays: Float64Array[], noun: string): Column[] {
  const nameOf = (n: number) => {
    if (names[n]) return key ? `${key}: ${names[n]}` : names[n];
    return arrays.length === 1 ? key || noun : `${key || noun} ${n}`;
  };
  return arrays.map((values, n) => ({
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
  const lastOf = (key: string) =>
    key ? (final_observation as Record<string, unknown>)[key] : final_observation;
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
    observation_parts: episode.observation_parts.map(({ key, kind }) => ({ key, kind })),
    observations: episode.observation_parts.flatMap((part) =>
      part.packed
        ? columnsOf(part, unpacked(part.packed, episode.length, lastOf(part.key)), "observation")
        : [],
    ),
    actions: columnsOf(episode.action_part, transposed(action, widthOf(episode.action_part)), "action"),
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
