/** Typed numbers. A comma in one may mark decimals or thousands, or part a list; a point may mark thousands. */

const COUNT_NAME =
  /^n_|^(seeds?|priority|frame_stack|learning_starts)$|(batch|buffer|window)_size$|_(steps|freq|interval)$/;
const DECIMAL_COMMA = /^[-+]?\d+,\d+(e[-+]?\d+)?$/i;
const THOUSANDS_COMMAS = /^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$/;
const THOUSANDS_POINTS = /^[1-9]\d{0,2}(\.\d{3})+$/;
const PLAIN = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;

/** A text that cannot be read without a guess. Its message says what to write instead. */
export class UnclearNumber extends Error {}

/** Whether the field of this dotted name takes only whole numbers. */
export const isCount = (path: string) => COUNT_NAME.test(path.split(".").at(-1) ?? "");

/** Nobody lists a value such as 001. */
export const isPadded = (numeral: string) => /,0\d/.test(numeral);

/** The single numbers that a numeral with commas may be, each written plainly. */
export function numbersMeant(numeral: string, whole = false): string[] {
  const decimal = DECIMAL_COMMA.test(numeral) ? numeral.replace(",", ".") : "";
  return [
    whole && !/e/i.test(decimal) ? "" : decimal,
    THOUSANDS_COMMAS.test(numeral) ? numeral.replaceAll(",", "") : "",
  ].filter(Boolean);
}

export function unclear(numeral: string, spellings: string[]): UnclearNumber {
  const spelled = (each: string) => (/^[^[]+, /.test(each) ? `“${each}” for several values` : `“${each}”`);
  const advice = spellings.length
    ? `Write ${spellings.map(spelled).join(" or ")}.`
    : "Write numbers with a decimal point, and a space after each comma between them.";
  return new UnclearNumber(`“${numeral}” is ambiguous. ${advice}`);
}

/** As a count, 50.000 would pass for 50. */
export const hasThousandsPoints = (text: string) => THOUSANDS_POINTS.test(text);

export function checkCount(text: string): void {
  if (hasThousandsPoints(text)) throw unclearCount(text);
}

const unclearCount = (text: string) =>
  unclear(text, [text.replaceAll(".", ""), ...(Number.isInteger(Number(text)) ? [`${Number(text)}`] : [])]);

/** Sizes such as 64,128 are a list to everyone. */
const isListOfSizes = (parts: string[]) =>
  parts.every((part) => Number(part) >= 16 && Number.isInteger(Math.log2(Number(part))));

/** A numeral with commas, as plain numbers with ", " between them. Throws unless it has just one meaning. */
export function spellOut(numeral: string, whole: boolean): string {
  const parts = numeral.split(",");
  if (isListOfSizes(parts)) return parts.join(", ");
  const meanings = [...numbersMeant(numeral, whole), ...(isPadded(numeral) ? [] : [parts.join(", ")])];
  const [only] = meanings;
  if (only === undefined || meanings.length > 1) throw unclear(numeral, meanings);
  return only;
}

interface Bounds {
  min?: number | string;
  max?: number | string;
  whole: boolean;
}

/** What is wrong with the text of a field for one number. */
export function problemOf(typed: string, { min, max, whole }: Bounds): string | undefined {
  const text = typed.trim();
  const kind = whole ? "whole number" : "number";
  if (!typed) return undefined;
  if (whole && hasThousandsPoints(text)) return unclearCount(text).message;
  if (!PLAIN.test(text) || !Number.isFinite(Number(text))) {
    const meant = numbersMeant(text, whole);
    return meant.length ? `Write ${meant.join(" or ")}, with no comma.` : `Must be a ${kind}.`;
  }
  if (whole && !Number.isInteger(Number(text))) return "Must be a whole number.";
  if (Number(text) < Number(min)) return `Must be at least ${min}.`;
  return Number(text) > Number(max) ? `Must be at most ${max}.` : undefined;
}
