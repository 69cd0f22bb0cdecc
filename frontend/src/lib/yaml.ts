import { parse } from "yaml";

/** JSON would turn a non-finite number into null, so it stays text, for the server to refuse. */
const keepNonFinite = (_: unknown, value: unknown) =>
  typeof value === "number" && !Number.isFinite(value) ? String(value) : value;

export function readYaml(text: string): unknown {
  return parse(text, keepNonFinite, { merge: true, logLevel: "error" });
}
