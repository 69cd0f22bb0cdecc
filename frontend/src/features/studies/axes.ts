import { formatNumber, formatSetting } from "@/lib/format";
import type { Dimension, Study } from "./queries";

/** A hyperparameter's values, placed from 0 to 1 on the scale on which they were drawn. */
export interface Axis {
  name: string;
  label: string;
  place: (value: unknown) => number;
  ticks: { at: number; text: string }[];
}

const MAX_TICKS = 6;
const WARPS: Record<Dimension["scale"], [there: (x: number) => number, back: (x: number) => number]> = {
  linear: [(x) => x, (x) => x],
  log: [Math.log, Math.exp],
  powers_of_two: [Math.log2, (x) => 2 ** Math.round(x)],
  log_complement: [(x) => -Math.log(1 - x), (x) => 1 - Math.exp(-x)],
};

export const shortName = (name: string) => name.replace(/^(policy|replay_buffer)_kwargs\./, "");

export function formatParam(value: unknown): string {
  if (typeof value !== "number") return formatSetting(value);
  // A discount of 0.99996 must not read as 1.
  return value > 0.99 && value < 1 ? String(Number(value.toFixed(5))) : formatNumber(value);
}

function choiceScale(choices: readonly unknown[]): Pick<Axis, "place" | "ticks"> {
  const texts = choices.map((choice) => JSON.stringify(choice));
  const place = (value: unknown) => texts.indexOf(JSON.stringify(value)) / (choices.length - 1);
  const shown = choices.filter((_, index) => index % Math.ceil(choices.length / MAX_TICKS) === 0);
  return { place, ticks: shown.map((choice) => ({ at: place(choice), text: formatParam(choice) })) };
}

function rangeScale({ low, high, scale, type }: Dimension): Pick<Axis, "place" | "ticks"> {
  const [there, back] = WARPS[scale];
  const [start, end] = [there(Number(low)), there(Number(high))];
  const place = (value: unknown) => (there(Number(value)) - start) / (end - start);
  const middle = back((start + end) / 2);
  const rounded =
    scale === "log_complement" ? 1 - Number((1 - middle).toPrecision(1)) : middle.toPrecision(2);
  const inner = type === "int" ? Math.round(middle) : Number(rounded);
  const values = Math.abs(place(inner) - 0.5) < 0.3 ? [low, inner, high] : [low, high];
  return { place, ticks: values.map((value) => ({ at: place(value), text: formatParam(value) })) };
}

/** One for each hyperparameter that varies. */
export function axesOf(space: Study["space"]): Axis[] {
  return Object.entries(space)
    .filter(([, { choices }]) => choices?.length !== 1)
    .map(([name, each]) => ({
      name,
      label: shortName(name),
      ...(each.choices ? choiceScale(each.choices) : rangeScale(each)),
    }));
}
