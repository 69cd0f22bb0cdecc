import { formatSetting } from "@/lib/format";
import { checkCount, isCount, spellOut, UnclearNumber, unclear } from "@/lib/numerals";
import { type Fields, isFields, splitList } from "@/lib/objects";
import { readYaml } from "@/lib/yaml";
import type { FieldInfo } from "./fields";

/**
 * What the user has set, as text under dotted field names; everything else is left to the preset. A text of
 * several values with commas between them is one side of a grid.
 */
export type Draft = Record<string, string>;

export interface Plan {
  base: Fields;
  grid: Record<string, unknown[]>;
}

/** Mappings whose members have a field each. */
const GROUPS = ["hyperparams", "hyperparams.policy_kwargs"];

const READERS = new Map<string, (text: string) => unknown>([
  ["name", (text) => text],
  ["project", (text) => text],
  ["labels", splitList],
]);

const NUMERAL_WITH_COMMAS = /(?<=^|\s|lin_)[-+]?[\d.]+(e[-+]?\d+)?(,[-+]?[\d.]+(e[-+]?\d+)?)+(?=,?(\s|$))/gi;

/** Throws an UnclearNumber where the text has several meanings. */
function readStrictly(text: string, path: string): unknown[] {
  const isBare = !/[[{("']/.test(text);
  if (isBare && isCount(path)) for (const each of text.split(/[\s,]+/)) checkCount(each);
  if (path === "seeds") return [readYaml(isBare && text.includes(",") ? `[${text}]` : text)];
  if (isBare && path.endsWith("net_arch") && /^\d+(\s*,\s*\d+)+$/.test(text)) {
    const sizes = text.split(/\s*,\s*/);
    throw unclear(text, [`[${sizes.join(", ")}]`, `[${sizes.join("], [")}]`]);
  }
  const plain = isBare ? text.replace(NUMERAL_WITH_COMMAS, (each) => spellOut(each, isCount(path))) : text;
  return readYaml(`[${plain}]`) as unknown[];
}

/** A text that cannot be read stays text, which the server refuses. */
export function readValues(text: string, path = ""): unknown[] {
  try {
    return readStrictly(text.trim(), path);
  } catch {
    return [text];
  }
}

/** The fields whose numbers would take a guess, each with what to write instead. */
export function unclearIn(draft: Draft): { field: string; message: string }[] {
  return Object.entries(draft).flatMap(([field, text]) => {
    try {
      if (!READERS.has(field)) readStrictly(text.trim(), field);
      return [];
    } catch (error) {
      return error instanceof UnclearNumber ? [{ field, message: error.message }] : [];
    }
  });
}

/** The last part of a dotted name. */
export const keyOf = (path: string) => path.split(".").at(-1) ?? path;

export const sameValue = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);

export function writeValue(value: unknown): string {
  const text = formatSetting(value);
  return sameValue(readValues(text), [value]) ? text : JSON.stringify(value);
}

function withField(fields: Fields, [key = "", ...rest]: string[], value: unknown): Fields {
  const inner = fields[key];
  return { ...fields, [key]: rest.length ? withField(isFields(inner) ? inner : {}, rest, value) : value };
}

export function planOf(draft: Draft): Plan {
  const plan: Plan = { base: {}, grid: {} };
  for (const [path, text] of Object.entries(draft)) {
    if (!text.trim()) continue;
    const read = READERS.get(path);
    const values = read ? [read(text.trim())] : readValues(text, path);
    if (values.length > 1) plan.grid[path] = values;
    else plan.base = withField(plan.base, path.split("."), values[0]);
  }
  return plan;
}

export const sizeOf = ({ grid }: Plan) =>
  Object.values(grid).reduce((size, values) => size * values.length, 1);

/** The plan's first experiment. */
export function firstOf({ base, grid }: Plan): Fields {
  return Object.entries(grid).reduce(
    (fields, [path, values]) => withField(fields, path.split("."), values[0]),
    base,
  );
}

/** The request that starts the plan. */
export function requestOf(plan: Plan): { route: "/experiments" | "/experiments/grid"; body: Fields } {
  return sizeOf(plan) > 1
    ? { route: "/experiments/grid", body: { ...plan } }
    : { route: "/experiments", body: plan.base };
}

/** A spec or submission with one text for each of its fields. */
export function textsOf(fields: Fields, prefix = ""): Draft {
  const entries = Object.entries(fields).flatMap(([key, value]): [string, string][] => {
    const path = prefix + key;
    if (GROUPS.includes(path) && isFields(value)) return Object.entries(textsOf(value, `${path}.`));
    if (path === "name" || path === "project" || path === "labels")
      return [[path, [value].flat().join(", ")]];
    return [[path, writeValue(value)]];
  });
  return Object.fromEntries(entries);
}

/** The draft of a request's body, with or without a grid. */
export function draftOf(body: Fields): Draft {
  if (!isFields(body.base) || !isFields(body.grid)) return textsOf(body);
  const sides = Object.entries(body.grid).map(([path, values]) => [
    path,
    [values].flat().map(writeValue).join(", "),
  ]);
  return { ...textsOf(body.base), ...Object.fromEntries(sides) };
}

/** What has been typed. */
export interface Typed {
  draft: Draft;
  /** The values that are not sent, since a chosen algorithm lacks their fields. Each is under its `slotOf`. */
  aside: Draft;
  /** The text of the YAML panel, for as long as it cannot be read into the draft. */
  unreadYaml?: string;
}

const slotOf = ({ path, meaning }: FieldInfo) => (meaning ? `${path} (${meaning})` : path);

export const pathOfSlot = (slot: string) => slot.split(" ")[0] ?? slot;

/** Sets values aside and brings them back, as the fields in the form go from `before` to `after`. */
export function withFields({ draft, aside }: Typed, before: FieldInfo[], after: FieldInfo[]): Typed {
  const next: Typed = { draft: {}, aside: {} };
  function place(slot: string, text: string) {
    const field = after.find((each) => slotOf(each) === slot);
    if (field) next.draft[field.path] = text;
    else next.aside[slot] = text;
  }
  for (const [slot, text] of Object.entries(aside)) place(slot, text);
  for (const [path, text] of Object.entries(draft)) {
    const field = before.find((each) => each.path === path);
    if (field) place(slotOf(field), text);
    // A key that never had a field may be a slip, which the server must see to refuse.
    else next.draft[path] = text;
  }
  return next;
}

const shellQuoted = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;

export function curlOf(plan: Plan, apiUrl: string): string {
  const { route, body } = requestOf(plan);
  return [
    `curl ${shellQuoted(apiUrl + route)}`,
    '-H "Authorization: Bearer $RLDECK_TOKEN"',
    "-H 'Content-Type: application/json'",
    `-d ${shellQuoted(JSON.stringify(body))}`,
  ].join(" \\\n  ");
}
