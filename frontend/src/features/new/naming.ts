/** The name of a clone, which must not go on telling of a value that the clone has changed. */

import { type Fields, flatten } from "@/lib/objects";
import { type Draft, keyOf, planOf, sameValue } from "./draft";

/** The experiment that a form repeats or trains on from. */
export interface Origin {
  name: string;
  spec: Fields;
  continued: boolean;
}

const MAX_LENGTH = 200;
const NOT_SETTINGS = /^(name|project|labels|seeds|priority|trained_agent|plugin)\b/;
const NUMERAL = /(?<![\d.])\d*\.?\d+(e-?\d+)?(?!\.?\d)/gi;

const settingsOf = (draft: Draft) => flatten(planOf(draft).base);
const shown = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));
const escaped = (text: string) => text.replace(/[^\w\s]/g, "\\$&");

/** The name with what it says of one setting brought up to date, or taken out where `value` is undefined. */
function retold(name: string, path: string, was: Fields, value: unknown): string {
  const [key, old, text] = [keyOf(path), was[path], value === undefined ? "" : shown(value)];
  // As a grid names its experiments.
  const label = new RegExp(`(?<=^|\\s)${escaped(key)}=\\S+`);
  if (label.test(name)) return name.replace(label, () => text && `${key}=${text}`);
  if (path === "algo" || path === "env_id") {
    const word = escaped(String(old).replace(/-v\d+$/, ""));
    return name.replace(new RegExp(`(?<![a-z\\d])${word}(-v\\d+)?(?![a-z\\d])`, "i"), () => text);
  }
  // A small whole number may count anything, and one that two settings have may be the other's.
  const isTelling =
    typeof old === "number" &&
    (old > 10 || !Number.isInteger(old)) &&
    Object.values(was).filter((other) => other === old).length === 1;
  return isTelling ? name.replace(NUMERAL, (numeral) => (Number(numeral) === old ? text : numeral)) : name;
}

/**
 * `initial` is the form as it was cloned, `draft` as it is now, and `preset` what its other fields hold.
 * A setting with several values is left out, since a grid adds it to each name.
 */
export function nameOfClone(origin: Origin, initial: Draft, draft: Draft, preset: Draft): string {
  const [was, first, own] = [flatten(origin.spec), settingsOf(initial), settingsOf(draft)];
  const typed = Object.fromEntries(Object.entries(draft).filter(([, text]) => text.trim()));
  const now = settingsOf({ ...preset, ...typed });
  const paths = [...new Set([...Object.keys(was), ...Object.keys(now)])].filter(
    (path) => !NOT_SETTINGS.test(path) && !sameValue(was[path], now[path]),
  );
  let name = origin.name;
  const added: string[] = [];
  for (const path of paths) {
    const before = name;
    name = retold(name, path, was, now[path]);
    const isChosen = now[path] !== undefined && !sameValue(own[path], first[path]);
    if (name === before && isChosen) added.push(`${keyOf(path)}=${shown(now[path])}`);
  }
  const isSame = name === origin.name && added.length === 0 && !Object.keys(planOf(draft).grid).length;
  const ending = origin.continued ? ["continued"] : isSame ? ["copy"] : added;
  const stem = name.replace(/^[\s_-]+|[\s_-]+$/g, "").replace(/\s+/g, " ");
  return [stem, ...ending].join(" ").trim().slice(0, MAX_LENGTH);
}
