import { oneOf } from "@/lib/address";
import { splitList } from "@/lib/objects";
import type { ComparisonRequest } from "./queries";

export const LEVELS = ["0.05", "0.01", "0.1"] as const;

/** What the address asks to compare. A `reference` is "ZERO:ONE:ENVIRONMENT". */
export function requestIn(params: URLSearchParams): ComparisonRequest {
  const references = params.getAll("reference").map((text) => {
    const [zero, one, ...environment] = text.split(":");
    return [environment.join(":"), [Number(zero), Number(one)]];
  });
  return {
    experiments: [...new Set(params.getAll("experiments").flatMap(splitList))],
    tag: params.get("score"),
    metric: params.get("metric"),
    under: params.get("under"),
    ignore_code: params.get("code") === "ignore",
    own_tags: params.get("tags") === "own",
    as_they_are: params.get("as") === "is",
    higher_is_better: params.get("better") !== "lower",
    level: Number(oneOf(params.get("level"), LEVELS)),
    references: Object.fromEntries(references),
  };
}

export const referenceText = (environment: string, zero: string, one: string) =>
  `${zero}:${one}:${environment}`;
