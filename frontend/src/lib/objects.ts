import { hasThousandsPoints } from "./numerals";

export type Fields = Record<string, unknown>;

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Nested settings as one level of dotted names. */
export function flatten(fields: Fields, prefix = ""): Fields {
  return Object.fromEntries(
    Object.entries(fields).flatMap(([key, value]) =>
      isFields(value) && Object.keys(value).length > 0
        ? Object.entries(flatten(value, `${prefix}${key}.`))
        : [[prefix + key, value]],
    ),
  );
}

export function toggled<T>(items: readonly T[], item: T): T[] {
  return items.includes(item) ? items.filter((other) => other !== item) : [...items, item];
}

export function splitList(text: string): string[] {
  return [...new Set(text.split(",").map((item) => item.trim()))].filter(Boolean);
}

/** The number in a field, or nothing if it is empty. Other text is passed on, for the server to explain. */
export function numberIn(text = ""): number | string | undefined {
  if (!text.trim()) return undefined;
  return Number.isFinite(Number(text)) && !hasThousandsPoints(text.trim()) ? Number(text) : text;
}
